"""Expectation-maximisation with restarts."""

import math
from typing import Any, NamedTuple

from .._base.progress import Progress
from .._base.randomness import make_generator
from .._base.restarts import best_of_runs
from .._kmeans.points import Points
from .maximisation import Estimate, Maximiser
from .starts import MixtureStart, first_estimate


class EmSettings(NamedTuple):
    start: MixtureStart
    n_init: int
    max_iter: int
    tol: float
    random_state: Any


class Ascent(NamedTuple):
    """One run from one start."""

    estimate: Estimate
    lower_bound: float = -math.inf  # The mean log-likelihood before the latest step.
    lower_bounds: tuple[float, ...] = ()
    converged: bool = False


def _ascend(
    first: Ascent, maximiser: Maximiser, settings: EmSettings, progress: Progress
) -> Ascent:
    def step(ascent: Ascent) -> Ascent:
        mixture = ascent.estimate.mixture
        estimate, bound = maximiser.update(mixture, mixture.means, ascent.estimate.ridge)
        bounds = *ascent.lower_bounds, bound
        progress.reach(len(bounds))
        return Ascent(estimate, bound, bounds, abs(bound - ascent.lower_bound) < settings.tol)

    return progress.iterate(
        first,
        step,
        lambda ascent: ascent.converged or len(ascent.lower_bounds) >= settings.max_iter,
    )


def best_ascent(
    points: Points,
    maximiser: Maximiser,
    settings: EmSettings,
    progress: Progress,
    warm: Ascent | None = None,
) -> Ascent:
    generator = make_generator(settings.random_state)

    def start() -> Ascent:
        return warm or Ascent(
            first_estimate(settings.start, points, maximiser, generator, progress)
        )

    def run(place: str) -> Ascent:
        first = progress.once(start, generator)
        progress.begin(f"EM {place}", settings.max_iter)
        last = _ascend(first, maximiser, settings, progress)
        progress.end(f"log-likelihood {last.lower_bound:.6g}")
        return last

    def is_better(ascent: Ascent, best: Ascent) -> bool:
        return not settings.max_iter or ascent.lower_bound > best.lower_bound

    return best_of_runs(settings.n_init, run, is_better, progress, generator)
