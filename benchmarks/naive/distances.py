"""Distances, neighbours and silhouettes, from their definitions."""

import numpy as np


def row_blocks(X: np.ndarray, Y: np.ndarray) -> list[np.ndarray]:
    return np.array_split(X, min(len(X), 1 + len(X) * np.size(Y) // 100_000))


def _cosine(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    sq_x, sq_y = (x * x).sum(axis=-1), (y * y).sum(axis=-1)
    norms = np.sqrt(sq_x * sq_y)
    similarity = (x * y).sum(axis=-1) / np.where(norms > 0, norms, 1)
    return np.where(sq_x + sq_y > 0, np.clip(1 - similarity, 0, 2), 0)


def _centred(x: np.ndarray) -> np.ndarray:
    x = x - x[..., :1]
    return x - x.mean(axis=-1, keepdims=True)


def _jaccard(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return ((x != 0) ^ (y != 0)).sum(axis=-1) / np.maximum(((x != 0) | (y != 0)).sum(axis=-1), 1)


def _haversine(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    across, along = np.moveaxis(np.sin((x - y) / 2) ** 2, -1, 0)
    return 2 * np.arcsin(
        np.sqrt(np.clip(across + np.cos(x[..., 0]) * np.cos(y[..., 0]) * along, 0, 1))
    )


_FORMULAS = {
    "sqeuclidean": lambda x, y: ((x - y) ** 2).sum(axis=-1),
    "euclidean": lambda x, y: np.sqrt(((x - y) ** 2).sum(axis=-1)),
    "manhattan": lambda x, y: np.abs(x - y).sum(axis=-1),
    "chebyshev": lambda x, y: np.abs(x - y).max(axis=-1),
    "minkowski": lambda x, y, p: (np.abs(x - y) ** p).sum(axis=-1) ** (1 / p),
    "cosine": _cosine,
    "correlation": lambda x, y: _cosine(_centred(x), _centred(y)),
    "hamming": lambda x, y: (x != y).sum(axis=-1) / y.shape[-1],
    "jaccard": _jaccard,
    "haversine": _haversine,
    "great_circle": lambda x, y: 6371.0088 * _haversine(np.radians(x), np.radians(y)),
}


def distances(
    X: np.ndarray, Y: np.ndarray, metric: str = "euclidean", **options: float
) -> np.ndarray:
    X, Y, formula = np.asarray(X, float), np.asarray(Y, float), _FORMULAS[metric]
    return np.concatenate([formula(rows[:, None], Y, **options) for rows in row_blocks(X, Y)])


def sq_distances(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return distances(X, Y, "sqeuclidean")


def neighbors(D: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k least entries of each row and their columns, ties by column."""
    indices = np.argsort(D, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(D, indices, axis=1), indices


def silhouettes(D: np.ndarray, labels: np.ndarray) -> np.ndarray:
    codes = np.unique(labels, return_inverse=True)[1]
    sizes, own = np.bincount(codes), (np.arange(len(D)), codes)
    sums = np.column_stack([D[:, codes == c].sum(axis=1) for c in range(len(sizes))])
    a = sums[own] / np.maximum(sizes[codes] - 1, 1)
    sums[own] = np.inf
    b = (sums / sizes).min(axis=1)
    larger = np.maximum(a, b)
    return np.where(sizes[codes] > 1, (b - a) / np.where(larger > 0, larger, 1), 0)
