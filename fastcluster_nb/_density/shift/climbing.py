"""Moving seeds to the mean of the points about them, until they stay.

A seed's path depends on nothing but where it is, to the bit. So seeds that meet go on as one, and a
row climbs alike in `fit` and in `predict`.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._engine.copies import first_copies
from ..._engine.endings import AddToSums
from ..._engine.kdtree import order_by_home, run_of, sum_by_node
from ..._engine.memory import aligned_empty, aligned_zeros, load_wide, store
from ..._engine.metrics import Products
from ..._engine.rows import ArrayRows
from ..._engine.simd import Vec, bits, where
from ..._engine.tile import scan
from ..._engine.vector_math import half_to_the
from ..cloud import Cloud, padded
from ..gaussians import ROOT_LOG2_E
from ..walk import QUERIES, Seat, lowered, own, raised, zeros

KERNELS = "flat", "gaussian"
_GAUSSIAN_REACH = 8.5  # In bandwidths. The kernel is 2e-16 there.
_SETTLED = 1e-3  # A move, in bandwidths. It is scikit-learn's.


class _AddWithin(NamedTuple):
    limit: float  # The least score that does not count.
    inverse: float  # For the Gaussian kernel, of its width for powers of 2; or else 0.
    moments: np.ndarray  # Per point, its weight times its features less the origin's, and then 1.
    node_moments: np.ndarray
    features: np.ndarray
    tables: np.ndarray  # Per worker, the kernel for a run of points.
    covered: np.ndarray  # Per query, the end of the last node that it took whole.
    sums: np.ndarray  # (panels, moments, lanes).

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        (start, stop), covered = run_of(seat.ground.tree, node), own(seat, self.covered)
        is_open = (covered <= start) & (near < self.limit)
        is_whole = is_open & (far < (0.0 if self.inverse else self.limit))
        if bits(is_whole):
            sums = self.sums[seat.at // QUERIES]
            for f in range(len(sums)):
                total = load_wide(sums, f * QUERIES)
                store(sums, f * QUERIES, where(is_whole, total + self.node_moments[node, f], total))
            store(self.covered, seat.at, where(is_whole, stop, covered))
        return not bits(is_open & ~is_whole)

    def begin(self, seat: Seat) -> tuple[Vec, int, int]:
        return own(seat, self.covered), 0, 0

    def meet(
        self, seat: Seat, state: tuple[Vec, int, int], j: int, scores: Vec
    ) -> tuple[tuple[Vec, int, int], int]:
        covered, count, reached = state
        is_open = covered <= j
        is_within = is_open & (scores < lowered(seat, self.limit))
        doubts, kernel = (
            bits(is_open & ~is_within & (scores < raised(seat, self.limit))),
            zeros() + 1.0,
        )
        if self.inverse:
            doubts, kernel = 0, half_to_the(scores * self.inverse * self.inverse)
        store(self.tables[seat.worker], count * QUERIES, where(is_within, kernel, 0.0))
        return (covered, count + 1, reached | bits(is_within)), doubts

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        for f in range(len(self.features) if score < self.limit else 0):
            self.sums[seat.at // QUERIES, f, lane] += self.moments[j, f]

    def end(self, seat: Seat, state: tuple[Vec, int, int], start: int, stop: int) -> None:
        if state[2]:
            ending, by_feature = (
                AddToSums(self.sums[seat.at // QUERIES], 0),
                self.moments[start:stop].T,
            )
            scan(Products(0.0), ending, 0, self.tables[seat.worker], by_feature, self.features)


class Ends(NamedTuple):
    """Where seeds came to rest."""

    positions: np.ndarray
    intensities: np.ndarray  # The weight under the kernel at the last step; 0 if it never moved.
    of_seeds: np.ndarray  # Per seed, which of those is its own.
    n_iter: int
    converged: bool


class Climber:
    def __init__(self, cloud: Cloud, kernel: str, bandwidth: float, max_iter: int) -> None:
        self.cloud, self.bandwidth, self._max_iter = cloud, bandwidth, max_iter
        points, is_gaussian = cloud.tree.points, kernel == "gaussian"
        self._origin = ArrayRows(points).typical_row()
        moments = np.empty((cloud.n, points.shape[1] + 1))
        np.subtract(points, self._origin, out=moments[:, :-1])
        moments[:, -1] = 1
        moments *= cloud.weights[:, None]
        self._visitor = _AddWithin(
            cloud.score_beyond(bandwidth * (_GAUSSIAN_REACH if is_gaussian else 1)),
            min(ROOT_LOG2_E / math.sqrt(2) / bandwidth, 1e300) if is_gaussian else 0.0,
            moments,
            sum_by_node(cloud.tree, moments),
            np.arange(moments.shape[1], dtype=np.uint32),
            aligned_empty((cloud.n_threads, cloud.ground.grain, QUERIES), np.float64),
            np.empty(0),
            np.empty((0, 0, 0)),
        )

    def _shift(self, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and the weights about the seeds. One with nothing about it stays."""
        cloud, (m, d) = self.cloud, seeds.shape
        rows = (
            order_by_home(cloud.tree, seeds, cloud.n_threads) if cloud.has_boxes else np.arange(m)
        )
        sums = aligned_zeros((-(-m // QUERIES), d + 1, QUERIES), np.float64)
        cloud.visit(
            self._visitor._replace(covered=padded(0, m), sums=sums), "", rows, seeds, 2 * d + 16
        )
        totals = np.empty((m, d + 1))
        totals[rows] = sums.mT.reshape(-1, d + 1)[:m]
        weights = totals[:, -1:]
        means = self._origin + totals[:, :-1] / np.where(weights > 0, weights, 1)
        return np.where(weights > 0, means, seeds), weights[:, 0]

    def climb(self, seeds: np.ndarray) -> Ends:
        positions, intensities = np.array(seeds, np.float64, order="C"), np.zeros(len(seeds))
        moving, merges, n_iter = np.arange(len(seeds)), [], -1
        self.cloud.progress.begin("climbing", len(seeds))
        while len(moving) and n_iter < self._max_iter:
            before = positions.take(moving, axis=0)
            firsts = first_copies(before)
            if not (is_first := firsts == np.arange(len(moving))).all():
                merges.append((moving[~is_first], moving[firsts[~is_first]]))
                moving, before = moving[is_first], before[is_first]
            after, intensities[moving] = self._shift(before)
            positions[moving], moves = after, after - before
            moving = moving[
                np.sqrt(np.einsum("if,if->i", moves, moves)) > _SETTLED * self.bandwidth
            ]
            n_iter += 1
            self.cloud.progress.reach(len(seeds) - len(moving))
        leaders = np.arange(len(seeds))
        for followers, followed in reversed(merges):
            leaders[followers] = leaders[followed]
        leads = leaders == np.arange(len(seeds))
        of_seeds = (np.cumsum(leads) - 1)[leaders]
        return Ends(positions[leads], intensities[leads], of_seeds, n_iter, not len(moving))
