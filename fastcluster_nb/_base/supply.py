"""Choosing the supplier for a matrix: in place, converted once, or block by block."""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.budget import can_cache
from .._engine.conversion import convert_rows, is_usable
from .._engine.rows import BLOCK_BYTES, ArrayRows, Rows
from .._engine.sliced_rows import SlicedRows
from .._engine.sparse_rows import SparseRows, repeats_a_column
from .arrays import as_csr
from .external import OnDemandMatrix

_BYTES_PER_THREAD = 1 << 20  # Two chunks, so that no thread is idle in a block.
_THREADS_PER_READER = 4


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def may_copy(array: Any, dtype: np.dtype, is_reread: bool) -> bool:
    """A mapped file is in the system's cache already, if there is room for it."""
    n_bytes = array.size * dtype.itemsize
    return n_bytes <= BLOCK_BYTES or (is_reread and not is_mapped(array) and can_cache(n_bytes))


def sliced(
    array: Any,
    dtype: np.dtype,
    weights: np.ndarray | None,
    n_threads: int,
    transform: Callable[[np.ndarray], np.ndarray] = lambda X: X,
) -> SlicedRows:
    """What may have to come from a disk is read ahead."""
    block_bytes, n_readers = BLOCK_BYTES, 0
    if isinstance(array, OnDemandMatrix):
        block_bytes, n_readers = array.read_bytes, 1
    elif is_mapped(array):
        n_readers = max(min(2, n_threads), n_threads // _THREADS_PER_READER)
        block_bytes //= n_readers
    block_bytes = max(block_bytes, _BYTES_PER_THREAD * n_threads)
    rows = SlicedRows(array, dtype, weights, block_bytes, n_threads, n_readers, transform)
    rows.is_take_slow = isinstance(array, OnDemandMatrix)
    return rows


def supply_dense(
    array: Any, dtype: np.dtype, weights: np.ndarray | None, is_reread: bool, n_threads: int
) -> Rows:
    if (isinstance(array, np.ndarray) and is_usable(array, dtype)) or may_copy(
        array, dtype, is_reread
    ):
        return ArrayRows(convert_rows(np.asarray(array), dtype, n_threads), weights)
    return sliced(array, dtype, weights, n_threads)


def supply_sparse(X: Any, matrix: Any, weights: np.ndarray | None, n_threads: int) -> Rows:
    rows = SparseRows(matrix, weights)
    if not repeats_a_column(rows, n_threads):
        return rows
    summed = X.tocsr(copy=True)  # In its own type, which defines what the entries add up to.
    summed.sum_duplicates()
    return SparseRows(as_csr(summed, "X"), weights)
