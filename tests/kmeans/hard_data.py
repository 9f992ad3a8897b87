"""Data that strains margins, bounds and sums, by name."""

import numpy as np

from ..helpers import blobs


def make(kind, n, d, dtype, seed=0):
    rng = np.random.default_rng(seed)
    X = blobs(n, d, 30, spread=10, seed=seed)
    return {
        "blobs": lambda: X,
        "uniform": lambda: rng.random((n, d)),
        "sorted": lambda: X[np.argsort(X[:, 0])],
        "ties": lambda: rng.integers(4, size=(n, d)),
        "offset": lambda: X + (1e4 if dtype == np.float32 else 1.7e9),
        "tiny": lambda: X * (1e-30 if dtype == np.float32 else 1e-100),
        "huge": lambda: X * (1e16 if dtype == np.float32 else 1e100),
        "heavy tails": lambda: np.clip(rng.standard_cauchy((n, d)) ** 3, -1e15, 1e15),
        "far apart": lambda: X + 1e5 * rng.integers(3, size=(n, 1)),
        "mixed units": lambda: X * np.geomspace(1e-8, 1e8, d),
    }[kind]().astype(dtype)


KINDS = [
    "blobs",
    "uniform",
    "sorted",
    "ties",
    "offset",
    "tiny",
    "huge",
    "heavy tails",
    "far apart",
    "mixed units",
]
