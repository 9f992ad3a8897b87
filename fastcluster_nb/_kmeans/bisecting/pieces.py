"""The sweeps of 2-means on many nodes at once. A node is a span of positions in an order of rows.

A task is a *piece* of one node. Its length depends on the width alone, so no sum depends on the
threads. With two centres a tile would be mostly packing, so distances are measured exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._engine.atomics import add_atomically
from ..._engine.exact import EXACT_ROWS, sq_distances_to_pair
from ..._engine.jit import kernel, signed, subroutine, unsigned
from ..._engine.memory import append_bits, gather, load, load_first, low_bits, spill, store_first
from ..._engine.packing import prefetch_row
from ..._engine.rows import last_within
from ..._engine.simd import bits, lane_numbers, lowest_bit, minimum, splat, sqrt, sum_lanes, where
from ..._engine.sweep import Sweep
from ..._engine.target import DOUBLE_LANES, MASK_LANES
from ..sphere import project
from ..sums import add_row, merge

# A piece is a row of a table: its node; its number; its positions; and where, in the index that
# comes with X, its rows begin.
NODE, NUMBER, START, STOP, AT, PIECE_COLUMNS = range(6)
INERTIA, WEIGHT, SIZE, N_TOTALS = range(4)  # Of one side of a piece.
# Of a node: its pieces' numbers; how many have finished this iteration; and its progress.
FIRST, END, _ARRIVED, N_ITER, _HAS_SUMS, IS_DONE, CONVERGED, STATUS_COLUMNS = range(8)
_LOOK_AHEAD = 48  # Rows.
_SAFETY = 1e-9  # Relative. It exceeds the rounding of distances with millions of features.


class Positions(NamedTuple):
    """An entry for each position, and some padding."""

    order: np.ndarray  # The row that is there.
    weights: np.ndarray  # Empty if all are 1.
    sides: np.ndarray
    values: np.ndarray  # float64 scratch.


class Descents(NamedTuple):
    """An entry for each node of a batch, or for each piece."""

    centers: np.ndarray  # (nodes, 2, d).
    previous: np.ndarray
    totals: np.ndarray
    peaks: np.ndarray
    changes: np.ndarray  # Per piece.
    clocks: np.ndarray  # The sum of the lengths of all of both centres' moves, or more.
    tols: np.ndarray
    status: np.ndarray
    max_iter: int
    is_spherical: bool


@Sweep
def measure(
    task: int,
    worker: int,
    X: np.ndarray,
    index: np.ndarray,
    pieces: np.ndarray,
    positions: Positions,
    centers: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Give each row its side, and as its value its weighted squared distance; sum each side."""
    piece = pieces[task]
    pair, rows, start = centers[piece[NODE]], index[piece[AT] :], piece[START]
    sides, values, weights = positions.sides[start:], positions.values[start:], positions.weights
    size, zeros = piece[STOP] - start, splat(0.0, EXACT_ROWS)
    left_inertia = right_inertia = left_weight = right_weight = n_right = zeros
    for first in range(0, size, EXACT_ROWS):
        count = size - first
        for p in range(first + _LOOK_AHEAD, min(size, first + _LOOK_AHEAD + EXACT_ROWS)):
            prefetch_row(X, rows[unsigned(p)])
        left, right = sq_distances_to_pair(X, spill(load_first(rows, first, count, zeros)), pair)
        is_row = lane_numbers(zeros) < count
        is_right, weight = (right < left) & is_row, where(is_row, zeros + 1.0, 0.0)
        if len(weights):
            weight = load_first(weights, start + first, count, zeros)
        masses = weight * minimum(left, right)
        store_first(values, first, count, masses)
        store_first(sides, first, count, where(is_right, splat(np.uint8(1), zeros), 0))
        left_inertia += where(is_right, 0.0, masses)
        right_inertia += where(is_right, masses, 0.0)
        left_weight += where(is_right, 0.0, weight)
        right_weight += where(is_right, weight, 0.0)
        n_right = where(is_right, n_right + 1.0, n_right)
    own = totals[piece[NUMBER]]
    own[0, INERTIA], own[1, INERTIA] = sum_lanes(left_inertia), sum_lanes(right_inertia)
    own[0, WEIGHT], own[1, WEIGHT] = sum_lanes(left_weight), sum_lanes(right_weight)
    own[0, SIZE], own[1, SIZE] = size - sum_lanes(n_right), sum_lanes(n_right)


