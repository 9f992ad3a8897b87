"""`KMeans` and `kmeans_plusplus`."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._base.centers import CenterClusterer, check_n_clusters
from .._base.inputs import Data, check_centers, check_features, check_resolvable
from .._base.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_n_jobs,
    check_non_negative,
    check_verbose,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state, make_generator
from .._distances.catalogue import METRICS
from .._distances.pairwise import measure_pairs
from .assignment import assign_once
from .inertia import inertia
from .restarts import KMeansFit, Settings, Start
from .seeding import plusplus_rows

_RESTARTS_FOR_RANDOM_STARTS = 10


def _check_n_clusters(n_clusters: Any, data: Data) -> int:
    k = check_n_clusters(n_clusters, data.rows.n_total)
    check_resolvable(data.magnitude)
    return k


class KMeans(CenterClusterer):
    """Exact k-means by Lloyd's algorithm; a drop-in for `sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable
        Greedy k-means++ (the default), rows drawn by weight, given centres, or a function
        `init(X, n_clusters, random_state=...)` that returns centres.
    n_init : "auto" or int, default="auto"
        The number of starts; the run of least inertia is kept. "auto" is 10 for "random" or a
        callable, and otherwise 1.
    max_iter : int, default=300
        The most iterations in one run.
    tol : float, default=1e-4
        A run ends when the centres' squared moves sum to at most `tol` times the mean variance of
        the features. With 0 it ends when no centre moves.
    verbose : int, default=0
        If positive, show progress bars on stderr.
    random_state : int, RandomState, Generator or None, default=None
        The seed. None takes a fresh one; NumPy's global generator is never used.
    copy_x : bool, default=True
        Has no effect, since `X` is never modified.
    algorithm : {"auto", "lloyd", "elkan"}, default="auto"
        "lloyd" measures every distance, "elkan" skips those that bounds rule out, and "auto"
        chooses by the shape of the problem. All give the same bits.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all that this job may use, -2 one fewer, and so on.
        It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input, otherwise float64.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, as int32; equal to `predict(X)`.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
        The iterations of the run that was kept.
    converged_ : bool
        Whether that run met `tol` within `max_iter`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` has column names that are all strings.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.KMeans(2, init=[[0.0], [9.0]]).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.cluster_centers_.ravel().tolist(), model.inertia_
    ([0.5, 10.5], 1.0)
    >>> model.predict([[2.0], [8.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        """
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, sample_weight, n_threads)
        # Bad names fail before the work.
        check_features(BaseEstimator(), X, data.array, reset=True)
        settings = self._check_settings(data, n_threads)
        with Progress(check_verbose(self.verbose)) as progress:
            fit = KMeansFit(data.rows, data.magnitude, settings, progress)
            state = fit.begin()
            while not state.finished:
                state = fit.step(state)
        assert state.best is not None
        labels = fit.labels(state.best)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, data.array, reset=True)
        self.cluster_centers_ = state.best.centers.astype(data.rows.dtype)
        self.labels_, self.inertia_ = labels, state.best.inertia
        self.n_iter_, self.converged_ = state.best.n_iter, state.best.converged
        self._warn_of_unused_clusters()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre, the lowest among equals, with shape (n_samples,)."""
        return assign_once(*self._check_query(X)).public_labels()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre, with shape (n_samples, n_clusters)."""
        data, _, n_threads = self._check_query(X)
        centers = Data(self.cluster_centers_, None, n_threads, name="cluster_centers_")
        return measure_pairs(METRICS["euclidean"], data, centers, None, n_threads)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of `X` about the fitted centres, negated so that higher is better."""
        data, centers, n_threads = self._check_query(X, sample_weight)
        return -inertia(data.rows, centers, n_threads, assign_once(data, centers, n_threads).labels)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _check_settings(self, data: Data, n_threads: int) -> Settings:
        k = _check_n_clusters(self.n_clusters, data)
        init = self._check_init(data, k)
        check_flag("copy_x", self.copy_x)
        check_random_state(self.random_state)
        return Settings(
            n_clusters=k,
            init=init,
            n_init=self._check_n_init(init),
            max_iter=check_count("max_iter", self.max_iter),
            tol=check_non_negative("tol", self.tol),
            algorithm=check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan")),
            random_state=self.random_state,
            n_threads=n_threads,
        )

    def _check_init(self, data: Data, k: int) -> Start:
        init = self.init
        if callable(init):
            X = data.as_floats()
            return lambda generator: check_centers(
                init(X, k, random_state=generator), "init", k, data
            )
        if isinstance(init, str) or init is None:
            return check_choice("init", init, ("k-means++", "random"), "an array, a callable or ")
        return check_centers(init, "init", k, data)

    def _check_n_init(self, init: Start) -> int:
        is_given = isinstance(init, np.ndarray)
        if isinstance(self.n_init, str) and self.n_init == "auto":
            return 1 if is_given or init == "k-means++" else _RESTARTS_FOR_RANDOM_STARTS
        n_init = check_count("n_init", self.n_init, alternative="'auto' or ")
        if is_given and n_init > 1:
            message = f"init gives the centres, so there is one run instead of n_init={n_init}."
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1 if is_given else n_init

    def _check_query(self, X: Any, sample_weight: Any = None) -> tuple[Data, np.ndarray, int]:
        self._check_is_fitted()
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, sample_weight, n_threads, is_reread=False)
        check_features(self, X, data.array, reset=False)
        centers = np.array(self.cluster_centers_, np.float64, order="C")
        has_shape = centers.size > 0 and centers.shape[1:] == (data.rows.n_features,)
        if not (has_shape and np.isfinite(centers).all()):
            raise ValueError("cluster_centers_ must be one or more finite rows as wide as X.")
        return data, centers, n_threads


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose starting centres by greedy k-means++.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array of shape (n_samples,), optional
        A row of weight zero is never chosen.
    x_squared_norms : array of shape (n_samples,), optional
        Accepted as in scikit-learn, but not needed.
    random_state, n_jobs
        As for `KMeans`.
    n_local_trials : int, optional
        How many rows are tried for each centre; by default 2 + ln(n_clusters). With 1 this is the
        original k-means++.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The rows of `X` that were chosen.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> centers, indices = fc.kmeans_plusplus([[0.0], [0.0], [7.0]], 2, random_state=0)
    >>> sorted(centers.ravel().tolist())
    [0.0, 7.0]
    """
    n_threads = check_n_jobs(n_jobs)
    data = Data(X, sample_weight, n_threads)
    rows, k = data.rows, _check_n_clusters(n_clusters, data)
    check_random_state(random_state)
    if n_local_trials is not None:
        n_local_trials = check_count("n_local_trials", n_local_trials, alternative="None or ")
    if x_squared_norms is not None and np.shape(x_squared_norms) != (rows.n_rows,):
        shape = np.shape(x_squared_norms)
        raise ValueError(f"x_squared_norms has shape {shape}; expected ({rows.n_rows},).")
    generator = make_generator(random_state)
    indices = plusplus_rows(
        rows, k, data.magnitude, generator, n_threads, Progress(), n_local_trials
    )
    return rows.take(indices), indices
