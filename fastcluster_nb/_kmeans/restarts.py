"""A whole k-means fit: seed, descend, keep the best, repeat."""

from typing import Any, NamedTuple

import numpy as np

from .._base.progress import Progress
from .._base.randomness import make_generator
from .._base.restarts import best_of_runs
from .._engine.budget import can_cache
from .lloyd import Descent, Lloyd, Solution
from .points import Points
from .refinement import Breathing, Refiner
from .seeding import Start, choose_start

ALGORITHMS = "auto", "lloyd", "elkan"
_BYTES_PER_ROW = 32  # For a descent and a seeding together.


class Settings(NamedTuple):
    n_clusters: int
    init: Start
    n_init: int
    max_iter: int
    tol: float
    algorithm: str
    random_state: Any
    refines: bool = False


class KMeansFit:
    def __init__(self, points: Points, settings: Settings, progress: Progress) -> None:
        self._points, self._settings, self._progress = points, settings, progress
        self._tol = settings.tol and settings.tol * points.variance()
        self._kept_lloyd: Lloyd | None = None
        self._generator = make_generator(settings.random_state)

    def run(self) -> Solution:
        return best_of_runs(
            self._settings.n_init,
            self._run_once,
            lambda solution, best: solution.inertia < best.inertia,
            self._progress,
            self._generator,
        )

    def labels(self, solution: Solution) -> np.ndarray:
        return self._lloyd().label(solution.centers)

    def _lloyd(self) -> Lloyd:
        if self._kept_lloyd is None:
            k, algorithm = self._settings.n_clusters, self._settings.algorithm
            self._kept_lloyd = Lloyd(self._points, k, algorithm, self._tol)
        return self._kept_lloyd

    def _run_once(self, place: str) -> Solution:
        progress, max_iter = self._progress, self._settings.max_iter
        centers = progress.once(self._seed, self._generator)
        lloyd = self._lloyd()

        def step(descent: Descent) -> Descent:
            descent = lloyd.step(descent)
            progress.reach(descent.n_iter)
            return descent

        progress.begin(f"run {place}", max_iter)
        solution = lloyd.finish(
            progress.iterate(Descent(centers), step, lambda d: d.converged or d.n_iter >= max_iter)
        )
        progress.end(f"inertia {solution.inertia:.6g}")
        return self._refine(solution) if self._settings.refines else solution

    def _seed(self) -> np.ndarray:
        k, init = self._settings.n_clusters, self._settings.init
        if self._kept_lloyd and not can_cache(_BYTES_PER_ROW * self._points.rows.n_rows):
            self._kept_lloyd = None
        return choose_start(self._points, k, init, self._generator, self._progress)

    def _refine(self, plain: Solution) -> Solution:
        progress, settings, generator = self._progress, self._settings, self._generator
        refiner = Refiner(self._points, self._lloyd(), settings.algorithm, settings.max_iter)
        first = refiner.begin(plain)

        def step(breathing: Breathing) -> Breathing:
            breathing = refiner.step(breathing, generator)
            progress.reach(first.patience - breathing.patience)
            return breathing

        progress.begin("refining", first.patience)
        last = progress.iterate(first, step, lambda breathing: not breathing.patience, generator)
        solution = refiner.finish(last, plain)
        progress.end(f"inertia {solution.inertia:.6g}")
        return solution
