"""What estimators whose centres are means have in common."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.centers import CenterClusterer, check_n_clusters
from .._base.inputs import Data, check_centers, check_feature_names, check_features
from .._base.parameters import check_choice, check_count, check_n_jobs, is_auto
from .._base.randomness import check_random_state
from .._base.running import agree_on
from .._engine.budget import require_memory
from .._engine.ranks import ALONE, Ranks
from .._engine.sparse_rows import SparseRows
from .points import Points, points_to_fit
from .queries import Query, centers_to_query
from .seeding import Start
from .sphere import unit_centers


class MeansClusterer(CenterClusterer):
    """A subclass has `fit`, and parameters `n_clusters`, `init`, `random_state` and `n_jobs`."""

    metric = "euclidean"  # Unless the instance has its own.
    _accepts_sparse = True
    _center_copies = 10  # The most float64 arrays of the centres' shape that a fit holds at once.

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's cluster, the lowest among equals, with shape (n_samples,)."""
        return self._check_query(X).answer().labels

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre, with shape (n_samples, n_clusters)."""
        return self._check_query(X).matrix(np.asarray(self.cluster_centers_).dtype)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of `X` about the nearest centres, negated so that higher is better."""
        query = self._check_query(X, sample_weight)._replace(route=None)
        return -query.answer(wants_inertia=True).inertia

    def center_distances(self, X: ArrayLike) -> np.ndarray:
        """Each row's distance to the centre that `predict` gives it, with shape (n_samples,).

        It is float64, and no (n_samples, n_clusters) array is made.
        """
        query = self._check_query(X)
        distances = np.empty(query.data.rows.n_rows)
        query.answer(distances=distances)
        return distances

    def central_members(self, X: ArrayLike) -> np.ndarray:
        """For each cluster, which of its rows in `X` is nearest to its centre; -1 if none.

        The first among equals is taken. The shape is (n_clusters,).
        """
        return self._check_query(X).central_members()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _check_metric(self) -> str:
        return check_choice("metric", self.metric, ("euclidean", "cosine"))

    def _check_fit(
        self, X: Any, sample_weight: Any, is_reread: bool = True, ranks: Ranks = ALONE
    ) -> tuple[Data, Points, int]:
        """The data, the points that stand for it, and the number of clusters."""
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(
            X, sample_weight, n_threads, is_reread, accepts_sparse=self._accepts_sparse, ranks=ranks
        )
        agree_on(self, ranks)
        check_feature_names(X, data.array)
        k = check_n_clusters(self.n_clusters, data.rows.n_total)
        check_random_state(self.random_state)
        d, n_copies = data.rows.n_features, self._center_copies  # Sparse rows can be far smaller.
        require_memory(n_copies * 8 * k * d, f"Fitting {k:,} centres of {d:,} features")
        points = points_to_fit(data, self._check_metric(), n_threads, is_reread)
        if points.rows.is_weighted and not ranks.any(points.rows.weights.any()):
            raise ValueError("Every row of X that has any weight is zero, and so has no direction.")
        return data, points, k

    def _check_init(self, data: Data, k: int, allows_array: bool = True) -> Start:
        def check(centers: Any) -> np.ndarray:
            checked = check_centers(centers, "init", k, data)
            return unit_centers(checked, "init") if self.metric == "cosine" else checked

        init = self.init
        if callable(init):
            if data.rows.ranks.size > 1:
                raise ValueError(
                    "With comm, init cannot be a function, since no rank has all of X."
                )
            return lambda rows, generator: check(init(rows.whole(), k, random_state=generator))
        if isinstance(init, str) or init is None or not allows_array:
            others = "an array, a callable or " if allows_array else "a callable or "
            names = "k-means++", "random", *["subtractive"] * allows_array
            return check_choice("init", init, names, others)
        return check(init)

    def _check_n_init(self, init: Start, for_random_starts: int) -> int:
        is_given = isinstance(init, np.ndarray) or init == "subtractive"
        if is_auto(self.n_init):
            return 1 if is_given or init == "k-means++" else for_random_starts
        n_init = check_count("n_init", self.n_init, alternative="'auto' or ")
        if is_given and n_init > 1:
            message = (  # It opens as scikit-learn's does, so that users' filters still match.
                "Explicit initial center position passed: performing only one init instead of "
                f"n_init={n_init}, since init gives the centres."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1 if is_given else n_init

    def _check_query(self, X: Any, sample_weight: Any = None) -> Query:
        self._check_is_fitted()
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, sample_weight, n_threads, False, accepts_sparse=self._accepts_sparse)
        check_features(self, X, data.array, reset=False)
        centers = centers_to_query(self.cluster_centers_, data.rows)
        has_shape = centers.size > 0 and centers.shape[1:] == (data.rows.n_features,)
        # Sparse rows check the centres as they take their norms.
        if not (has_shape and (isinstance(data.rows, SparseRows) or np.isfinite(centers).all())):
            raise ValueError("cluster_centers_ must be one or more finite rows as wide as X.")
        return Query(data, centers, self._check_metric(), n_threads)
