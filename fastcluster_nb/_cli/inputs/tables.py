"""Blocks whose columns are Arrow arrays, each with its own type."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from .arrow import move_into, to_numpy
from .cells import NUMBER
from .source import Block


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def parse_numbers(cells: Any) -> Any:
    """Text as float64, with null where it is no number."""
    import pyarrow.compute as pc

    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        is_number = pc.match_substring_regex(cells, f"^{NUMBER}$")
        return pc.if_else(is_number, cells, pa.nulls(1, cells.type)[0]).cast(pa.float64())


class TableBlock(Block):
    """`values` holds chunked arrays by column. `parse` turns a column's text into numbers."""

    def __init__(
        self,
        names: list[str],
        values: dict[int, Any],
        n_rows: int,
        parse: Callable[[int, Any], Any] = lambda _, cells: parse_numbers(cells),
    ) -> None:
        self._names, self.values, self.n_rows, self._parse = names, values, n_rows, parse

    def _floats(self, column: int, dtype: Any = np.float64) -> Any:
        values = self.values[column]
        if is_text(values.type):
            values = self._parse(column, values)
        kind = pa.from_numpy_dtype(dtype)
        return values if values.type == kind else values.cast(kind, safe=False)

    def numbers(self, column: int) -> np.ndarray:
        return to_numpy(self._floats(column))

    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        values = self.values[column]
        if pa.types.is_nested(values.type):
            raise ValueError(f"--class-column: {self._names[column]!r} holds {values.type}.")
        encoded = values.cast(pa.large_string()).combine_chunks().dictionary_encode("encode")
        distinct = [name or "" for name in encoded.dictionary.to_pylist()]
        return distinct, to_numpy(encoded.indices).astype(np.intp)

    def cells(self, columns: list[int]) -> pa.Table:
        arrays = [self.values[column] for column in columns]
        return pa.Table.from_arrays(arrays, [self._names[column] for column in columns])

    def _move_columns(self, X: np.ndarray, places: dict[int, int]) -> None:
        """Write each column to its place in X, and let go of all columns."""
        floats = [self._floats(column, X.dtype) for column in places]
        self.values.clear()
        if floats:
            move_into(X, list(places.values()), floats)

    def take_matrix(self, columns: list[int], dtype: np.dtype) -> np.ndarray:
        X = np.empty((self.n_rows, len(columns)), dtype)
        self._move_columns(X, {column: place for place, column in enumerate(columns)})
        return X
