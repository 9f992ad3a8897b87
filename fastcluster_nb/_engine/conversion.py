"""Converting rows of any type and memory order to what the kernels read."""

import numpy as np

from .jit import unsigned
from .sweep import Sweep

_TASK_ROWS, _STRIP = 256, 16  # A strip of columns, read across the rows, stays in the L1 cache.
_COST_PER_CELL = 40
_LEAST_CELLS = 1 << 18  # Below this NumPy is quick enough, and compiles nothing.


@Sweep
def _copy(task: int, worker: int, source: np.ndarray, out: np.ndarray) -> None:
    n, d = source.shape
    for first in range(0, d, _STRIP):
        for i in range(task * _TASK_ROWS, min((task + 1) * _TASK_ROWS, n)):
            for f in range(first, min(first + _STRIP, d)):
                out[unsigned(i), unsigned(f)] = source[unsigned(i), unsigned(f)]


def is_usable(X: np.ndarray, dtype: np.dtype) -> bool:
    return X.dtype == dtype and X.flags.c_contiguous and X.flags.aligned


def convert_rows(X: np.ndarray, dtype: np.dtype, n_threads: int) -> np.ndarray:
    """`X` as an aligned C-contiguous array of `dtype`, copied only if it is not one."""
    if is_usable(X, dtype):
        return X
    out, (n, d) = np.empty(X.shape, dtype), X.shape
    if X.size >= _LEAST_CELLS and X.dtype == dtype and X.flags.aligned:
        # Only the order differs, as for a data frame, and NumPy transposes slowly on one thread.
        _copy(X, out).over(-(-n // _TASK_ROWS), _COST_PER_CELL * _TASK_ROWS * d, n_threads)()
    else:
        step = max(1, _LEAST_CELLS // d)  # In pieces, between which Python sees Ctrl-C.
        for start in range(0, n, step):
            out[start : start + step] = X[start : start + step]
    return out
