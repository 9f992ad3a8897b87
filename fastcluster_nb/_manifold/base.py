"""What the two embeddings have in common."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base.inputs import Data, check_feature_names, check_features
from .._base.parameters import check_count, check_n_jobs
from .graph import directed_graph
from .layout import Layout
from .neighbourhoods import Landmarks
from .products import product


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass has `fit`, which ends in `_publish`, and `_weigh`."""

    _landmarks: Landmarks | None

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place new rows, of shape (n_samples, n_features), by their nearest fitted ones.

        A row that equals a fitted one gets its coordinates.
        """
        check_is_fitted(self)
        assert self._landmarks is not None
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, None, n_threads)
        data.check_values()
        check_features(self, X, data.array, reset=False)
        distances, neighbours = self._landmarks.nearest(data, n_threads)
        coordinates, parts = self._layout.coordinates, self._layout.parts
        if len(self._layout.centers) > 1:  # The space between parts means nothing.
            neighbours[parts[neighbours] != parts[neighbours[:, :1]]] = -1
        weights, targets = self._weigh(data, distances, neighbours, n_threads)
        placed = product(directed_graph(neighbours, weights, len(parts)), targets, n_threads)
        is_known = distances[:, 0] == 0
        placed[is_known] = coordinates[neighbours[is_known, 0]]
        return placed.astype(data.rows.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def _check_n_components(self, data: Data) -> int:
        check_feature_names(data.source, data.array)
        data.check_values()
        count, n = check_count("n_components", self.n_components), data.rows.n_rows
        if count >= n:
            raise ValueError(f"n_components={count} must be below n_samples={n}.")
        return count

    def _publish(self, data: Data, layout: Layout, points_of_rows: np.ndarray) -> None:
        """Nothing fails once the estimator has begun to change."""
        if len(layout.centers) > 1:
            warnings.warn(  # It opens as scikit-learn's does, so that users' filters still match.
                f"Graph is not fully connected: its {len(layout.centers):,} parts were embedded "
                "one by one and set side by side, so distances between them mean nothing. See "
                "part_labels_. More neighbours may join them.",
                stacklevel=3,
            )
        check_features(self, data.source, data.array, reset=True)
        self._layout, self.eigenvalues_ = layout, layout.values[0].copy()
        self.embedding_ = layout.coordinates.astype(data.rows.dtype).take(points_of_rows, axis=0)
        self.part_labels_ = layout.parts[points_of_rows]


def check_spread(n_distinct: int) -> None:
    if n_distinct == 1:
        raise ValueError("All rows of X are equal under the metric, so there is nothing to embed.")
