"""Textbook NumPy, in float64. The tests' oracle and the benchmarks' baseline.

Nothing here imports the package.
"""

from .distances import distances, neighbors, silhouettes, sq_distances
from .fuzzy import fuzzy_c_means, fuzzy_objective, memberships
from .kmeans import inertia, lloyd, nearest, own_sq_distances, plusplus
from .kmeans_variants import bisect, descend, minibatch, spherical, unit
from .medoids import alternate, build, fasterpam, loss, pam, swap_changes

__all__ = [
    "alternate",
    "bisect",
    "build",
    "descend",
    "distances",
    "fasterpam",
    "fuzzy_c_means",
    "fuzzy_objective",
    "inertia",
    "lloyd",
    "loss",
    "memberships",
    "minibatch",
    "nearest",
    "neighbors",
    "own_sq_distances",
    "pam",
    "plusplus",
    "silhouettes",
    "spherical",
    "sq_distances",
    "swap_changes",
    "unit",
]
