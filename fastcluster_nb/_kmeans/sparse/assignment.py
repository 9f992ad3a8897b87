"""Each sparse row's nearest centre, kept up to date as the centres move."""

import numpy as np

from ..._engine.exact import settle
from ..._engine.frame import bound_distances, bound_settled, score_limit
from ..._engine.jit import inline
from ..._engine.memory import append_bits, lanes_of, load_wide, low_bits, round_up, unshared_rows
from ..._engine.simd import bits, convert, full_like, least_lane, minimum, splat, sum_lanes, where
from ..._engine.sparse_rows import Csr, DensePoints, SparseRows, with_norms
from ..._engine.sparse_tile import FeatureTable, fill_table, make_table, score_row, scoring_cost
from ..._engine.sweep import Sweep
from ..._engine.target import MASK_LANES
from ..bounds import DRIFT_COLUMNS, NO_DRIFT, Bounds, collect_unsettled, measure_drift

_MOST_ERROR = 0.01  # Beyond it, second-order rounding terms would count.


@inline
def _list_rivals(
    table: FeatureTable, worker: int, X: Csr, i: int, centers: np.ndarray, picks: np.ndarray
) -> tuple[int, np.float32, np.float32]:
    """List the centres that may be nearest. Returns their count, and bounds on it and the rest."""
    sq_norm, error = score_row(table, worker, X, i, centers)
    scores, lanes = table.scores[worker], lanes_of(table.scores)
    least = load_wide(scores, 0)
    for first in range(lanes, table.k, lanes):
        least = minimum(load_wide(scores, first), least)
    sq_norms, above = splat(sq_norm, 1), splat(np.float64(least_lane(least)), 1)
    upper = convert(bound_distances(error, sq_norms, above, above)[0], np.float64)
    limit = (
        sum_lanes(score_limit(error, sq_norms, upper * upper)) if error < _MOST_ERROR else np.inf
    )
    count, floor = 0, full_like(least, np.inf)
    for first in range(0, table.k, lanes):
        is_far = convert(load_wide(scores, first), np.float64) > limit
        floor = minimum(where(is_far, load_wide(scores, first), np.inf), floor)
        count = append_bits(picks, count, first, bits(~is_far) & low_bits(table.k - first))
    below = splat(np.float64(least_lane(floor)), 1)
    found = bound_distances(min(error, _MOST_ERROR), sq_norms, above, below)
    return count, sum_lanes(found[0]), sum_lanes(found[1])


@Sweep
def _search(
    task: int,
    worker: int,
    X: Csr,
    centers: DensePoints,
    table: FeatureTable,
    bounds: Bounds,
    drift: np.ndarray,
    task_rows: int,
    lists: np.ndarray,
) -> None:
    """Label a task's rows. With no `drift` all are searched."""
    start = task * task_rows
    stop = min(start + task_rows, len(X.starts) - 1)
    rows, picks = lists[worker][:task_rows], lists[worker][task_rows:]
    n_rows = collect_unsettled(bounds, drift, start, stop, rows) if len(drift) else stop - start
    for p in range(n_rows):
        i = start + (rows[p] if len(drift) else p)
        count, upper, lower = _list_rivals(table, worker, X, i, centers.exact, picks)
        label = picks[0]
        if count > 1 or not upper < lower:
            label, least, runner_up = settle(X, i, centers, picks[:count])
            upper, lower = bound_settled(least, runner_up, table.scale, lower)
        bounds.labels[i], bounds.upper[i], bounds.lower[i] = label, upper, lower


class SparseAssignment:
    """As `Assignment`. `rows` may be replaced by as many others, before a `start`."""

    def __init__(
        self, rows: SparseRows, k: int, magnitude: float, uses_bounds: bool, n_threads: int
    ) -> None:
        self.rows, self._magnitude, self._n_threads = rows, magnitude, n_threads
        padded = round_up(rows.n_rows, MASK_LANES)
        self.labels, self.previous = np.zeros(padded, np.uint32), np.empty(padded, np.uint32)
        upper, lower = np.zeros(padded, np.float32), np.zeros(padded, np.float32)
        self._bounds = Bounds(self.labels, self.previous, upper, lower)
        self._drift = np.empty((k * uses_bounds, DRIFT_COLUMNS), np.float32)
        self.centers: np.ndarray | None = None

    def start(self, centers: np.ndarray) -> None:
        self.centers, rows = None, self.rows
        points = with_norms(centers, self._n_threads)
        magnitude = max(self._magnitude, points.magnitude())
        self._table = make_table(rows, len(centers), magnitude, np.float32, self._n_threads)
        self._run(centers, points, NO_DRIFT)

    def follow(self, centers: np.ndarray) -> None:
        old, self.centers = self.centers, None
        if len(self._drift):
            assert old is not None
            measure_drift(old, centers, self._table.scale, self._drift)
        np.copyto(self.previous, self.labels)
        self._run(centers, with_norms(centers, self._n_threads), self._drift)

    def _run(self, centers: np.ndarray, points: DensePoints, drift: np.ndarray) -> None:
        rows, table, k = self.rows, self._table, len(centers)
        n_tasks = max(rows.n_chunks, min(4 * self._n_threads, rows.n_rows // MASK_LANES))
        task_rows = round_up(-(-rows.n_rows // n_tasks), MASK_LANES)
        n_tasks, n_threads = -(-rows.n_rows // task_rows), self._n_threads
        lists = unshared_rows(n_threads, task_rows + k, np.uint32)
        fill_table(table, points, n_threads)
        job = _search(rows.X, points, table, self._bounds, drift, task_rows, lists)
        job.over(n_tasks, scoring_cost(table, rows) / n_tasks, n_threads)()
        self.centers, self.targets = centers, points

    def public_labels(self) -> np.ndarray:
        return self.labels[: self.rows.n_rows].view(np.int32)
