"""From the eigenvectors of a graph's parts to clusters."""

import warnings
from typing import Any

import numpy as np
from scipy import linalg

from .._base.centers import warn_of_few_clusters
from .._engine.blas import one_blas_thread
from .._engine.budget import require_memory
from .._kmeans.estimator import KMeans
from .spectra import Solved

_MOST_ROTATIONS = 100


def lowest_of_all(solved: list[Solved], count: int, affinity: Any) -> np.ndarray:
    """The whole graph's lowest eigenvectors: first the constants of its largest parts.

    A lone node is no cluster while others are to be had. It follows its strongest edge, if any.
    """
    n = affinity.shape[0]
    require_memory(8 * n * count, f"{count:,} eigenvectors of {n:,} rows")
    candidates = sorted(
        (value if len(part.nodes) > 1 else np.inf, number, column)
        for number, part in enumerate(solved)
        for column, value in enumerate([-1.0, *part.spectrum.values], -1)
    )[:count]
    vectors = np.zeros((n, len(candidates)))
    for out, (_, number, column) in zip(vectors.T, candidates, strict=True):
        nodes, spectrum, mass = solved[number]
        out[nodes] = mass**-0.5 if column < 0 else spectrum.vectors[:, column]
    lone = np.array([part.nodes[0] for part in solved if len(part.nodes) == 1], np.int64)
    lone = lone[(affinity[lone].sum(axis=1) > 0) & ~vectors[lone].any(axis=1)]
    if len(lone):
        vectors[lone] = vectors[affinity[lone].argmax(axis=1).ravel()]
    return vectors


def warn_of_loose_parts(solved: list[Solved], k: int, affinity: Any) -> None:
    n_parts = sum(len(part.nodes) > 1 for part in solved)
    n_stranded = int(np.count_nonzero(affinity.sum(axis=1) == 0)) if len(solved) > 1 else 0
    if n_parts > k:
        cause = f"it has {n_parts:,} parts, and nothing says which to join to make {k} clusters"
    elif n_stranded:
        cause = f"{n_stranded:,} rows have no affinity to any other, so their labels mean nothing"
    else:
        return
    warnings.warn(  # It opens as scikit-learn's does, so that users' filters still match.
        f"Graph is not fully connected: {cause}. More neighbours or a lower gamma may connect it.",
        stacklevel=3,
    )


def labels_by_kmeans(vectors: np.ndarray, k: int, estimator: Any) -> np.ndarray:
    """Of the distinct rows, with the estimator's settings."""
    if len(vectors) < k:
        warn_of_few_clusters(len(vectors), k, stacklevel=3)
        return np.arange(len(vectors), dtype=np.int32)
    names = "n_init", "random_state", "n_jobs", "verbose"
    return KMeans(k, **{name: getattr(estimator, name) for name in names}).fit(vectors).labels_


def polar(matrix: np.ndarray) -> np.ndarray:
    """The nearest matrix with orthonormal columns."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def labels_by_pivots(vectors: np.ndarray) -> np.ndarray:
    """Damle, Minden and Ying: turn the rows that a pivoted QR picks onto the axes."""
    with one_blas_thread():
        pivots = linalg.qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
        return np.abs(vectors @ polar(vectors[pivots].T)).argmax(axis=1)


def labels_by_rotation(vectors: np.ndarray) -> np.ndarray:
    """Yu and Shi: in turn, rotate the unit rows towards their clusters' axes, and label by axis."""
    labels, k = labels_by_pivots(vectors), vectors.shape[1]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = vectors / np.where(lengths > 0, lengths, 1)
    for _ in range(_MOST_ROTATIONS):
        sums = np.array([np.bincount(labels, column, k) for column in rows.T])
        with one_blas_thread():
            before, labels = labels, (rows @ polar(sums)).argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return labels
