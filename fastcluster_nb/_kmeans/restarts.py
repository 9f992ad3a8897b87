"""A whole k-means fit: seed, descend, keep the best, repeat."""

from typing import Any, NamedTuple

import numpy as np

from .._base.progress import Progress
from .._base.randomness import make_generator
from .lloyd import Descent, Lloyd, Solution
from .points import Points
from .refinement import Breathing, Refiner
from .seeding import Start, choose_start

ALGORITHMS = "auto", "lloyd", "elkan"


class Settings(NamedTuple):
    n_clusters: int
    init: Start
    n_init: int
    max_iter: int
    tol: float
    algorithm: str
    random_state: Any
    refines: bool = False


class FitState(NamedTuple):
    """All that affects the rest of a fit, so a checkpoint is this and no more."""

    restarts_left: int
    generator_state: Any = None  # After the latest draw.
    descent: Descent | None = None
    best: Solution | None = None
    plain: Solution | None = None  # The run that is being refined.
    breathing: Breathing | None = None

    @property
    def finished(self) -> bool:
        return self.restarts_left == 0


class KMeansFit:
    """Steps a fit over `points`."""

    def __init__(self, points: Points, settings: Settings, progress: Progress) -> None:
        self._points, self._settings, self._progress = points, settings, progress
        tol = settings.tol and settings.tol * points.variance()
        self._lloyd = Lloyd(points, settings.n_clusters, settings.algorithm, tol)
        self._generator: np.random.RandomState | None = None
        self._refiner = Refiner(points, self._lloyd, settings.algorithm, settings.max_iter)

    def begin(self) -> FitState:
        return FitState(self._settings.n_init)

    def step(self, state: FitState) -> FitState:
        """Seed a restart, take one of Lloyd's steps or one breath, or close a restart."""
        if state.plain is not None and state.breathing is not None:
            return self._breathe(state, state.plain, state.breathing)
        descent, settings = state.descent, self._settings
        if descent is None:
            centers, generator_state = self._seed(state.generator_state)
            run = settings.n_init - state.restarts_left + 1
            self._progress.begin(f"run {run}/{settings.n_init}", settings.max_iter)
            return FitState(state.restarts_left, generator_state, Descent(centers), state.best)
        if not descent.converged and descent.n_iter < settings.max_iter:
            descent = self._lloyd.step(descent)
            self._progress.advance()
            return FitState(state.restarts_left, state.generator_state, descent, state.best)
        solution = self._lloyd.finish(descent)
        if not settings.refines:
            return self._close(state, solution)
        breathing = self._refiner.begin(solution)
        self._progress.end(f"inertia {solution.inertia:.6g}")
        self._progress.begin("refining", breathing.patience)
        return state._replace(descent=None, plain=solution, breathing=breathing)

    def _breathe(self, state: FitState, plain: Solution, breathing: Breathing) -> FitState:
        if not breathing.patience:
            return self._close(state, self._refiner.finish(breathing, plain))
        generator = self._generator_at(state.generator_state)
        after = self._refiner.step(breathing, generator)
        self._progress.advance(breathing.patience - after.patience)
        return state._replace(generator_state=generator.get_state(legacy=False), breathing=after)

    def _close(self, state: FitState, solution: Solution) -> FitState:
        self._progress.end(f"inertia {solution.inertia:.6g}")
        is_best = state.best is None or solution.inertia < state.best.inertia
        return FitState(
            state.restarts_left - 1,
            state.generator_state,
            None,
            solution if is_best else state.best,
        )

    def run(self) -> Solution:
        state = self.begin()
        while not state.finished:
            state = self.step(state)
        assert state.best is not None
        return state.best

    def labels(self, solution: Solution) -> np.ndarray:
        return self._lloyd.label(solution.centers)

    def _seed(self, generator_state: Any) -> tuple[np.ndarray, Any]:
        settings, init = self._settings, self._settings.init
        if isinstance(init, np.ndarray):
            return init, None
        generator = self._generator_at(generator_state)
        centers = choose_start(self._points, settings.n_clusters, init, generator, self._progress)
        return centers, generator.get_state(legacy=False)

    def _generator_at(self, generator_state: Any) -> np.random.RandomState:
        # Making a generator takes as long as a small breath, so a saved state reuses the last one.
        if generator_state is None or self._generator is None:
            self._generator = make_generator(self._settings.random_state)
        if generator_state is not None:
            self._generator.set_state(generator_state)
        return self._generator
