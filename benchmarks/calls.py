"""Every public call, on any input, by us and by scikit-learn where it has the same."""

import importlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .datasets import scratch_folder
from .kmeans import shared_start
from .mixture import given_start

OURS, PEER = "ours", "scikit-learn"
type Prepare = Callable[[str, Any, Any, int], Callable[[], Any]]


class Call(NamedTuple):
    prepare: Prepare  # From the contender, the rows, other rows to fit a model to, and k.
    most_rows: Callable[[int, int], float]  # By d and k: what the slower takes seconds over.
    least_rows: Callable[[int, int], float] = lambda d, k: 1
    has_peer: bool = True
    takes_sparse: bool = False
    power: float = 1  # Of the rows, in its time at worst.


def _find(contender: str, name: str, peer: str | None) -> Any:
    path = f"fastcluster_nb.{name}" if contender == OURS else f"sklearn.{peer}"
    module, _, attribute = path.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def _as_array(X: Any) -> Any:
    return X if sparse.issparse(X) else np.asarray(X)


def _classes(X: Any) -> np.ndarray:
    first = np.ravel(X[:, :50].sum(axis=1)) if sparse.issparse(X) else np.asarray(X)[:, 0]
    return first.argsort(kind="stable").argsort() * 3 // len(first)


def _reach(X: Any) -> float:
    """A distance that few pairs of rows are within."""
    rows = np.asarray(X, np.float64)[np.random.default_rng(0).integers(len(X), size=(2, 300))]
    gaps = np.linalg.norm(rows[0] - rows[1], axis=1)
    return float(np.quantile(gaps[gaps > 0], 0.05)) if gaps.any() else 1.0


