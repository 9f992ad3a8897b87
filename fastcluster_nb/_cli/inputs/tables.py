"""What sources share whose columns are Arrow arrays, each with its own type."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from .arrow import move_into, to_numpy
from .cells import MISSING, NUMBER, kind_of
from .source import Source

_N_SAMPLED = 100
_FEWEST_ROW_NUMBERS = 5  # Fewer values can count up by chance.


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def _sample(cells: Any) -> list[str]:
    rows = np.linspace(0, len(cells) - 1, min(len(cells), _N_SAMPLED)).astype(int)
    return [cells[row].as_py() or "" for row in rows.tolist()]


def _kind_of_text(cells: Any) -> str | None:
    kind = kind_of(_sample(cells))
    if kind == "empty":  # The sample may have passed over the few cells that are filled.
        distinct = cells.unique().drop_null()
        return kind_of(distinct[: len(MISSING) + _N_SAMPLED].to_pylist())
    return kind


def parse_numbers(cells: Any) -> Any:
    """Text as float64, with null where it is no number."""
    import pyarrow.compute as pc

    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        is_number = pc.match_substring_regex(cells, f"^{NUMBER}$")
        return pc.if_else(is_number, cells, pa.nulls(1, cells.type)[0]).cast(pa.float64())


class TableSource(Source):
    """A subclass's `load` fills `_columns`."""

    _columns: dict[int, Any]

    def _parse(self, column: int, cells: Any) -> Any:
        return parse_numbers(cells)

    def _floats(self, column: int, dtype: Any = np.float64) -> Any:
        values = self._columns[column]
        if is_text(values.type):
            return self._parse(column, values)
        if not is_numeric(values.type):
            raise ValueError(
                f"{self.title}: column {self.names[column]!r} holds {values.type}, not numbers."
            )
        kind = pa.from_numpy_dtype(dtype)
        return values if values.type == kind else values.cast(kind, safe=False)

    def _first_of_count(self, column: int) -> float | None:
        """The first number, if each next one adds one to it."""
        values = self._columns[column]
        head = [str(value).strip() for value in values[:3].to_pylist()]
        firsts = [float(cell) for cell in head if re.fullmatch(NUMBER, cell)]
        if len(firsts) < 2 or firsts[1] != firsts[0] + 1:
            return None
        numbers = to_numpy(parse_numbers(values) if is_text(values.type) else values)
        numbers = numbers[~np.isnan(numbers)]
        is_in_step = numbers == firsts[0] + np.arange(len(numbers))
        is_count = is_in_step[:-1].all()  # The last row may hold totals.
        return firsts[0] if is_count and is_in_step.sum() >= _FEWEST_ROW_NUMBERS else None

    def reason_to_leave_out(self, column: int) -> str | None:
        values = self._columns[column]
        if values.null_count == len(values):
            return "empty"
        if is_text(values.type):
            if kind := _kind_of_text(values):
                return kind
        elif not is_numeric(values.type):
            return "date or time" if pa.types.is_temporal(values.type) else "not numbers"
        return "row number" if self._first_of_count(column) in (0, 1) else None

    def numbers(self, column: int) -> np.ndarray:
        return to_numpy(self._floats(column))

    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        values = self._columns[column]
        if pa.types.is_nested(values.type):
            raise ValueError(f"--class-column: {self.names[column]!r} holds {values.type}.")
        encoded = values.cast(pa.large_string()).combine_chunks().dictionary_encode("encode")
        distinct = [name or "" for name in encoded.dictionary.to_pylist()]
        return distinct, to_numpy(encoded.indices).astype(np.intp)

    def _move_columns(self, X: np.ndarray, places: dict[int, int]) -> None:
        """Write each column to its place in X, and let go of all that was loaded."""
        floats = [self._floats(column, X.dtype) for column in places]
        self._columns = {}
        if floats:
            move_into(X, list(places.values()), floats)
