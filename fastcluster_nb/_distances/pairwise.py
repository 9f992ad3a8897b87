"""`pairwise_distances`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.inputs import Data, check_same_features
from .._base.parameters import check_n_jobs
from .catalogue import Metric, check_metric, check_named_metric
from .given import call_metric
from .matrix import empty_matrix, fill_matrix
from .space import Space


def _check_out(out: Any, X: Data, Y: Data) -> np.ndarray:
    shape = X.rows.n_rows, Y.rows.n_rows
    if not isinstance(out, np.ndarray) or out.dtype not in (np.float32, np.float64):
        found = out.dtype if isinstance(out, np.ndarray) else type(out).__name__
        raise ValueError(f"out must be a float32 or float64 array; got {found}.")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}; expected {shape}.")
    if not out.flags.writeable:
        raise ValueError("out is read-only.")
    if not (out.flags.forc and out.flags.aligned):
        raise ValueError("out must be aligned, and contiguous in C or Fortran order.")
    if any(isinstance(a, np.ndarray) and np.may_share_memory(out, a) for a in (X.array, Y.array)):
        raise ValueError("out overlaps the input, which it would overwrite.")
    return out.view(np.ndarray)


def measure_pairs(metric: Any, first: Data, second: Data, out: Any, n_threads: int) -> np.ndarray:
    """The matrix for a `Metric` or a function, in `out` unless that is None."""
    check_same_features(first, second)
    if out is None:
        dtype = np.result_type(first.rows.dtype, second.rows.dtype)
        out = empty_matrix((first.rows.n_rows, second.rows.n_rows), dtype)
    cells = _check_out(out, first, second)
    if not isinstance(metric, Metric):
        rows = first.as_floats()
        call_metric(metric, rows, rows if second is first else second.as_floats(), cells)
    elif cells.flags.c_contiguous:
        fill_matrix(Space(metric, first, second, n_threads), first, second, cells)
    else:
        fill_matrix(Space(metric, first, second, n_threads), second, first, cells.T)
    return out


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: Any = "euclidean",
    *,
    p: float | None = None,
    out: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The distance from each row of `X` to each row of `Y`.

    Distances come from differences, so close pairs far from zero come out right.

    Parameters
    ----------
    X : array of shape (n_samples_X, n_features)
    Y : array of shape (n_samples_Y, n_features), optional
        By default `X`, and then the result is exactly symmetric with a zero diagonal.
    metric : str or callable, default="euclidean"
        "euclidean" ("l2"), "sqeuclidean", "manhattan" ("l1", "cityblock"), "chebyshev",
        "minkowski", "cosine", "correlation", "hamming", "jaccard", "haversine" (latitude and
        longitude in radians, giving radians) or "great_circle" (degrees, giving kilometres). A
        function of two rows is called from Python, which is far slower.
    p : float, optional
        The power of "minkowski", at least 0.1; by default 2.
    out : ndarray of shape (n_samples_X, n_samples_Y), optional
        Where to write the result: a contiguous float32 or float64 array, which may be a memmap.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use.

    Returns
    -------
    distances : ndarray of shape (n_samples_X, n_samples_Y)
        `out` if given. Otherwise float32 if all input is, and else float64.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> fc.pairwise_distances([[1e8, 0.0]], [[1e8 + 3, 4.0], [1e8, 0.0]]).tolist()
    [[5.0, 0.0]]
    """
    n_threads = check_n_jobs(n_jobs)
    measure = (
        check_metric(metric, p)
        if callable(metric)
        else check_named_metric(metric, p, "a callable or ")
    )
    first = Data(X, None, n_threads, is_reread=False)
    second = first if Y is None or Y is X else Data(Y, None, n_threads, is_reread=False, name="Y")
    return measure_pairs(measure, first, second, out, n_threads)
