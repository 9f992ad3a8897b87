"""What the two estimators that cut peaks have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._base.arrays import as_floats
from ..._base.centers import Clusterer, check_n_clusters, warn_of_few_clusters
from ..._base.inputs import Data, check_feature_names, check_features
from ..._base.parameters import check_n_jobs
from ..._base.running import agree_on
from ..._engine.ranks import ALONE, Ranks
from ..._kmeans.queries import Query
from .peeling import Peaks
from .scaling import SLAB_CELLS, UnitCube, check_cube


def nearest_scaled(
    data: Data, centers: np.ndarray, units: np.ndarray, n_threads: int
) -> np.ndarray:
    """Each row's nearest centre, with each feature in its unit."""
    data.check_values()
    origin, labels = centers[0].astype(np.float64), np.empty(data.rows.n_rows, np.int32)
    for X, _, start in data.rows.slabs(max(SLAB_CELLS, 1024 * n_threads * len(units))):
        with np.errstate(over="ignore"):
            scaled = Data((X - origin) / units, None, n_threads, name="A run of X, once scaled,")
        query = Query(scaled, (centers - origin) / units, "euclidean", n_threads)
        labels[start : start + len(X)] = query.answer().labels
    return labels


class PeakCutter(Clusterer):
    """A subclass has `fit`, and parameters `n_clusters`, `bounds` and `n_jobs`."""

    _cure: str  # For too few peaks.

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre once both are scaled in float64, the lowest among equals."""
        self._check_is_fitted()
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, None, n_threads, is_reread=False)
        check_features(self, X, data.array, reset=False)
        shape = len(self.cluster_centers_), self.n_features_in_
        centers = as_floats(self.cluster_centers_, "cluster_centers_", shape)
        return nearest_scaled(data, centers, self._units, n_threads)

    def _check_fit(
        self, X: Any, sample_weight: Any, ranks: Ranks = ALONE
    ) -> tuple[Data, Data, UnitCube, int | None]:
        """This rank's rows, all rows, the cube about those, and the number of clusters."""
        own = Data(X, sample_weight, check_n_jobs(self.n_jobs), ranks=ranks)
        agree_on(self, ranks)
        check_feature_names(X, own.array)
        data = own.gathered()
        k = None if self.n_clusters is None else check_n_clusters(self.n_clusters, data.rows.n_rows)
        return own, data, check_cube(self.bounds, data), k

    def _publish(self, data: Data, centers: np.ndarray, units: np.ndarray, peaks: Peaks) -> None:
        """Nothing fails once the estimator has begun to change."""
        centers = centers.astype(data.rows.dtype)
        labels = nearest_scaled(data, centers, units, check_n_jobs(self.n_jobs))
        warn_of_few_clusters(len(centers), self.n_clusters or 0, self._cure, stacklevel=3)
        check_features(self, data.source, data.array, reset=True)
        self.cluster_centers_, self.labels_, self._units = centers, labels, units
        self.center_potentials_, self.n_clusters_ = peaks.potentials, len(centers)
