"""`estimate_bandwidth`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._base.distinct import Distinct, find_distinct
from ..._base.inputs import Data, check_resolvable
from ..._base.parameters import check_count, check_fraction, check_n_jobs, check_verbose
from ..._base.progress import Progress
from ..._base.randomness import check_random_state, make_generator
from ..._engine.metrics import Euclidean
from ..._engine.rows import Rows
from ..cloud import Cloud
from ..peaks.cutoff import cutoff_by_fraction
from ..ranks import enclosing_radii

DEFAULT_QUANTILE = 0.3


def distinct_cloud(rows: Rows, n_threads: int, progress: Progress) -> tuple[Cloud, Distinct]:
    X = rows.whole()
    distinct = find_distinct(X, rows.weights)
    points = X.take(distinct.firsts, axis=0)
    return Cloud.of_points(Euclidean(), points, distinct.weights, n_threads, progress), distinct


def bandwidth_of(cloud: Cloud, unit: float, quantile: float) -> float:
    """0 only if all points are equal."""
    total = float(cloud.weights.sum())
    need = min(max(1, math.floor(round(total / unit, 6) * quantile)) * unit, total)
    mean = float((enclosing_radii(cloud, need) * (cloud.weights / total)).sum())
    return mean or cutoff_by_fraction(cloud, 0, unit) / 2


def estimate_bandwidth(
    X: ArrayLike,
    *,
    quantile: float = DEFAULT_QUANTILE,
    n_samples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    sample_weight: ArrayLike | None = None,
    verbose: int = 0,
) -> float:
    """A bandwidth for `MeanShift`: the mean distance within which a row has a share of all rows.

    If that is 0 it is half the least distance between distinct rows, and 0 only if there are none.

    Parameters
    ----------
    X : array of shape (n_rows, n_features)
    quantile : float from 0 to 1, default=0.3
        The share. A row counts among its own neighbours.
    n_samples : int, optional
        Use only so many rows, drawn at random. By default all are used.
    random_state : int, RandomState, Generator or None, default=0
    n_jobs, verbose
        As for `MeanShift`.
    sample_weight : array of shape (n_rows,), optional
        Integers act as repeats.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> fc.estimate_bandwidth([[0], [1], [3], [7]], quantile=0.5)
    2.0
    """
    n_threads, quantile = check_n_jobs(n_jobs), check_fraction("quantile", quantile)
    data = Data(X, sample_weight, n_threads, is_reread=False)
    check_random_state(random_state)
    check_resolvable(data.magnitude)
    rows = data.rows
    if n_samples is not None:
        size = check_count("n_samples", n_samples, alternative="None or ")
        chosen = make_generator(random_state).permutation(np.flatnonzero(rows.masses()))[:size]
        rows = rows.subset(chosen, rows.weights[chosen] if len(rows.weights) else None)
    with Progress(check_verbose(verbose)) as progress:
        cloud, distinct = distinct_cloud(rows, n_threads, progress)
        return bandwidth_of(cloud, distinct.unit, quantile)
