"""Each point's density, by place. A row leaves itself out, but not its copies."""

from typing import NamedTuple

import numpy as np

from ..._engine.memory import item_at
from ..._engine.simd import Vec, bits, where
from ..cloud import Cloud, padded
from ..gaussians import gaussian_sums
from ..ranks import nearest_weight
from ..walk import Seat, add_to, lowered, raised, zeros
from .cutoff import cutoff_by_fraction

KERNELS = "gaussian", "cutoff", "knn"


class DensitySettings(NamedTuple):
    kernel: str
    cutoff: float | None
    neighbor_fraction: float
    n_neighbors: int


class _CountWithin(NamedTuple):
    limit: float  # The least score that does not count.
    counts: np.ndarray

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        is_within = far < self.limit
        if bits(~is_within & (near < self.limit)):
            return False
        add_to(seat, self.counts, where(is_within, zeros() + seat.ground.node_weights[node], 0.0))
        return True

    def begin(self, seat: Seat) -> Vec:
        return zeros()

    def meet(self, seat: Seat, count: Vec, j: int, scores: Vec) -> tuple[Vec, int]:
        is_within = scores < lowered(seat, self.limit)
        count += where(is_within, zeros() + item_at(seat.ground.weights, j), 0.0)
        return count, bits(~is_within & (scores < raised(seat, self.limit)))

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        if score < self.limit:
            self.counts[seat.at + lane] += seat.ground.weights[j]

    def end(self, seat: Seat, count: Vec, start: int, stop: int) -> None:
        add_to(seat, self.counts, count)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    ends = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(ends, ends[-1] / 2)]])


def _by_neighbors(cloud: Cloud, k: int, unit: float) -> tuple[np.ndarray, float]:
    """The densities, and the median distance to the last neighbour, of those that are not 0."""
    weights, selves = cloud.weights, np.minimum(cloud.weights, unit)
    needs = np.minimum(k * unit + selves, weights.sum())
    radii, sums = nearest_weight(cloud, needs)
    is_spread = (sums > 0) & (weights > 0)
    means = sums / np.where(is_spread, needs - selves, 1)
    if is_spread.any():
        cutoff = _weighted_median(radii[is_spread], weights[is_spread])
        floor = float(means[is_spread].min()) / 2  # So rows with k copies are the densest.
    else:
        floor = cutoff = cutoff_by_fraction(cloud, 0, unit) / 2
    return 1 / np.maximum(means, max(floor, 1e-300) if floor else 1), cutoff


def find_densities(
    cloud: Cloud, settings: DensitySettings, unit: float
) -> tuple[np.ndarray, float]:
    """The densities and the cutoff. If no two rows differ, the automatic cutoff is 1."""
    if settings.kernel == "knn":
        densities, cutoff = _by_neighbors(cloud, settings.n_neighbors, unit)
        return densities, settings.cutoff or cutoff or 1.0
    cutoff = settings.cutoff or cutoff_by_fraction(cloud, settings.neighbor_fraction, unit) or 1.0
    selves = np.minimum(cloud.weights, unit)
    if settings.kernel == "gaussian":
        return gaussian_sums(cloud, cutoff, cloud.weights - selves), cutoff
    visitor = _CountWithin(cloud.score_beyond(np.nextafter(cutoff, 0)), padded(0, cloud.n))
    cloud.visit(visitor, "density", outputs=(visitor.counts,))
    return np.maximum(visitor.counts[: cloud.n] - selves, 0), cutoff
