"""The calls on distances that are timed, and how each contender makes them."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from . import naive

_MODULES = {"ours": "fastcluster_nb", "scikit-learn": "sklearn.metrics"}
_N_LABELS = 10


def n_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Pairwise:
    """`pairwise_distances` among all the rows, or from them to the first `n_columns`."""

    metric: str
    n_columns: int | None = None
    k: ClassVar = 1
    contenders: ClassVar = (*_MODULES, "threaded", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        Y = X[: self.n_columns] if self.n_columns else X
        if contender == "naive":
            return lambda: naive.distances(X, Y, self.metric)
        module = importlib.import_module(_MODULES.get(contender, _MODULES["scikit-learn"]))
        n_jobs = n_cpus() if contender == "threaded" else None
        return lambda: module.pairwise_distances(X, Y, metric=self.metric, n_jobs=n_jobs)

    def objective(self, X: np.ndarray, result: Any) -> float:
        return float(result.sum(dtype=float))


@dataclass(frozen=True)
class Silhouette:
    """`silhouette_score`, with each row labelled by the nearest of the first few."""

    metric: str = "euclidean"
    k: ClassVar = _N_LABELS
    contenders: ClassVar = (*_MODULES, "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        labels = naive.nearest(X, X[:_N_LABELS])
        if contender == "naive":
            return lambda: naive.silhouettes(naive.distances(X, X, self.metric), labels).mean()
        score = importlib.import_module(_MODULES[contender]).silhouette_score
        return lambda: score(X, labels, metric=self.metric)

    def objective(self, X: np.ndarray, result: Any) -> float:
        return 1 - float(result)


@dataclass(frozen=True)
class Neighbors:
    """The k nearest rows to every row, itself included. The time includes building any index."""

    k: int
    peers: tuple[str, ...]

    @property
    def contenders(self) -> tuple[str, ...]:
        return ("ours", *self.peers, "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        def ours() -> np.ndarray:
            import fastcluster_nb

            return fastcluster_nb.nearest_neighbors(X, X, self.k)[1]

        def with_scipy() -> np.ndarray:
            from scipy.spatial import KDTree

            return KDTree(X).query(X, self.k, workers=n_cpus())[1]

        def with_scikit_learn() -> np.ndarray:
            from sklearn.neighbors import NearestNeighbors

            return NearestNeighbors(n_neighbors=self.k, n_jobs=n_cpus()).fit(X).kneighbors(X)[1]

        def with_faiss() -> np.ndarray:
            import faiss

            return faiss.knn(X, X, self.k)[1]

        def with_numpy() -> np.ndarray:
            parts = np.array_split(X, 1 + len(X) // 256)
            return np.concatenate(
                [naive.neighbors(naive.distances(Q, X), self.k)[1] for Q in parts]
            )

        calls = {"scipy": with_scipy, "scikit-learn": with_scikit_learn, "faiss": with_faiss}
        return (calls | {"ours": ours, "naive": with_numpy})[contender]

    def objective(self, X: np.ndarray, result: Any) -> float:
        return sum(float(np.sqrt(naive.own_sq_distances(X, X, rank)).sum()) for rank in result.T)


@dataclass(frozen=True)
class Radius:
    """The graph of distances up to a radius among the rows."""

    radius: float
    k: ClassVar = 1
    contenders: ClassVar = ("ours", "scipy", "scikit-learn")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        if contender == "ours":
            import fastcluster_nb

            return lambda: fastcluster_nb.radius_neighbors(X, X, self.radius).nnz
        if contender == "scipy":
            from scipy.spatial import KDTree

            def with_scipy() -> int:
                tree = KDTree(X)
                return len(tree.sparse_distance_matrix(tree, self.radius, output_type="ndarray"))

            return with_scipy
        from sklearn.neighbors import radius_neighbors_graph

        options = {"mode": "distance", "include_self": True, "n_jobs": n_cpus()}
        return lambda: radius_neighbors_graph(X, self.radius, **options).nnz

    def objective(self, X: np.ndarray, result: Any) -> float:
        return float(result)
