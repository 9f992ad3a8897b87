"""The squared distances from sparse rows to each of some dense points."""

import numpy as np

from ..._engine.exact import sq_distance
from ..._engine.sparse_rows import Csr, DensePoints, SparseRows, with_norms
from ..._engine.sparse_tile import FeatureTable, fill_table, make_table, score_row, scoring_cost
from ..._engine.sweep import Sweep

_TOLERANCE = 1e-11  # Relative. A pair whose expansion might be further off is measured exactly.


@Sweep
def _measure(
    task: int,
    worker: int,
    X: Csr,
    points: DensePoints,
    table: FeatureTable,
    chunk_rows: int,
    takes_root: bool,
    out: np.ndarray,
) -> None:
    scores, unscale = table.scores[worker], 1 / table.scale / table.scale
    for i in range(task * chunk_rows, min((task + 1) * chunk_rows, len(out))):
        sq_norm, error = score_row(table, worker, X, i, points.exact)
        for j in range(out.shape[1]):
            estimate = sq_norm + 2 * scores[j]
            is_close = estimate * _TOLERANCE > error * (6 * sq_norm + 3 * abs(estimate))
            sq_dist = estimate * unscale if is_close else sq_distance(X, i, points, j)
            out[i, j] = np.sqrt(sq_dist) if takes_root else sq_dist


def measure_all(
    rows: SparseRows,
    magnitude: float,
    points: np.ndarray,
    out: np.ndarray,
    takes_root: bool,
    n_threads: int,
) -> None:
    """Fill `out`, of shape (n_rows, n_points), for rows no larger than `magnitude`."""
    measured, k = with_norms(points, n_threads), len(points)
    table = make_table(rows, k, max(magnitude, measured.magnitude()), np.float64, n_threads)
    fill_table(table, measured, n_threads)
    job = _measure(rows.X, measured, table, rows.chunk_rows, takes_root, out)
    job.over(
        rows.n_chunks, (scoring_cost(table, rows) + 100 * out.size) / rows.n_chunks, n_threads
    )()