class _Estimator(NamedTuple):
    name: str
    peer: str | None
    settings: Callable[[Any, int], dict[str, Any]]
    most_rows: Callable[[int, int], float]  # For a fit.
    methods: str  # Those after | are ours alone.
    least_rows: Callable[[int, int], float] = lambda d, k: 2 * k
    takes_sparse: bool = False
    power: float = 1

    def prepare(self, method: str) -> Prepare:
        def prepare(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
            rows = X if method == "fit" else training
            model = _find(contender, self.name, self.peer)(**self.settings(_as_array(rows), k))
            model.set_params(**dict.fromkeys(model.get_params().keys() & {"random_state"}, 0))
            if method != "fit":
                model.fit(training, _classes(training))
            takes_classes = self.name == "LVQ" and method in ("fit", "partial_fit", "score")
            arguments = (X, _classes(X)) if takes_classes else (X,)
            return lambda: getattr(model, method)(*arguments)

        return prepare

    def calls(self) -> dict[str, Call]:
        shared, _, own = self.methods.partition("|")
        found = {}
        for method in f"{shared} {own}".split():
            call = Call(self.prepare(method), self._most_queries, takes_sparse=self.takes_sparse)
            if method == "fit":
                call = call._replace(most_rows=self.most_rows, least_rows=self.least_rows)
                call = call._replace(power=self.power)
            found[method] = call._replace(has_peer=method in shared.split())
        return found

    def _most_queries(self, d: int, k: int) -> float:
        if self.most_rows(d, k) < self.least_rows(d, k):
            return 0
        return min(5 * self.most_rows(d, k), 1e8 / k)


def _from_start(X: Any, k: int) -> dict[str, Any]:
    return {"n_clusters": k, "init": shared_start(X, k), "max_iter": 8, "tol": 0}


def _counted(**others: Any) -> Callable[[Any, int], dict[str, Any]]:
    return lambda X, k: {"n_clusters": k, **others}


def _mixture(kind: str) -> Callable[[Any, int], dict[str, Any]]:
    return lambda X, k: given_start(X, k, kind) | {"max_iter": 4, "tol": 0, "reg_covar": 1e-3}


def _few(most_rows: float, most_features: float = math.inf) -> Callable[[int, int], float]:
    return lambda d, k: most_rows / math.sqrt(1 + d / 30) * (k <= 300 and d <= most_features)


def _graph_rows(d: int, k: int) -> float:
    return max(30, 3 * k)


_MEANS = "predict transform score"
_OWN_MEANS = "center_distances central_members"
_MIXTURE = "fit predict predict_proba score_samples score bic aic | partial_fit"
_ESTIMATORS = {
    "KMeans": _Estimator(
        "KMeans",
        "cluster.KMeans",
        _from_start,
        lambda d, k: 1.2e10 / (k + 40) / (d + 20),
        f"fit {_MEANS} | {_OWN_MEANS}",
        takes_sparse=True,
    ),
    "KMeans(defaults)": _Estimator(
        "KMeans", "cluster.KMeans", _counted(), lambda d, k: 5e8 / (k + 9) / (d + 20), "fit"
    )._replace(takes_sparse=True),
    "MiniBatchKMeans": _Estimator(
        "MiniBatchKMeans",
        "cluster.MiniBatchKMeans",
        _counted(),
        lambda d, k: 2e9 / (k + 100) / (d + 20),
        f"fit partial_fit {_MEANS} | {_OWN_MEANS}",
        takes_sparse=True,
    ),
    "BisectingKMeans": _Estimator(
        "BisectingKMeans",
        "cluster.BisectingKMeans",
        _counted(),
        lambda d, k: 4e7 / math.log2(k + 1) / (d + 20) * (k < 2000),
        f"fit {_MEANS} | {_OWN_MEANS}",
        takes_sparse=True,
    ),
    **{
        f"GaussianMixture({kind})": _Estimator(
            "GaussianMixture",
            "mixture.GaussianMixture",
            _mixture(kind),
            lambda d, k, cells=cells: 2e8 / (k + 4) / (60 + cells(d)),
            _MIXTURE if kind == "full" else "fit predict",
            lambda d, k, kind=kind: 2 * k + 2 * d * (kind in ("full", "tied")),
        )
        for kind, cells in {
            "full": lambda d: 4 * d + d * d / 16,
            "tied": lambda d: 2 * d + d * d / 32,
            "diag": lambda d: d / 4,
            "spherical": lambda d: d / 4,
        }.items()
    },
    "MeanShift": _Estimator(
        "MeanShift",
        "cluster.MeanShift",
        lambda X, k: {"bandwidth": 2 * _reach(X), "seeds": shared_start(X, min(len(X), 100))},
        _few(10_000),
        "fit predict",
    ),
    "LocallyLinearEmbedding": _Estimator(
        "LocallyLinearEmbedding",
        "manifold.LocallyLinearEmbedding",
        lambda X, k: {"n_neighbors": 12, "n_components": min(2, X.shape[1])},
        _few(3000),
        "fit transform",
        _graph_rows,
        power=2,
    ),
    "LaplacianEigenmaps": _Estimator(
        "LaplacianEigenmaps",
        "manifold.SpectralEmbedding",
        lambda X, k: {"n_neighbors": 12},
        _few(4000),
        "fit | transform",
        _graph_rows,
        power=2,
    ),
    "SpectralClustering": _Estimator(
        "SpectralClustering",
        "cluster.SpectralClustering",
        _counted(affinity="nearest_neighbors"),
        _few(4000),
        "fit",
        _graph_rows,
        power=2,
    ),
    "FuzzyCMeans": _Estimator(
        "FuzzyCMeans",
        None,
        _from_start,
        lambda d, k: 2e9 / (k + 9) / (d + 20),
        f"| fit predict_proba {_MEANS} {_OWN_MEANS}",
    ),
    "KMedoids": _Estimator("KMedoids", None, _counted(), _few(20_000), f"| fit {_MEANS}", power=2),
    "LVQ": _Estimator(
        "LVQ",
        None,
        lambda X, k: {"prototypes_per_class": 3, "rule": "gmlvq", "max_iter": 3},
        lambda d, k: 2e8 / (d + 30) ** 2,
        "| fit partial_fit predict apply decision_function transform score",
        _graph_rows,
    ),
    "DensityPeaks": _Estimator(
        "DensityPeaks", None, _counted(), _few(30_000), "| fit predict", power=2
    ),
    "SubtractiveClustering": _Estimator(
        "SubtractiveClustering", None, _counted(), _few(30_000), "| fit predict", power=2
    ),
    "MountainClustering": _Estimator(
        "MountainClustering", None, _counted(), _few(100_000, 4), "| fit predict"
    ),
}


def _function(
    name: str, peer: str | None, arguments: Callable[..., Any], **options: Any
) -> Prepare:
    def prepare(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
        function, given = _find(contender, name, peer), arguments(X, training, k)
        return lambda: function(*given, **options)

    return prepare


def _for_metric(rows: Any, metric: str) -> Any:
    if metric == "haversine":
        return np.tanh(np.asarray(rows)[:, [0, -1]] / 5)
    return np.asarray(rows) > 0.5 if metric in ("hamming", "jaccard") else rows


def _pairwise(metric: str) -> Call:
    def arguments(X: Any, training: Any, k: int) -> tuple[Any, Any]:
        return _for_metric(X, metric), _for_metric(training[:200], metric)

    options = {"metric": metric} | ({"p": 3} if metric == "minkowski" else {})
    prepare = _function("pairwise_distances", "metrics.pairwise_distances", arguments, **options)
    return Call(prepare, lambda d, k: (3e5 if metric == "minkowski" else 3e6) / (d + 20))


def _silhouette(name: str, metric: str) -> Call:
    prepare = _function(name, f"metrics.{name}", lambda X, *_: (X, _classes(X)), metric=metric)
    return Call(prepare, _few(6000), lambda d, k: 9, power=2)


def _neighbours(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
    search = _find(contender, "nearest_neighbors", "neighbors.NearestNeighbors")
    if contender == OURS:
        return lambda: search(X, X, 9)
    return lambda: search(n_neighbors=9, n_jobs=-1).fit(X).kneighbors(X)


def _within(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
    search, radius = _find(contender, "radius_neighbors", "neighbors.NearestNeighbors"), _reach(X)
    if contender == OURS:
        return lambda: search(X, X, radius)
    return lambda: (
        search(radius=radius, n_jobs=-1).fit(X).radius_neighbors_graph(X, mode="distance")
    )


def _sampling(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
    mixture = _find(contender, "GaussianMixture", "mixture.GaussianMixture")
    model = mixture(**_mixture("diag")(np.asarray(training), k), random_state=0).fit(training)
    return lambda: model.sample(len(X))


def _multiview(method: str) -> Call:
    def prepare(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
        def views(rows: Any) -> dict[str, np.ndarray]:
            return {"odd": np.asarray(rows)[:, 1::2], "even": np.asarray(rows)[:, ::2]}

        model = _find(OURS, "MultiTaskMultiViewClustering", None)(k, random_state=0)
        if method == "fit":
            return lambda: model.fit([views(X[::2]), views(X[1::2])])
        model.fit([views(training)])
        return lambda: model.predict(views(X), 0)

    return Call(
        prepare, lambda d, k: 5000 * (1 < d < 200 and k < 50), lambda d, k: 200, False, power=2
    )


def _choosing(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
    select_k, kmeans = _find(OURS, "select_k", None), _find(OURS, "KMeans", None)
    return lambda: select_k(kmeans(random_state=0, max_iter=8), X, [2, 3, 5])


def _recentring(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
    model = _find(OURS, "DensityPeaks", None)(1).fit(X)
    return lambda: model.select_centers(k)


def _filing(action: str) -> Call:
    def prepare(contender: str, X: Any, training: Any, k: int) -> Callable[[], Any]:
        save, load, kmeans = (_find(OURS, name, None) for name in ("save", "load", "KMeans"))
        model, path = kmeans(2, max_iter=1).fit(X), scratch_folder() / "model.npz"
        save(model, path)
        if action == "save":
            return lambda: save(model, path)
        return lambda: load(path)

    return Call(prepare, lambda d, k: 1e7 / d, lambda d, k: 2, has_peer=False)


_METRICS = (
    "euclidean sqeuclidean manhattan chebyshev minkowski cosine correlation hamming jaccard "
    "haversine"
)
CALLS: dict[str, Call] = {
    **{
        f"{name}.{method}": call
        for name, estimator in _ESTIMATORS.items()
        for method, call in estimator.calls().items()
    },
    "GaussianMixture(diag).sample": Call(_sampling, lambda d, k: 3e7 / (d + 9) * (k <= 300)),
    "DensityPeaks.select_centers": Call(_recentring, _few(30_000), lambda d, k: 2 * k, False),
    **{
        f"MultiTaskMultiViewClustering.{method}": _multiview(method)
        for method in ("fit", "predict")
    },
    "kmeans_plusplus": Call(
        _function(
            "kmeans_plusplus", "cluster.kmeans_plusplus", lambda X, _, k: (X, k), random_state=0
        ),
        lambda d, k: 1e9 / (k + 9) / (d + 40),
        lambda d, k: k,
        takes_sparse=True,
    ),
    "estimate_bandwidth": Call(
        _function("estimate_bandwidth", "cluster.estimate_bandwidth", lambda X, *_: (X,)),
        _few(4000),
        lambda d, k: 9,
        power=2,
    ),
    **{f"pairwise_distances({metric})": _pairwise(metric) for metric in _METRICS.split()},
    "silhouette_score": _silhouette("silhouette_score", "euclidean"),
    "silhouette_samples": _silhouette("silhouette_samples", "manhattan"),
    "nearest_neighbors": Call(_neighbours, _few(20_000), lambda d, k: 9, power=2),
    "radius_neighbors": Call(_within, _few(10_000), power=2),
    "select_k": Call(_choosing, lambda d, k: 1e7 / (d + 9) * (d < 200), lambda d, k: 30, False),
    "save": _filing("save"),
    "load": _filing("load"),
}
