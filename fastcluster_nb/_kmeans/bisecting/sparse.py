"""Splitting sparse nodes, one at a time, with the parts of k-means on a copy of the node's rows."""

import numpy as np

from ..inertia import own_sq_distances
from ..points import Points
from ..queries import nearest_centers
from ..sphere import project
from .pieces import INERTIA, N_TOTALS, SIZE, WEIGHT
from .splitting import Splitter


class SparseSplitter(Splitter):
    _held: Points | None = None

    def _node(self, spans: np.ndarray) -> tuple[Points, slice]:
        span = slice(*spans[0])
        self._held = self._held or self._points.subset(self.order[span])
        return self._held, span

    def _descend(
        self, spans: np.ndarray, centers: np.ndarray, tols: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, pair = self._node(spans)[0], centers[0]
        assignment, averager = points.assignment(2, self._settings.algorithm), points.averager(2)
        assignment.start(pair)
        means, n_iter = averager.rebuild(pair, assignment.labels), 1
        while True:
            sq_shift = project(means.centers, pair) if points.is_spherical else means.sq_shift
            pair, converged = means.centers, sq_shift <= tols[0]
            if converged or n_iter == self._settings.max_iter:
                return pair[None], np.array([n_iter]), np.array([converged])
            assignment.follow(pair)
            means = averager.update(pair, means.sums, assignment.labels, assignment.previous)
            n_iter += 1

    def _measure(self, spans: np.ndarray, centers: np.ndarray) -> np.ndarray:
        (points, span), totals = self._node(spans), np.empty((1, 2, N_TOTALS))
        sides, weights = nearest_centers(points, centers[0]), points.rows.masses()
        masses = weights * own_sq_distances(points.rows, centers[0], points.n_threads, sides)
        self._sides[span], self._values[span] = sides, masses
        for column, values in {INERTIA: masses, WEIGHT: weights, SIZE: None}.items():
            totals[0, :, column] = np.bincount(sides, values, minlength=2)
        return totals

    def _separate(self, spans: np.ndarray) -> None:
        span, self._held = slice(*spans[0]), None
        by_side = np.argsort(self._sides[span], kind="stable")
        self.order[span] = self.order[span][by_side]
        if len(self._weights):
            self._weights[span] = self._weights[span][by_side]
