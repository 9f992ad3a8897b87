"""Textbook NumPy, in float64. The tests' oracle and the benchmarks' baseline.

Nothing here imports the package.
"""

from .density import (
    climb,
    cutoff_distance,
    densities,
    halo,
    mean_shift,
    mountain,
    peak_centers,
    peak_labels,
    separations,
    subtractive,
    unit_cube,
)
from .distances import distances, neighbors, silhouettes, sq_distances
from .fuzzy import fuzzy_c_means, fuzzy_objective, memberships
from .kmeans import inertia, lloyd, nearest, own_sq_distances, plusplus
from .kmeans_variants import bisect, descend, minibatch, spherical, unit
from .lvq import glvq_step, lvq1_step, lvq3_step, typical_total
from .manifold import as_graph, eigenmaps, lle, lle_weights, nearest_others, neighbour_graph
from .medoids import alternate, build, fasterpam, loss, pam, swap_changes
from .mixture import as_matrices, em, joint_log_densities, maximise, precision_factors
from .multiview import multiview

__all__ = [
    "alternate",
    "as_graph",
    "as_matrices",
    "bisect",
    "build",
    "climb",
    "cutoff_distance",
    "densities",
    "descend",
    "distances",
    "eigenmaps",
    "em",
    "fasterpam",
    "fuzzy_c_means",
    "fuzzy_objective",
    "glvq_step",
    "halo",
    "inertia",
    "joint_log_densities",
    "lle",
    "lle_weights",
    "lloyd",
    "loss",
    "lvq1_step",
    "lvq3_step",
    "maximise",
    "mean_shift",
    "memberships",
    "minibatch",
    "mountain",
    "multiview",
    "nearest",
    "nearest_others",
    "neighbors",
    "neighbour_graph",
    "own_sq_distances",
    "pam",
    "peak_centers",
    "peak_labels",
    "plusplus",
    "precision_factors",
    "separations",
    "silhouettes",
    "spherical",
    "sq_distances",
    "subtractive",
    "swap_changes",
    "typical_total",
    "unit",
    "unit_cube",
]