@subroutine
def _move_centers(descents: Descents, node: int) -> None:
    status, centers = descents.status[node], descents.centers[node]
    previous, totals, peaks = descents.previous[node], descents.totals[node], descents.peaks[node]
    for side in range(2):
        for f in range(centers.shape[1]):
            previous[side, f] = centers[side, f]
    changes = descents.changes[status[FIRST] : status[END]]
    sq_shift, _, has_collapsed = merge(changes, totals, peaks, centers)
    if descents.is_spherical:
        sq_shift = project(centers, previous)
    if has_collapsed:
        _clear(totals)
        _clear(peaks)
    descents.clocks[node] = (descents.clocks[node] + math.sqrt(2 * sq_shift)) * (1 + _SAFETY)
    status[_ARRIVED], status[_HAS_SUMS] = 0, not has_collapsed
    status[N_ITER] += 1
    status[CONVERGED] = sq_shift <= descents.tols[node] and not has_collapsed
    status[IS_DONE] = status[CONVERGED] or status[N_ITER] == descents.max_iter


@subroutine
def _clear(array: np.ndarray) -> None:
    for at in range(0, array.size, DOUBLE_LANES):
        store_first(array, at, array.size - at, splat(0.0, DOUBLE_LANES))


@Sweep
def iterate(
    task: int,
    worker: int,
    X: np.ndarray,
    index: np.ndarray,
    pieces: np.ndarray,
    positions: Positions,
    descents: Descents,
    lists: np.ndarray,
) -> None:
    """Take one of Lloyd's steps for each node, or all of them for a node of one piece.

    A row's value is the node's clock before which it cannot change sides.
    """
    piece = pieces[task]
    node, start, size = piece[NODE], piece[START], piece[STOP] - piece[START]
    status, pair, rows = descents.status[node], descents.centers[node], index[piece[AT] :]
    sides, alarms, weights = positions.sides[start:], positions.values[start:], positions.weights
    changes, listed = descents.changes[piece[NUMBER]], lists[worker]
    while not status[IS_DONE]:
        clock, has_sums, count = descents.clocks[node], status[_HAS_SUMS], 0
        for first in range(0, size, MASK_LANES):
            asleep = bits(load(alarms, first, MASK_LANES) > clock) if has_sums else 0
            word = ~asleep & low_bits(min(size - first, MASK_LANES))
            count = append_bits(listed, count, first, word)
        _clear(changes)
        for first in range(0, count, EXACT_ROWS):
            for q in range(first + _LOOK_AHEAD, min(count, first + _LOOK_AHEAD + EXACT_ROWS)):
                prefetch_row(X, rows[listed[unsigned(q)]])
            group = spill(load_first(listed, first, count - first, EXACT_ROWS))
            left, right = sq_distances_to_pair(X, spill(gather(rows, group, 0, EXACT_ROWS)), pair)
            # |a - b| = |a² - b²| / (a + b), and (a + b)² <= 2 (a² + b²).
            both = left + right
            found = spill((abs(left - right) - both * _SAFETY) / sqrt(both * 2.0) + clock)
            for lane in range(min(EXACT_ROWS, count - first)):
                alarms[group[lane]] = found[lane]
            rightward = bits(right < left)
            moved = rightward ^ bits(gather(sides, group, 0, EXACT_ROWS) > 0) if has_sums else -1
            moved &= low_bits(min(EXACT_ROWS, count - first))
            while moved:
                lane = lowest_bit(moved)
                p, side, moved = group[lane], rightward >> lane & 1, moved & moved - 1
                weight, sides[p] = weights[unsigned(start + p)] if len(weights) else 1.0, side
                for turn in range(1 + has_sums):
                    add_row(changes, side ^ turn, X, rows[p], -weight if turn else weight)
        n_pieces = status[END] - status[FIRST]
        if n_pieces == 1 or add_atomically(status, _ARRIVED, 1) == n_pieces - 1:
            _move_centers(descents, node)
        if n_pieces > 1:
            return


@Sweep
def separate(
    task: int,
    worker: int,
    pieces: np.ndarray,
    places: np.ndarray,
    positions: Positions,
    out: np.ndarray,
) -> None:
    """Copy a piece's rows, in order, to the `places` of their sides."""
    order, sides, left, right = positions.order, positions.sides, places[task, 0], places[task, 1]
    for p in range(pieces[task, START], pieces[task, STOP]):
        side = signed(sides[unsigned(p)])
        out[unsigned(right if side else left)] = order[unsigned(p)]
        left, right = left + 1 - side, right + side


@Sweep
def reorder(
    task: int,
    worker: int,
    pieces: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    positions: Positions,
) -> None:
    for p in range(pieces[task, START], pieces[task, STOP]):
        positions.order[unsigned(p)] = row = order[unsigned(p)]
        if len(weights):
            positions.weights[unsigned(p)] = weights[unsigned(row)]


@kernel
def draw(masses: np.ndarray, spans: np.ndarray, quantiles: np.ndarray, drawn: np.ndarray) -> None:
    """In each span, the position at a quantile of the mass; its first if it has none."""
    for node in range(len(spans)):
        own, total = masses[spans[node, 0] : spans[node, 1]], 0.0
        for mass in own:
            total += mass
        drawn[node] = spans[node, 0] + max(0, last_within(own, quantiles[node] * total)[0])
