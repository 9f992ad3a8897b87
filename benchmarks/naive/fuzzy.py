"""Fuzzy c-means."""

import numpy as np

from .distances import sq_distances


def memberships(X: np.ndarray, centers: np.ndarray, m: float) -> np.ndarray:
    sq_dists = sq_distances(X, centers)
    is_on = sq_dists == 0
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (sq_dists.min(axis=1, keepdims=True) / sq_dists) ** (1 / (m - 1))
    shares = np.where(is_on.any(axis=1, keepdims=True), is_on, shares)
    return shares / shares.sum(axis=1, keepdims=True)


def fuzzy_objective(
    X: np.ndarray, centers: np.ndarray, m: float, weights: np.ndarray | None = None
) -> float:
    by_row = (memberships(X, centers, m) ** m * sq_distances(X, centers)).sum(axis=1)
    return float(np.sum(by_row * (1 if weights is None else weights)))


def fuzzy_c_means(
    X: np.ndarray, start: np.ndarray, m: float, n_iter: int, weights: np.ndarray | None = None
) -> np.ndarray:
    X, centers = np.asarray(X, float), start
    for _ in range(n_iter):
        pulls = memberships(X, centers, m).T ** m * (1 if weights is None else weights)
        centers = pulls @ X / pulls.sum(axis=1, keepdims=True)
    return centers
