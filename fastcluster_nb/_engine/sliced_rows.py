"""Rows that are read, or converted, one block at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .conversion import convert_rows
from .rows import BLOCK_BYTES, Block, Rows, read_only


def _ahead(
    read: Callable[[int], np.ndarray], starts: Iterable[int], n_readers: int
) -> Iterator[Any]:
    """`read` of each start in turn, while other threads are at work on the next ones."""
    pool = ThreadPoolExecutor(n_readers, "fastcluster_nb reader")
    reads: deque[Future[np.ndarray]] = deque()
    try:
        for start in starts:
            reads.append(pool.submit(read, start))
            if len(reads) > n_readers:
                yield reads.popleft().result()
        while reads:
            yield reads.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class SlicedRows(Rows):
    """Anything with a shape whose rows can be sliced and indexed."""

    is_streamed = True

    def __init__(
        self,
        source: Any,
        dtype: DTypeLike,
        weights: np.ndarray | None = None,
        block_bytes: int = BLOCK_BYTES,
        n_threads: int = 1,
        n_readers: int = 0,
        transform: Callable[[np.ndarray], np.ndarray] = lambda X: X,
    ) -> None:
        """With `n_readers`, so many threads read and convert ahead. `transform` maps each row."""
        super().__init__(source.shape, dtype, weights)
        self._source, self._n_readers, self._transform = source, n_readers, transform
        self._n_threads = 1 if n_readers else n_threads  # The pool is the pass's, not a reader's.
        chunk_bytes = self.chunk_rows * self.n_features * self.dtype.itemsize
        self._block_rows = self.chunk_rows * max(1, block_bytes // chunk_bytes)

    def blocks(self) -> Iterator[Block]:
        starts, n_readers = range(0, self.n_rows, self._block_rows), self._n_readers
        parts = _ahead(self._read, starts, n_readers) if n_readers else map(self._read, starts)
        for start, part in zip(starts, parts, strict=True):
            X, weights = read_only(self._transform(part)), self.weights[start : start + len(part)]
            first_chunk, n_chunks = start // self.chunk_rows, -(-len(X) // self.chunk_rows)
            yield (block := Block(start, len(X), first_chunk, n_chunks, X, weights))
            if self.rider:
                self.rider(block)

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self._transform(np.ascontiguousarray(self._source[positions], self.dtype))

    def _read(self, start: int) -> np.ndarray:
        part = np.asarray(self._source[start : start + self._block_rows])
        return convert_rows(part, self.dtype, self._n_threads)


class Picked:
    """A source for some of the rows of a supplier."""

    def __init__(self, rows: Rows, positions: np.ndarray) -> None:
        self._rows, self._positions = rows, positions
        self.shape = len(positions), rows.n_features

    def __getitem__(self, key: Any) -> np.ndarray:
        return self._rows.take(self._positions[key])
