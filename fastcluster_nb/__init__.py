"""Exact, fast clustering with a scikit-learn interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._distances.pairwise import pairwise_distances
    from ._distances.silhouette import silhouette_samples, silhouette_score
    from ._fuzzy.estimator import FuzzyCMeans
    from ._kmeans.bisecting.estimator import BisectingKMeans
    from ._kmeans.estimator import KMeans, kmeans_plusplus
    from ._kmeans.minibatch.estimator import MiniBatchKMeans
    from ._lvq.estimator import LVQ
    from ._medoids.estimator import KMedoids
    from ._mixture.estimator import GaussianMixture
    from ._neighbors.functions import nearest_neighbors, radius_neighbors

__version__ = "0.4.0"
__all__ = [
    "LVQ",
    "BisectingKMeans",
    "FuzzyCMeans",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "kmeans_plusplus",
    "nearest_neighbors",
    "pairwise_distances",
    "radius_neighbors",
    "silhouette_samples",
    "silhouette_score",
]

# Imported at first use, so that importing the package loads neither Numba nor scikit-learn.
_HOMES = {
    "BisectingKMeans": "._kmeans.bisecting.estimator",
    "FuzzyCMeans": "._fuzzy.estimator",
    "GaussianMixture": "._mixture.estimator",
    "KMeans": "._kmeans.estimator",
    "KMedoids": "._medoids.estimator",
    "LVQ": "._lvq.estimator",
    "MiniBatchKMeans": "._kmeans.minibatch.estimator",
    "kmeans_plusplus": "._kmeans.estimator",
    "nearest_neighbors": "._neighbors.functions",
    "pairwise_distances": "._distances.pairwise",
    "radius_neighbors": "._neighbors.functions",
    "silhouette_samples": "._distances.silhouette",
    "silhouette_score": "._distances.silhouette",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
