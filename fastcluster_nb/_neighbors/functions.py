"""`nearest_neighbors` and `radius_neighbors`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._base.inputs import Data
from .._base.parameters import check_count, check_n_jobs, check_non_negative
from .._distances.catalogue import check_named_metric
from .._distances.space import Space
from .nearest import find_nearest
from .within import find_within


def _prepare(
    X: Any, queries: Any, metric: Any, p: Any, n_jobs: Any
) -> tuple[Space, np.ndarray, Data | None]:
    """The space, the points to search, and the queries unless they are those points."""
    n_threads, measure = check_n_jobs(n_jobs), check_named_metric(metric, p)
    data, others = Data(X, None, n_threads, is_reread=False), None
    if queries is not None and queries is not X:
        others = Data(queries, None, n_threads, is_reread=False, name="queries")
    space = Space(measure, data, others or data, n_threads)
    space.check_representable(space.result_type)
    return space, space.points(data), others


def nearest_neighbors(
    X: ArrayLike,
    queries: ArrayLike | None = None,
    n_neighbors: int = 5,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `X` nearest to each query, exactly: by float64 distance, and then by index.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    queries : array of shape (n_queries, n_features), optional
        By default each row of `X` is a query and, as in scikit-learn, is not its own neighbour.
        Pass `X` to count it as one.
    n_neighbors : int, default=5
    metric : str, default="euclidean"
        Any name that `pairwise_distances` takes.
    p, n_jobs
        As for `pairwise_distances`.

    Returns
    -------
    distances : ndarray of shape (n_queries, n_neighbors)
        Nearest first. float32 if all input is, and else float64.
    indices : ndarray of shape (n_queries, n_neighbors)
        Rows of `X`, as int64.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> distances, indices = fc.nearest_neighbors([[0.0], [2.0], [4.0]], [[3.0]], 2)
    >>> distances.tolist(), indices.tolist()
    ([[1.0, 1.0]], [[1, 2]])
    """
    k = check_count("n_neighbors", n_neighbors)
    space, points, others = _prepare(X, queries, metric, p, n_jobs)
    skips_own = queries is None
    if k + skips_own > len(points):
        besides = " besides the query itself" if skips_own else ""
        raise ValueError(
            f"n_neighbors={k}, but X has only {len(points) - skips_own} rows{besides}."
        )
    return find_nearest(space, points, others, k, space.result_type, skips_own)


def radius_neighbors(
    X: ArrayLike,
    queries: ArrayLike | None = None,
    radius: float = 1.0,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    n_jobs: int | None = None,
) -> sparse.csr_matrix:
    """The rows of `X` whose float64 distance from each query is at most `radius`, exactly.

    Parameters
    ----------
    X, queries, metric, p, n_jobs
        As for `nearest_neighbors`.
    radius : float, default=1.0
        In the metric's unit. With 0, this finds duplicates.

    Returns
    -------
    distances : scipy.sparse.csr_matrix of shape (n_queries, n_samples)
        With sorted indices. A neighbour at distance 0 is a stored zero, which `nonzero` and
        `eliminate_zeros` drop; `tocoo` keeps it.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> pairs = fc.radius_neighbors([[0.0], [5.0], [0.0], [5.5]], radius=0.5).tocoo()
    >>> pairs.row.tolist(), pairs.col.tolist(), pairs.data.tolist()
    ([0, 1, 2, 3], [2, 3, 0, 1], [0.0, 0.5, 0.0, 0.5])
    """
    radius = check_non_negative("radius", radius)
    space, points, others = _prepare(X, queries, metric, p, n_jobs)
    return find_within(space, points, others, radius, skips_own=queries is None)
