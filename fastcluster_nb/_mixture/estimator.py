"""`GaussianMixture`."""

import math
import warnings
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import as_floats
from .._base.centers import warn_of_few_clusters
from .._base.inputs import Data, check_centers, check_feature_names, check_features
from .._base.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_n_jobs,
    check_non_negative,
    check_verbose,
    is_auto,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state, make_generator
from .._base.running import SECONDS_BETWEEN_SAVES, CheckpointPath, agree_on, running
from .._distances.matrix import empty_matrix
from .._engine.budget import require_memory
from .._engine.mpi import joined
from .._engine.ranks import ALONE, Ranks
from .._kmeans.points import Points, points_to_fit
from .attributes import (
    check_mixing_weights,
    check_precisions,
    in_working_shape,
    public_attributes,
    read_mixture,
)
from .em import Ascent, EmSettings, best_ascent
from .gaussians import COVARIANCE_TYPES, Form, Mixture
from .maximisation import Estimate, Maximiser
from .moments import count_distinct
from .passes import MixturePasses
from .sampling import draw_rows
from .starts import METHODS, MixtureStart
from .streaming import Opening, Stream, learn_batch

# The most float64 arrays of the covariances' shape that a fit holds at once.
_PARAMETER_COPIES = 14


class GaussianMixture(DensityMixin, BaseEstimator):
    """A mixture of Gaussians, fitted by expectation-maximisation.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component, one for all, a variance for each component and feature, or one
        for each component.
    tol : float, default=1e-3
        A run ends when the mean log-likelihood changes by less than this.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. "auto" adds a millionth of each feature's variance
        within the components, so the features' units do not matter.
    max_iter : int, default=100
        With 0, the result is the start.
    n_init : int, default=1
        The run of highest likelihood is kept.
    init_params : str, default="kmeans"
        "kmeans" is the clusters of `KMeans`, and "subtractive" those of `SubtractiveClustering`,
        which need no seed. "k-means++" and "random_from_data" pick rows; "random" draws
        responsibilities.
    weights_init : array of shape (n_components,), optional
    means_init : array of shape (n_components, n_features), optional
    precisions_init : array of the shape of `precisions_`, optional
        Each of these three replaces its part of the start.
    random_state : int, RandomState, Generator or None, default=None
        For the starts, and for `sample`.
    warm_start : bool, default=False
        If true, `fit` makes one run from the fitted parameters, if there are any.
    verbose : int, default=0
        If positive, show progress bars on stderr.
    verbose_interval : int, default=10
        Accepted as in scikit-learn, but the bars pace themselves.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        By covariance type, of shape (n_components, n_features, n_features), (n_features,
        n_features), (n_components, n_features) or (n_components,).
    labels_ : ndarray of shape (n_samples,)
        Each row's most probable component; equal to `predict(X)`.
    log_likelihood_ : float
        The weighted mean over the rows, under the fitted parameters; equal to `score`.
    lower_bound_ : float
        The same before the last step.
    lower_bounds_ : list of float
        The same before each step of the best run.
    n_iter_ : int
    converged_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.GaussianMixture(2, means_init=[[0], [9]]).fit([[0], [2], [10], [14]])
    >>> model.means_.ravel().round(2).tolist(), model.predict([[1], [20]]).tolist()
    ([1.0, 12.0], [0, 1])
    """

    _stream: Stream | None = None
    _checksum = 0  # Of the mixture that `_stream` led to.

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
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
        """Fit to `X`, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        With `comm`, an mpi4py communicator, `X` is this rank's rows, and `labels_` covers those.
        With `checkpoint`, the fit is saved to that file every `checkpoint_every` seconds and on
        SIGTERM or SIGUSR1, and the same call resumes it.
        """
        with joined(comm) as ranks:
            resumes = check_flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
            data, points, maximiser = self._check_fit(X, sample_weight, resumes, ranks)
            settings, warm = self._check_settings(data, maximiser.form), None
            if resumes:
                bound = getattr(self, "lower_bound_", -math.inf)
                mixture, stream = self._resume(maximiser.form)
                warm = Ascent(Estimate.of(mixture)._replace(ridge=stream.ridge), bound)
                settings = settings._replace(n_init=1)
            start = warm and (*warm.estimate.mixture, warm.estimate.ridge, warm.lower_bound)
            with running(self, data, checkpoint, checkpoint_every, the_warm_start=start) as run:
                settings = settings._replace(random_state=run.random_state)
                best = best_ascent(points, maximiser, settings, run.progress, warm)
            self._publish(X, data, maximiser.form, best.estimate, not resumes)
        self._stream = Stream.after(best.estimate, maximiser.total_weight)
        self.lower_bound_, self.lower_bounds_ = best.lower_bound, list(best.lower_bounds)
        self.n_iter_, self.converged_ = len(best.lower_bounds), best.converged
        if not settings.start.given and (moments := best.estimate.moments):
            warn_of_few_clusters(count_distinct(moments), len(self.means_), count="n_components")
        if settings.max_iter and not best.converged:
            warnings.warn(  # It opens as scikit-learn's does, so that users' filters still match.
                f"Best performing initialization did not converge in max_iter={self.max_iter} "
                f"steps to tol={self.tol}. Raise either, or try another start.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None, **keywords: Any
    ) -> np.ndarray:
        """Fit, with any further `keywords` of `fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, **keywords).labels_

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take one step of stepwise EM on a batch, whose weight falls as more are seen.

        The first batches, unless `fit` came before, also give the start. `labels_`,
        `log_likelihood_` and `lower_bound_` then describe the latest batch, and `n_iter_` counts
        it.
        """
        resumes = self.__sklearn_is_fitted__()
        data, points, maximiser = self._check_fit(X, sample_weight, resumes)
        settings = self._check_settings(data, maximiser.form)
        mixture, stream = None, Stream(Opening(settings.start))
        if resumes:
            mixture, stream = self._resume(maximiser.form)
        with Progress(check_verbose(self.verbose)) as progress:
            stream, estimate, bound = learn_batch(
                stream, mixture, points, maximiser, self.random_state, progress
            )
        self._publish(X, data, maximiser.form, estimate, not resumes)
        self._stream = stream
        self.converged_ = abs(self.log_likelihood_ - bound) < settings.tol
        self.lower_bound_, self.lower_bounds_ = bound, [bound]
        self.n_iter_ = getattr(self, "n_iter_", 0) + 1
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's most probable component, the lowest among equals, with shape (n_samples,)."""
        passes, mixture = self._check_query(X)
        labels = np.empty(passes.rows.n_rows, np.int64)
        passes.assess(mixture, only_labels=True, labels=labels)
        return labels

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The responsibilities, with shape (n_samples, n_components). Each row's sum to 1."""
        passes, mixture = self._check_query(X)
        out = empty_matrix((passes.rows.n_rows, passes.form.k), passes.rows.dtype, "probability")
        passes.assess(mixture, probabilities=out)
        return out

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of the density at each row, with shape (n_samples,)."""
        passes, mixture = self._check_query(X)
        out = np.empty(passes.rows.n_rows, passes.rows.dtype)
        passes.assess(mixture, log_densities=out)
        return out

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The weighted mean of `score_samples`. `y` is ignored."""
        passes, mixture = self._check_query(X, sample_weight)
        return passes.assess(mixture) / passes.rows.total_weight()

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on `X`. Lower is better. Weights count as repeats."""
        passes, mixture = self._check_query(X, sample_weight)
        penalty = passes.form.n_parameters * math.log(passes.rows.total_weight())
        return penalty - 2 * passes.assess(mixture)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on `X`. Lower is better. Weights count as repeats."""
        passes, mixture = self._check_query(X, sample_weight)
        return 2 * passes.form.n_parameters - 2 * passes.assess(mixture)

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Rows of shape (n_samples, n_features), drawn component by component, and their labels."""
        form = self._fitted_form()
        check_random_state(self.random_state)
        return draw_rows(
            check_count("n_samples", n_samples),
            as_floats(self.weights_, "weights_", (form.k,)),
            as_floats(self.means_, "means_", (form.k, form.d)),
            in_working_shape(self.covariances_, "covariances_", form),
            make_generator(self.random_state),
            check_n_jobs(self.n_jobs),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "means_")

    def _check_covariance_type(self) -> str:
        return check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)

    def _fitted_form(self) -> Form:
        if not self.__sklearn_is_fitted__():  # scikit-learn's test takes as long as a small call.
            check_is_fitted(self)
        if np.ndim(self.means_) != 2:
            raise ValueError("means_ must have shape (n_components, n_features).")
        return Form(self._check_covariance_type(), *np.shape(self.means_))

    def _check_query(self, X: Any, sample_weight: Any = None) -> tuple[MixturePasses, Mixture]:
        form, n_threads = self._fitted_form(), check_n_jobs(self.n_jobs)
        data = Data(X, sample_weight, n_threads, is_reread=False)
        self._check_features(X, data, form)
        data.check_values()
        return MixturePasses(data.rows, form, n_threads), read_mixture(self, form)

    def _check_features(self, X: Any, data: Data, form: Form) -> None:
        if hasattr(self, "n_features_in_"):  # A model that was put together by hand has none.
            check_features(self, X, data.array, reset=False)
        if data.rows.n_features != form.d:
            raise ValueError(f"X has {data.rows.n_features} features, but means_ has {form.d}.")

    def _check_fit(
        self, X: Any, sample_weight: Any, resumes: bool, ranks: Ranks = ALONE
    ) -> tuple[Data, Points, Maximiser]:
        n_threads, k = check_n_jobs(self.n_jobs), check_count("n_components", self.n_components)
        data = Data(X, sample_weight, n_threads, ranks=ranks)
        agree_on(self, ranks)
        form, n = Form(self._check_covariance_type(), k, data.rows.n_features), data.rows.n_total
        if resumes:
            self._check_features(X, data, fitted := self._fitted_form())
            if fitted.k != k:
                raise ValueError(f"n_components is {k}, but the fit to go on from has {fitted.k}.")
        else:
            check_feature_names(X, data.array)
            if n < k:
                raise ValueError(f"Expected n_samples >= n_components; got n_samples={n} and {k}.")
        reg_covar = None
        if not is_auto(self.reg_covar):
            reg_covar = check_non_negative("reg_covar", self.reg_covar, "'auto' or ")
        n_bytes = 8 * _PARAMETER_COPIES * (math.prod(form.working_shape) + k * form.d)
        require_memory(n_bytes, f"Fitting {k:,} {form[0]} components of {form.d:,} features")
        points = points_to_fit(data, "euclidean", n_threads)
        return data, points, Maximiser(data.rows, form, reg_covar, n_threads)

    def _check_settings(self, data: Data, form: Form) -> EmSettings:
        weights, means, precisions = self.weights_init, self.means_init, self.precisions_init
        start = MixtureStart(
            check_choice("init_params", self.init_params, METHODS),
            None if weights is None else check_mixing_weights(weights, "weights_init", form),
            None
            if means is None
            else check_centers(means, "means_init", form.k, data, "n_components"),
            None if precisions is None else check_precisions(precisions, "precisions_init", form),
        )
        check_random_state(self.random_state)
        check_count("verbose_interval", self.verbose_interval)
        n_init = check_count("n_init", self.n_init)
        return EmSettings(
            start,
            n_init if start.is_random else 1,
            check_count("max_iter", self.max_iter, least=0),
            check_non_negative("tol", self.tol),
            self.random_state,
        )

    def _resume(self, form: Form) -> tuple[Mixture, Stream]:
        """Attributes that no step has led to, as when users set them, are a start and no more."""
        mixture = read_mixture(self, form)
        if self._stream and self._stream.moments and self._checksum == mixture.checksum():
            return mixture, self._stream
        return mixture, Stream(Opening(MixtureStart("", *(part.copy() for part in mixture))))

    def _publish(self, X: Any, data: Data, form: Form, estimate: Estimate, is_new: bool) -> None:
        """Only this changes the estimator, so a failed or interrupted fit leaves it as it was."""
        rows, attributes = data.rows, public_attributes(estimate, form, data.rows.dtype)
        labels = np.empty(rows.n_rows, np.int64)
        passes = MixturePasses(rows, form, check_n_jobs(self.n_jobs))
        mixture = read_mixture(SimpleNamespace(**attributes), form)
        log_likelihood = passes.assess(mixture, labels=labels) / rows.total_weight()
        if is_new or not hasattr(self, "n_features_in_"):
            check_features(self, X, data.array, reset=True)
        self.__dict__.update(attributes)
        self.labels_, self.log_likelihood_ = labels, log_likelihood
        self._checksum = mixture.checksum()
