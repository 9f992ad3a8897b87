"""The matrix of Euclidean distances between two sets of rows."""

import numpy as np

from .._engine.budget import require_memory
from .._engine.endings import StoreRoots
from .._engine.memory import aligned_empty
from .._engine.metrics import SquaredEuclidean
from .._engine.packing import make_panels, pack
from .._engine.rows import Rows, read_only
from .._engine.sweep import Sweep
from .._engine.tile import scan

_TASK_ROWS = 256  # Enough that packing Y again for each task costs about 1%.
# Outside these magnitudes, squared differences may leave the range of float32.
_FLOAT32_RANGE = (1e-10, 1e15)
_POSITIONS = np.arange(_TASK_ROWS, dtype=np.uint32)


@Sweep
def _store_distances(
    task: int,
    worker: int,
    X: np.ndarray,
    Y: np.ndarray,
    origin: np.ndarray,
    positions: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
) -> None:
    # Y goes in the lanes, so that a row of scores is a contiguous piece of a row of `out`.
    start, panel, lanes = task * len(positions), panels[worker], panels.shape[2]
    picks = positions[: len(X) - start]
    for column in range(0, len(Y), lanes):
        pack(panel, Y[column:], positions[: len(Y) - column], origin, 1.0)
        scan(SquaredEuclidean(), StoreRoots(out[start:], column), 0, panel, X[start:], picks)


def store_distances(X: np.ndarray, Y: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """Set `out[i, j] = |X[i] - Y[j]|`, by differences in the type of `Y`.

    All three are C-contiguous. Columns of `out` beyond `len(Y)` are left undefined.
    """
    n_tasks, (k, d) = -(-len(X) // _TASK_ROWS), Y.shape
    n_threads = min(n_threads, n_tasks)
    panels = make_panels(n_threads, d, Y.dtype)
    job = _store_distances(
        read_only(X), read_only(Y), np.zeros(d, Y.dtype), _POSITIONS, panels, out
    )
    job.over(n_tasks, _TASK_ROWS * (k + panels.shape[2]) * (d + 20) * Y.itemsize / 4, n_threads)()


def distance_matrix(rows: Rows, Y: np.ndarray, magnitude: float, n_threads: int) -> np.ndarray:
    """The distances from `rows`, of largest absolute value `magnitude`, to the rows of `Y`."""
    dtype = np.result_type(rows.dtype, Y.dtype)
    shape = (rows.n_rows, len(Y))
    require_memory(shape[0] * shape[1] * dtype.itemsize, f"A distance matrix of shape {shape}")
    is_in_range = _FLOAT32_RANGE[0] <= max(magnitude, np.abs(Y).max()) <= _FLOAT32_RANGE[1]
    Y = np.ascontiguousarray(Y, dtype if is_in_range else np.float64)
    out = aligned_empty(shape, dtype)
    for block in rows.blocks():
        store_distances(block.X, Y, out[block.start :], n_threads)
    return out
