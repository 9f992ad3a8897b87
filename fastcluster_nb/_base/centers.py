"""What estimators with one centre per cluster have in common."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._engine.ranks import ALONE, Ranks
from .parameters import check_count


def check_n_clusters(n_clusters: Any, n_rows: int) -> int:
    k = check_count("n_clusters", n_clusters)
    if n_rows < k:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}.")
    return k


def count_used(labels: np.ndarray, k: int, ranks: Ranks = ALONE) -> int:
    seen, step = np.zeros(k, bool), 1 << 15
    for start in range(0, len(labels), step):  # Often the first rows show every label.
        seen.put(labels[start : start + step], True)
        if np.count_nonzero(seen) == k:
            break
    return int(np.count_nonzero(ranks.any(seen)))


def warn_of_few_clusters(
    n_found: int, k: int, cause: str = "", stacklevel: int = 2, count: str = "n_clusters"
) -> None:
    """If there are fewer than k. `cause` is any other than too few rows."""
    if n_found < k:
        warnings.warn(  # It opens as scikit-learn's does, so that users' filters still match.
            f"Number of distinct clusters ({n_found}) found smaller than {count} ({k}). "
            f"X has too few distinct rows of positive weight{cause and f', or {cause}'}.",
            ConvergenceWarning,
            stacklevel=stacklevel + 1,
        )


class Clusterer(ClusterMixin, BaseEstimator):
    """A subclass has `fit`, which sets `labels_` and `cluster_centers_`."""

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None, **keywords: Any
    ) -> np.ndarray:
        """Fit, with any further `keywords` of `fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, **keywords).labels_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def _check_is_fitted(self) -> None:
        # scikit-learn's own test takes as long as a small call.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)


class CenterClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """A subclass has `fit`, `transform` and `_n_features_out`, the number of clusters."""

    _other_cause_of_unused_clusters = "the fit stopped early"

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None, **keywords: Any
    ) -> np.ndarray:
        """Fit, and return `transform(X)`."""
        return self.fit(X, sample_weight=sample_weight, **keywords).transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _warn_of_unused_clusters(self, n_used: int | None = None) -> None:
        k = self._n_features_out
        n_used = n_used or count_used(self.labels_, k)
        warn_of_few_clusters(n_used, k, self._other_cause_of_unused_clusters, stacklevel=3)
