"""LLE's weights: the affine mix of its neighbours that comes closest to each row.

With G the Gram matrix of the differences to the neighbours, (G + reg tr(G) I) w = 1 is solved by
Cholesky's method, a row to each lane, and w is divided by its sum.
"""

from typing import NamedTuple

import numpy as np

from .._engine.budget import require_memory
from .._engine.jit import inline
from .._engine.memory import load, load_first, round_up, store, unshared_rows
from .._engine.rows import read_only
from .._engine.simd import convert, fma, splat, sqrt, sum_lanes, where
from .._engine.sweep import Sweep, workers_for

_LANES = 8
_LEAST_PIVOT = 1e-14  # Of the trace. A smaller one is all rounding.


class Mixes(NamedTuple):
    X: np.ndarray
    points: np.ndarray
    neighbours: np.ndarray  # Per row of X, rows of `points`, or -1 for none.
    reg: float
    out: np.ndarray


@inline
def _fill_system(mixes: Mixes, row: int, lane: int, steps: np.ndarray, system: np.ndarray) -> None:
    """One lane of `system[k + 1, k]`: the lower triangle over its trace, then the right side."""
    X, points, neighbours = mixes.X, mixes.points, mixes.neighbours[row]
    k, d = len(neighbours), X.shape[1]
    width, trace = (d + _LANES - 1) // _LANES * _LANES, 0.0
    for a in range(k):
        count = d if neighbours[a] >= 0 else 0
        for f in range(0, width, _LANES):
            other = load_first(points, neighbours[a] * d + f, count - f, _LANES)
            own = load_first(X, row * d + f, count - f, _LANES)
            store(steps, a * width + f, convert(other, steps.dtype) - convert(own, steps.dtype))
        for b in range(a + 1):
            sums = splat(0.0, _LANES)
            for f in range(0, width, _LANES):
                sums = fma(load(steps, a * width + f, sums), load(steps, b * width + f, sums), sums)
            system[(a * k + b) * _LANES + lane] = sum_lanes(sums)
        trace += system[(a * k + a) * _LANES + lane]
    for a in range(k):
        is_absent = neighbours[a] < 0
        system[(k * k + a) * _LANES + lane] = 0.0 if is_absent else 1.0
        if is_absent or trace == 0:  # Equal neighbours get equal weights.
            system[(a * k + a) * _LANES + lane] = trace if trace else 1.0
    system[(k * k + k) * _LANES + lane] = trace if trace else 1.0


@inline
def _solve(system: np.ndarray, k: int, reg: float) -> None:
    """The right side, as one more row of the factor, gets its forward substitution for free."""
    scale = 1.0 / load(system, (k * k + k) * _LANES, _LANES)
    for b in range(k):
        inverse = scale
        for a in range(b, k + 1):
            value = load(system, (a * k + b) * _LANES, scale)
            if a < k:
                value *= scale
            for c in range(b):
                one = load(system, (a * k + c) * _LANES, scale)
                value -= one * load(system, (b * k + c) * _LANES, scale)
            if a == b:
                value += reg
                inverse = where(value > _LEAST_PIVOT, 1.0 / sqrt(value), np.nan)
            store(system, (a * k + b) * _LANES, inverse if a == b else value * inverse)
    for b in range(k - 1, -1, -1):
        value = load(system, (k * k + b) * _LANES, scale)
        for a in range(b + 1, k):
            solved = load(system, (k * k + a) * _LANES, scale)
            value -= solved * load(system, (a * k + b) * _LANES, scale)
        store(system, (k * k + b) * _LANES, value * load(system, (b * k + b) * _LANES, scale))


@Sweep
def _weigh(task: int, worker: int, mixes: Mixes, steps: np.ndarray, systems: np.ndarray) -> None:
    (n, k), system = mixes.out.shape, systems[worker]
    for lane in range(_LANES):
        _fill_system(mixes, min(n - 1, task * _LANES + lane), lane, steps[worker], system)
    _solve(system, k, mixes.reg)
    total = splat(0.0, _LANES)
    for a in range(k):
        total += load(system, (k * k + a) * _LANES, total)
    for a in range(k):
        store(system, a * _LANES, load(system, (k * k + a) * _LANES, total) / total)
        for lane in range(min(_LANES, n - task * _LANES)):
            mixes.out[task * _LANES + lane, a] = system[a * _LANES + lane]


def reconstruction_weights(
    X: np.ndarray, points: np.ndarray, neighbours: np.ndarray, reg: float, n_threads: int
) -> np.ndarray:
    """In the shape of `neighbours`. `X` and `points` are C-ordered."""
    (n, k), width = neighbours.shape, round_up(X.shape[1], _LANES)
    n_tasks, cost = -(-n // _LANES), k * k * (_LANES * (4 * width + 100) + 20 * k)
    n_workers, sizes = workers_for(n_tasks, cost, n_threads), (k * width, (k * k + k + 1) * _LANES)
    require_memory(8 * (n_workers * sum(sizes) + n * k), f"Weighing {k:,} neighbours")
    weights, room = np.empty((n, k)), (unshared_rows(n_workers, s, np.float64) for s in sizes)
    mixes = Mixes(read_only(X), read_only(points), read_only(neighbours), reg, weights)
    _weigh(mixes, *room).over(n_tasks, cost, n_workers)()
    if np.isnan(weights[:, 0]).any():
        raise ValueError(
            f"reg={reg:g} is too small: the {k} neighbours of some row span fewer than {k} "
            "dimensions, which leaves their weights undefined. Raise reg."
        )
    return weights
