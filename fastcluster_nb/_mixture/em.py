"""Expectation-maximisation with restarts, as a step from one state to the next, and stepwise EM."""

import math
from typing import Any, NamedTuple

from .._base.progress import Progress
from .._base.randomness import make_generator
from .._kmeans.points import Points
from .gaussians import Mixture
from .maximisation import Estimate, Maximiser
from .moments import Moments
from .starts import MixtureStart, first_estimate

# Batch t of equal ones has the weight t^-0.6. Convergence needs a power above 1/2, and the lower it
# is, the sooner the poor responsibilities of early batches are forgotten.
_FORGETTING = 0.6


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


class EmState(NamedTuple):
    """All that affects the rest of a fit, and nothing per row."""

    restarts_left: int
    generator_state: Any = None  # After the latest draw.
    ascent: Ascent | None = None
    best: Ascent | None = None

    @property
    def finished(self) -> bool:
        return self.restarts_left == 0


class EmFit:
    """Steps a fit over `points`."""

    def __init__(
        self, points: Points, maximiser: Maximiser, settings: EmSettings, progress: Progress
    ) -> None:
        self._points, self._maximiser = points, maximiser
        self._settings, self._progress = settings, progress

    def step(self, state: EmState) -> EmState:
        """Start a run, take one step of EM, or close a run."""
        ascent, settings = state.ascent, self._settings
        if ascent is None:
            generator = make_generator(settings.random_state)
            if state.generator_state is not None:
                generator.set_state(state.generator_state)
            arguments = self._points, self._maximiser, generator, self._progress
            ascent = Ascent(first_estimate(settings.start, *arguments))
            return state._replace(generator_state=generator.get_state(legacy=False), ascent=ascent)
        if not ascent.lower_bounds:
            run = settings.n_init - state.restarts_left + 1
            self._progress.begin(f"EM {run}/{settings.n_init}", settings.max_iter)
        if not ascent.converged and len(ascent.lower_bounds) < settings.max_iter:
            mixture = ascent.estimate.mixture
            estimate, bound = self._maximiser.update(mixture, mixture.means)
            converged = abs(bound - ascent.lower_bound) < settings.tol
            self._progress.advance()
            bounds = *ascent.lower_bounds, bound
            return state._replace(ascent=Ascent(estimate, bound, bounds, converged))
        self._progress.end(f"log-likelihood {ascent.lower_bound:.6g}")
        best = state.best
        is_best = best is None or not settings.max_iter or ascent.lower_bound > best.lower_bound
        return EmState(
            state.restarts_left - 1, state.generator_state, None, ascent if is_best else best
        )

    def run(self, resumed: Ascent | None = None) -> Ascent:
        state = EmState(self._settings.n_init, ascent=resumed)
        while not state.finished:
            state = self.step(state)
        assert state.best is not None
        return state.best


class Stream(NamedTuple):
    """What stepwise EM (Cappé and Moulines 2009) carries from batch to batch."""

    moments: Moments | None = None
    seen_weight: float = 0.0
    largest_batch: float = 0.0


def learn_batch(
    stream: Stream, mixture: Mixture, maximiser: Maximiser
) -> tuple[Stream, Estimate, float]:
    """The stream and estimate after the maximiser's rows, and their mean log-likelihood before."""
    past, weight = stream.moments, maximiser.total_weight
    if past is None:
        stream = Stream()
    seen, largest = stream.seen_weight + weight, max(stream.largest_batch, weight)
    if past is not None:
        # The memory is measured in the largest batches, so that a small one cannot wipe it.
        remembered = max(0.0, largest * (seen / largest) ** _FORGETTING - weight)
        past = past._replace(counts=past.counts * (remembered / past.counts.sum()))
    estimate, bound = maximiser.update(mixture, mixture.means, past)
    return Stream(estimate.moments, seen, largest), estimate, bound
