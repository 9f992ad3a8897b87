"""A whole k-means fit: seed, descend, keep the best, repeat."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.progress import Progress
from .._base.randomness import make_generator
from .._engine.rows import Rows
from .assignment import Assignment, choose_strategy
from .inertia import inertia
from .lloyd import Descent, Lloyd, Solution
from .seeding import plusplus_rows, random_rows
from .sums import Averager

Start = str | np.ndarray | Callable[[np.random.RandomState], np.ndarray]


class Settings(NamedTuple):
    n_clusters: int
    init: Start  # Centres, given or returned, are float64.
    n_init: int
    max_iter: int
    tol: float
    algorithm: str
    random_state: Any
    n_threads: int


class FitState(NamedTuple):
    """All that affects the rest of a fit, so a checkpoint is this and no more."""

    restarts_left: int
    generator_state: Any = None  # After the latest seeding.
    descent: Descent | None = None
    best: Solution | None = None

    @property
    def finished(self) -> bool:
        return self.restarts_left == 0


def _mean_variance(rows: Rows, n_threads: int) -> float:
    """The weighted variance of the features, averaged."""
    d = rows.n_features
    labels = np.zeros(rows.n_chunks * rows.chunk_rows, np.uint32)
    means = Averager(rows, 1, n_threads).rebuild(np.zeros((1, d)), labels)
    return inertia(rows, means.centers, n_threads) / float(means.sums.totals[0, 0, d]) / d


class KMeansFit:
    """Steps a fit over `rows`, whose largest absolute value is `magnitude`."""

    def __init__(
        self, rows: Rows, magnitude: float, settings: Settings, progress: Progress
    ) -> None:
        self._rows, self._magnitude = rows, magnitude
        self._settings, self._progress = settings, progress
        k, n_threads = settings.n_clusters, settings.n_threads
        strategy = choose_strategy(settings.algorithm, rows.n_rows, rows.n_features, k)
        tol = settings.tol and settings.tol * _mean_variance(rows, n_threads)
        self._lloyd = Lloyd(
            rows, Assignment(rows, k, magnitude, strategy, n_threads), k, tol, n_threads
        )

    def begin(self) -> FitState:
        return FitState(self._settings.n_init)

    def step(self, state: FitState) -> FitState:
        """Seed a restart, take one of Lloyd's steps, or close a restart."""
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
        self._progress.end(f"inertia {solution.inertia:.6g}")
        best = (
            solution if state.best is None or solution.inertia < state.best.inertia else state.best
        )
        return FitState(state.restarts_left - 1, state.generator_state, None, best)

    def labels(self, solution: Solution) -> np.ndarray:
        return self._lloyd.label(solution.centers)

    def _seed(self, generator_state: Any) -> tuple[np.ndarray, Any]:
        rows, settings, init = self._rows, self._settings, self._settings.init
        if isinstance(init, np.ndarray):
            return init, None
        generator = make_generator(settings.random_state)
        if generator_state is not None:
            generator.set_state(generator_state)
        if callable(init):
            centers = init(generator)
        elif init == "random":
            centers = rows.fetch(random_rows(rows, settings.n_clusters, generator))
        else:
            k, n_threads = settings.n_clusters, settings.n_threads
            centers = rows.fetch(
                plusplus_rows(rows, k, self._magnitude, generator, n_threads, self._progress)
            )
        return centers, generator.get_state(legacy=False)
