"""The Calinski-Harabasz and Davies-Bouldin scores, from two passes over the rows at any k."""

import math
from typing import NamedTuple

import numpy as np

from .._distances.pairwise import pairwise_distances
from .._kmeans.inertia import own_sq_distances
from .._kmeans.points import Points


class Dispersion(NamedTuple):
    calinski_harabasz: float = math.nan
    davies_bouldin: float = math.nan


def measure_dispersion(points: Points, labels: np.ndarray) -> Dispersion:
    """For labels from 0 up. Weights count as repeats, and a cluster of no weight is left out."""
    rows, n_threads, n_labels = points.rows, points.n_threads, int(labels.max()) + 1
    padded = np.zeros(rows.n_chunks * rows.chunk_rows, np.uint32)
    padded[: len(labels)] = labels
    means = points.averager(n_labels).rebuild(np.zeros((n_labels, rows.n_features)), padded)
    is_used = means.weights > 0
    centers, weights = means.centers[is_used], means.weights[is_used]
    k, total_weight = len(centers), weights.sum()
    if k < 2 or total_weight == k == rows.n_rows:
        return Dispersion()

    sq_dists = own_sq_distances(rows, means.centers, n_threads, padded)
    row_weights = rows.weights if len(rows.weights) else 1.0
    within = (sq_dists * row_weights).sum()
    offsets = centers - centers[0]
    offsets -= np.average(offsets, axis=0, weights=weights)
    between = (np.square(offsets).sum(axis=1) * weights).sum()
    freedom = (total_weight - k) / (k - 1) if total_weight > k else math.nan

    radii = np.bincount(labels, np.sqrt(sq_dists, out=sq_dists) * row_weights)[is_used] / weights
    gaps = pairwise_distances(centers, n_jobs=n_threads)
    gaps[gaps == 0] = np.inf
    overlaps = ((radii[:, None] + radii) / gaps).max(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Dispersion(float(freedom * between / within), float(overlaps.mean()))
