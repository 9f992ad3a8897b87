"""Drawing rows from a mixture."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .._distances.matrix import empty_matrix
from .._engine.blas import one_blas_thread
from .gaussians import diagonals

_CELLS_AT_ONCE, _TASK_CELLS = 1 << 15, 1 << 18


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
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in the order of their components, and those components."""
    X = empty_matrix((n_rows, means.shape[1]), np.dtype(np.float64), "sample")
    counts = generator.multinomial(n_rows, weights / weights.sum())
    labels, d = np.repeat(np.arange(len(counts)), counts), X.shape[1]
    seed, ends = generator.randint(2**32, size=4, dtype=np.uint32).tolist(), np.cumsum(counts)
    deviations, step = np.sqrt(diagonals(covariances)), max(64, _CELLS_AT_ONCE // d)
    task_rows = max(step, _TASK_CELLS // d)

    def fill(start: int) -> None:
        # A Generator's normal draws take a third of the time of a RandomState's.
        normal = np.random.Generator(np.random.SFC64([*seed, start]))
        stop = min(start + task_rows, n_rows)
        while start < stop:
            j = labels[start]
            part = normal.standard_normal(out=X[start : min(start + step, ends[j], stop)])
            spread = part @ roots[j % len(roots)] if roots else part * deviations[j]
            np.add(spread, means[j], out=part)
            start += len(part)

    with one_blas_thread():
        roots = [*map(_root, covariances, deviations, strict=True)] if covariances.ndim == 3 else []
        if n_rows <= task_rows:
            fill(0)
        else:
            with ThreadPoolExecutor(n_threads) as threads:  # NumPy lets go of the GIL for all this.
                list(threads.map(fill, range(0, n_rows, task_rows)))
    return X, labels
