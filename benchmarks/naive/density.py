"""Density peaks, subtractive and mountain clustering, and mean shift."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

_CELLS_AT_ONCE = 1 << 18


def cutoff_distance(D, fraction=0.02):
    pairs = np.sort(D[np.triu_indices(len(D), 1)])
    position = max(1, int(fraction * len(pairs) + 0.5))
    apart = pairs[pairs > 0]
    return pairs[position - 1] or apart[max(1, int(fraction * len(apart) + 0.5)) - 1]


def densities(D, kernel, cutoff, n_neighbors=30):
    others = D[~np.eye(len(D), dtype=bool)].reshape(len(D), -1)
    if kernel == "knn":
        return 1 / np.sort(others, axis=1)[:, :n_neighbors].mean(axis=1)
    terms = others < cutoff if kernel == "cutoff" else np.exp(-np.square(others / cutoff))
    return terms.sum(axis=1, dtype=np.float64)


def separations(D, density):
    """Each row's distance to the nearest denser one, and which that is."""
    order, delta, parent = (
        np.argsort(-density, kind="stable"),
        np.zeros(len(D)),
        np.full(len(D), -1),
    )
    for rank, i in enumerate(order[1:], 1):
        parent[i] = order[D[i, order[:rank]].argmin()]
        delta[i] = D[i, parent[i]]
    delta[order[0]] = delta.max()
    return delta, parent


def peak_centers(density, delta, k):
    order = np.argsort(-density, kind="stable")
    return order[np.sort(np.argsort(-(density * delta)[order], kind="stable")[:k])]


def peak_labels(D, density, centers):
    """By falling density, each row takes the label of the nearest that has one."""
    order, labels = np.argsort(-density, kind="stable"), np.full(len(D), -1)
    labels[centers] = np.arange(len(centers))
    for i in order[labels[order] < 0]:
        labelled = order[labels[order] >= 0]
        labels[i] = labels[labelled[D[i, labelled].argmin()]]
    return labels


def halo(D, density, labels, cutoff):
    is_border = (cutoff >= D) & (labels[:, None] != labels)
    highest = np.where(is_border, (density[:, None] + density) / 2, 0).max(axis=1)
    borders = np.array([highest[labels == c].max() for c in range(labels.max() + 1)])
    return density < borders[labels]


def unit_cube(X):
    X = np.asarray(X, np.float64)
    spans = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(spans > 0, spans, 1)


def _bump_sums(queries, X, rate, metric):
    parts = np.array_split(queries, min(len(queries), 1 + len(queries) * len(X) // _CELLS_AT_ONCE))
    return np.concatenate([np.exp(-rate * cdist(part, X, metric)).sum(axis=1) for part in parts])


def subtractive(X, radius=0.5, squash=1.25, accept=0.5, reject=0.15, most=np.inf):
    """The rows that become centres, and all potentials at the start."""
    U, centers = unit_cube(X) / radius, []
    potentials = _bump_sums(U, U, 4, "sqeuclidean")
    left = potentials.copy()
    while len(centers) < most and (share := left.max() / potentials.max()) > reject:
        c = left.argmax()
        if share > accept or share + np.linalg.norm(U[centers] - U[c], axis=1).min() >= 1:
            centers.append(c)
            left = np.maximum(
                0, left - left[c] * np.exp(-4 * np.square(U - U[c]).sum(1) / squash**2)
            )
        else:
            left[c] = 0
    return np.array(centers), potentials


def mountain(X, sizes, alpha=5.4, beta=5.4, threshold=0.15, most=np.inf, metric="euclidean"):
    """The centres, in the data's units, and the heights of all nodes at the start."""
    nodes, centers = np.array([*itertools.product(*(np.linspace(0, 1, g) for g in sizes))]), []
    left = heights = _bump_sums(nodes, unit_cube(X), alpha, metric)
    while len(centers) < most and left.max() > 0 and left.max() >= threshold * heights.max():
        centers.append(node := nodes[left.argmax()])
        left = np.maximum(0, left - left.max() * np.exp(-beta * cdist([node], nodes, metric)[0]))
    return X.min(axis=0) + np.array(centers) * np.ptp(X.astype(np.float64), axis=0), heights


def climb(X, seed, bandwidth, kernel="flat", max_iter=300):
    """Where a seed comes to rest, and the weight under the kernel at its last step."""
    for _ in range(max_iter + 1):
        ratios = np.linalg.norm(X - seed, axis=1) / bandwidth
        weights = ratios <= 1 if kernel == "flat" else np.exp(-ratios * ratios / 2)
        if not weights.any():
            break
        before, seed = seed, weights @ X / weights.sum()
        if np.linalg.norm(seed - before) <= 1e-3 * bandwidth:
            break
    return seed, weights.sum()


def mean_shift(X, seeds, bandwidth, kernel="flat"):
    """The modes, and where each seed came to rest."""
    ends, modes = [climb(np.asarray(X, np.float64), seed, bandwidth, kernel) for seed in seeds], []
    for end, weight in sorted(ends, key=lambda pair: (pair[1], *pair[0]), reverse=True):
        if weight and (not modes or np.linalg.norm(modes - end, axis=1).min() > bandwidth):
            modes.append(end)
    return np.array(modes), np.array([end for end, _ in ends])
