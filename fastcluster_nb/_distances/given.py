"""Distances that the user gives: a precomputed matrix, or a Python function of two rows."""

import math
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import as_matrix, describe_place, working_type
from .._engine.budget import require_memory
from .._engine.conversion import convert_rows, is_usable
from .._engine.memory import load_first, prefetch_stream
from .._engine.rows import read_only
from .._engine.simd import bits, lowest_bit
from .._engine.sweep import Sweep
from .._engine.target import MASK_LANES

_MOST_DISTANCE = 1e200  # Weighted sums of larger ones may overflow.
_TASK_CELLS, _COST_PER_CELL = 1 << 18, 15


class Precomputed(NamedTuple):
    matrix: np.ndarray  # Floats, contiguous in either order.
    result_type: np.dtype


@Sweep
def _find_refused(
    task: int, worker: int, cells: np.ndarray, most: float, found: np.ndarray
) -> None:
    stop = min(cells.size, (task + 1) * _TASK_CELLS)
    for at in range(task * _TASK_CELLS, stop, MASK_LANES):
        prefetch_stream(cells, at)
        x = load_first(cells, at, stop - at, MASK_LANES)
        refused = bits(~((x >= 0.0) & (x <= most)))
        if refused:
            found[task] = at + lowest_bit(refused)
            return


def _describe(value: float) -> str:
    if value < 0 and math.isfinite(value):
        return f"the negative distance {value:g}"
    if math.isfinite(value):
        return f"{value:g}, which is too large, since sums of distances overflow,"
    return "NaN" if math.isnan(value) else "infinity"


def check_precomputed(X: Any, n_threads: int, *, is_square: bool) -> Precomputed:
    """`X` is copied only if it must be, and then to float32 if that holds its type exactly."""
    matrix = as_matrix(X, "X")
    if is_square and matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"With metric='precomputed', X must be a square matrix; got shape {matrix.shape}."
        )
    result_type = np.dtype(working_type(matrix.dtype))
    is_transposed = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
    cells = matrix.T if is_transposed else matrix
    dtype: np.dtype = np.dtype(np.float32 if np.can_cast(cells.dtype, np.float32) else np.float64)
    if not is_usable(cells, dtype):
        require_memory(cells.size * dtype.itemsize, f"A {dtype} copy of the precomputed matrix")
    cells = read_only(convert_rows(cells, dtype, n_threads))
    found = np.full(-(-cells.size // _TASK_CELLS), cells.size)
    job = _find_refused(cells, min(_MOST_DISTANCE, float(np.finfo(dtype).max)), found)
    job.over(len(found), _TASK_CELLS * _COST_PER_CELL, n_threads)()
    matrix = cells.T if is_transposed else cells
    if (at := found.min()) < cells.size:
        row, column = divmod(at, cells.shape[1])[:: -1 if is_transposed else 1]
        value, place = float(matrix[row, column]), describe_place(row, column, X)
        opening = (
            "Negative values in data: " if -math.inf < value < 0 else ""
        )  # As in scikit-learn.
        raise ValueError(f"{opening}X contains {_describe(value)} at {place}.")
    return Precomputed(matrix, result_type)


def call_metric(
    function: Callable[..., Any], X: np.ndarray, Y: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Set `out[i, j] = function(X[i], Y[j])`. If `X is Y`, each pair is measured once."""
    others, most = list(Y), min(_MOST_DISTANCE, float(np.finfo(out.dtype).max))
    for i, x in enumerate(X):
        first, values = i if X is Y else 0, []
        for y in others[first:]:
            value = function(x, y)
            try:
                is_valid = 0 <= value <= most and getattr(value, "ndim", 0) == 0
            except (TypeError, ValueError):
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
