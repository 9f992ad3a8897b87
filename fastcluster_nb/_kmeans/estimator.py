"""`KMeans` and `kmeans_plusplus`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.centers import check_n_clusters, count_used
from .._base.inputs import Data, check_features
from .._base.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_n_jobs,
    check_non_negative,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state, make_generator
from .._base.running import SECONDS_BETWEEN_SAVES, CheckpointPath, running
from .._engine.mpi import joined
from .base import MeansClusterer
from .points import points_to_fit
from .queries import Query
from .restarts import ALGORITHMS, KMeansFit, Settings
from .seeding import plusplus_rows

_RESTARTS_FOR_RANDOM_STARTS = 10


class KMeans(MeansClusterer):
    """Exact k-means by Lloyd's algorithm; a drop-in for `sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : {"k-means++", "random", "subtractive"}, (n_clusters, n_features) array or callable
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
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: centres have length 1, and the distance is 1 - cos. A zero
        row moves no centre, lies at distance 1 from all, and gets label 0.
    refine : bool, default=False
        After each run, move centres from where they are least useful to where the error is
        largest, while that lowers the inertia. It usually beats ten starts, in less time.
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
        The weighted sum of squared distances from the rows to their centres; for "cosine", of
        the distances themselves.
    n_iter_ : int
        The iterations of the run that was kept, before any refinement.
    sq_shifts_ : ndarray of shape (n_iter_,)
        The sum of the centres' squared moves in each of those iterations.
    converged_ : bool
        Whether that run met `tol` within `max_iter`; if it was refined, its last descent.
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

    refine = False  # For models that were pickled without it.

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
        metric: str = "euclidean",
        refine: bool = False,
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
        self.metric = metric
        self.refine = refine
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        comm: Any = None,
        checkpoint: CheckpointPath = None,
        checkpoint_every: float = SECONDS_BETWEEN_SAVES,
    ) -> Self:
        """Cluster `X`, dense or sparse, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        With `comm`, an mpi4py communicator, `X` is this rank's rows, and `labels_` covers those.
        With `checkpoint`, the fit is saved to that file every `checkpoint_every` seconds and on
        SIGTERM or SIGUSR1, and the same call resumes it.
        """
        with joined(comm) as ranks:
            data, points, k = self._check_fit(X, sample_weight, ranks=ranks)
            settings = self._check_settings(data, k)
            with running(self, data, checkpoint, checkpoint_every) as (progress, random_state):
                fit = KMeansFit(points, settings._replace(random_state=random_state), progress)
                best = fit.run()
            centers = best.centers.astype(data.rows.dtype)
            if points.is_spherical:
                del fit
                labels, total = Query(
                    data, centers.astype(float), "cosine", points.n_threads
                ).answer()
            else:
                labels, total = fit.labels(best), best.inertia
            n_used = count_used(labels, k, ranks)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, data.array, reset=True)
        self.cluster_centers_, self.labels_, self.inertia_ = centers, labels, total
        self.n_iter_, self.converged_ = best.n_iter, best.converged
        self.sq_shifts_ = np.array(best.sq_shifts)
        self._warn_of_unused_clusters(n_used)
        return self

    @property
    def _center_copies(self) -> int:  # type: ignore[override]
        return 20 if self.refine is True else 10

    def _check_settings(self, data: Data, k: int) -> Settings:
        init = self._check_init(data, k)
        check_flag("copy_x", self.copy_x)
        return Settings(
            n_clusters=k,
            init=init,
            n_init=self._check_n_init(init, _RESTARTS_FOR_RANDOM_STARTS),
            max_iter=check_count("max_iter", self.max_iter),
            tol=check_non_negative("tol", self.tol),
            algorithm=check_choice("algorithm", self.algorithm, ALGORITHMS),
            random_state=self.random_state,
            refines=check_flag("refine", self.refine),
        )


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
    X : array or sparse matrix of shape (n_samples, n_features)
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
    data = Data(X, sample_weight, n_threads, accepts_sparse=True)
    rows, k = data.rows, check_n_clusters(n_clusters, data.rows.n_total)
    points = points_to_fit(data, "euclidean", n_threads)
    check_random_state(random_state)
    if n_local_trials is not None:
        n_local_trials = check_count("n_local_trials", n_local_trials, alternative="None or ")
    if x_squared_norms is not None and np.shape(x_squared_norms) != (rows.n_rows,):
        shape = np.shape(x_squared_norms)
        raise ValueError(
            f"The length of x_squared_norms (shape {shape}) should be equal to the length of "
            f"n_samples ({rows.n_rows})."
        )
    generator = make_generator(random_state)
    indices = plusplus_rows(points, k, generator, Progress(), n_local_trials)
    return rows.take(indices), indices
