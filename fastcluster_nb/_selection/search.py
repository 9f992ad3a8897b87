"""`select_k`."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._base.inputs import Data
from .._base.parameters import check_choice, check_count, check_n_jobs, check_verbose
from .._base.progress import Progress
from .._kmeans.points import points_to_fit
from .dispersion import Dispersion, measure_dispersion
from .sampling import check_sample_size
from .scores import (
    count_parameter,
    has_distances,
    is_mixture,
    is_multiview,
    labels_of,
    objective_of,
    sampled_silhouette,
    takes_features,
)

# 1 where higher is better.
SIGNS = {"silhouette": 1, "calinski_harabasz": 1, "davies_bouldin": -1, "bic": -1}


class KSelection(NamedTuple):
    """What `select_k` found."""

    scores: dict[str, np.ndarray]
    criterion: str
    best_k: int
    best_estimator: Any


def _check_criterion(criterion: Any, estimator: Any) -> str:
    if not has_distances(estimator):
        raise ValueError("select_k needs features or distances to score, but X holds affinities.")
    if criterion is None:
        return "bic" if is_mixture(estimator) else "silhouette"
    names = ["silhouette"]
    names += Dispersion._fields if takes_features(estimator) else []
    names += ["bic"] if is_mixture(estimator) else []
    return check_choice("criterion", criterion, tuple(names), "None or, for this estimator, ")


def _check_k_values(k_values: Any, n_rows: int, criterion: str) -> list[int]:
    if not np.iterable(k_values):
        raise ValueError(f"k_values must list numbers, as range(2, 11) does; got {k_values!r}.")
    counts = set()
    for k in k_values:
        counts.add(check_count("Each of k_values", k))
        if k > n_rows:
            raise ValueError(f"k cannot be {k}, since there are only {n_rows} rows.")
    least = 1 if criterion == "bic" else 2
    if max(counts, default=0) < least:
        raise ValueError(f"Choosing by {criterion} needs a k of at least {least}.")
    return sorted(counts)


def _make_fitter(
    estimator: Any, parameter: str, X: Any, weighting: dict[str, Any]
) -> Callable[[int], Any]:
    peaks = None

    def fit(k: int) -> Any:
        nonlocal peaks
        if peaks is not None:
            # A new choice replaces attributes and edits none, so the copies may share the graph.
            model = copy.copy(peaks).set_params(n_clusters=k)
            return model.select_centers(k, min_density=model.min_density, min_delta=model.min_delta)
        model = clone(estimator).set_params(**{parameter: k}, verbose=0).fit(X, **weighting)
        peaks = model if hasattr(model, "select_centers") else None
        return model

    return fit


def _score(model: Any, data: Data, sample_weight: Any, sample_size: int) -> dict[str, float]:
    labels, objective = labels_of(model, data.source), objective_of(model)
    scores = {} if objective is None else {"objective": objective[1]}
    silhouette = sampled_silhouette(
        model, data.array, labels, sample_size, sample_weight=sample_weight
    )
    scores["silhouette"] = math.nan if silhouette is None else silhouette
    dispersion = Dispersion()
    if takes_features(model):
        points = points_to_fit(data, "euclidean", check_n_jobs(model.n_jobs))
        dispersion = measure_dispersion(points, labels)
    scores |= dispersion._asdict()
    if is_mixture(model):
        scores["bic"] = model.bic(data.source, sample_weight)
    return scores


def select_k(
    estimator: Any,
    X: ArrayLike,
    k_values: Iterable[int],
    *,
    criterion: str | None = None,
    sample_weight: ArrayLike | None = None,
    sample_size: int | None = None,
) -> KSelection:
    """Fit with each number of clusters, score the fits, and keep the best.

    Parameters
    ----------
    estimator : estimator of this package with `n_clusters`, or a mixture
        It is cloned, and not changed. Its `verbose` gives one progress bar over k.
    X : array or sparse matrix of shape (n_samples, n_features)
        Whatever the estimator's `fit` takes, but for precomputed affinities.
    k_values : iterable of int
    criterion : {"silhouette", "calinski_harabasz", "davies_bouldin", "bic"} or None, default=None
        By default "bic" for a mixture, and otherwise "silhouette". The first two are maximised and
        the others minimised. Ties go to the smaller k.
    sample_weight : array of shape (n_samples,), optional
        For the fits and the scores. Integers act as repeats.
    sample_size : int or None, default=None
        The silhouette is the mean over so many rows, by default 2,000, which are the same for
        every k. With n_samples or more it is exact.

    Returns
    -------
    selection : named tuple
        scores : dict of ndarrays of shape (n_values,)
            "k" in rising order, "objective" if the estimator has one, "silhouette",
            "calinski_harabasz", "davies_bouldin", and "bic" for a mixture. NaN where undefined.
        criterion : str
        best_k : int
        best_estimator : the fitted winner

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> X = [[0.0], [1.0], [10.0], [11.0], [20.0], [21.0]]
    >>> selection = fc.select_k(fc.KMeans(random_state=0), X, range(1, 5))
    >>> selection.best_k, selection.scores["objective"].tolist()
    (3, [401.5, 101.5, 1.5, 1.0])
    """
    parameter, name = count_parameter(estimator), type(estimator).__name__
    is_ours = any(kind.__module__.startswith("fastcluster_nb.") for kind in type(estimator).__mro__)
    if not is_ours or parameter is None or is_multiview(estimator):
        raise ValueError(
            "estimator must be an instance from fastcluster_nb that takes one table and a number "
            f"of clusters; got {estimator!r}."
        )
    criterion, sample_size = _check_criterion(criterion, estimator), check_sample_size(sample_size)
    weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
    if weighting and not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{name} takes no sample_weight.")
    n_threads = check_n_jobs(estimator.n_jobs)
    data = Data(X, sample_weight, n_threads, is_reread=False, accepts_sparse=True)
    counts = _check_k_values(k_values, data.rows.n_rows, criterion)

    fit, table = _make_fitter(estimator, parameter, X, weighting), []
    best, best_merit = None, -math.inf
    with Progress(check_verbose(estimator.verbose)) as progress:
        progress.begin("k", len(counts))
        for k in counts:
            model = fit(k)
            table.append({"k": k, **_score(model, data, sample_weight, sample_size)})
            if (merit := SIGNS[criterion] * table[-1][criterion]) > best_merit:
                best, best_merit = model, merit
            del model  # Or a loser would stay in memory through the next fit.
            progress.advance()
        if best is None:
            raise ValueError(
                f"{criterion} is undefined for every k: each fit left one cluster, or no more "
                "rows or total weight than clusters."
            )
        best_k = getattr(best, parameter)
        progress.end(f"best {best_k}")
    scores = {column: np.array([row[column] for row in table]) for column in table[0]}
    return KSelection(scores, criterion, best_k, best.set_params(verbose=estimator.verbose))
