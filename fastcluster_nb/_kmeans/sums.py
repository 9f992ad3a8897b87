"""Cluster sums, updated only for the rows that moved, and the means that they give.

Sums are compensated pairs, so a mean is the correctly rounded one in all but freak cases, however
far the data lies from zero and however many rows have passed through the cluster. Each copy of the
sums takes a run of chunks, in row order, and threads share a copy by a range of clusters each. The
order of additions therefore depends on the data's shape alone.
"""

import bisect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.compensated import divide, two_product, two_sum
from .._engine.jit import inline, kernel, signed, unsigned
from .._engine.memory import (
    aligned_empty,
    append_bits,
    load,
    load_first,
    low_bits,
    round_up,
    store,
    store_first,
)
from .._engine.packing import prefetch_row
from .._engine.rows import NO_LABELS, Block, Rows
from .._engine.simd import bits, convert, lane_numbers, least_lane, maximum, splat, sum_lanes, where
from .._engine.sweep import Job, Sweep
from .._engine.target import DOUBLE_LANES, MASK_LANES

_MOST_COPIES, _CELLS_IN_COPIES = 32, 16384  # Merging them takes some ten microseconds.
_LOOK_AHEAD = 16  # Rows.
# A pair keeps about 100 bits, so a sum that has fallen this far from its peak may be short of 53.
_COLLAPSE = 2.0**-30


class Sums(NamedTuple):
    # (k, 2, padded d + 1): high and low parts of each cluster's weighted sum, then of its weight.
    totals: np.ndarray
    peaks: np.ndarray  # (k, 2): the largest coordinate and weight since the sums were last rebuilt.


class Means(NamedTuple):
    centers: np.ndarray  # An empty cluster keeps its old centre.
    sums: Sums
    weights: np.ndarray
    sq_shift: float  # Summed over the centres.
    n_empty: int


@inline
def add_row(totals: np.ndarray, cluster: int, X: np.ndarray, i: int, weight: float) -> None:
    d, width = X.shape[1], totals.shape[2]
    for f in range(0, width, DOUBLE_LANES):
        x = convert(load_first(X, i * d + f, d - f, DOUBLE_LANES), np.float64)
        x = where(lane_numbers(x) == d - f, 1.0, x)
        at = cluster * 2 * width + f
        low = load(totals, at + width, x)
        if abs(weight) == 1:
            x *= weight
        else:
            x, lost = two_product(x, splat(weight, x))
            low += lost
        high, lost = two_sum(load(totals, at, x), x)
        store(totals, at, high)
        store(totals, at + width, low + lost)


