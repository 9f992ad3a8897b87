"""The one pass over the rows, from which each consumer takes its columns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._engine.budget import can_cache
from .lazy import LazyMatrix, require_matrix
from .rows import Gaps

if TYPE_CHECKING:
    import pyarrow as pa

    from .source import Block, Source

_MOVED_CELLS = 1 << 18


def placed_blocks(source: Source, columns: list[int], rows: range) -> Iterator[tuple[Block, slice]]:
    """Each block with its place among the rows."""
    stop = 0
    for block in source.blocks(list(dict.fromkeys(columns)), rows) if columns and rows else ():
        start, stop = stop, stop + block.n_rows
        yield block, slice(start, stop)


def _compacted(X: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """X[is_used] in the memory of X."""
    n_moved, step = 0, max(1, _MOVED_CELLS // X.shape[1])
    for start in range(0, len(X), step):
        part = X[start : start + step][is_used[start : start + step]]
        X[n_moved : n_moved + len(part)] = part
        n_moved += len(part)
    return X[:n_moved]


class Features:
    """Checks the features for gaps, and keeps them unless they are mapped or to be streamed."""

    def __init__(self, source: Source, columns: list[int], rows: range, streams: bool) -> None:
        self._source, self.columns, self._rows, self._streams = source, columns, rows, streams
        self._shape, self._dtype = (len(rows), len(columns)), source.dtype(columns)
        self._mapped = source.mapped(columns, rows)
        self._is_kept = source.is_held or (self._mapped is None and self._would_load(len(rows)))
        if self._is_kept and not source.is_held:
            require_matrix(source, self._shape, self._dtype)
        self.are_read = self._is_kept or self._dtype.kind == "f"
        self.gaps = Gaps(*self._shape)
        self.X: Any = None if rows else np.empty(self._shape, self._dtype)
        self._sparse_parts: list[Any] = []

    def _would_load(self, n_rows: int) -> bool:
        return not self._streams or can_cache(n_rows * len(self.columns) * self._dtype.itemsize)

    def _keep(self, part: Any, place: slice) -> None:
        if self._source.is_sparse:
            from scipy import sparse

            self._sparse_parts.append(sparse.csr_array(part))
            if place.stop == len(self._rows):
                self.X = sparse.vstack(self._sparse_parts, format="csr")
        elif self._source.is_held and part.shape == self._shape:
            self.X = np.require(part, requirements=("C", "W"))
        else:
            if self.X is None:
                self.X = np.empty(self._shape, self._dtype)
            self.X[place] = part

    def add(self, block: Block, place: slice) -> None:
        if self.are_read:
            part = block.take_matrix(self.columns, self._dtype)
            self.gaps.add(part, place)
            if self._is_kept:
                self._keep(part, place)

    def matrix(self, cut: slice, is_used: np.ndarray | None) -> Any:
        """The used rows within the cut, which spans all rows unless the source is held."""
        if not self._is_kept:
            if self._mapped is not None and is_used is None:
                return self._mapped
            lazy = LazyMatrix(self._source, self.columns, self._rows, is_used)
            return np.asarray(lazy) if self._would_load(len(lazy)) else lazy
        X = self.X if cut == slice(0, len(self._rows)) else self.X[cut].copy()
        if is_used is None:
            return X
        return X[is_used] if self._source.is_held else _compacted(X, is_used)


class KeptCells:
    def __init__(self, source: Source, columns: list[int]) -> None:
        self._columns, self._schema = columns, source.schema(columns)
        self._batches: list[pa.RecordBatch] = []

    def add(self, block: Block, place: slice) -> None:
        cells = block.cells(self._columns)
        if cells.schema != self._schema:
            cells = cells.cast(self._schema)
        self._batches += cells.to_batches()

    def table(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(self._batches, self._schema)
