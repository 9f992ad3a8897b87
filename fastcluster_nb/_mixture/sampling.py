"""Drawing rows from a mixture."""

import numpy as np

from .._distances.matrix import empty_matrix
from .._engine.blas import one_blas_thread
from .gaussians import diagonals

_CELLS_AT_ONCE = 1 << 15


def _root(covariance: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """R with RᵀR = covariance, even if that is singular or its features differ vastly in scale."""
    scales = np.where(deviations > 0, deviations, 1)
    values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
    return (vectors * np.sqrt(np.maximum(values, 0))).T * scales


def draw_rows(
    n_rows: int,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    generator: np.random.RandomState,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in the order of their components, and those components."""
    X = empty_matrix((n_rows, means.shape[1]), np.dtype(np.float64), "sample")
    counts = generator.multinomial(n_rows, weights / weights.sum())
    # A Generator's normal draws take a third of the time of a RandomState's.
    normal = np.random.Generator(np.random.SFC64(generator.randint(2**32, size=4, dtype=np.uint32)))
    deviations, step = np.sqrt(diagonals(covariances)), max(64, _CELLS_AT_ONCE // X.shape[1])
    with one_blas_thread():
        roots = [*map(_root, covariances, deviations)] if covariances.ndim == 3 else []
        for j, rows in enumerate(np.split(X, np.cumsum(counts[:-1]))):
            for first in range(0, len(rows), step):
                part = normal.standard_normal(out=rows[first : first + step])
                spread = part @ roots[j % len(roots)] if roots else part * deviations[j]
                np.add(spread, means[j], out=part)
    return X, np.repeat(np.arange(len(counts)), counts)
