"""`FuzzyCMeans`."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._base.centers import count_used
from .._base.inputs import check_features
from .._base.parameters import check_above, check_count, check_non_negative
from .._base.randomness import make_generator
from .._base.running import SECONDS_BETWEEN_SAVES, CheckpointPath, running
from .._distances.matrix import empty_matrix
from .._engine.mpi import joined
from .._engine.rows import Rows
from .._kmeans.base import MeansClusterer
from .._kmeans.points import Points
from .._kmeans.queries import nearest_centers
from .descent import FuzzyPasses, Quality
from .start import fuzzy_start

_COLLAPSED = 1e-3  # The centres' variance, as a share of the data's.


def _have_met(points: Points, centers: np.ndarray, quality: Quality) -> bool:
    are_alike = len(centers) * quality.partition_coefficient < 1.01  # This test needs no pass.
    return bool(
        len(centers) > 1
        and are_alike
        and centers.var(axis=0).mean() < _COLLAPSED * points.variance()
    )


class FuzzyCMeans(MeansClusterer):
    """Fuzzy c-means: each row belongs to every cluster, more to the nearer ones.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float, default=2.0
        The fuzzifier, above 1. Near 1 this is k-means, and the larger it is the more evenly rows
        are shared. Data of many features needs it below 2, or all centres meet at the mean.
    init : {"k-means++", "random", "subtractive"}, (n_clusters, n_features) array or callable
        As for `KMeans`. A named method is followed by a little k-means.
    max_iter : int, default=300
    tol : float, default=1e-6
        The fit ends when the centres' squared moves sum to at most `tol` times the mean variance of
        the features, and have stopped growing.
    verbose : int, default=0
        If positive, show progress bars on stderr.
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, of which it has the largest membership; equal to `predict(X)`.
    objective_ : float
        The sum over rows and centres of weight x membership^m x squared distance.
    partition_coefficient_ : float
        The weighted mean over rows of the sum of squared memberships: from 1 / n_clusters, if the
        clusters are all alike, to 1, if they are crisp.
    n_iter_ : int
    sq_shifts_ : ndarray of shape (n_iter_,)
        The sum of the centres' squared moves in each iteration.
    converged_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.FuzzyCMeans(2, init=[[0.0], [4.0]]).fit([[0.0], [0.0], [4.0]])
    >>> model.predict_proba([[0.0], [1.0], [2.0]]).round(2).tolist()
    [[1.0, 0.0], [0.9, 0.1], [0.5, 0.5]]
    """

    _accepts_sparse, _center_copies = False, 16
    _other_cause_of_unused_clusters = "centres have met, which an m nearer to 1 prevents"

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2.0,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-6,
        *,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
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
        """Cluster `X`, of shape (n_samples, n_features). `y` is ignored.

        With `comm`, an mpi4py communicator, `X` is this rank's rows, and `labels_` covers those.
        With `checkpoint`, the fit is saved to that file every `checkpoint_every` seconds and on
        SIGTERM or SIGUSR1, and the same call resumes it.
        """
        with joined(comm) as ranks:
            data, points, k = self._check_fit(X, sample_weight, ranks=ranks)
            init, max_iter = self._check_init(data, k), check_count("max_iter", self.max_iter)
            passes = FuzzyPasses(points.rows, k, check_above("m", self.m, 1), points.n_threads)
            tol = check_non_negative("tol", self.tol)
            tol = tol and tol * points.variance()
            with running(self, data, checkpoint, checkpoint_every) as (progress, random_state):
                generator = make_generator(random_state)
                start = progress.once(
                    lambda: fuzzy_start(points, k, init, generator, progress), generator
                )
                state = passes.descend(start, tol, max_iter, progress)
                published = state.centers.astype(data.rows.dtype)
                centers = published.astype(np.float64)
                quality, labels = passes.assess(centers), nearest_centers(points, centers)
                progress.end(f"objective {quality.objective:.6g}")
            have_met, n_used = _have_met(points, centers, quality), count_used(labels, k, ranks)

        check_features(self, X, data.array, reset=True)
        self.cluster_centers_, self.labels_ = published, labels.view(np.int32)
        self.objective_, self.partition_coefficient_ = quality
        self.n_iter_, self.converged_ = state.n_iter, state.converged
        self.sq_shifts_ = np.array(state.sq_shifts)
        if have_met:
            message = f"All centres have met at the mean of X. Try an m nearer to 1 than {self.m}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        else:
            self._warn_of_unused_clusters(n_used)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The memberships, with shape (n_samples, n_clusters). Each row's sum to 1.

        A row that lies on some centres is shared equally among those.
        """
        passes, centers, rows = self._passes_for(X)
        memberships = empty_matrix((rows.n_rows, len(centers)), rows.dtype, "membership")
        passes.assess(centers, memberships)
        return memberships

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The objective of `X` about the fitted centres, negated so that higher is better."""
        passes, centers, _ = self._passes_for(X, sample_weight)
        return -passes.assess(centers).objective

    def _passes_for(
        self, X: Any, sample_weight: Any = None
    ) -> tuple[FuzzyPasses, np.ndarray, Rows]:
        data, centers, _, n_threads, _ = self._check_query(X, sample_weight)
        data.check_values()
        return (
            FuzzyPasses(data.rows, len(centers), check_above("m", self.m, 1), n_threads),
            centers,
            data.rows,
        )
