"""Sources that are one matrix already, in memory or in a file that can be sliced by rows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._engine.budget import can_cache
from .source import BLOCK_CELLS, Block, Source

if TYPE_CHECKING:
    import pyarrow as pa

_BLOCKS_PER_READ = 4  # Lets a library decode several chunks at once.
_GROWTH = 8  # Of each read over the one before.
_SHORTEST_MEAN_RUN = 8  # From here on, copying runs of columns is faster than `take`.


def _take_columns(matrix: np.ndarray, columns: list[int]) -> np.ndarray:
    breaks = (np.flatnonzero(np.diff(columns) != 1) + 1).tolist()
    if breaks and len(columns) < _SHORTEST_MEAN_RUN * (len(breaks) + 1):
        return matrix.take(columns, axis=1)
    edges = pairwise([0, *breaks, len(columns)])
    runs = [matrix[:, columns[start] : columns[stop - 1] + 1] for start, stop in edges]
    return np.hstack(runs) if breaks else runs[0]


class ArrayBlock(Block):
    def __init__(self, source: ArraySource, matrix: Any) -> None:
        self._source, self._matrix, self.n_rows = source, matrix, matrix.shape[0]

    def column(self, column: int) -> np.ndarray:
        """A copy, which does not keep the block alive."""
        values = self._matrix[:, column : column + 1]
        values = values.toarray() if self._source.is_sparse else values
        return values[:, 0].astype(self._source.dtype([column]))

    def numbers(self, column: int) -> np.ndarray:
        return self.column(column).astype(np.float64)

    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        # Adding False turns -0.0 into 0.0, and changes nothing else.
        distinct, codes = np.unique(self.column(column) + False, return_inverse=True)
        return [str(value).removesuffix(".0") for value in distinct], codes

    def cells(self, columns: list[int]) -> pa.Table:
        import pyarrow as pa

        from .arrow import from_numpy

        arrays = [from_numpy(self.column(column)) for column in columns]
        return pa.Table.from_arrays(arrays, [self._source.names[column] for column in columns])

    def take_matrix(self, columns: list[int], dtype: np.dtype) -> Any:
        if self._source.is_sparse:
            return self._matrix[:, columns].sorted_indices().astype(dtype, copy=False)
        return _take_columns(self._matrix, columns).astype(dtype, copy=False)


class ArraySource(Source):
    """`open_array` gives an object with `shape`, `dtype`, slices of rows, and perhaps `chunks`."""

    def __init__(
        self,
        title: str,
        open_array: Callable[[], AbstractContextManager[Any]],
        may_be_flat: bool = False,
        names: list[str] | None = None,
    ) -> None:
        with open_array() as array:
            self._shape, dtype = array.shape, array.dtype
            self._chunk_rows = (getattr(array, "chunks", None) or (1,))[0]
            self._is_mapped = isinstance(array, np.memmap)
        shape = (*self._shape, 1) if may_be_flat and len(self._shape) == 1 else self._shape
        if len(shape) != 2:
            raise ValueError(f"{title} has shape {shape}; expected (rows, columns).")
        if dtype.kind not in "biuf":
            raise ValueError(f"{title} holds values of type {dtype}; expected real numbers.")
        super().__init__(title, shape[1], names)
        self._open_array, self._dtype = open_array, dtype.newbyteorder("=")

    def _check_unchanged(self, array: Any) -> None:
        if array.shape != self._shape:
            raise ValueError(f"its shape changed from {self._shape} while it was in use.")

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        return self._shape[0]

    def _reads(self, rows: range, block_rows: int) -> Iterator[tuple[int, int]]:
        """Spans of whole chunks, if memory allows. They start short, as few rows may be wanted."""
        unit, row_bytes = self._chunk_rows, len(self.names) * self._dtype.itemsize
        while unit > block_rows and not can_cache(4 * unit * row_bytes):
            unit = -(-unit // 2)
        start, n_units, most_units = rows.start, 1, max(1, _BLOCKS_PER_READ * block_rows // unit)
        while start < rows.stop:
            stop = min((start // unit + n_units) * unit, rows.stop)
            yield start, stop
            start, n_units = stop, min(_GROWTH * n_units, most_units)

    def blocks(self, columns: list[int], rows: range) -> Iterator[ArrayBlock]:
        block_rows = max(1, BLOCK_CELLS // len(self.names))
        with self._open_array() as array:
            self._check_unchanged(array)
            for start, stop in self._reads(rows, block_rows):
                matrix = np.asarray(array[start:stop]).reshape(stop - start, -1)
                for first in range(0, len(matrix), block_rows):
                    yield ArrayBlock(self, matrix[first : first + block_rows])

    def dtype(self, columns: list[int]) -> np.dtype:
        return self._dtype

    def schema(self, columns: list[int]) -> pa.Schema:
        import pyarrow as pa

        return pa.schema((self.names[c], pa.from_numpy_dtype(self.dtype([c]))) for c in columns)

    def _value(self, row: int, column: int) -> Any:
        return next(self.blocks([column], range(row, row + 1))).column(column)[0]

    def locate(self, row: int, column: int) -> tuple[str, str]:
        place = f"row {row}, column {column} (counted from 0; {self.names[column]!r} in flags)"
        return f"{self.title}, {place}", str(self._value(row, column))

    def mapped(self, columns: list[int], rows: range) -> np.ndarray | None:
        if not self._is_mapped or columns != list(range(len(self.names))):
            return None
        with self._open_array() as array:
            self._check_unchanged(array)
            return array[rows.start : rows.stop]

    def first_decoded(self, row: int) -> int:
        return row - row % self._chunk_rows


class HeldArray(ArraySource):
    """A dense or CSR matrix in memory."""

    is_held = True

    def __init__(
        self, title: str, matrix: Any, may_be_flat: bool = False, names: list[str] | None = None
    ) -> None:
        super().__init__(title, lambda: nullcontext(matrix), may_be_flat, names)
        self.is_sparse = not isinstance(matrix, np.ndarray)
        self._matrix = matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)

    def blocks(self, columns: list[int], rows: range) -> Iterator[ArrayBlock]:
        yield ArrayBlock(self, self._matrix)

    def _value(self, row: int, column: int) -> Any:
        return self._matrix[row, column]
