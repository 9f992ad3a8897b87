"""The starts and the methods of k-medoids, and the restarts around them."""

import math
from typing import NamedTuple

import numpy as np

from .._base.progress import Progress
from .._base.randomness import draw_sample
from .._engine.grouping import group_by_label
from .._engine.rows import read_only
from .pricing import LEAST_IMPROVEMENT
from .search import Outcome, Search, total_cost
from .tables import Table

METHODS = ("fasterpam", "pam", "alternate", "clara")
RANDOM_STARTS, FIXED_STARTS = ("k-medoids++", "random"), ("build", "heuristic")
_NO_ROWS = np.empty(0, np.int64)
_EAGER_PASSES = 3.5  # What FasterPAM usually takes.
_KEPT_SHARE = 0.8  # Better than 0.4 or 0.6 on p-median instances, and no worse on other data.

Start = str | np.ndarray


class MedoidSettings(NamedTuple):
    n_clusters: int
    method: str
    starts: tuple[Start, Start]  # Of the first run, and of any others.
    n_init: int
    refines: bool  # Whether every second run starts from most of the best medoids so far.
    max_iter: int
    n_sampling: int | None
    n_sampling_iter: int

    @property
    def reads_all(self) -> bool:
        """Whether every row is sure to be priced or measured as a candidate."""
        return self.method in ("fasterpam", "pam") and self.max_iter > 0


def _start(
    search: Search, start: Start, generator: np.random.RandomState, progress: Progress
) -> None:
    if isinstance(start, np.ndarray):
        search.start(start)
    elif start in RANDOM_STARTS:
        search.start(_NO_ROWS, generator, by_distance=start == "k-medoids++")
    else:
        rows = np.arange(search.table.n_rows)
        central = np.argsort(search.table.totals(rows, rows, search.weights), kind="stable")
        search.start(central[: search.k if start == "heuristic" else 1])
        if start == "build":
            _build(search, progress)


def _most_of(medoids: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
    return generator.permutation(medoids)[: int(len(medoids) * _KEPT_SHARE)]


def _build(search: Search, progress: Progress) -> None:
    """Fill the empty slots greedily. Such a slot has no loss, so the best swap is the best gain."""
    progress.begin("build", search.k - 1)
    for slot in range(1, search.k):
        swap = search.best_swap()
        search.place(
            slot, swap[1] if swap else np.setdiff1d(np.arange(search.k), search.medoids)[0]
        )
        progress.advance()


def _pam(search: Search, max_iter: int, progress: Progress) -> Outcome:
    for n_iter in range(max_iter):
        swap = search.best_swap()
        if swap is None:
            return search.solution(n_iter + 1, converged=True)
        search.place(*swap)
        progress.advance()
    return search.solution(max_iter, converged=False)


def _alternate(search: Search, max_iter: int, progress: Progress) -> Outcome:
    table, weights, medoids = search.table, search.weights, search.medoids
    distances, labels = table.nearest(medoids)
    stale, n_iter, converged = np.arange(len(medoids)), 0, False
    is_medoid = np.zeros(len(labels), bool)
    is_medoid[medoids] = True
    while n_iter < max_iter and not converged:
        order, edges = group_by_label(labels, search.k)
        converged = True
        for slot in stale:
            members = order[edges[slot] : edges[slot + 1]].astype(np.intp)
            candidates = np.append(medoids[slot], members[~is_medoid[members]])
            if len(candidates) > 1:
                totals = table.totals(candidates, members, weights)
                best = candidates[np.argmax(totals <= totals.min() * (1 + LEAST_IMPROVEMENT))]
                converged &= bool(best == medoids[slot])
                is_medoid[medoids[slot]], is_medoid[best], medoids[slot] = False, True, best
        if not converged:
            before, (distances, labels) = labels, table.nearest(medoids)
            stale = np.union1d(before[before != labels], labels[before != labels])
        n_iter += 1
        progress.advance()
    return Outcome(medoids, labels, total_cost(distances, weights), n_iter, converged)


def _descend(search: Search, method: str, max_iter: int, progress: Progress) -> Outcome:
    if method == "pam":
        return _pam(search, max_iter, progress)
    if method == "alternate":
        return _alternate(search, max_iter, progress)
    return search.solution(*search.swap_eagerly(max_iter, progress))


def _expected_passes(settings: MedoidSettings, n_runs: int) -> float:
    k, first = settings.n_clusters, settings.starts[0]
    per_run = {"pam": min(k, settings.max_iter), "alternate": 0}.get(settings.method, _EAGER_PASSES)
    return n_runs * per_run + (k if isinstance(first, str) and first == "build" else 0)


def _clara(
    table: Table,
    weights: np.ndarray,
    settings: MedoidSettings,
    start: Start,
    generator: np.random.RandomState,
    progress: Progress,
) -> Outcome:
    """FasterPAM on samples that each hold the best medoids so far, judged on all the rows."""
    n, k, best = table.n_rows, settings.n_clusters, None
    # By default a pass over the sample's pairs costs as much as labelling all the rows.
    size = settings.n_sampling or max(80 + 4 * k, math.isqrt(n * k))
    kept = start if isinstance(start, np.ndarray) else _NO_ROWS
    for _ in range(settings.n_sampling_iter):
        drawn, drawn_weights = draw_sample(weights, size, generator)
        rows = np.union1d(drawn, kept)
        own_weights = np.zeros(len(rows))
        own_weights[np.searchsorted(rows, drawn)] = drawn_weights
        search = Search(table.among(rows), read_only(own_weights), k, _expected_passes(settings, 1))
        own_start = np.searchsorted(rows, kept) if isinstance(start, np.ndarray) else start
        _start(search, own_start, generator, Progress())
        outcome = search.swap_eagerly(settings.max_iter, Progress())
        medoids = rows[search.medoids]
        distances, labels = table.nearest(medoids)
        inertia = total_cost(distances, weights)
        if best is None or inertia < best.inertia:
            best, kept = Outcome(medoids, labels, inertia, *outcome), medoids
        progress.advance()
    assert best is not None
    return best


def fit_medoids(
    table: Table,
    weights: np.ndarray,
    settings: MedoidSettings,
    generator: np.random.RandomState,
    progress: Progress,
) -> Outcome:
    """The run of least inertia, the first among equals."""
    best, search = None, None
    if settings.method != "clara":
        search = Search(
            table, weights, settings.n_clusters, _expected_passes(settings, settings.n_init)
        )
    for run in range(settings.n_init):
        start, stage = settings.starts[run > 0], f"run {run + 1}/{settings.n_init}"
        if search is None:
            progress.begin(stage, settings.n_sampling_iter)
            solution = _clara(table, weights, settings, start, generator, progress)
        else:
            if best is not None and settings.refines and run % 2:
                search.start(_most_of(best.medoids, generator), generator, by_distance=True)
            else:
                _start(search, start, generator, progress)
            progress.begin(stage, settings.max_iter)
            solution = _descend(search, settings.method, settings.max_iter, progress)
        progress.end(f"inertia {solution.inertia:.6g}")
        if best is None or solution.inertia < best.inertia:
            best = solution
    assert best is not None
    return best
