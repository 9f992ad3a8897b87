"""Exact, fast clustering with a scikit-learn interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plot as plot
    from ._density.cutting.mountain import MountainClustering
    from ._density.cutting.subtractive import SubtractiveClustering
    from ._density.peaks.estimator import DensityPeaks
    from ._density.shift.bandwidth import estimate_bandwidth
    from ._density.shift.estimator import MeanShift
    from ._distances.pairwise import pairwise_distances
    from ._distances.silhouette import silhouette_samples, silhouette_score
    from ._fuzzy.estimator import FuzzyCMeans
    from ._kmeans.bisecting.estimator import BisectingKMeans
    from ._kmeans.estimator import KMeans, kmeans_plusplus
    from ._kmeans.minibatch.estimator import MiniBatchKMeans
    from ._lvq.estimator import LVQ
    from ._manifold.eigenmaps import LaplacianEigenmaps
    from ._manifold.lle import LocallyLinearEmbedding
    from ._manifold.spectral import SpectralClustering
    from ._medoids.estimator import KMedoids
    from ._mixture.estimator import GaussianMixture
    from ._models.files import load, save
    from ._multiview.estimator import MultiTaskMultiViewClustering
    from ._neighbors.functions import nearest_neighbors, radius_neighbors
    from ._selection.search import select_k

__version__ = "0.5.0"
__all__ = [
    "LVQ",
    "BisectingKMeans",
    "DensityPeaks",
    "FuzzyCMeans",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "LaplacianEigenmaps",
    "LocallyLinearEmbedding",
    "MeanShift",
    "MiniBatchKMeans",
    "MountainClustering",
    "MultiTaskMultiViewClustering",
    "SpectralClustering",
    "SubtractiveClustering",
    "estimate_bandwidth",
    "kmeans_plusplus",
    "load",
    "nearest_neighbors",
    "pairwise_distances",
    "radius_neighbors",
    "save",
    "select_k",
    "silhouette_samples",
    "silhouette_score",
]

# Imported at first use, so that importing the package loads neither Numba nor scikit-learn.
_HOMES = {
    "BisectingKMeans": "._kmeans.bisecting.estimator",
    "DensityPeaks": "._density.peaks.estimator",
    "FuzzyCMeans": "._fuzzy.estimator",
    "GaussianMixture": "._mixture.estimator",
    "KMeans": "._kmeans.estimator",
    "KMedoids": "._medoids.estimator",
    "LVQ": "._lvq.estimator",
    "LaplacianEigenmaps": "._manifold.eigenmaps",
    "LocallyLinearEmbedding": "._manifold.lle",
    "MeanShift": "._density.shift.estimator",
    "MiniBatchKMeans": "._kmeans.minibatch.estimator",
    "MountainClustering": "._density.cutting.mountain",
    "MultiTaskMultiViewClustering": "._multiview.estimator",
    "SpectralClustering": "._manifold.spectral",
    "SubtractiveClustering": "._density.cutting.subtractive",
    "estimate_bandwidth": "._density.shift.bandwidth",
    "kmeans_plusplus": "._kmeans.estimator",
    "load": "._models.files",
    "nearest_neighbors": "._neighbors.functions",
    "pairwise_distances": "._distances.pairwise",
    "radius_neighbors": "._neighbors.functions",
    "save": "._models.files",
    "select_k": "._selection.search",
    "silhouette_samples": "._distances.silhouette",
    "silhouette_score": "._distances.silhouette",
}


def __getattr__(name: str) -> Any:
    if name == "plot":  # Not in `__all__`, since it needs an extra.
        return importlib.import_module(".plot", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
