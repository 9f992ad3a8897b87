"""k-medoids on a matrix whose entry (i, j) is the cost of serving row i from row j.

Weights are given by scaling its rows.
"""

import numpy as np

_LEAST_GAIN = 1e-12  # Of the loss. Less is rounding.


def loss(D: np.ndarray, medoids: np.ndarray) -> float:
    return float(D[:, medoids].min(axis=1).sum(dtype=float))


def swap_changes(D: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Per row and slot, the change in loss if the row takes that slot, each summed afresh."""
    changes = np.empty((len(D), len(medoids)))
    for slot in range(len(medoids)):
        rest = D[:, np.delete(medoids, slot)].min(axis=1, initial=np.inf)
        changes[:, slot] = np.minimum(D, rest[:, None]).sum(axis=0) - loss(D, medoids)
    return changes


def build(D: np.ndarray, k: int) -> np.ndarray:
    medoids, near = [], np.full(len(D), np.inf)
    for _ in range(k):
        losses = np.minimum(D, near[:, None]).sum(axis=0)
        losses[medoids] = np.inf
        medoids.append(losses.argmin())
        near = np.minimum(near, D[:, medoids[-1]])
    return np.array(medoids)


def pam(D: np.ndarray, start: np.ndarray) -> np.ndarray:
    medoids = np.array(start)
    while (changes := swap_changes(D, medoids)).min() < -_LEAST_GAIN * loss(D, medoids):
        row, slot = np.unravel_index(changes.argmin(), changes.shape)
        medoids[slot] = row
    return medoids


def fasterpam(D: np.ndarray, start: np.ndarray) -> np.ndarray:
    medoids, n, k = np.array(start), len(D), len(start)
    row, since_swap = 0, 0
    while since_swap < n:
        if since_swap == 0:
            to_medoids = np.column_stack([D[:, medoids], np.full(n, np.inf)])
            labels, (near, far) = to_medoids.argmin(axis=1), np.sort(to_medoids)[:, :2].T
        kept = np.minimum(D[:, row], near)
        losses = kept.sum() + np.bincount(labels, np.minimum(D[:, row], far) - kept, k)
        since_swap += 1
        if row not in medoids and losses.min() < near.sum() * (1 - _LEAST_GAIN):
            medoids[losses.argmin()], since_swap = row, 0
        row = (row + 1) % n
    return medoids


def alternate(D: np.ndarray, start: np.ndarray) -> np.ndarray:
    medoids, before = np.array(start), None
    while not np.array_equal(medoids, before):
        labels, before = D[:, medoids].argmin(axis=1), medoids.copy()
        for slot, medoid in enumerate(before):
            members = np.flatnonzero(labels == slot)
            candidates = np.append(medoid, np.setdiff1d(members, medoids))
            medoids[slot] = candidates[D[np.ix_(members, candidates)].sum(axis=0).argmin()]
    return medoids
