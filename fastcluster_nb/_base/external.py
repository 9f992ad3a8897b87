"""Matrices that live elsewhere, as in h5py, zarr and Dask. Only slices are asked of them."""

import threading
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._engine.budget import memory_limit, require_memory
from .arrays import as_matrix, working_type

_READ_BYTES = 1 << 25  # Enough to hide the milliseconds that zarr and Dask take over a call.
_SKIPPED_BYTES = 1 << 15  # Reading past fewer than this is quicker than another call.
_READS_IN_MEMORY = 32
_IN_MEMORY = "columns", "__array_interface__", "__dlpack__"


def is_external(X: Any) -> bool:
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return False
    is_sliced = hasattr(X, "__getitem__") and isinstance(getattr(X, "shape", None), tuple)
    return is_sliced and not any(hasattr(X, name) for name in _IN_MEMORY)


def _check_shape(shape: tuple[Any, ...], name: str) -> tuple[int, int]:
    if not all(isinstance(length, Integral) for length in shape):
        raise ValueError(
            f"{name} has the unknown shape {shape}. For a Dask array, call compute_chunk_sizes()."
        )
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} has shape {shape}; expected one or more rows and columns.")
    return int(shape[0]), int(shape[1])


def _chunk_ends(source: Any, n_rows: int) -> np.ndarray:
    """The rows at which the store's chunks end; none if it has no chunks."""
    chunks = getattr(source, "chunks", None)
    lengths = chunks[0] if isinstance(chunks, tuple) and chunks else ()
    if isinstance(lengths, Integral):
        return np.append(np.arange(int(lengths), n_rows, int(lengths)), n_rows)
    return np.cumsum(lengths, dtype=np.int64)


class OnDemandMatrix(ABC):
    """Rows by slice or by number, as arrays. Any thread may ask."""

    ndim = 2

    def __init__(self, shape: tuple[int, int], declared: np.dtype, name: str) -> None:
        self.shape, self.dtype, self._name = shape, np.dtype(working_type(declared)), name
        self.size, self._row_bytes = shape[0] * shape[1], shape[1] * self.dtype.itemsize
        self.read_bytes = min(_READ_BYTES, memory_limit() // _READS_IN_MEMORY)

    @abstractmethod
    def __getitem__(self, key: Any) -> np.ndarray: ...

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        require_memory(len(self) * self._row_bytes, f"Holding all of {self._name}")
        whole, step = np.empty(self.shape, dtype or self.dtype), self._rows_in(self.read_bytes)
        for start in range(0, len(self), step):
            whole[start : start + step] = self[start : start + step]
        return whole

    def _rows_in(self, n_bytes: int) -> int:
        return max(1, n_bytes // self._row_bytes)


class ExternalMatrix(OnDemandMatrix):
    """The source sees one thread at a time."""

    def __init__(self, source: Any, name: str) -> None:
        self._source, self._name, self._lock = source, name, threading.Lock()
        n, d = self.shape = _check_shape(source.shape, name)
        declared = getattr(source, "dtype", None)
        if not (isinstance(declared, np.dtype) and declared.kind in "fiub"):
            declared = self._read(0, 1).dtype
        super().__init__(self.shape, declared, name)
        self._ends = _chunk_ends(source, n)
        self._most_ahead = self._rows_in(4 * memory_limit() // _READS_IN_MEMORY)
        self._held = 0, np.empty((0, d), self.dtype)  # The first row's number, and the rows.

    def __getitem__(self, key: Any) -> np.ndarray:
        with self._lock:
            if not isinstance(key, slice):
                return self._take(np.asarray(key))
            start, stop, step = key.indices(len(self))
            if step != 1 or stop <= start:
                return self._take(np.arange(start, stop, step))
            return self._slice(start, stop)

    def _read(self, start: int, stop: int) -> np.ndarray:
        part = self._source[start:stop]
        part = part.compute() if hasattr(part, "compute") else part  # `asarray` would drop a mask.
        if (shape := np.shape(part)) != (stop - start, self.shape[1]):
            raise ValueError(
                f"{self._name} has shape {self.shape}, but {self._name}[{start}:{stop}] has "
                f"shape {shape}; was it changed during the call?"
            )
        return as_matrix(part, self._name)

    def _slice(self, start: int, stop: int) -> np.ndarray:
        """A store decodes whole chunks, so the rest of the last one is kept for the next slice."""
        first, held = self._held
        known = held[start - first : stop - first] if first <= start else held[:0]
        if (first := start + len(known)) == stop:
            return known
        end = int(self._ends[np.searchsorted(self._ends, stop)]) if len(self._ends) else stop
        end = end if end - stop <= self._most_ahead else stop
        read = self._read(first, end)
        self._held = (first, read) if end > stop else (0, np.empty((0, self.shape[1])))
        return np.concatenate([known, read[: stop - first]]) if len(known) else read[: stop - first]

    def _take(self, positions: np.ndarray) -> np.ndarray:
        """Rows that lie close together come from one slice."""
        found, order = np.empty((len(positions), self.shape[1]), self.dtype), np.argsort(positions)
        rising = positions[order].astype(np.int64)
        places = rising // self._rows_in(_SKIPPED_BYTES)
        is_break = np.diff(places) > 1
        if len(self._ends):
            is_break &= np.diff(np.searchsorted(self._ends, rising, "right")) > 1
        is_break |= np.diff(rising // self._rows_in(self.read_bytes)) > 0
        edges = [0, *(np.flatnonzero(is_break) + 1).tolist(), len(rising)] if len(rising) else []
        for run in map(slice, edges[:-1], edges[1:], strict=True):
            first, last = int(rising[run.start]), int(rising[run.stop - 1])
            found[order[run]] = self._read(first, last + 1)[rising[run] - first]
        return found


def as_rows(X: Any, name: str) -> Any:
    """An array, or an `OnDemandMatrix`."""
    if isinstance(X, OnDemandMatrix):
        return X
    return ExternalMatrix(X, name) if is_external(X) else as_matrix(X, name)
