"""k-means."""

from typing import NamedTuple

import numpy as np

from .distances import row_blocks, sq_distances


class Fit(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    n_iter: int


def nearest(X: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [sq_distances(rows, centers).argmin(1) for rows in row_blocks(X, centers)]
    )


def own_sq_distances(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return ((X - np.asarray(centers, float)[labels]) ** 2).sum(axis=1)


def inertia(
    X: np.ndarray, centers: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    return float(np.sum(own_sq_distances(X, centers, labels) * (1 if weights is None else weights)))


def _refill(
    X: np.ndarray, weights: np.ndarray, centers: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Each empty cluster takes the row furthest from its centre, with that row's copies."""
    labels = labels.copy()
    empty = np.flatnonzero(np.bincount(labels, weights, len(centers)) == 0)
    if len(empty):
        sq_dists = own_sq_distances(X, centers, labels) * (weights > 0)
        for cluster in empty:
            if sq_dists.max() > 0:
                copies = (X[sq_dists.argmax()] == X).all(axis=1)
                labels[copies], sq_dists[copies] = cluster, 0
    return labels


def lloyd(
    X: np.ndarray,
    start: np.ndarray,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: np.ndarray | None = None,
) -> Fit:
    dtype = X.dtype if X.dtype == np.float32 else float
    X, centers = np.asarray(X, float), np.array(start, float)
    weights = np.ones(len(X)) if weights is None else weights
    mean = np.average(X, axis=0, weights=weights)
    tol *= np.average((X - mean) ** 2, axis=0, weights=weights).mean()
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        labels = nearest(X, centers)
        members, old = _refill(X, weights, centers, labels), centers.copy()
        for j in range(len(centers)):
            own = members == j
            if weights[own].sum() > 0:
                centers[j] = np.average(X[own], axis=0, weights=weights[own])
        n_iter += 1
        converged = ((centers - old) ** 2).sum() <= tol and (members == labels).all()
    centers = centers.astype(dtype)
    return Fit(centers, nearest(X, centers), n_iter)


def plusplus(
    X: np.ndarray, k: int, seed: int, weights: np.ndarray | None = None, n_trials: int | None = None
) -> np.ndarray:
    """The rows that greedy k-means++ chooses."""
    generator = np.random.RandomState(seed)
    weights = np.ones(len(X)) if weights is None else weights

    def draw(masses: np.ndarray, count: int) -> np.ndarray:
        cumulative = np.cumsum(masses)
        return np.searchsorted(cumulative, generator.random_sample(count) * cumulative[-1], "right")

    chosen = [draw(weights, 1)[0]]
    closest = sq_distances(X, X[chosen])[:, 0]
    while len(chosen) < k:
        trials = draw(weights * closest, n_trials or 2 + int(np.log(k)))
        after = np.minimum(sq_distances(X, X[trials]).T, closest)
        best = ((closest - after) * weights).sum(axis=1).argmax()
        chosen.append(trials[best])
        closest = after[best]
    return np.array(chosen)
