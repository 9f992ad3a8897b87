"""Telling by its values that a column of a table is no feature.

The verdict depends neither on how rows fall into blocks and shards nor on the share being read.
The first rows settle most columns; one is read further only while it stays empty or counts up.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from .arrow import to_numpy
from .cells import MISSING, NUMBER, kind_of
from .source import Source
from .tables import is_numeric, is_text, parse_numbers

_N_FIRST_ROWS = 1000  # Of a source that is not held.
_N_SAMPLED = 100
_FEWEST_ROW_NUMBERS = 5  # Fewer values can count up by chance.


def _text(value: Any) -> str:
    """A shard may hold as numbers what another holds as text."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def _sample(parts: list[Any]) -> Iterator[str]:
    n_rows = sum(map(len, parts))
    rows = np.linspace(0, n_rows - 1, min(n_rows, _N_SAMPLED)).astype(int)
    for part in parts:
        yield from (_text(part[row].as_py()) for row in rows[rows < len(part)].tolist())
        rows = rows[rows >= len(part)] - len(part)


def _first_distinct(parts: Iterable[Any]) -> list[str]:
    most = len(MISSING) + _N_SAMPLED
    distinct: dict[str, None] = {}
    for part in parts:
        distinct |= dict.fromkeys(map(_text, part.unique()[:most].to_pylist()))
        if len(distinct) >= most:
            break
    return list(distinct)[:most]


def _counts_rows(head: list[Any], parts: Iterable[Any]) -> bool:
    """Whether the numbers count up from 0 or 1. The last row may hold totals."""
    cells = islice((_text(value).strip() for part in head for value in part[:3].to_pylist()), 3)
    firsts = [float(cell) for cell in cells if re.fullmatch(NUMBER, cell)]
    if firsts[:2] not in ([0, 1], [1, 2]):
        return False
    n_seen = n_in_step = 0
    for part in parts:
        numbers = to_numpy(parse_numbers(part) if is_text(part.type) else part)
        numbers = numbers[~np.isnan(numbers)]
        is_in_step = numbers == firsts[0] + n_seen + np.arange(len(numbers))
        if len(numbers) and (n_in_step < n_seen or not is_in_step[:-1].all()):
            return False
        n_seen, n_in_step = n_seen + len(numbers), n_in_step + int(is_in_step.sum())
    return n_in_step >= _FEWEST_ROW_NUMBERS


def _reason(head: list[Any], read_rest: Callable[[], Iterator[Any]]) -> str | None:
    def filled() -> Iterator[Any]:
        return (part for part in chain(head, read_rest()) if part.null_count < len(part))

    if (first := next(filled(), None)) is None:
        return "empty"
    if any(is_text(part.type) for part in [first, *head]):
        kind = kind_of(_sample(head))
        if kind == "empty":  # The sample may have passed over the few cells that are filled.
            kind = kind_of(_first_distinct(filled()))
        if kind:
            return kind
    elif not is_numeric(first.type):
        return "date or time" if pa.types.is_temporal(first.type) else "not numbers"
    return "row number" if _counts_rows(head, filled()) else None


def reasons_in_values(source: Source, columns: list[int], n_rows: int) -> dict[int, str | None]:
    n_first = n_rows if source.is_held else min(n_rows, _N_FIRST_ROWS)
    head: list[Any] = list(source.blocks(columns, range(n_first)))

    def read_rest(column: int) -> Iterator[Any]:
        blocks: Any = source.blocks([column], range(n_first, n_rows)) if n_first < n_rows else ()
        yield from (block.values[column] for block in blocks)

    return {c: _reason([block.values[c] for block in head], partial(read_rest, c)) for c in columns}
