"""Spherical, mini-batch and bisecting k-means."""

from collections.abc import Callable, Iterable

import numpy as np

from .kmeans import Fit, inertia, lloyd, nearest


def unit(X: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(np.asarray(X, float), axis=1, keepdims=True)
    return X / np.where(norms > 0, norms, 1)


def spherical(
    X: np.ndarray, start: np.ndarray, n_iter: int, weights: np.ndarray | None = None
) -> Fit:
    """It assumes that no cluster empties."""
    X, centers = unit(X), unit(start)
    weighted = X if weights is None else X * weights[:, None]
    for _ in range(n_iter):
        labels = (X @ centers.T).argmax(axis=1)
        centers = unit(np.array([weighted[labels == j].sum(axis=0) for j in range(len(start))]))
    return Fit(centers, (X @ centers.T).argmax(axis=1), n_iter)


def minibatch(batches: Iterable[np.ndarray], start: np.ndarray) -> np.ndarray:
    """Without reassignment."""
    centers, counts = np.array(start, float), np.zeros(len(start))
    for batch in batches:
        labels = nearest(batch, centers)
        for j in np.unique(labels):
            own = batch[labels == j]
            counts[j] += len(own)
            centers[j] += (own - centers[j]).sum(axis=0) / counts[j]
    return centers


def bisect(
    X: np.ndarray,
    k: int,
    start: Callable[[np.ndarray], np.ndarray],
    strategy: str = "biggest_inertia",
    tol: float = 0.0,
) -> Fit:
    """`start` gives two centres for a cluster's rows."""
    leaves = [(np.arange(len(X)), X.mean(axis=0, dtype=float))]

    def error(rows: np.ndarray, center: np.ndarray) -> float:
        return inertia(X[rows], center[None], np.zeros(len(rows), int))

    def halves(rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        centers, labels, _ = lloyd(X[rows], start(X[rows]), tol=tol)
        return [(rows[labels == side], centers[side]) for side in (0, 1)]

    def priority(rows: np.ndarray, center: np.ndarray) -> float:
        if strategy == "largest_gain" and len(rows) > 1:
            return error(rows, center) - sum(error(*half) for half in halves(rows))
        return len(rows) if strategy == "largest_cluster" else error(rows, center)

    priorities = [0.0]
    while len(leaves) < k:
        at = int(np.argmax(priorities))
        leaves[at : at + 1] = children = halves(leaves[at][0])
        priorities[at : at + 1] = [priority(*child) for child in children]
    labels = np.empty(len(X), int)
    for label, (rows, _) in enumerate(leaves):
        labels[rows] = label
    return Fit(np.array([center for _, center in leaves]), labels, k - 1)


def descend(X: np.ndarray, children: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The node at which each row ends, by always taking the nearer child."""
    nodes = np.zeros(len(X), int)
    for node, pair in enumerate(children):
        here = np.flatnonzero(nodes == node)
        if pair[0] >= 0 and len(here):
            nodes[here] = pair[nearest(X[here], centers[pair])]
    return nodes
