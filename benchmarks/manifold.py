"""The calls that are timed for embeddings, and for clustering by them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn import cluster, manifold

import fastcluster_nb as fc

from . import naive

_N_NEIGHBORS, _N_TASKS, _N_VIEWS = 12, 4, 3


def _quietly(call: Callable[[], Any]) -> Callable[[], Any]:
    """Without the warnings of disconnected graphs, and of peers' solvers that stop early."""

    def quiet() -> Any:
        with warnings.catch_warnings(action="ignore"):
            return call()

    return quiet


def _solver(contender: str) -> dict[str, Any]:
    """scikit-learn's default, or one of its other solvers."""
    if contender == "amg":
        import pyamg  # noqa: F401

    named = {"eigen_solver": contender} if contender in ("amg", "lobpcg") else {}
    return {"n_neighbors": _N_NEIGHBORS, "random_state": 0, "n_jobs": -1, **named}


def _neighbours(X: np.ndarray, k: int) -> np.ndarray:
    return KDTree(X).query(X, k + 1, workers=-1)[1][:, 1:]


def _laplacian(X: np.ndarray) -> tuple[Any, np.ndarray]:
    near = _neighbours(X, _N_NEIGHBORS - 1)
    starts = np.arange(0, near.size + 1, near.shape[1])
    W = sparse.csr_array((np.full(near.size, 0.5), near.ravel(), starts), (len(X), len(X)))
    degrees = (W + W.T).sum(axis=1)
    return sparse.diags_array(degrees) - W - W.T, degrees


@dataclass(frozen=True)
class Embedding:
    """Two components, from 12 neighbours."""

    estimator: str
    contenders: tuple[str, ...] = ("ours", "scikit-learn", "naive")
    k: ClassVar = 20

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        is_lle = self.estimator == "LocallyLinearEmbedding"
        if contender == "naive" and is_lle:
            return lambda: naive.lle(X, _N_NEIGHBORS, 2)[1]
        if contender == "naive":
            return lambda: naive.eigenmaps(naive.neighbour_graph(X, _N_NEIGHBORS - 1), 2)[1]
        make = manifold.LocallyLinearEmbedding if is_lle else manifold.SpectralEmbedding
        make = getattr(fc, self.estimator) if contender == "ours" else make
        model = make(**_solver(contender))
        return _quietly(lambda: model.fit_transform(X))

    def objective(self, X: np.ndarray, Y: np.ndarray) -> float:
        """The sum of the Rayleigh quotients of the embedding's span."""
        if self.estimator == "LocallyLinearEmbedding":
            near, Y = _neighbours(X, _N_NEIGHBORS), np.linalg.qr(Y - Y.mean(axis=0))[0]
            mixes = np.einsum("ij,ijc->ic", naive.lle_weights(X, X, near, 1e-3), Y[near])
            return float(np.square(Y - mixes).sum())
        L, degrees = _laplacian(X)
        Y = Y - degrees @ Y / degrees.sum()
        return float(np.trace(np.linalg.solve(Y.T * degrees @ Y, Y.T @ (L @ Y))))


@dataclass(frozen=True)
class Placing:
    """LLE's `transform`, after a fit to a tenth as many rows."""

    k: ClassVar = 200
    contenders: ClassVar = ("ours", "scikit-learn")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        make = (fc if contender == "ours" else manifold).LocallyLinearEmbedding
        model, new = make(**_solver(contender)), X + 0.01
        _quietly(lambda: model.fit(X[::10]))()
        return lambda: model.transform(new)

    def objective(self, X: np.ndarray, Y: np.ndarray) -> float:
        """A checksum."""
        return float(np.square(Y).sum())


@dataclass(frozen=True)
class Spectral:
    k: int
    contenders: ClassVar = ("ours", "scikit-learn", "amg")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        make = (fc if contender == "ours" else cluster).SpectralClustering
        model = make(self.k, affinity="nearest_neighbors", **_solver(contender))
        return _quietly(lambda: model.fit_predict(X))

    def objective(self, X: np.ndarray, labels: np.ndarray) -> float:
        """The normalised cut."""
        (L, degrees), members = _laplacian(X), labels[:, None] == np.unique(labels)
        return float(((members * (L @ members)).sum(axis=0) / (degrees @ members)).sum())


@dataclass(frozen=True)
class MultiView:
    """The rows are cut into four tasks, and the columns into three views."""

    n_clusters: int
    contenders: tuple[str, ...] = ("ours", "naive")
    k: ClassVar = 100

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        parts = (np.array_split(rows, _N_VIEWS, axis=1) for rows in np.array_split(X, _N_TASKS))
        tasks = [dict(enumerate(map(np.ascontiguousarray, views))) for views in parts]

        def with_numpy() -> float:
            features, first, second = naive.multiview(tasks, [self.n_clusters] * _N_TASKS)
            for rows in features:
                cluster.KMeans(self.n_clusters, n_init=10, random_state=0).fit(rows)
            return first[-1] * second[-1]

        def with_ours() -> float:
            model = fc.MultiTaskMultiViewClustering(self.n_clusters, random_state=0).fit(tasks)
            return model.view_objectives_[0][-1] * model.task_objectives_[0][-1]

        return with_numpy if contender == "naive" else with_ours

    def objective(self, X: np.ndarray, result: float) -> float:
        """The product of the two steps' objectives, as reported."""
        return float(result)
