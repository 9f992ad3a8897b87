"""The one pass of fuzzy c-means: distances, memberships and weighted sums, a few rows at a time.

With r = (least squared distance) / (squared distance), which is 1 for a centre that the row lies
on, t = r^(1 / (m - 1)) and S = Σ t, the memberships are t / S. As t <= 1 and 1 <= S <= k, nothing
overflows. The row adds its least squared distance times S^(1 - m) to the objective.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.endings import AddToSums
from .._engine.jit import inline, signed
from .._engine.memory import lanes_of, load_first, load_wide, spill, store
from .._engine.metrics import Products, SquaredEuclidean
from .._engine.packing import pack, prefetch_row
from .._engine.pieces import Stretch, copy_of, piece_starts, weights_at
from .._engine.simd import (
    Vec,
    convert,
    fma,
    full_like,
    greatest_lane,
    maximum,
    minimum,
    sum_lanes,
    where,
)
from .._engine.sweep import Sweep
from .._engine.tile import scan
from .._engine.vector_math import exp, log

OBJECTIVE, SQ_MEMBERSHIPS = 0, 1


class Pulls(NamedTuple):
    """Sums of w u^m, each with a first axis of copies. Empty `sums` are not computed.

    Unless m is 2, u^m can underflow for every row, so a cluster's are divided by exp(its shift).
    """

    sums: np.ndarray  # Times the rows less the origin.
    weights: np.ndarray  # Lane by lane.
    shifts: np.ndarray
    totals: np.ndarray  # The objective, and the weighted sum of squared memberships.


class FuzzySpace(NamedTuple):
    origin: np.ndarray
    zeros: np.ndarray
    counting: np.ndarray
    panels: np.ndarray  # Per worker.
    tables: np.ndarray  # Per worker, (k, rows of a batch).
    strips: np.ndarray  # Per worker, the rows of a batch for a panel's width of features.


class StoreAndKeepLeast(NamedTuple):
    table: np.ndarray
    column: int

    def update(self, least: Vec, j: int, sq_dists: Vec) -> Vec:
        store(self.table, signed(j) * self.table.shape[1] + self.column, sq_dists)
        return minimum(sq_dists, least)


@inline
def _share_out(
    table: np.ndarray, column: int, least: Vec, weights: Vec, m: float, out: np.ndarray
) -> tuple[Vec, Vec]:
    """Turn a panel's squared distances into w u², or log(w u^m), and write `out`'s memberships.

    Returns each row's part of the two totals.
    """
    k, width = table.shape
    total = sq_total = full_like(least, 0.0)
    for at in range(column, k * width, width):
        sq_dists = load_wide(table, at)
        kept = t = where(sq_dists > least, least / sq_dists, 1.0)
        if m != 2:
            kept = log(t) * (1 / (m - 1))
            t = exp(kept)
        store(table, at, kept)
        total, sq_total = total + t, fma(t, t, sq_total)

    inverse = 1.0 / total
    for j in range(k if len(out) else 0):
        kept = load_wide(table, j * width + column)
        memberships = spill((kept if m == 2 else exp(kept)) * inverse)
        for lane in range(min(len(out), len(memberships))):
            out[lane, j] = memberships[lane]
    factor = weights * inverse * inverse
    if m == 2:
        for at in range(column, k * width, width):
            store(table, at, load_wide(table, at) * load_wide(table, at) * factor)
        return weights * least * inverse, sq_total * factor
    log_total = log(total)
    offset = log(weights) - log_total * m
    for at in range(column, k * width, width):
        store(table, at, fma(load_wide(table, at), m, offset))
    return weights * least * exp(log_total * (1 - m)), sq_total * factor


@inline
def _weigh(table: np.ndarray, m: float, pulls: Pulls, copy: int) -> None:
    """Add up the batch's pulls. Logarithms first raise a cluster's shift if they exceed it."""
    (k, width), lanes = table.shape, lanes_of(table)
    sums, weights, shifts = pulls.sums[copy], pulls.weights[copy], pulls.shifts[copy]
    for j in range(k):
        total = load_wide(weights, j * lanes)
        if m != 2:
            largest = full_like(total, shifts[j])
            for at in range(j * width, (j + 1) * width, lanes):
                largest = maximum(load_wide(table, at), largest)
            if greatest_lane(largest) > shifts[j]:
                fade = math.exp(shifts[j] - greatest_lane(largest))
                total, shifts[j] = total * fade, greatest_lane(largest)
                for f in range(sums.shape[1]):
                    sums[j, f] *= fade
            for at in range(j * width, (j + 1) * width, lanes):
                store(table, at, exp(load_wide(table, at) - shifts[j]))
        for at in range(j * width, (j + 1) * width, lanes):
            total += load_wide(table, at)
        store(weights, j * lanes, total)


@inline
def _add_rows(X: np.ndarray, space: FuzzySpace, worker: int, sums: np.ndarray) -> None:
    """sums += table @ (X - origin). It is the tile again, with features in the lanes."""
    strip, table, (n, d) = space.strips[worker], space.tables[worker], X.shape
    like, lanes = load_wide(strip, 0), lanes_of(strip)
    for f in range(0, d, lanes):
        origin = load_first(space.origin, f, d - f, like)
        for i in range(n):  # Later rows of the strip are stale, but finite and of no weight.
            store(strip, i * lanes, convert(load_first(X, i * d + f, d - f, like), like) - origin)
        scan(Products(0.0), AddToSums(sums, f), 0, strip, table, space.counting[: len(table)])


@Sweep
def pull(
    task: int,
    worker: int,
    stretch: Stretch,
    centers: np.ndarray,
    m: float,
    space: FuzzySpace,
    pulls: Pulls,
    out: np.ndarray,
) -> None:
    """Add a task's pieces to its copy of the pulls."""
    X, panel, table = stretch.X, space.panels[worker], space.tables[worker]
    copy, batch_rows, lanes = copy_of(stretch, task), table.shape[1], lanes_of(panel)
    for piece in piece_starts(stretch, task):
        objective = sq_memberships = zeros = full_like(load_wide(space.strips, 0), 0.0)
        for start in range(piece, min(piece + stretch.piece_rows, len(X)), batch_rows):
            batch = X[start : start + batch_rows]
            for first in range(0, batch_rows, lanes):
                count, at = max(0, min(lanes, len(batch) - first)), start + first
                pack(panel, batch, space.counting[first : first + count], space.zeros, 1.0)
                for ahead in range(at + batch_rows, at + batch_rows + lanes):
                    prefetch_row(X, ahead)
                ending, picks = StoreAndKeepLeast(table, first), space.counting[: len(centers)]
                least = scan(SquaredEuclidean(0.0), ending, zeros + np.inf, panel, centers, picks)
                own = weights_at(stretch, at, count, zeros)
                parts = _share_out(table, first, least, own, m, out[at : at + count])
                objective, sq_memberships = objective + parts[0], sq_memberships + parts[1]
            if pulls.sums.size:
                _weigh(table, m, pulls, copy)
                _add_rows(batch, space, worker, pulls.sums[copy])
        pulls.totals[copy, OBJECTIVE] += sum_lanes(objective)
        pulls.totals[copy, SQ_MEMBERSHIPS] += sum_lanes(sq_memberships)
