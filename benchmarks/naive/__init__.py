"""Textbook NumPy, in float64. The tests' oracle and the benchmarks' baseline.

Nothing here imports the package.
"""

from .distances import distances, neighbors, silhouettes, sq_distances
from .kmeans import inertia, lloyd, nearest, own_sq_distances, plusplus
from .medoids import alternate, build, fasterpam, loss, pam, swap_changes

__all__ = [
    "alternate",
    "build",
    "distances",
    "fasterpam",
    "inertia",
    "lloyd",
    "loss",
    "nearest",
    "neighbors",
    "own_sq_distances",
    "pam",
    "plusplus",
    "silhouettes",
    "sq_distances",
    "swap_changes",
]
