"""For each point, the sum over the others of weight x exp(-(distance / width)²).

Each pair is met once. The points are cut into blocks, and in round r block b meets block b + r, so
no two tasks of a round add to the same sums, and the order of the additions is fixed.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.memory import aligned_zeros, item_at, load_wide, store
from .._engine.metrics import sq_ratio
from .._engine.pieces import power_of_two_within
from .._engine.simd import Vec, bits, fma, sum_lanes, where
from .._engine.sweep import COST_PER_CALL, Sweep
from .._engine.vector_math import half_to_the
from .cloud import Cloud, padded
from .gridding import grid_shape, gridded_sums
from .walk import QUERIES, Ground, Seat, add_to, own, own_places, walk, zeros

ROOT_LOG2_E = math.sqrt(1 / math.log(2))
EXP_COST = 24  # In multiply-adds.
_TOLERANCE = 1e-13  # Of what is left out of a sum, relative to it.
_UNDERFLOW_REACH = math.sqrt(709)  # In widths.
_MOST_BLOCKS = 512


class _AddGaussians(NamedTuple):
    inverse: float  # Of the width, for powers of 2.
    reach: float  # The score from which nodes are left out.
    sums: np.ndarray
    returns: np.ndarray  # If not empty, lane by lane what each point from `first` gets in return.
    first: int
    is_met: np.ndarray  # One flag.

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        return not bits(near < self.reach)

    def begin(self, seat: Seat) -> tuple[Vec, Vec, Vec]:
        return zeros(), own_places(seat), own(seat, seat.ground.weights)

    def meet(
        self, seat: Seat, state: tuple[Vec, Vec, Vec], j: int, scores: Vec
    ) -> tuple[tuple[Vec, Vec, Vec], int]:
        total, places, weights = state
        terms = half_to_the(sq_ratio(seat.ground.metric, scores, self.inverse))
        if len(self.returns):
            at = (j - self.first) * QUERIES
            store(self.returns, at, fma(terms, weights, load_wide(self.returns, at)))
        else:
            terms = where(places == j, 0.0, terms)
        return (fma(terms, item_at(seat.ground.weights, j), total), places, weights), 0

    def end(self, seat: Seat, state: tuple[Vec, Vec, Vec], start: int, stop: int) -> None:
        add_to(seat, self.sums, state[0])
        if len(self.returns):
            self.is_met[0] = 1


class _Round(NamedTuple):
    number: np.ndarray  # One integer.
    block_rows: int
    rows: np.ndarray
    returned: np.ndarray  # Per point, its sum of returns.
    returns: np.ndarray  # Per worker. Zeros, between tasks.
    flags: np.ndarray  # Per worker.


@Sweep
def _meet_blocks(task: int, worker: int, plan: _AddGaussians, ground: Ground, turn: _Round) -> None:
    n, size, flag = len(ground.counting), turn.block_rows, turn.flags[worker]
    task = task * ground.n_ranks + ground.rank
    first = (task + turn.number[0]) % -(-n // size) * size
    returns = turn.returns[worker, : size if turn.number[0] else 0]
    visitor = _AddGaussians(plan.inverse, plan.reach, plan.sums, returns, first, flag)
    for at in range(task * size, min((task + 1) * size, n), QUERIES):
        walk(visitor, Seat(ground, worker, ground.tree.points, turn.rows, at), first, first + size)
    for j in range(min(size, n - first) if flag[0] else 0):
        turn.returned[first + j] += sum_lanes(load_wide(returns, j * QUERIES))
        store(returns, j * QUERIES, zeros())
    flag[0] = 0


def _visitor(cloud: Cloud, width: float, reach: float, n_queries: int) -> _AddGaussians:
    inverse, sums = min(ROOT_LOG2_E / width, 1e300), padded(0, n_queries)
    no_returns = np.empty((0, QUERIES))
    return _AddGaussians(
        inverse, cloud.score_beyond(reach * width), sums, no_returns, 0, np.empty(0)
    )


def _sum_pairs(cloud: Cloud, width: float, reach: float) -> np.ndarray:
    n, n_threads, visitor = cloud.n, cloud.n_threads, _visitor(cloud, width, reach, cloud.n)
    brief = math.sqrt(4 * COST_PER_CALL / (cloud.pair_cost + EXP_COST))
    size = power_of_two_within(min(max(2 * n / _MOST_BLOCKS, min(n / 16, 256)), brief), 64, n)
    n_blocks = -(-n // size)
    turn = _Round(
        np.zeros(1, np.int64),
        size,
        padded(cloud.places, n, dtype=np.uint32),
        padded(0, n),
        aligned_zeros((n_threads, size, QUERIES), np.float64),
        aligned_zeros((n_threads, QUERIES), np.float64),
    )
    job = _meet_blocks(visitor, cloud.ground, turn)
    cloud.progress.begin("density", n_blocks // 2 + 1)
    for number in range(n_blocks // 2 + 1):
        turn.number[0] = number
        n_tasks = number if 2 * number == n_blocks else n_blocks  # Opposite blocks meet once.
        cloud.run(job, n_tasks, size * size, EXP_COST, "")
        if cloud.ranks.size > 1:
            cloud.share(size, turn.returned, tasks=(np.arange(n_blocks) - number) % n_blocks)
        cloud.progress.advance()
    cloud.share(size, visitor.sums)
    return visitor.sums[:n] + turn.returned[:n]


def gaussian_sums(cloud: Cloud, width: float, own_terms: np.ndarray) -> np.ndarray:
    """By place, and with `own_terms` added. Each is right to 1e-11 of itself, or underflows."""
    total = float(cloud.weights.sum())
    least = total * min(
        1e-6, 0.01 / cloud.n
    )  # Smaller sums are taken again, with nothing left out.
    reach = math.sqrt(math.log(total / least / _TOLERANCE))
    if shape := grid_shape(cloud, width, reach, cloud.pair_cost + 2 * EXP_COST):
        left_out = cloud.weights - own_terms
        sums, floors = gridded_sums(cloud, width, shape) - left_out, np.maximum(least, left_out / 8)
    else:
        sums, floors = _sum_pairs(cloud, width, reach) + own_terms, np.array(least)
    if cloud.has_boxes and len(lonely := np.flatnonzero(sums < floors)):
        visitor = _visitor(cloud, width, _UNDERFLOW_REACH, len(lonely))
        cloud.visit(visitor, "outliers", lonely, cost=EXP_COST, outputs=(visitor.sums,))
        sums[lonely] = visitor.sums[: len(lonely)] + own_terms[lonely]
    return sums
