"""The k-medoids calls that are timed, and how each contender makes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from . import naive
from .distances import n_cpus


def _matrix(X: np.ndarray) -> np.ndarray:
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(X)


def _loss(X: np.ndarray, medoids: np.ndarray, metric: str, weights: Any = 1) -> float:
    return float(np.sum(naive.distances(X, X[medoids], metric).min(axis=1) * weights))


@dataclass(frozen=True)
class Medoids:
    """FasterPAM from each contender's default start: on vectors, or on a matrix of this order.

    The peer always gets its matrix in Fortran order, which suits it best.
    """

    k: int
    order: str | None = None
    contenders: ClassVar = ("ours", "kmedoids", "threaded", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        if contender == "ours":
            import fastcluster_nb

            model = fastcluster_nb.KMedoids(
                self.k, "precomputed" if self.order else "euclidean", random_state=0
            )
            given = np.asarray(_matrix(X), order=self.order) if self.order else X
            return lambda: model.fit(given).medoid_indices_
        ready = _matrix(X) if self.order else None

        def matrix() -> np.ndarray:
            return (_matrix(X) if ready is None else ready).T

        if contender == "naive":
            start = np.random.default_rng(0).choice(len(X), self.k, replace=False)
            return lambda: naive.fasterpam(matrix(), start)
        import kmedoids

        n_cpu = n_cpus() if contender == "threaded" else 1
        return lambda: kmedoids.fasterpam(matrix(), self.k, random_state=0, n_cpu=n_cpu).medoids

    def objective(self, X: np.ndarray, result: Any) -> float:
        return _loss(X, result, "euclidean")


@dataclass(frozen=True)
class Depots:
    """FasterPAM on rows of latitude, longitude and weight. No peer can hold the matrix."""

    k: int
    contenders: ClassVar = ("ours",)

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        import fastcluster_nb

        model = fastcluster_nb.KMedoids(self.k, "great_circle", random_state=0)
        return lambda: model.fit(X[:, :2], sample_weight=X[:, 2]).medoid_indices_

    def objective(self, X: np.ndarray, result: Any) -> float:
        return _loss(X[:, :2], result, "great_circle", X[:, 2])
