"""What can be said of any fitted model: its objective, its count of clusters, its silhouette."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from .._distances.catalogue import is_precomputed
from .._distances.given import Precomputed
from .._distances.silhouette import check_diagonal
from .sampling import sample_widths

_OBJECTIVES = "inertia", "objective", "log_likelihood", "reconstruction_error"


def objective_of(model: Any) -> tuple[str, float] | None:
    """The name and value of what a fitted model optimised. Only "log_likelihood" is maximised."""
    for name in _OBJECTIVES:
        if hasattr(model, f"{name}_"):
            return name, float(getattr(model, f"{name}_"))
    return None


def count_parameter(model: Any) -> str | None:
    """The parameter that sets the number of clusters."""
    if hasattr(model, "n_clusters"):
        return "n_clusters"
    return "n_components" if is_mixture(model) else None


def is_mixture(model: Any) -> bool:
    return hasattr(model, "bic")


def is_multiview(model: Any) -> bool:
    return type(model).__module__.startswith("fastcluster_nb._multiview")


def takes_features(model: Any) -> bool:
    """Whether the model's X is a table of features, and not of distances, affinities or views."""
    return not (is_multiview(model) or get_tags(model).input_tags.pairwise)


def has_distances(model: Any) -> bool:
    return takes_features(model) or is_precomputed(getattr(model, "metric", None))


def labels_of(model: Any, X: Any) -> np.ndarray:
    """The labels of the rows that the model was fitted to."""
    return model.labels_ if hasattr(model, "labels_") else model.predict(X)


def centers_of(model: Any) -> np.ndarray | None:
    """The model's centres, means or prototypes; None if it has none in the space of features."""
    names = "cluster_centers_", "means_", "prototypes_"
    return next((getattr(model, name) for name in names if hasattr(model, name)), None)


def _rescaling(model: Any) -> Callable[[np.ndarray], np.ndarray] | None:
    """The map to coordinates in which the model's distance is Euclidean, if it needs one."""
    if hasattr(model, "_units"):  # Subtractive and mountain clustering.
        return lambda X: (X - model.cluster_centers_[0].astype(np.float64)) / model._units
    if hasattr(model, "relevance_matrix_"):
        return lambda X: (X - model.mean_) @ model.components_.T
    return None


def sampled_silhouette(
    model: Any, X: Any, labels: Any, sample_size: int | None = None, *, sample_weight: Any = None
) -> float | None:
    """The mean silhouette of a fixed sample of rows, in the model's metric; None if undefined."""
    if not has_distances(model):
        return None
    metric = getattr(model, "metric", "euclidean")
    if is_precomputed(metric):
        try:
            check_diagonal(Precomputed(X, 1, is_square=True).matrix)
        except ValueError:  # k-medoids also takes costs that are not distances.
            return None
    widths = sample_widths(
        X,
        labels,
        metric,
        p=getattr(model, "p", None),
        sample_size=sample_size,
        sample_weight=sample_weight,
        has_noise=not is_classifier(model),
        rescale=_rescaling(model),
        n_jobs=getattr(model, "n_jobs", None),
    )
    return None if widths is None else widths.mean()
