"""Expectation-maximisation with restarts, as a step from one state to the next."""

import math
from typing import Any, NamedTuple

from .._base.progress import Progress
from .._base.randomness import make_generator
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
            estimate, bound = self._maximiser.update(mixture, mixture.means, ascent.estimate.ridge)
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
