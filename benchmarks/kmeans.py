"""The k-means calls that are timed, and how each contender makes them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from . import naive

MODULES = {
    "ours": "fastcluster_nb",
    "scikit-learn": "sklearn.cluster",
    "intelex": "sklearnex.cluster",
}


def shared_start(X: np.ndarray, k: int) -> np.ndarray:
    rows = X[np.random.default_rng(1).choice(X.shape[0], k, replace=False)]
    return rows.toarray() if sparse.issparse(rows) else rows


def inertia_in_parts(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> float:
    total, step = 0.0, 1 + 10_000_000 // X.shape[1]
    for first in range(0, X.shape[0], step):
        rows, own = X[first : first + step], labels[first : first + step]
        total += naive.inertia(rows.toarray() if sparse.issparse(X) else rows, centers, own)
    return total


def _fit(contender: str, X: np.ndarray, k: int, **parameters: Any) -> Any:
    return importlib.import_module(MODULES[contender]).KMeans(k, **parameters).fit(X)


@dataclass(frozen=True)
class Fit:
    """`fit` for `n_iter` iterations from one shared start, or else with all defaults."""

    k: int
    n_iter: int | None = None
    peers: tuple[str, ...] | None = None

    @property
    def contenders(self) -> tuple[str, ...]:
        if self.peers:
            return ("ours", *self.peers, "naive")
        # The defaults of faiss are another job: random starts, on a subsample.
        return (*MODULES, *(["faiss"] if self.n_iter else []), "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        k, start = self.k, shared_start(X, self.k)
        parameters = {"init": start, "max_iter": self.n_iter, "tol": 0} if self.n_iter else {}

        def with_estimator() -> tuple[np.ndarray, np.ndarray]:
            model = _fit(contender, X, k, **parameters or {"random_state": 0})
            return model.cluster_centers_, model.labels_

        def with_numpy() -> tuple[np.ndarray, np.ndarray]:
            if self.n_iter:
                return naive.lloyd(X, start, self.n_iter)[:2]
            return naive.lloyd(X, X[naive.plusplus(X, k, seed=0)], tol=1e-4)[:2]

        def with_faiss() -> tuple[np.ndarray, np.ndarray]:
            import faiss

            every_row = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
            model = faiss.Kmeans(X.shape[1], k, niter=self.n_iter, **every_row)
            rows = X.astype(np.float32, copy=False)
            model.train(rows, init_centroids=start.astype(np.float32))
            return model.centroids, model.assign(rows)[1]

        def with_superkmeans() -> tuple[np.ndarray, None]:
            from superkmeans import SuperKMeans

            # It takes no start and gives no labels, and its pruning is not exact.
            flat = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
            return SuperKMeans(k, X.shape[1], iters=self.n_iter, **flat).train(X), None

        others = {"naive": with_numpy, "faiss": with_faiss, "superkmeans": with_superkmeans}
        return others.get(contender, with_estimator)

    def objective(self, X: np.ndarray, result: Any) -> float:
        centers, labels = result
        if labels is None:
            labels = pairwise_distances_argmin(X, centers)
        return inertia_in_parts(X, centers, labels)


@dataclass(frozen=True)
class Seed:
    """`kmeans_plusplus`."""

    k: int
    contenders: ClassVar = ("ours", "scikit-learn", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        if contender == "naive":
            return lambda: X[naive.plusplus(X, self.k, seed=0)]
        plusplus = importlib.import_module(MODULES[contender]).kmeans_plusplus
        return lambda: plusplus(X, self.k, random_state=0)[0]

    def objective(self, X: np.ndarray, result: Any) -> float:
        return inertia_in_parts(X, result, naive.nearest(X, result))


@dataclass(frozen=True)
class Query:
    """`predict`, `transform` or `score` on a fitted model."""

    k: int
    method: str
    contenders: ClassVar = (*MODULES, "naive")

    def _centers(self, X: np.ndarray) -> np.ndarray:
        noise = np.random.default_rng(1).standard_normal((self.k, X.shape[1])).astype(X.dtype)
        return np.resize(X, noise.shape) + noise

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        centers = self._centers(X)
        if contender == "naive":
            return {
                "predict": lambda: naive.nearest(X, centers),
                "transform": lambda: np.sqrt(naive.sq_distances(X, centers)),
                "score": lambda: -naive.inertia(X, centers, naive.nearest(X, centers)),
            }[self.method]
        model = _fit(contender, np.tile(centers, (2, 1)), self.k, init=centers, max_iter=1)
        query = getattr(model, self.method)
        return lambda: query(X)

    def objective(self, X: np.ndarray, result: Any) -> float:
        if self.method == "predict":
            return inertia_in_parts(X, self._centers(X), result)
        if self.method == "transform":
            return float(np.square(result.min(axis=1), dtype=float).sum())
        return -float(result)
