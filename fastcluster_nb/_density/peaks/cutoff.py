"""The distance of a given rank among all pairs, with no list of them.

A sample of pairs brackets it. A pass weighs the pairs below the bracket, whole nodes at a time, and
bins those inside by their exact scores. If those were too many to keep, their bin is the next
bracket.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._engine.jit import signed, unsigned
from ..._engine.kdtree import run_of
from ..._engine.memory import item_at, unshared_rows
from ..._engine.simd import Vec, bits, where
from ..._engine.sweep import Sweep
from ..cloud import Cloud, padded
from ..walk import (
    Ground,
    Seat,
    add_to,
    exact,
    lowered,
    own_places,
    raised,
    zeros,
)

_BIN_BITS, _KEPT_PAIRS = 12, 1 << 21
_LEAST_DRAWS, _MOST_DRAWS, _TASK_DRAWS = 1 << 10, 1 << 23, 1 << 10
_DEVIATIONS = 3.0  # Of the sample's rank. A miss, once in 400, costs another pass.
_GOLDEN_WORD = -7046029254386353131  # 2^64 / golden ratio, which mixes bits well.
_TINIEST = math.ulp(0.0)


class _Bins(NamedTuple):
    """Per worker. Masses are integers, so the order of the additions does not matter."""

    shift: int  # Of a score's bits, less those of the bracket's start.
    scale: float  # From weight to mass.
    masses: np.ndarray  # The first bin is for what turns out to be below the bracket.
    least: np.ndarray
    most: np.ndarray
    n_kept: np.ndarray
    kept_scores: np.ndarray
    kept_masses: np.ndarray


class _WeighPairs(NamedTuple):
    """Each query pairs with the later points."""

    low: float
    high: float
    below: np.ndarray
    bins: _Bins

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        (start, stop), places = run_of(seat.ground.tree, node), own_places(seat)
        is_below = (far < self.low) & (places < start)
        if bits(~is_below & (near <= self.high) & (places < stop - 1)):
            return False
        add_to(seat, self.below, where(is_below, zeros() + seat.ground.node_weights[node], 0.0))
        return True

    def begin(self, seat: Seat) -> tuple[Vec, Vec]:
        return zeros(), own_places(seat)

    def meet(
        self, seat: Seat, state: tuple[Vec, Vec], j: int, scores: Vec
    ) -> tuple[tuple[Vec, Vec], int]:
        below, places = state
        is_later, is_below = places < j, scores < lowered(seat, self.low)
        below += where(is_later & is_below, zeros() + item_at(seat.ground.weights, j), 0.0)
        return (below, places), bits(is_later & ~is_below & (scores <= raised(seat, self.high)))

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        bins, weights, worker = self.bins, seat.ground.weights, unsigned(seat.worker)
        mass = int(item_at(weights, seat.at + lane) * item_at(weights, j) * bins.scale)
        if score < self.low:
            bins.masses[worker, 0] += mass
        elif score <= self.high and mass:
            offset = np.float64(score).view(np.int64) - np.float64(self.low).view(np.int64)
            at = unsigned(1 + (offset >> bins.shift))
            bins.masses[worker, at] += mass
            bins.least[worker, at] = min(score, bins.least[worker, at])
            bins.most[worker, at] = max(score, bins.most[worker, at])
            slot = unsigned(min(bins.n_kept[worker, 0], bins.kept_scores.shape[1] - 1))
            bins.kept_scores[worker, slot], bins.kept_masses[worker, slot] = score, mass
            bins.n_kept[worker, 0] += 1

    def end(self, seat: Seat, state: tuple[Vec, Vec], start: int, stop: int) -> None:
        add_to(seat, self.below, state[0])


@Sweep
def _draw_pairs(task: int, worker: int, ground: Ground, pool: np.ndarray, out: np.ndarray) -> None:
    """Infinity for a point drawn with itself. The first of a pair goes round the pool evenly."""
    for draw in range(task * _TASK_DRAWS, (task + 1) * _TASK_DRAWS):
        i = signed(pool[draw * len(pool) // len(out)])
        noise = (draw + 1) * _GOLDEN_WORD
        noise = (noise ^ noise >> 29) * _GOLDEN_WORD
        j = signed(pool[(noise >> 32 & 0x7FFFFFFF) * len(pool) >> 31])
        out[draw] = np.inf if i == j else exact(ground.source, ground, ground.tree.points, i, j)


def _sample_scores(cloud: Cloud, n_pairs: float, share: float) -> np.ndarray:
    """Sorted, of pairs of distinct points drawn by weight."""
    # This many draws balances their own cost with that of settling the pairs that they bracket.
    wanted = (_DEVIATIONS * n_pairs * math.sqrt(share * (1 - share))) ** (2 / 3)
    n_tasks = int(min(max(wanted, _LEAST_DRAWS), _MOST_DRAWS)) // _TASK_DRAWS
    pool, ends = cloud.places, np.cumsum(cloud.weights)
    if cloud.weights.min() < cloud.weights.max():
        size = min(4 * cloud.n, 2**31 - 1)
        pool = np.searchsorted(ends, (np.arange(size) + 0.5) * (ends[-1] / size)).astype(np.uint32)
    scores = np.empty(n_tasks * _TASK_DRAWS)
    job = _draw_pairs(cloud.ground, pool, scores)
    job.over(n_tasks, _TASK_DRAWS * (1000 + 8 * cloud.pair_cost), cloud.n_threads)()
    scores.sort()
    return scores[: np.searchsorted(scores, np.inf)]


def _mass_per_weight(total: float) -> float:
    return 2.0 ** (61 - math.frexp(total)[1])


def _weigh(cloud: Cloud, low: float, high: float, scale: float) -> tuple[float, _Bins]:
    """The mass of the pairs below the bracket, and the bins of those in it."""
    n_threads, n_bins = cloud.n_threads, 1 + (1 << _BIN_BITS)
    span = int(np.float64(high).view(np.int64)) - int(np.float64(low).view(np.int64))
    room = n_threads, min(_KEPT_PAIRS // n_threads, cloud.n**2) + 1
    bins = _Bins(
        max(0, span.bit_length() - _BIN_BITS),
        scale,
        unshared_rows(n_threads, n_bins, np.int64),
        unshared_rows(n_threads, n_bins, np.float64) + np.inf,
        unshared_rows(n_threads, n_bins, np.float64),
        unshared_rows(n_threads, 1, np.int64),
        np.empty(room),
        np.empty(room, np.int64),
    )
    visitor = _WeighPairs(low, high, padded(0, cloud.n), bins)
    cloud.visit(visitor, "cutoff", outputs=(visitor.below,))
    gather = cloud.ranks.gather  # From here on, these three have a row for each rank.
    bins = bins._replace(
        masses=gather(bins.masses.sum(axis=0, keepdims=True)),
        least=gather(bins.least.min(axis=0, keepdims=True)),
        most=gather(bins.most.max(axis=0, keepdims=True)),
    )
    return float((visitor.below[: cloud.n] * cloud.weights).sum()) * scale, bins


def _among_kept(cloud: Cloud, bins: _Bins, low: float, high: float, mass: int) -> float:
    parts = []
    for scores, masses, count in zip(
        bins.kept_scores, bins.kept_masses, bins.n_kept[:, 0], strict=True
    ):
        inside = np.flatnonzero((scores[:count] >= low) & (scores[:count] <= high))
        parts.append((scores[inside], masses[inside]))
    scores, masses = (cloud.ranks.gather(np.concatenate(part)) for part in zip(*parts, strict=True))
    order = np.argsort(scores)
    return float(scores[order[np.searchsorted(np.cumsum(masses[order]), mass)]])


def _select(cloud: Cloud, sample: np.ndarray, total: float, rank: float, floor: float) -> float:
    """The least score from `floor` on up to which pairs of distinct points have the weight `rank`.

    They have `total` in all. Infinite if there is no pair from `floor` on.
    """
    scale, share = _mass_per_weight(total), min(max(rank / total, 0), 1)
    ladder = np.concatenate([[0], sample, [np.inf]])
    spread = _DEVIATIONS * math.sqrt(len(sample) * share * (1 - share)) + 2
    middle = max(share * len(sample), float(np.searchsorted(sample, floor)))

    def rung(offset: float) -> float:
        return max(floor, float(ladder[min(max(round(middle + offset), 0), len(ladder) - 1)]))

    low, high, least, most = rung(-spread) if rank > 0 else floor, rung(spread + 1), floor, np.inf
    while True:  # The answer lies from `least` to `most`, which close in.
        below, bins = _weigh(cloud, low, high, scale)
        ends, spread = np.cumsum(bins.masses.sum(axis=0)), 4 * spread
        mass = math.ceil(rank * scale - below)
        if mass <= ends[0] and low > least:
            high = math.nextafter(low, 0)
            low = max(least, min(high, rung(-spread)))
        elif (mass := max(mass, int(ends[0]) + 1)) > ends[-1] and high < most:
            least = low = math.nextafter(high, np.inf)
            high = min(most, max(low, rung(spread)))
        elif ends[-1] == ends[0]:
            return high
        else:
            at = int(np.searchsorted(ends, mass := min(mass, int(ends[-1]))))
            least = low = float(bins.least[:, at].min())
            most = high = float(bins.most[:, at].max())
            if low == high:
                return low
            if not cloud.ranks.any(bins.n_kept.max() >= bins.kept_scores.shape[1]):
                return _among_kept(cloud, bins, low, high, mass - int(ends[at - 1]))


def cutoff_by_fraction(cloud: Cloud, fraction: float, unit: float) -> float:
    """That of pair number round(fraction x pairs). If that is 0, only the pairs that are apart
    count, and if none is, the answer is 0.

    A point of weight w stands for w / `unit` rows.
    """
    weights = cloud.weights
    between = float((weights[1:] * np.cumsum(weights[:-1])).sum())
    if not between:
        return 0.0

    def rank_among(total: float) -> float:
        # The half keeps rounding in the weights harmless.
        return (max(1, math.floor(fraction * total / unit**2 + 0.5)) - 0.5) * unit**2

    within = float((weights * np.maximum(weights - unit, 0)).sum()) / 2
    rank, touching = rank_among(between + within) - within, 0.0
    sample = _sample_scores(cloud, cloud.n**2 / 2, fraction)
    if len(sample) and sample[0] == 0:  # The repeats of a matrix are not merged.
        scale = _mass_per_weight(between)
        below, bins = _weigh(cloud, _TINIEST, _TINIEST, scale)
        touching = (below + int(bins.masses[:, 0].sum())) / scale
    if rank <= touching:
        rank = touching + rank_among(between - touching)
    score = _select(cloud, sample, between, min(rank, between), _TINIEST)
    return float(cloud.distances([score])[0]) if score < np.inf else 0.0
