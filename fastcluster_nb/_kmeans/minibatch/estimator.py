"""`MiniBatchKMeans`."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.arrays import working_type
from ..._base.external import is_external
from ..._base.inputs import Data, check_features
from ..._base.parameters import check_count, check_flag, check_non_negative
from ..._base.progress import Progress
from ..._base.randomness import make_generator
from ..._base.running import SECONDS_BETWEEN_SAVES, CheckpointPath, running
from ..base import MeansClusterer
from ..points import points_to_fit
from ..queries import Answer, Query, centers_to_query
from ..sphere import unit_centers
from .learning import Learned, Learner, begin_learning
from .sampling import Sampler, Schedule, learn_from_samples

_STARTS_FOR_RANDOM_INIT = 3


def _published(learned: Learned, dtype: np.dtype) -> np.ndarray:
    # Wide centres are not copied if an edit to them would reach the means anyway.
    return learned.centers.astype(dtype, copy=learned.centers is not learned.means)


def _rounds_to(exact: np.ndarray, published: np.ndarray) -> bool:
    if exact is published or exact.shape != published.shape:
        return exact is published
    step = 1 + (1 << 16) // exact.shape[1]  # Keeps the temporaries in the cache.
    parts = (slice(first, first + step) for first in range(0, len(exact), step))
    return all((exact[part].astype(published.dtype) == published[part]).all() for part in parts)


class MiniBatchKMeans(MeansClusterer):
    """k-means learned from small batches; a drop-in for `sklearn.cluster.MiniBatchKMeans`.

    The centres are approximate. The labels and the inertia are exact for them.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random", "subtractive"}, (n_clusters, n_features) array or callable
        As for `KMeans`, but applied to a sample of `init_size` rows.
    max_iter : int, default=100
        The most passes' worth of rows to draw.
    batch_size : int, default=1024
    verbose : int, default=0
        If positive, show progress bars on stderr.
    compute_labels : bool, default=True
        Whether to label all rows at the end. If not, `inertia_` is an estimate from the batches.
    random_state : int, RandomState, Generator or None, default=None
    tol : float, default=0.0
        If positive, stop when a step's squared moves sum to at most `tol` times the mean variance
        of the features.
    max_no_improvement : int or None, default=10
        Stop when the smoothed inertia of the batches has not fallen for this many steps.
    init_size : int or None, default=None
        By default three batches, or three rows for each cluster if that is needed.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the best on a held-out sample is run. "auto" is 3 for
        "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre that has won less than this share of the weight of the busiest moves onto a row.
    metric : {"euclidean", "cosine"}, default="euclidean"
        As for `KMeans`.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Equal to `predict` of the latest `X`. Only with `compute_labels`.
    inertia_ : float
        Of the latest `X`.
    n_steps_ : int
        The batches learned from.
    n_iter_ : int
        The passes' worth of rows that `fit` drew, rounded up.
    batch_inertias_ : ndarray of shape (n_batches,)
        The inertia per row of each batch that `fit` drew, before it learned from it.
    converged_ : bool
        Whether `fit` stopped by `tol` or `max_no_improvement`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.MiniBatchKMeans(2, init=[[0.0], [9.0]])
    >>> for batch in [[0.0], [10.0]], [[1.0], [11.0], [12.0]]:
    ...     _ = model.partial_fit(batch)
    >>> model.cluster_centers_.ravel().tolist()
    [0.5, 11.0]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: CheckpointPath = None,
        checkpoint_every: float = SECONDS_BETWEEN_SAVES,
    ) -> Self:
        """Cluster `X`, dense or sparse, afresh. Rows are drawn in proportion to `sample_weight`.

        With `checkpoint`, the fit is saved to that file every `checkpoint_every` seconds and on
        SIGTERM or SIGUSR1, and the same call resumes it.
        """
        data, points, k = self._check_fit(X, sample_weight, is_reread=is_external(X))
        schedule = self._check_schedule(data, k)
        with running(self, data, checkpoint, checkpoint_every) as (progress, random_state):
            generator = make_generator(random_state)
            fit = learn_from_samples(points, schedule, generator, progress)
        learned = fit.learned
        centers = _published(learned, data.rows.dtype)
        answer = self._label(data, centers, points.n_threads)

        check_features(self, X, data.array, reset=True)
        self._publish(centers, learned, generator, answer)
        self.n_iter_ = -(-learned.n_steps * schedule.batch_size // data.rows.n_rows)
        self.converged_, batch_inertias = (
            fit.converged,
            np.array(fit.batch_inertias[: learned.n_steps]),
        )
        # Between unit vectors, 1 - cos is half the squared distance.
        self.batch_inertias_ = batch_inertias / 2 if points.is_spherical else batch_inertias
        if answer is None:
            weight, all_weight = points.rows.total_weight(), data.rows.total_weight()
            total = fit.mean_inertia * weight  # Under "cosine", each zero row adds its weight.
            self.inertia_ = float(total / 2 + all_weight - weight if points.is_spherical else total)
        else:
            self._warn_of_unused_clusters()
        return self

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from `X` as one batch. The first, unless it follows `fit`, also gives the start."""
        is_first = not self.__sklearn_is_fitted__()
        if is_first:
            data, points, k = self._check_fit(X, sample_weight)
            schedule, generator = self._check_schedule(data, k), make_generator(self.random_state)
            learned = begin_learning(Sampler(points, generator).start(schedule, Progress()))
            dtype = data.rows.dtype
        else:
            data, centers, metric, n_threads, _ = self._check_query(X, sample_weight)
            points, learned = points_to_fit(data, metric, n_threads), self._resume(centers)
            generator = getattr(self, "_generator", None) or make_generator(self.random_state)
            dtype = np.dtype(working_type(np.asarray(self.cluster_centers_).dtype))
            if points.magnitude > np.finfo(dtype).max:
                raise ValueError(f"X is too large for a model that began with {dtype} data.")
        ratio = check_non_negative("reassignment_ratio", self.reassignment_ratio)
        check_flag("compute_labels", self.compute_labels)
        learner = Learner(points, len(learned.centers), ratio)
        learned = learner.step(learned, generator)
        centers = _published(learned, dtype)
        answer = self._label(data, centers, points.n_threads)

        if is_first:
            check_features(self, X, data.array, reset=True)
        self._publish(centers, learned, generator, answer)
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None, **keywords: Any
    ) -> np.ndarray:
        """Fit, with any further `keywords` of `fit`, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight, **keywords)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _resume(self, centers: np.ndarray) -> Learned:
        """The state to go on from: in full precision, unless the centres or metric have changed."""
        learned: Learned | None = getattr(self, "_learned", None)
        is_cosine = self.metric == "cosine"
        has_metric = learned is not None and (learned.means is not learned.centers) == is_cosine
        if (
            learned
            and has_metric
            and _rounds_to(learned.centers, np.asarray(self.cluster_centers_))
        ):
            return learned
        centers = (
            unit_centers(centers, "cluster_centers_") if is_cosine else centers.astype(np.float64)
        )
        if learned is None or centers.shape != learned.centers.shape:
            return begin_learning(centers)
        return learned._replace(centers=centers, means=centers)

    def _label(self, data: Data, centers: np.ndarray, n_threads: int) -> Answer | None:
        query = Query(data, centers_to_query(centers, data.rows), self.metric, n_threads)
        return query.answer(wants_inertia=True) if self.compute_labels else None

    def _publish(
        self,
        centers: np.ndarray,
        learned: Learned,
        generator: np.random.RandomState,
        answer: Answer | None,
    ) -> None:
        self.cluster_centers_, self.n_steps_ = centers, learned.n_steps
        self._learned, self._generator = learned, generator
        if answer is None:  # Those of an earlier call would not match these centres.
            self.__dict__.pop("labels_", None)
            self.__dict__.pop("inertia_", None)
        else:
            self.labels_, self.inertia_ = answer

    def _check_schedule(self, data: Data, k: int) -> Schedule:
        n, init = data.rows.n_rows, self._check_init(data, k)
        batch_size = min(check_count("batch_size", self.batch_size), n)
        check_flag("compute_labels", self.compute_labels)
        init_size, patience = 3 * batch_size, math.inf
        if self.init_size is not None:
            init_size = check_count("init_size", self.init_size, alternative="None or ")
            if init_size < k:
                message = (
                    f"init_size={init_size} should be larger than n_clusters={k}; "
                    f"using {min(3 * k, n)}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=3)
        if self.max_no_improvement is not None:
            patience = check_count("max_no_improvement", self.max_no_improvement, 0, "None or ")
        return Schedule(
            n_clusters=k,
            init=init,
            n_init=self._check_n_init(init, _STARTS_FOR_RANDOM_INIT),
            init_size=min(n, init_size if init_size >= k else 3 * k),
            batch_size=batch_size,
            max_iter=check_count("max_iter", self.max_iter),
            tol=check_non_negative("tol", self.tol),
            max_no_improvement=patience,
            reassignment_ratio=check_non_negative("reassignment_ratio", self.reassignment_ratio),
        )
