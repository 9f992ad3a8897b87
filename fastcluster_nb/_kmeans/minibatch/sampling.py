"""A whole mini-batch fit: choose a start on a sample, then learn from random batches.

The generator is used as scikit-learn uses it, so without weights a seed draws the same batches.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._engine.budget import can_cache
from ..._engine.rows import ArrayRows
from ..._engine.sparse_rows import SparseRows
from ..inertia import inertia
from ..points import Points
from ..queries import nearest_centers
from ..seeding import Start, choose_start
from .forecast import Forecast
from .learning import Learned, SampleLearner, begin_learning


class Schedule(NamedTuple):
    n_clusters: int
    init: Start
    n_init: int
    init_size: int
    batch_size: int
    max_iter: int
    tol: float
    max_no_improvement: float  # May be infinite.
    reassignment_ratio: float


class SampledFit(NamedTuple):
    learned: Learned
    # Per unit of weight. States share the list; the first `n_steps` are this one's.
    batch_inertias: list[float]
    converged: bool = False
    mean_inertia: float = math.nan  # The same, smoothed over recent batches.
    least_inertia: float = math.inf  # Of the smoothed ones.
    n_stalled: int = 0


class Sampler:
    """Draws points by weight, with replacement, in time that does not grow with their number."""

    def __init__(self, points: Points, generator: np.random.RandomState) -> None:
        self._points, self._generator = points, generator
        weights = points.rows.weights
        are_equal = len(weights) == 0 or weights.min() == weights.max()
        self._cumulative = np.empty(0) if are_equal else np.cumsum(weights)

    def draw(self, size: int) -> np.ndarray:
        return self.locate(self._generator.random_sample(size))

    def locate(self, quantiles: np.ndarray) -> np.ndarray:
        cumulative = self._cumulative
        if len(cumulative):
            return cumulative.searchsorted(quantiles * cumulative[-1], "right")
        return (quantiles * self._points.rows.n_rows).astype(np.int64)

    def sample(self, size: int) -> Points:
        points, n = self._points, self._points.rows.n_rows
        drawn = self.draw(size) if len(self._cumulative) else self._generator.randint(0, n, size)
        rows = points.rows
        if isinstance(rows, SparseRows) or not can_cache(
            size * rows.n_features * rows.dtype.itemsize
        ):
            return points.subset(drawn, keeps_weights=False)
        return points._replace(rows=ArrayRows(rows.take(drawn)))  # Seeding reads it many times.

    def start(self, schedule: Schedule, progress: Progress) -> np.ndarray:
        """Centres chosen on a sample, or on all points if they are no more."""
        k, init, size = schedule.n_clusters, schedule.init, schedule.init_size
        points = self.sample(size) if size < self._points.rows.n_rows else self._points
        return choose_start(points, k, init, self._generator, progress)


def _best_start(sampler: Sampler, schedule: Schedule, progress: Progress) -> np.ndarray:
    held_out = sampler.sample(schedule.init_size)

    def held_out_inertia(centers: np.ndarray) -> float:
        labels = nearest_centers(held_out, centers)
        return inertia(held_out.rows, centers, held_out.n_threads, labels)

    starts = (sampler.start(schedule, progress) for _ in range(schedule.n_init))
    return next(starts) if schedule.n_init == 1 else min(starts, key=held_out_inertia)


def learn_from_samples(
    points: Points, schedule: Schedule, generator: np.random.RandomState, progress: Progress
) -> SampledFit:
    n, size, sampler = points.rows.n_rows, schedule.batch_size, Sampler(points, generator)
    tol = schedule.tol and schedule.tol * points.variance()
    start = progress.once(lambda: _best_start(sampler, schedule, progress), generator)
    most_steps, forgetting = schedule.max_iter * n // size, min(1, 2 * size / (n + 1))
    source = (
        Forecast(points.rows, generator, sampler.locate)
        if points.rows.is_take_slow
        else points.rows
    )
    learner: SampleLearner | None = None

    def step(fit: SampledFit) -> SampledFit:
        nonlocal learner
        before, inertias, _, smoothed, least, n_stalled = fit
        if learner:
            learner.load(sampler.draw(size))
        else:
            k, ratio = schedule.n_clusters, schedule.reassignment_ratio
            learner = SampleLearner(points, source.take, sampler.draw(size), k, ratio)
        learned = learner.step(before, generator)
        inertias[before.n_steps :] = [own := learner.inertia() / size]
        progress.reach(learned.n_steps)
        smoothed = own if learned.n_steps <= 2 else smoothed + forgetting * (own - smoothed)
        if learned.n_steps == 1:  # The first batch only tells of the start.
            return SampledFit(learned, inertias, False, smoothed)
        least, n_stalled = (smoothed, 0) if smoothed < least else (least, n_stalled + 1)
        has_settled = tol > 0 and np.square(learned.centers - before.centers).sum() <= tol
        converged = bool(has_settled or n_stalled >= schedule.max_no_improvement)
        return SampledFit(learned, inertias, converged, smoothed, least, n_stalled)

    def is_over(fit: SampledFit) -> bool:
        return fit.converged or fit.learned.n_steps >= most_steps

    progress.begin("batches", most_steps)
    fit = progress.iterate(SampledFit(begin_learning(start), []), step, is_over, generator)
    progress.end(f"mean inertia {fit.mean_inertia:.6g}")
    return fit
