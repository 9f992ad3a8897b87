"""Distances that the user gives: a precomputed matrix, or a Python function of two rows."""

import contextlib
import math
import reprlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base.arrays import as_matrix, describe_place, working_type
from .._engine.budget import require_memory
from .._engine.conversion import convert_rows, is_usable
from .._engine.memory import load_first, prefetch_stream
from .._engine.rows import read_only
from .._engine.simd import lowest_bit
from .._engine.stored import refused_lanes
from .._engine.sweep import KernelError, Sweep
from .._engine.target import MASK_LANES

_MOST_DISTANCE = 1e200  # Weighted sums of larger ones may overflow.
_TASK_CELLS, _COST_PER_CELL = 1 << 18, 15


def most_distance(dtype: np.dtype) -> float:
    return min(_MOST_DISTANCE, float(np.finfo(dtype).max))


@Sweep
def _find_refused(
    task: int, worker: int, cells: np.ndarray, most: float, found: np.ndarray
) -> None:
    stop = min(cells.size, (task + 1) * _TASK_CELLS)
    for at in range(task * _TASK_CELLS, stop, MASK_LANES):
        prefetch_stream(cells, at)
        refused = refused_lanes(load_first(cells, at, stop - at, MASK_LANES), most)
        if refused:
            found[task] = at + lowest_bit(refused)
            return


def _describe(value: float) -> str:
    if value < 0 and math.isfinite(value):
        return f"the negative distance {value:g}"
    if math.isfinite(value):
        return f"{value:g}, which is too large, since sums of distances overflow,"
    return "NaN" if math.isnan(value) else "infinity"


class Precomputed:
    """`X` as a float matrix, contiguous in either order. Its entries are not yet checked.

    It is copied only if it must be, and then to float32 if that holds its type exactly.
    """

    def __init__(self, X: Any, n_threads: int, *, is_square: bool) -> None:
        matrix = as_matrix(X, "X")
        self._source, self._n_threads = X, n_threads
        self.result_type = np.dtype(working_type(matrix.dtype))
        self._is_transposed = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
        cells = matrix.T if self._is_transposed else matrix
        dtype: np.dtype = np.dtype(
            np.float32 if np.can_cast(cells.dtype, np.float32) else np.float64
        )
        if not is_usable(cells, dtype):
            require_memory(cells.size * dtype.itemsize, f"A {dtype} copy of the precomputed matrix")
        self._cells = read_only(convert_rows(cells, dtype, n_threads))
        self.matrix = self._cells.T if self._is_transposed else self._cells
        if is_square and matrix.shape[0] != matrix.shape[1]:
            self.check_values()  # scikit-learn names a bad value first.
            raise ValueError(
                f"With metric='precomputed', X must be a square matrix; got shape {matrix.shape}."
            )

    def check_values(self) -> None:
        cells = self._cells
        found = np.full(-(-cells.size // _TASK_CELLS), cells.size)
        job = _find_refused(cells, most_distance(cells.dtype), found)
        job.over(len(found), _TASK_CELLS * _COST_PER_CELL, self._n_threads)()
        if (at := found.min()) < cells.size:
            row, column = divmod(at, cells.shape[1])[:: -1 if self._is_transposed else 1]
            value, place = (
                float(self.matrix[row, column]),
                describe_place(row, column, self._source),
            )
            # scikit-learn's checks look for this opening.
            opening = "Negative values in data: " if -math.inf < value < 0 else ""
            raise ValueError(f"{opening}X contains {_describe(value)} at {place}.") from None

    @contextlib.contextmanager
    def checking_values(self, reads_all: bool) -> Iterator[None]:
        """Around work that, if it `reads_all` entries through `stored`, finds a bad one itself."""
        if not reads_all:
            self.check_values()
        try:
            yield
        except KernelError:
            self.check_values()
            raise


def call_metric(
    function: Callable[..., Any], X: np.ndarray, Y: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Set `out[i, j] = function(X[i], Y[j])`. If `X is Y`, each pair is measured once."""
    others, most = list(Y), most_distance(out.dtype)
    for i, x in enumerate(X):
        first, values = i if X is Y else 0, []
        for y in others[first:]:
            value = function(x, y)
            try:
                is_valid = 0 <= value <= most and getattr(value, "ndim", 0) == 0
            except TypeError, ValueError:
                is_valid = False
            if not is_valid:
                raise ValueError(
                    f"metric must return one finite number that is not negative, but returned "
                    f"{reprlib.repr(value)} for the rows {reprlib.repr(x.tolist())} and "
                    f"{reprlib.repr(y.tolist())}."
                )
            values.append(value)
        out[i, first:] = values
        if X is Y:
            out[first:, i] = values
    return out
