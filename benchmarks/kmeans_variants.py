"""The calls that are timed for the rest of the k-means family."""

import importlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from . import naive
from .kmeans import MODULES, inertia_in_parts, shared_start

_Results = list[tuple[np.ndarray, np.ndarray]]  # Centres and labels, by seed.


def _fit_each_seed(
    contender: str, estimator: str, X: Any, n_seeds: int, **parameters: Any
) -> _Results:
    make = getattr(importlib.import_module(MODULES[contender]), estimator)
    models = (make(random_state=seed, **parameters).fit(X) for seed in range(n_seeds))
    return [(model.cluster_centers_, model.labels_) for model in models]


@dataclass(frozen=True)
class _OverSeeds:
    """Fits with each of several seeds, since one would compare luck."""

    k: int
    n_seeds: int = 1

    def objective(self, X: Any, result: _Results) -> float:
        return float(np.mean([inertia_in_parts(X, *fit) for fit in result]))


class MiniBatch(_OverSeeds):
    contenders = ("ours", "scikit-learn", "naive")

    def prepare(self, contender: str, X: Any) -> Callable[[], Any]:
        def fit(contender: str) -> _Results:
            return _fit_each_seed(contender, "MiniBatchKMeans", X, self.n_seeds, n_clusters=self.k)

        def with_numpy() -> _Results:  # Two passes' worth, about as much as the others draw.
            rng = np.random.default_rng(0)
            batches = [X[rng.integers(len(X), size=1024)] for _ in range(1 + len(X) // 512)]
            sample = np.concatenate(batches[:3])
            centers = naive.minibatch(batches, sample[naive.plusplus(sample, self.k, seed=0)])
            return [(centers, naive.nearest(X, centers))]

        if contender == "naive":
            return lambda: [fit for _ in range(self.n_seeds) for fit in with_numpy()]
        return lambda: fit(contender)


class Bisecting(_OverSeeds):
    contenders = ("ours", "scikit-learn", "naive")

    def prepare(self, contender: str, X: Any) -> Callable[[], Any]:
        if contender != "naive":
            return lambda: _fit_each_seed(
                contender, "BisectingKMeans", X, self.n_seeds, n_clusters=self.k
            )
        rng = np.random.default_rng(0)

        def start(rows: np.ndarray) -> np.ndarray:
            return rng.choice(rows, 2, replace=False)

        return lambda: [naive.bisect(X, self.k, start, tol=1e-4)[:2] for _ in range(self.n_seeds)]


class Refined(_OverSeeds):
    """`refine=True` against ten starts."""

    contenders = ("ours", "scikit-learn")

    def prepare(self, contender: str, X: Any) -> Callable[[], Any]:
        effort = {"refine": True} if contender == "ours" else {"n_init": 10}
        return lambda: _fit_each_seed(
            contender, "KMeans", X, self.n_seeds, n_clusters=self.k, **effort
        )


@dataclass(frozen=True)
class Spherical:
    """25 iterations from one shared start. faiss has to be given unit rows."""

    k: int
    contenders: ClassVar = ("ours", "faiss", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        start = shared_start(X, self.k)

        def with_ours() -> Any:
            parameters = {"init": start, "max_iter": 25, "tol": 0, "metric": "cosine"}
            return _fit_each_seed("ours", "KMeans", X, 1, n_clusters=self.k, **parameters)[0]

        def with_faiss() -> Any:
            import faiss

            every_row = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
            model = faiss.Kmeans(X.shape[1], self.k, niter=25, spherical=True, **every_row)
            rows, centers = X.astype(np.float32), start.astype(np.float32)
            faiss.normalize_L2(rows)
            faiss.normalize_L2(centers)
            model.train(rows, init_centroids=centers)
            return model.centroids, model.assign(rows)[1]

        calls = {"ours": with_ours, "faiss": with_faiss}
        return calls.get(contender, lambda: naive.spherical(X, start, 25)[:2])

    def objective(self, X: np.ndarray, result: Any) -> float:
        return inertia_in_parts(naive.unit(X), naive.unit(result[0]), result[1]) / 2


@dataclass(frozen=True)
class Fuzzy:
    """20 iterations from one shared start, or else each from its own default start."""

    k: int
    m: float = 2.0
    shares_start: bool = True
    contenders: ClassVar = ("ours", "scikit-fuzzy", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        k, m = self.k, self.m
        start = shared_start(X, k) + 0.01  # Off the rows, where the peer would divide by zero.
        if contender == "naive":
            return lambda: naive.fuzzy_c_means(X, start, m, 20)
        if contender == "ours":
            import fastcluster_nb as fc

            model = fc.FuzzyCMeans(
                k, m, start if self.shares_start else "k-means++", 20, 0, random_state=0
            )

            def with_ours() -> np.ndarray:
                # On overlapping blobs with m = 2, centres meet for every contender.
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    return model.fit(X).cluster_centers_

            return with_ours
        import skfuzzy

        memberships = naive.memberships(X, start, m).T if self.shares_start else None
        return lambda: skfuzzy.cmeans(X.T, k, m, 0, 20, init=memberships, seed=0)[0]

    def objective(self, X: np.ndarray, result: Any) -> float:
        return naive.fuzzy_objective(X, result, self.m)
