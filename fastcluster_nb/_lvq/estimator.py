"""`LVQ`."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._base.arrays import as_floats, check_weights
from .._base.inputs import Data, check_centers, check_features
from .._base.labels import encode_targets, places_among
from .._base.parameters import (
    check_above,
    check_choice,
    check_count,
    check_flag,
    check_fraction,
    check_n_jobs,
    check_non_negative,
    is_auto,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state, make_generator
from .._base.running import SECONDS_BETWEEN_SAVES, CheckpointPath, running
from .._engine.budget import require_memory
from .._kmeans.points import Points, points_to_fit
from .queries import Projection, PrototypeQuery
from .starts import METHODS, new_prototypes
from .training import RULES, Course, Lesson, Trainer
from .visits import SCHEDULES, list_visits

_METRIC_ATTRIBUTES = "components_", "mean_", "relevance_matrix_", "feature_relevances_"
_COPIES = 10  # The most arrays of the prototypes' shape, or the metric's, that a fit holds at once.


class LVQ(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learning vector quantisation: a row has the class of its nearest prototype.

    Parameters
    ----------
    prototypes_per_class : int or mapping from each class to an int, default=1
        A class with fewer rows gets one for each row, unless `init` is an array.
    rule : {"glvq", "gmlvq", "lvq1", "lvq2.1", "lvq3"}, default="glvq"
        "gmlvq" also learns the metric, and so suits features in different units.
    learning_rate : float from 0 to 1 or "auto", default="auto"
        That of the first step. It has no units. "auto" depends on the rule.
    max_iter : int, default=30
        The number of epochs. With 0, the result is the start.
    init : {"kmeans", "samples"} or array of shape (n_prototypes, n_features), default="kmeans"
        The centres of each class's clusters, some of its rows, or the prototypes in the order of
        `classes_`.
    schedule : {"linear", "exponential", "invscaling", "constant"}, default="linear"
        The rate falls to 0, to a hundredth, as the inverse square root of the steps, or not at all.
        `partial_fit` has no end to aim at, and takes "invscaling" for the first two.
    tol : float, default=1e-6
        The fit ends after an epoch in which no prototype's squared move was more than `tol` times a
        typical squared distance.
    shuffle : bool, default=True
        Whether each epoch of `fit` takes the rows in a new random order.
    beta : float, default=20.0
        For GLVQ and GMLVQ, the steepness of the sigmoid. The larger it is, the nearer to a boundary
        a row must be to count.
    metric_rate : float, default=0.03
        For GMLVQ, the metric's learning rate as a multiple of the prototypes'.
    window : float from 0 to 1, default=0.04
        For LVQ2.1 and LVQ3, the relative width of the zone about a boundary in which rows count.
    epsilon : float from 0 to 1, default=0.02
        For LVQ3, the share of the rate at which two right prototypes approach a row.
    verbose : int, default=0
        If positive, `fit` shows progress bars on stderr.
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int or None, default=None
        The number of threads for the start and for predictions; by default all that this job may
        use. It does not affect the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of shape (n_prototypes, n_features)
    prototype_labels_ : ndarray of shape (n_prototypes,)
    components_ : ndarray of shape (n_features, n_features)
        GMLVQ only: `transform(X)` is `(X - mean_) @ components_.T`.
    mean_ : ndarray of shape (n_features,)
        GMLVQ only.
    relevance_matrix_ : ndarray of shape (n_features, n_features)
        GMLVQ only: the metric on standardised features. Its trace is 1.
    feature_relevances_ : ndarray of shape (n_features,)
        GMLVQ only: the diagonal of that.
    n_iter_ : int
    sq_moves_ : ndarray of shape (n_epochs,)
        For each epoch of `fit`, the largest squared move, on the scale of `tol`.
    converged_ : bool
        Whether the last epoch met `tol`. Running out the schedule is no fault, and gives no
        warning.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.LVQ(random_state=0).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[2], [7]]).tolist(), model.apply([[2], [7]]).tolist()
    (['low', 'high'], [1, 0])
    """

    prototypes_: np.ndarray

    def __init__(
        self,
        prototypes_per_class: int | Mapping[Any, int] = 1,
        rule: str = "glvq",
        learning_rate: float | str = "auto",
        max_iter: int = 30,
        *,
        init: Any = "kmeans",
        schedule: str = "linear",
        tol: float = 1e-6,
        shuffle: bool = True,
        beta: float = 20.0,
        metric_rate: float = 0.03,
        window: float = 0.04,
        epsilon: float = 0.02,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.rule = rule
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.init = init
        self.schedule = schedule
        self.tol = tol
        self.shuffle = shuffle
        self.beta = beta
        self.metric_rate = metric_rate
        self.window = window
        self.epsilon = epsilon
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: CheckpointPath = None,
        checkpoint_every: float = SECONDS_BETWEEN_SAVES,
    ) -> Self:
        """Learn from `X`, of shape (n_samples, n_features), and the classes `y`.

        A row's `sample_weight` sets how often it is visited; integers act as repeats.
        With `checkpoint`, the fit is saved to that file every `checkpoint_every` seconds and on
        SIGTERM or SIGUSR1, and the same call resumes it.
        """
        data, points, classes, labels = self._check_fit(X, y, sample_weight, is_new=True)
        lesson, tol = self._check_lesson(), check_non_negative("tol", self.tol)
        max_iter = check_count("max_iter", self.max_iter, least=0)
        shuffles, wanted = check_flag("shuffle", self.shuffle), self._check_counts(classes, data)
        with running(self, data, checkpoint, checkpoint_every, the_classes=labels) as run:
            progress, generator = run.progress, make_generator(run.random_state)
            start = progress.once(
                lambda: Course(*self._start(data, points, labels, wanted, generator, progress)),
                generator,
            )
            trainer = Trainer(data.rows, labels, lesson, progress)
            course, sq_moves = trainer.train(start, max_iter, tol, generator if shuffles else None)
        self._publish(X, data, classes, course, is_new=True)
        self.n_iter_, self.converged_ = len(sq_moves), course.sq_move <= tol
        self.sq_moves_ = np.array(sq_moves)
        counts = np.bincount(course.classes, minlength=len(classes))
        if len(short := np.flatnonzero((counts > 0) & (counts < wanted))):
            warnings.warn(
                f"{len(short)} of the classes have fewer rows than prototypes_per_class, and get a "
                f"prototype for each row. The first is {classes[short[:1]].tolist()[0]!r}.",
                stacklevel=2,
            )
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take one step for each row, in order. The first call must name all the `classes`.

        A class gets its prototypes from the first batches that have rows of it.
        """
        is_new = not self.__sklearn_is_fitted__()
        data, points, present, labels = self._check_fit(X, y, sample_weight, is_new)
        lesson, tol = self._check_lesson(), check_non_negative("tol", self.tol)
        known = self._check_classes(classes, is_new)
        if (places := places_among(present, known)).min() < 0:
            unknown = present[places < 0].tolist()[0]
            raise ValueError(f"y has the label {unknown!r}, which is not among the classes.")
        labels, wanted = places[labels], self._check_counts(known, data)
        course = (
            Course(np.empty((0, data.rows.n_features)), labels[:0]) if is_new else self._resume()
        )
        lacking = np.maximum(wanted - np.bincount(course.classes, minlength=len(known)), 0)
        if is_new or (isinstance(self.init, str) and lacking[places].any()):
            generator = make_generator(self.random_state)
            prototypes, codes = self._start(data, points, labels, lacking, generator, Progress())
            course = course._replace(
                prototypes=np.concatenate([course.prototypes, prototypes]),
                classes=np.concatenate([course.classes, codes]),
                totals=course.totals[:0],
            )
        trainer = Trainer(data.rows, labels, lesson, Progress())
        course = trainer.teach(trainer.begin(course), list_visits(data.rows), None)
        self._publish(X, data, known, course, is_new)
        self.n_iter_, self.converged_ = 1 if is_new else self.n_iter_ + 1, course.sq_move <= tol
        return self

    def apply(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest prototype, the lowest among equals, with shape (n_samples,)."""
        return self._check_query(X).nearest()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row's nearest prototype, with shape (n_samples,)."""
        nearest = self.apply(X)
        return np.asarray(self.prototype_labels_).take(nearest)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For each row and class, (b - a) / (b + a), which lies from -1 to 1.

        a is the least squared distance to a prototype of the class, and b that to one of any other.
        The shape is (n_samples, n_classes). With two classes it is (n_samples,), for the second.
        """
        return self._check_query(X).margins(self._prototype_codes(), len(self.classes_))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """GMLVQ only: the rows in the space where its metric is Euclidean.

        The shape is (n_samples, n_features), and the first columns tell the classes apart best.
        """
        query = self._check_query(X)
        if query.projection is None:
            raise ValueError('The model was not fitted with rule="gmlvq"; fit it again.')
        return query.images()

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """GMLVQ only: fit, and return `transform(X)`."""
        return self.fit(X, y, sample_weight).transform(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The weighted share of the rows whose class is predicted rightly."""
        nearest = self.apply(X)
        present, labels = encode_targets(y, len(nearest))
        if (places := places_among(present, self.classes_)).max() < 0 and (
            isinstance(present[0], str) != isinstance(self.classes_[0], str)
        ):
            raise ValueError("Of y and the fitted classes, only one are strings.")
        is_right = self._prototype_codes()[nearest] == places[labels]
        return float(np.average(is_right, weights=check_weights(sample_weight, len(nearest))))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prototypes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        if not self._learns_metric():
            tags.transformer_tags = None
        return tags

    def _learns_metric(self) -> bool:
        return isinstance(self.rule, str) and self.rule == "gmlvq"

    @property
    def _n_features_out(self) -> int:
        return int(self.n_features_in_)

    def _check_lesson(self) -> Lesson:
        rate = self.learning_rate
        return Lesson(
            check_choice("rule", self.rule, tuple(RULES)),
            None if is_auto(rate) else check_fraction("learning_rate", rate, "'auto' or "),
            check_choice("schedule", self.schedule, SCHEDULES),
            check_above("beta", self.beta, 0),
            check_fraction("window", self.window),
            check_fraction("epsilon", self.epsilon),
            check_non_negative("metric_rate", self.metric_rate),
        )

    def _check_fit(
        self, X: Any, y: Any, sample_weight: Any, is_new: bool
    ) -> tuple[Data, Points, np.ndarray, np.ndarray]:
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, sample_weight, n_threads)
        check_features(BaseEstimator() if is_new else self, X, data.array, reset=is_new)
        check_random_state(self.random_state)
        classes, labels = encode_targets(y, data.rows.n_rows)
        return data, points_to_fit(data, "euclidean", n_threads), classes, labels

    def _check_classes(self, classes: Any, is_new: bool) -> np.ndarray:
        if classes is None:
            if is_new:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return self.classes_
        if np.ndim(classes) != 1 or not len(classes):
            raise ValueError(f"classes must list every class; got {classes!r}.")
        given = encode_targets(classes, len(classes), "classes")[0]
        if not is_new and set(given) != set(self.classes_):
            raise ValueError(f"classes is {given}, but was {self.classes_} before.")
        return given if is_new else self.classes_

    def _check_counts(self, classes: np.ndarray, data: Data) -> np.ndarray:
        """The number of prototypes wanted for each class."""
        name, given = "prototypes_per_class", self.prototypes_per_class
        if not isinstance(given, Mapping):
            counts = [check_count(name, given, alternative="a mapping or ")] * len(classes)
        else:
            counts = []
            for label, plain in zip(classes, classes.tolist(), strict=True):  # They may hash apart.
                if label not in given and plain not in given:
                    raise ValueError(f"{name} has no entry for the class {plain!r}.")
                counts.append(check_count(f"{name}[{plain!r}]", given.get(label, given.get(plain))))
        k, d = sum(counts), data.rows.n_features
        n_bytes = 8 * _COPIES * d * (k + d * self._learns_metric())
        require_memory(n_bytes, f"Fitting {k:,} prototypes of {d:,} features by {self.rule}")
        return np.array(counts)

    def _start(
        self,
        data: Data,
        points: Points,
        labels: np.ndarray,
        wanted: np.ndarray,
        generator: np.random.RandomState,
        progress: Progress,
    ) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.init, str) or self.init is None:
            method = check_choice("init", self.init, METHODS, "an array or ")
            return new_prototypes(points, labels, wanted, method, generator, progress)
        prototypes = check_centers(self.init, "init", int(wanted.sum()), data, "n_prototypes")
        return prototypes, np.repeat(np.arange(len(wanted)), wanted)

    def _prototypes(self) -> np.ndarray:
        shape = len(self.prototype_labels_), self.n_features_in_
        return as_floats(self.prototypes_, "prototypes_", shape)

    def _prototype_codes(self) -> np.ndarray:
        codes = places_among(self.prototype_labels_, self.classes_)
        if codes.min() < 0:
            raise ValueError("prototype_labels_ has a label that is not in classes_.")
        return codes

    def _resume(self) -> Course:
        if self._learns_metric() != bool(self._course.metric):
            raise ValueError('partial_fit cannot change the rule to or from "gmlvq"; use fit.')
        return self._course._replace(prototypes=self._prototypes(), classes=self._prototype_codes())

    def _publish(
        self, X: Any, data: Data, classes: np.ndarray, course: Course, is_new: bool
    ) -> None:
        """Only this changes the estimator, so a failed or interrupted fit leaves it as it was."""
        attributes = course.metric.attributes() if course.metric else {}
        dtype = (
            data.rows.dtype if is_new else np.result_type(data.rows.dtype, self.prototypes_.dtype)
        )
        if not np.abs(course.prototypes).max() < np.finfo(dtype).max:
            raise ValueError("The prototypes diverged. Lower learning_rate, or max_iter.")
        check_features(self, X, data.array, reset=is_new)
        for name in _METRIC_ATTRIBUTES:
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes)
        self.classes_, self.prototype_labels_ = classes, classes[course.classes]
        self.prototypes_ = course.prototypes.astype(dtype)
        self._course = course._replace(prototypes=np.empty(0))

    def _check_query(self, X: Any) -> PrototypeQuery:
        if not self.__sklearn_is_fitted__():  # scikit-learn's test takes as long as a small call.
            check_is_fitted(self)
        n_threads, projection = check_n_jobs(self.n_jobs), None
        data = Data(X, None, n_threads, is_reread=False)
        check_features(self, X, data.array, reset=False)
        if hasattr(self, "components_"):
            d = self.n_features_in_
            components = as_floats(self.components_, "components_", (len(self.components_), d))
            projection = Projection(as_floats(self.mean_, "mean_", (d,)), components)
        return PrototypeQuery(data, self._prototypes(), projection, n_threads)


# Not as decorators, since `set_output` wraps these methods as the class is made, and would undo it.
for _name in ("transform", "fit_transform", "get_feature_names_out"):
    setattr(LVQ, _name, available_if(LVQ._learns_metric)(getattr(LVQ, _name)))
