"""Feeding an ending from a stored matrix, as the tile would from rows, in either memory order."""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, method, unsigned
from .memory import item_bytes, load_first, prefetch
from .rows import read_only
from .simd import Vec, transpose, unrolled
from .target import CACHE_LINE
from .tile import update

STRIP = 32  # The columns that are read at once.
_SQUARE = 16  # Rows transposed at once: whole cache lines, which columns may evict from each other.
_ROWS_AHEAD, _BYTES_AHEAD = 48, 512

entry, prefetch_entry = method("entry"), method("prefetch_entry")
is_row_major, scan_strip = method("is_row_major"), method("scan_strip")


class RowMajor(NamedTuple):
    cells: np.ndarray

    def is_row_major(self) -> bool:
        return True

    def entry(self, i: int, j: int) -> float:
        return self.cells[unsigned(i), unsigned(j)]

    def prefetch_entry(self, i: int, j: int) -> None:
        prefetch(self.cells, i * self.cells.shape[1] + j)

    def scan_strip(self, ending: Any, state: Any, first: int, start: int, stop: int) -> Any:
        """Give `ending` the `STRIP` columns from `first` of each row from `start` to `stop`.

        Lanes beyond the last column are undefined.
        """
        cells = self.cells
        width = cells.shape[1]
        for i in range(start, stop):
            ahead = (i + _ROWS_AHEAD) * width + first
            for offset in range(0, STRIP + 1, CACHE_LINE // item_bytes(cells)):
                prefetch(cells, ahead + min(offset, STRIP - 1))
            state = update(
                ending, state, i, load_first(cells, i * width + first, width - first, STRIP)
            )
        return state


@inline
def _load_column(r: int, cells: np.ndarray, first: int, i: int) -> Vec:
    at = min(first + r, len(cells) - 1) * cells.shape[1] + i
    prefetch(cells, at + _BYTES_AHEAD // item_bytes(cells))
    return load_first(cells, at, cells.shape[1] - i, _SQUARE)


class ColumnMajor(NamedTuple):
    cells: np.ndarray  # The transpose, which is C-contiguous.

    def is_row_major(self) -> bool:
        return False

    def entry(self, i: int, j: int) -> float:
        return self.cells[unsigned(j), unsigned(i)]

    def prefetch_entry(self, i: int, j: int) -> None:
        """The hardware follows a column by itself."""

    def scan_strip(self, ending: Any, state: Any, first: int, start: int, stop: int) -> Any:
        for i in range(start, stop, _SQUARE):
            rows = transpose(unrolled(STRIP, _load_column, (self.cells, first, i)))
            for r in range(_SQUARE):
                if i + r < stop:
                    state = update(ending, state, i + r, rows[r])
        return state


def as_stored(matrix: np.ndarray) -> RowMajor | ColumnMajor:
    """The reader of an aligned float matrix that is contiguous in either order."""
    if matrix.flags.c_contiguous:
        return RowMajor(read_only(matrix))
    return ColumnMajor(read_only(matrix.T))
