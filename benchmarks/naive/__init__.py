"""Textbook NumPy, in float64. The tests' oracle and the benchmarks' baseline.

Nothing here imports the package.
"""

from .distances import distances, neighbors, silhouettes, sq_distances
from .fuzzy import fuzzy_c_means, fuzzy_objective, memberships
from .kmeans import inertia, lloyd, nearest, own_sq_distances, plusplus
from .kmeans_variants import bisect, descend, minibatch, spherical, unit
from .lvq import glvq_step, lvq1_step, lvq3_step, typical_total
from .medoids import alternate, build, fasterpam, loss, pam, swap_changes
from .mixture import as_matrices, em, joint_log_densities, maximise, precision_factors

__all__ = [
    "alternate",
    "as_matrices",
    "bisect",
    "build",
    "descend",
    "distances",
    "em",
    "fasterpam",
    "fuzzy_c_means",
    "fuzzy_objective",
    "glvq_step",
    "inertia",
    "joint_log_densities",
    "lloyd",
    "loss",
    "lvq1_step",
    "lvq3_step",
    "maximise",
    "memberships",
    "minibatch",
    "nearest",
    "neighbors",
    "own_sq_distances",
    "pam",
    "plusplus",
    "precision_factors",
    "silhouettes",
    "spherical",
    "sq_distances",
    "swap_changes",
    "typical_total",
    "unit",
]