@Sweep
def _add_moves(
    task: int,
    worker: int,
    X: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    previous: np.ndarray,
    edges: np.ndarray,
    n_ranges: int,
    lists: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add to one copy, for one range of clusters, the rows that came, less those that left.

    Copy c takes the rows from `edges[c]` to `edges[c + 1]`.
    """
    k, chunk_rows = changes.shape[1], lists.shape[1]
    copy, part = task // n_ranges, task % n_ranges
    low, high = k * part // n_ranges, k * (part + 1) // n_ranges
    totals, moved = changes[copy], lists[worker]
    for start in range(edges[copy], edges[copy + 1], chunk_rows):
        stop, count = min(start + chunk_rows, len(X)), 0
        for first in range(start, stop, MASK_LANES):
            new = load(labels, first, MASK_LANES)
            concerned = (new >= low) & (new < high)
            if len(previous):
                old = load(previous, first, MASK_LANES)
                concerned = (concerned | ((old >= low) & (old < high))) & ~(old == new)
            word = bits(concerned) & low_bits(stop - first)
            count = append_bits(moved, count, first - start, word)
        for p in range(-_LOOK_AHEAD, count):
            if p + _LOOK_AHEAD < count:
                prefetch_row(X, start + moved[unsigned(p + _LOOK_AHEAD)])
            if p >= 0:
                i = start + moved[p]
                weight = weights[unsigned(i)] if len(weights) else 1.0
                if low <= labels[unsigned(i)] < high:
                    add_row(totals, signed(labels[unsigned(i)]), X, i, weight)
                if len(previous) and low <= previous[unsigned(i)] < high:
                    add_row(totals, signed(previous[unsigned(i)]), X, i, -weight)


@kernel
def merge(
    changes: np.ndarray, totals: np.ndarray, peaks: np.ndarray, centers: np.ndarray
) -> tuple[float, int, bool]:
    """Add `changes` to the sums and move `centers` to the means, in place.

    Returns the squared shift, the number of empty clusters, and whether any sum has collapsed.
    """
    (k, d), width = centers.shape, totals.shape[2]
    sq_shift, n_empty, has_collapsed = splat(0.0, DOUBLE_LANES), 0, False
    for j in range(k):
        largest = splat(0.0, DOUBLE_LANES)
        for f in range(0, width, DOUBLE_LANES):
            at = j * 2 * width + f
            high, low = load(totals, at, largest), load(totals, at + width, largest)
            for copy in range(len(changes)):
                high, lost = two_sum(high, load(changes, copy * totals.size + at, high))
                low += lost + load(changes, copy * totals.size + at + width, high)
            high, low = two_sum(high, low)
            store(totals, at, high)
            store(totals, at + width, low)
            largest = maximum(where(lane_numbers(high) < d - f, abs(high), 0.0), largest)

        weight, coordinate = totals[j, 0, d], -least_lane(-largest)
        has_collapsed |= coordinate < peaks[j, 0] * _COLLAPSE or weight < peaks[j, 1] * _COLLAPSE
        peaks[j, 0] = coordinate if coordinate > peaks[j, 0] else peaks[j, 0]
        peaks[j, 1] = weight if weight > peaks[j, 1] else peaks[j, 1]
        if weight <= 0:
            n_empty += 1
            continue
        by_high, by_low = splat(weight, largest), splat(totals[j, 1, d], largest)
        for f in range(0, d, DOUBLE_LANES):
            at = j * 2 * width + f
            high = load_first(totals, at, d - f, largest)
            mean = divide(high, load_first(totals, at + width, d - f, largest), by_high, by_low)
            shift = mean - load_first(centers, j * d + f, d - f, largest)
            sq_shift += shift * shift
            store_first(centers, j * d + f, d - f, mean)
    return sum_lanes(sq_shift), n_empty, has_collapsed


def _add_copies(changes: np.ndarray) -> np.ndarray:
    """Their compensated sum, by a `merge` that has no centres to move."""
    totals, k = np.zeros(changes.shape[1:]), changes.shape[1]
    merge(np.ascontiguousarray(changes), totals, np.zeros((k, 2)), np.empty((k, 0)))
    return totals


def _bind_moves(
    rows: Rows, labels: np.ndarray, previous: np.ndarray, lists: np.ndarray, changes: np.ndarray
) -> Callable[[Block], Job]:
    n_threads, cost_per_row = len(lists), (3 if len(previous) else 30) * (rows.n_features + 8)

    edges = [rows.n_chunks * c // len(changes) * rows.chunk_rows for c in range(len(changes) + 1)]

    def bind(block: Block) -> Job:
        start, stop = block.start, block.start + len(block.X)
        first, end = bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, stop)
        own_edges = np.array(
            [min(max(edge, start), stop) - start for edge in edges[first : end + 1]]
        )
        n_copies = max(0, end - first)
        n_ranges = min(changes.shape[1], -(-n_threads // (n_copies or 1)))
        new, old, n_tasks = labels[start:], previous[start:], n_copies * n_ranges
        job = _add_moves(
            block.X, block.weights, new, old, own_edges, n_ranges, lists, changes[first:]
        )
        return job.over(n_tasks, len(block.X) * cost_per_row / (n_tasks or 1), n_threads)

    return bind


class Averager:
    """Computes the means of k clusters of `rows`. It holds only scratch space."""

    def __init__(self, rows: Rows, k: int, n_threads: int) -> None:
        self._rows = rows
        width = round_up(rows.n_features + 1, 8)  # Whole vectors on any CPU, so that sums travel.
        most = max(1, min(_MOST_COPIES, rows.n_chunks, _CELLS_IN_COPIES // (k * width)))
        n_copies = 1 << most.bit_length() - 1  # A power of two divides evenly among most teams.
        self._changes = aligned_empty((n_copies, k, 2, width), np.float64)
        self._lists = np.empty((max(1, min(n_threads, rows.n_chunks)), rows.chunk_rows), np.uint32)
        self._planned = NO_LABELS, NO_LABELS  # The arrays that `_add_moves` reads.
        self._has_moves = False

    def expect(self, labels: np.ndarray, previous: np.ndarray) -> None:
        """Add up the moves for the next call during the pass that writes these labels."""
        bind = _bind_moves(self._rows, labels, previous, self._lists, self._changes)

        def ride(block: Block) -> None:
            if block.start == 0:  # A search may start again.
                self._changes.fill(0)
            bind(block)()
            self._has_moves = block.start + block.n_rows == self._rows.n_rows

        self._rows.rider = ride

    def rebuild(self, centers: np.ndarray, labels: np.ndarray) -> Means:
        """The means under padded `labels`, summing every row."""
        empty = Sums(np.zeros(self._changes.shape[1:]), np.zeros((len(centers), 2)))
        return self._apply(centers, empty, labels, NO_LABELS)[0]

    def update(
        self, centers: np.ndarray, sums: Sums, labels: np.ndarray, previous: np.ndarray
    ) -> Means:
        """The same from the `sums` under the `previous` labels, which are left as they are."""
        copied = Sums(sums.totals.copy(), sums.peaks.copy())
        means, has_collapsed = self._apply(centers, copied, labels, previous)
        return self.rebuild(centers, labels) if has_collapsed else means

    def _apply(
        self, centers: np.ndarray, sums: Sums, labels: np.ndarray, previous: np.ndarray
    ) -> tuple[Means, bool]:
        rows, changes = self._rows, self._changes
        if not self._has_moves:
            if labels is not self._planned[0] or previous is not self._planned[1]:
                self._planned = labels, previous
                self._add_moves = rows.plan(
                    _bind_moves(rows, labels, previous, self._lists, changes)
                )
            changes.fill(0)
            self._add_moves()
        rows.rider, self._has_moves = None, False
        if rows.ranks.size > 1:
            changes = rows.ranks.reduce(_add_copies(changes), _add_copies)[None]
        centers = centers.copy()
        sq_shift, n_empty, has_collapsed = merge(changes, *sums, centers)
        return Means(
            centers, sums, sums.totals[:, 0, centers.shape[1]], sq_shift, n_empty
        ), has_collapsed
