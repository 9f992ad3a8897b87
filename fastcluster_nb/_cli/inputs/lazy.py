"""A source's features as a matrix whose rows are read when they are asked for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._engine.budget import require_memory

if TYPE_CHECKING:
    from .source import Source


class _Cursor:
    """Moves forward through rows, and keeps the last block for the next request."""

    def __init__(self, source: Source, columns: list[int], dtype: np.dtype, rows: range) -> None:
        self._source, self._columns, self._dtype = source, columns, dtype
        self._blocks = source.blocks(columns, rows)
        self._held = range(rows.start, rows.start)

    def reaches(self, row: int) -> bool:
        """Whether going on to the row decodes no more than starting again would."""
        return self._held.start <= row and self._source.first_decoded(row) <= self._held.stop

    def read(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """The rows in parts, each with the number of its first row."""
        while start < stop:
            while start >= self._held.stop:
                block = next(self._blocks)
                self._held = range(self._held.stop, self._held.stop + block.n_rows)
                if start < self._held.stop:
                    self._matrix = block.take_matrix(self._columns, self._dtype)
            part = self._matrix[start - self._held.start : stop - self._held.start]
            yield start, part
            start += len(part)


class LazyMatrix:
    """The `rows` of a source for which `is_used` holds. For one caller at a time.

    Consecutive slices decode each stored chunk once, wherever they are cut, so there is no
    `chunks` attribute to align them to.
    """

    ndim = 2

    def __init__(
        self, source: Source, columns: list[int], rows: range, is_used: np.ndarray | None
    ) -> None:
        self._source, self._columns, self._rows, self._is_used = source, columns, rows, is_used
        dropped = np.empty(0, np.intp) if is_used is None else np.flatnonzero(~is_used)
        self._n_used_before = dropped - np.arange(len(dropped))  # For each dropped row.
        self.shape = len(rows) - len(dropped), len(columns)
        self.dtype = source.dtype(columns)
        self._cursor: _Cursor | None = None

    def __len__(self) -> int:
        return self.shape[0]

    def _source_row(self, row: int) -> int:
        return self._rows.start + row + int(self._n_used_before.searchsorted(row, "right"))

    def _parts(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        # One cursor only, since a Parquet reader holds a page of every column.
        cursor, self._cursor = self._cursor, None  # One that fails is not put back.
        if cursor is None or not cursor.reaches(start):
            cursor = _Cursor(self._source, self._columns, self.dtype, range(start, self._rows.stop))
        yield from cursor.read(start, stop)
        if stop < self._rows.stop:
            self._cursor = cursor

    def __getitem__(self, rows: slice) -> np.ndarray:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(f"streamed rows can only be sliced as X[a:b]; got {rows!r}.")
        wanted = range(len(self))[rows]
        X = np.empty((len(wanted), self.shape[1]), self.dtype)
        if not wanted:
            return X
        first, last, n_filled = self._source_row(wanted[0]), self._source_row(wanted[-1]), 0
        for start, part in self._parts(first, last + 1):
            if self._is_used is not None:
                is_used = self._is_used[start - self._rows.start :][: len(part)]
                part = part if is_used.all() else part[is_used]
            X[n_filled : n_filled + len(part)] = part
            n_filled += len(part)
        return X

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("streamed rows cannot be had as an array without a copy.")
        require_matrix(self._source, self.shape, self.dtype)
        return np.asarray(self[:], dtype)


def require_matrix(source: Source, shape: tuple[int, int], dtype: np.dtype) -> None:
    require_memory(shape[0] * shape[1] * dtype.itemsize, f"Loading {source.title}")
