"""`KMedoids`."""

import contextlib
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._base.arrays import check_weights
from .._base.centers import CenterClusterer, check_n_clusters
from .._base.inputs import Data, check_feature_names, check_features
from .._base.parameters import check_choice, check_count, check_n_jobs, check_verbose
from .._base.progress import Progress
from .._base.randomness import check_random_state, make_generator
from .._distances.catalogue import Metric, check_metric, is_precomputed
from .._distances.given import Precomputed
from .._distances.labelling import nearest_by_function, nearest_column, nearest_point
from .._distances.pairwise import measure_pairs
from .._distances.space import Space
from .._engine.rows import read_only
from .given_start import check_given_start
from .methods import FIXED_STARTS, METHODS, RANDOM_STARTS, MedoidSettings, Start, fit_medoids
from .search import total_cost
from .tables import FunctionTable, MatrixTable, PointTable, Table


def _every_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = check_weights(sample_weight, n_rows)
    return read_only(np.ones(n_rows) if weights is None else weights)


class KMedoids(CenterClusterer):
    """k-medoids: choose rows of the data to minimise the sum of distances to the nearest of them.

    By default every swap of a medoid for another row is searched, in memory linear in the rows.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids.
    metric : str or callable, default="euclidean"
        As for `pairwise_distances`, or "precomputed": then `X[i, j]` is the cost of serving row i
        from training row j. A callable must be symmetric.
    method : {"fasterpam", "pam", "alternate", "clara"}, default="fasterpam"
        "fasterpam" makes each gainful swap as it is found, and "pam" the best of all in each pass;
        both end where no swap gains. "alternate" moves each medoid within its cluster, which is
        quicker and worse. "clara" runs FasterPAM on samples.
    init : {"auto", "k-medoids++", "random", "build", "heuristic"} or array, default="auto"
        Rows drawn by weight times distance, or by weight; PAM's greedy BUILD; or the most central
        rows. "auto" is "k-medoids++", except that "pam" begins with "build" and that every second
        run keeps most of the best medoids so far. An array holds n_clusters row numbers, or
        points for which the nearest rows are taken.
    n_init : int, default=1
        The number of starts; the run of least inertia is kept.
    max_iter : int, default=300
        The most passes over the rows in one run. With 0 the start is the result.
    p : float, optional
        The power of "minkowski"; by default 2.
    n_sampling : int, optional
        The rows in a sample of "clara"; by default the larger of 80 + 4 k and √(n k).
    n_sampling_iter : int, default=5
        The number of samples in a run of "clara".
    verbose, random_state, n_jobs
        As for `KMeans`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The rows that are medoids, all different.
    cluster_centers_ : ndarray of shape (n_clusters, n_features), or None if precomputed
        Those rows: float32 for float32 input, otherwise float64.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid, as int32; equal to `predict(X)`.
    inertia_ : float
        The weighted sum of distances from the rows to their medoids.
    n_iter_ : int
        The passes of the run that was kept.
    converged_ : bool
        Whether that run ended by itself within `max_iter`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` has column names that are all strings.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [30.0]]
    >>> model = fc.KMedoids(2, "manhattan", method="pam").fit(X, sample_weight=[1, 1, 1, 1, 2, 1])
    >>> sorted(model.medoid_indices_.tolist()), model.inertia_
    ([1, 4], 22.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Any = "euclidean",
        method: str = "fasterpam",
        init: Any = "auto",
        n_init: int = 1,
        *,
        max_iter: int = 300,
        p: float | None = None,
        n_sampling: int | None = None,
        n_sampling_iter: int = 5,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.p = p
        self.n_sampling = n_sampling
        self.n_sampling_iter = n_sampling_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features) or square if precomputed. `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats. A row of
        weight zero costs nothing, but may be a medoid.
        """
        n_threads, metric = check_n_jobs(self.n_jobs), check_metric(self.metric, self.p)
        table: Table
        if metric is None:
            given = Precomputed(X, n_threads, is_square=True)
            data, array = None, given.matrix
            table = MatrixTable(array, n_threads)
        else:
            data = Data(X, sample_weight, n_threads, is_reread=False)
            array = data.array
            if isinstance(metric, Metric):
                table = PointTable(Space(metric, data, data, n_threads), data)
            else:
                table = FunctionTable(metric, data.as_floats(), n_threads)
        check_feature_names(X, array)
        weights = _every_weight(sample_weight, len(array))
        settings = self._check_settings(len(array), data, n_threads)
        checks = (
            given.checking_values(settings.reads_all)
            if metric is None
            else contextlib.nullcontext()
        )
        with checks, Progress(check_verbose(self.verbose)) as progress:
            best = fit_medoids(
                table, weights, settings, make_generator(self.random_state), progress
            )

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, array, reset=True)
        self.medoid_indices_, self.labels_, self.inertia_, self.n_iter_, self.converged_ = best
        self.cluster_centers_ = None if data is None else data.rows.take(best.medoids)
        self._warn_of_unused_clusters()
        if settings.max_iter and not best.converged:
            message = f"The medoids had not settled after max_iter={settings.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest medoid, the lowest among equals, with shape (n_samples,).

        If precomputed, `X` holds the distances from the new rows to all the training rows.
        """
        return self._nearest(X)[1]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each medoid, with shape (n_samples, n_clusters)."""
        metric, query, n_threads = self._check_query(X)
        if metric is None:
            return query.matrix[:, self.medoid_indices_].astype(query.result_type, copy=False)
        return measure_pairs(metric, query, self._centers(n_threads), None, n_threads)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of `X` about the fitted medoids, negated so that higher is better."""
        distances = self._nearest(X)[0]
        return -total_cost(distances, _every_weight(sample_weight, len(distances)))

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed(self.metric)
        return tags

    def _check_settings(self, n_rows: int, data: Data | None, n_threads: int) -> MedoidSettings:
        k = check_n_clusters(self.n_clusters, n_rows)
        method = check_choice("method", self.method, METHODS)
        check_random_state(self.random_state)
        n_init, n_sampling = check_count("n_init", self.n_init), self.n_sampling
        max_iter = check_count("max_iter", self.max_iter, 0)
        if n_sampling is not None:
            n_sampling = check_count("n_sampling", n_sampling, k, "None or ")
        n_sampling_iter = check_count("n_sampling_iter", self.n_sampling_iter)
        starts: tuple[Start, Start]
        if isinstance(self.init, str) or self.init is None:
            names = "auto", *RANDOM_STARTS, *FIXED_STARTS
            name = check_choice("init", self.init, names, "an array or ")
            later = "k-medoids++" if name == "auto" else name
            starts = "build" if (name, method) == ("auto", "pam") else later, later
        else:
            rows = check_given_start(
                self.init, k, n_rows, data, check_metric(self.metric, self.p), n_threads
            )
            starts = rows, rows
        refines = isinstance(self.init, str) and self.init == "auto"
        is_fixed = isinstance(starts[1], np.ndarray) or starts[1] in FIXED_STARTS
        if is_fixed and n_init > 1 and method != "clara":
            message = f"init is not random, so there is one run instead of n_init={n_init}."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
            n_init = 1
        return MedoidSettings(
            k, method, starts, n_init, refines, max_iter, n_sampling, n_sampling_iter
        )

    def _check_query(self, X: Any) -> tuple[Any, Any, int]:
        """The metric, `X` as `Precomputed` or as `Data`, and the threads."""
        self._check_is_fitted()
        n_threads, metric = check_n_jobs(self.n_jobs), check_metric(self.metric, self.p)
        if (metric is None) != (self.cluster_centers_ is None):
            raise ValueError(f"metric={self.metric!r} is not the one that was fitted; fit again.")
        if metric is None:
            given = Precomputed(X, n_threads, is_square=False)
            given.check_values()
            check_features(self, X, given.matrix, reset=False)
            return None, given, n_threads
        data = Data(X, None, n_threads, is_reread=False)
        check_features(self, X, data.array, reset=False)
        return metric, data, n_threads

    def _centers(self, n_threads: int) -> Data:
        return Data(self.cluster_centers_, None, n_threads, name="cluster_centers_")

    def _nearest(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        metric, query, n_threads = self._check_query(X)
        if metric is None:
            return nearest_column(query.matrix, self.medoid_indices_)
        centers = self._centers(n_threads)
        if isinstance(metric, Metric):
            return nearest_point(
                Space(metric, query, centers, n_threads), centers.as_floats(), query
            )
        return nearest_by_function(metric, centers.as_floats(), query.as_floats())
