"""The rows' weights, from a column of the input or from a file of their own."""

from typing import TYPE_CHECKING

import numpy as np

from .gathering import placed_blocks
from .paths import split_key
from .records import Layout
from .rows import UsableRows

if TYPE_CHECKING:
    from .source import Block, Source


class Weights:
    def __init__(self, source: Source, column: int, rows: range) -> None:
        source.dtype([column])  # Refuses a column that cannot hold numbers.
        self._source, self._column, self._rows = source, column, rows
        self.values = np.empty(len(rows))

    def add(self, block: Block, place: slice) -> None:
        self.values[place] = block.numbers(self._column)

    def check(self, usable: UsableRows) -> None:
        usable.reject(~np.isfinite(self.values), self._column, "is not a weight", self._source)
        if (is_negative := self.values < 0).any():
            place, value = self._source.locate(self._rows[is_negative.argmax()], self._column)
            raise ValueError(f"{place}: --weights may not be negative; got {value}.")


def read_weights(text: str, n_rows: int, rows: range) -> Weights:
    from .opening import open_file

    source = open_file(split_key(text), Layout(), may_be_flat=True)
    if len(source.names) != 1:
        raise ValueError(f"--weights: {text} has {len(source.names)} columns; expected one.")
    if (n_weights := source.load([0], [])) != n_rows:
        raise ValueError(f"--weights: {text} has {n_weights} weights for {n_rows} input rows.")
    weights = Weights(source, 0, rows)
    if source.is_held:
        whole = next(source.blocks([0], range(n_rows)))
        weights.values[:] = whole.numbers(0)[rows.start : rows.stop]
    else:
        for block, place in placed_blocks(source, [0], rows):
            weights.add(block, place)
    return weights
