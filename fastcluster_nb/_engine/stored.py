"""Feeding an ending from a stored matrix, as the tile would from rows, in either memory order.

Reading checks the entries, since a pass of its own over a large matrix costs as much as using it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .jit import inline, method, unsigned
from .memory import item_bytes, load_first, prefetch
from .rows import read_only
from .simd import Vec, bits, transpose, unrolled
from .sweep import KernelError
from .target import CACHE_LINE
from .tile import update

STRIP = 32  # The columns that are read at once.
_SQUARE = 16  # Rows transposed at once: whole cache lines, which columns may evict from each other.
_ROWS_AHEAD, _BYTES_AHEAD = 48, 512

entry, prefetch_entry = method("entry"), method("prefetch_entry")
is_row_major, scan_strip = method("is_row_major"), method("scan_strip")


@inline
def refused_lanes(distances: Vec, most: float) -> int:
    """A bit for each lane that is NaN, negative or above `most`."""
    return bits(~((distances >= 0.0) & (distances <= most)))


@inline
def checked(distances: Vec, most: float) -> Vec:
    if refused_lanes(distances, most):
        raise KernelError
    return distances


class RowMajor(NamedTuple):
    cells: np.ndarray
    most: float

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
            row = load_first(cells, i * width + first, width - first, STRIP)
            state = update(ending, state, i, checked(row, self.most))
        return state


@inline
def _load_column(r: int, cells: np.ndarray, first: int, i: int) -> Vec:
    at = min(first + r, len(cells) - 1) * cells.shape[1] + i
    prefetch(cells, at + _BYTES_AHEAD // item_bytes(cells))
    return load_first(cells, at, cells.shape[1] - i, _SQUARE)


class ColumnMajor(NamedTuple):
    cells: np.ndarray  # The transpose, which is C-contiguous.
    most: float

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
                    state = update(ending, state, i + r, checked(rows[r], self.most))
        return state


def as_stored(matrix: np.ndarray, most: float = math.inf) -> RowMajor | ColumnMajor:
    """The reader of an aligned float matrix that is contiguous in either order."""
    if matrix.flags.c_contiguous:
        return RowMajor(read_only(matrix), most)
    return ColumnMajor(read_only(matrix.T), most)
