"""Silhouettes at a bounded cost: a fixed sample of rows, measured against some of each cluster.

A plain sample leaves each of many clusters a few rows, and the least of many noisy means is biased
low. A quota for each cluster keeps that noise, and so the bias, the same at any k.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.arrays import check_weights
from .._base.inputs import Data
from .._base.labels import encode_labels
from .._base.parameters import check_count
from .._distances.catalogue import is_precomputed
from .._distances.silhouette import Silhouettes
from .._engine.grouping import group_by_label

NOISE = -1
_SAMPLE_ROWS = 2000  # Silhouettes spread by about 0.2, so their mean is then good to 0.005.
_QUOTA = 256  # Rows of each cluster.
_POOL_ROWS = 1 << 20  # The quotas are filled from so many rows, so no step is linear in n.
_MOST_CELLS = 1 << 24  # In the copy of the quotas' rows.


class Widths(NamedTuple):
    rows: np.ndarray
    silhouettes: np.ndarray
    weights: np.ndarray

    def mean(self) -> float:
        return float(np.average(self.silhouettes, weights=self.weights))


def fixed_sample(n: int, size: int) -> np.ndarray:
    """One row from each of `size` equal runs of n rows, so that no order or period misleads it."""
    if size >= n:
        return np.arange(n)
    edges = np.arange(size + 1) * n // size
    return edges[:-1] + (np.random.RandomState(0).random_sample(size) * np.diff(edges)).astype(int)


def check_sample_size(sample_size: Any) -> int:
    if sample_size is None:
        return _SAMPLE_ROWS
    return check_count("sample_size", sample_size, alternative="None or ")


def as_table(X: Any) -> Any:
    """`X` as a 2-D array or a CSR array, with no pass over a dense one."""
    return Data(X, None, 1, is_reread=False, accepts_sparse=True).array


def as_labels(labels: Any, n_rows: int) -> np.ndarray:
    """Labels of any kind as a vector, with no pass over an array."""
    if type(labels) in (np.ndarray, np.memmap) and labels.shape == (n_rows,):
        return labels
    names, codes = encode_labels(labels, "labels", n_rows)
    return names[codes]


def _fill_quotas(labels: np.ndarray, row_cells: float) -> np.ndarray:
    """The places of some rows of each cluster."""
    names, codes = encode_labels(labels, "labels", len(labels))
    members, edges = group_by_label(codes.astype(np.uint32), len(names))
    quota = int(np.clip(_MOST_CELLS / (len(names) * row_cells), 2, _QUOTA))
    sizes = np.diff(edges)[:, None]
    runs = np.arange(quota + 1) * sizes // quota  # In a small cluster, some are empty.
    lengths = np.diff(runs)
    jitter = (np.random.RandomState(1).random_sample(lengths.shape) * lengths).astype(int)
    return members[(edges[:-1, None] + runs[:, :-1] + jitter)[lengths > 0]]


def sample_widths(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    *,
    p: float | None = None,
    sample_size: int | None = None,
    sample_weight: Any = None,
    has_noise: bool = True,
    rescale: Callable[[np.ndarray], np.ndarray] | None = None,
    n_jobs: int | None = None,
) -> Widths | None:
    """The silhouettes of the fixed sample, less noise and weightless rows; None if undefined."""
    X, size = as_table(X), check_sample_size(sample_size)
    n = X.shape[0]
    labels, weights = as_labels(labels, n), check_weights(sample_weight, n)

    def counted(rows: np.ndarray) -> np.ndarray:
        if has_noise and labels.dtype.kind in "if":
            rows = rows[labels[rows] != NOISE]
        return rows if weights is None else rows[weights[rows] > 0]

    scored, others = counted(fixed_sample(n, size)), counted(fixed_sample(n, _POOL_ROWS))
    if not (len(scored) and len(others)):
        return None
    row_cells = 1 + (X.nnz / n if sparse.issparse(X) else X.shape[1])
    if size < n and not is_precomputed(metric):
        others = others[_fill_quotas(labels[others], row_cells)]
    kept = np.union1d(scored, others)
    kept_weights = np.ones(len(kept)) if weights is None else weights[kept]
    k = len(encode_labels(labels[kept], "labels", len(kept))[0])
    if k < 2 or (k == len(kept) and kept_weights.max() <= 1):
        return None

    places = np.searchsorted(kept, scored)
    if is_precomputed(metric):  # Rows are left out by weight, which spares a copy of the matrix.
        every_weight = np.bincount(kept, kept_weights, n)
        found = Silhouettes(X, labels, metric, p, every_weight, n_jobs).widths(scored)
    else:
        rows = X if len(kept) == n else X[kept]
        found = Silhouettes(
            rescale(rows) if rescale else rows, labels[kept], metric, p, kept_weights, n_jobs
        ).widths(places)
    return Widths(scored, found, kept_weights[places])
