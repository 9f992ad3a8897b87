"""Pricing from a stored matrix, a strip of candidates at a time.

While swaps are rare, each task prices whole strips. While they are frequent, one strip is priced
again and again, so it is copied to where the cache can hold it, and the tasks share its rows. Only
the clusters that a swap has changed are then summed again.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, load, load_first, spill, store
from .._engine.simd import Vec, convert, fma, full_like, minimum, splat, sum_lanes
from .._engine.stored import STRIP, scan_strip
from .._engine.sweep import Sweep
from .pricing import Prices, add_row, sum_error, task_places
from .state import FIRST_PLACE, N_PARTS, Clustering

_LISTED_ROWS = 1024


class HeldStrip(NamedTuple):
    cells: np.ndarray
    column: np.ndarray  # One number: its first column, or -1.


def make_held_strip(matrix: np.ndarray) -> HeldStrip:
    return HeldStrip(aligned_empty((len(matrix), STRIP), matrix.dtype), np.full(1, -1))


class _PriceByLabel(NamedTuple):
    clustering: Clustering
    losses: np.ndarray

    def update(self, minus_gain: Vec, i: int, distances: Vec) -> Vec:
        at = signed(self.clustering.nearest[unsigned(i)]) * STRIP
        sums = add_row(self.clustering, i, distances, minus_gain, load(self.losses, at, STRIP))
        store(self.losses, at, sums[1])
        return sums[0]


@inline
def _add_by_label(clustering: Clustering, sums: np.ndarray, i: int, distances: Vec) -> None:
    at, gains = signed(clustering.nearest[unsigned(i)]) * STRIP, len(clustering.medoids) * STRIP
    both = add_row(clustering, i, distances, load(sums, gains + at, STRIP), load(sums, at, STRIP))
    store(sums, gains + at, both[0])
    store(sums, at, both[1])


class _HoldAndPrice(NamedTuple):
    clustering: Clustering
    sums: np.ndarray
    cells: np.ndarray

    def update(self, state: int, i: int, distances: Vec) -> int:
        store(self.cells, i * STRIP, distances)
        _add_by_label(self.clustering, self.sums, i, distances)
        return state


class StoredPricing(NamedTuple):
    stored: Any
    held: HeldStrip
    error: float  # Of a stored distance, relative to the exact one,
    floor: float  # and by underflow.
    slack: np.ndarray  # One number: what those may do to a price.
    sums: np.ndarray  # Per worker, for a strip: each cluster's loss, then minus the gain.
    part_sums: np.ndarray  # Per part of the held strip: the losses, then minus each cluster's gain.
    rows: np.ndarray  # Per worker, a list.


def make_stored_pricing(
    stored: Any, held: HeldStrip, error: float, floor: float, clustering: Clustering, n_workers: int
) -> StoredPricing:
    k, dtype = len(clustering.medoids), clustering.terms.dtype
    sums, part_sums = (
        aligned_empty((n_workers, height, STRIP), dtype) for height in (k + 1, 2 * k)
    )
    rows = aligned_empty((n_workers, _LISTED_ROWS), np.uint32)
    return StoredPricing(stored, held, error, floor, np.zeros(1), sums, part_sums, rows)


@Sweep
def prepare_stored(task: int, worker: int, pricing: StoredPricing, clustering: Clustering) -> None:
    if pricing.error:
        n, slack = len(clustering.weights), splat(0.0, STRIP)
        for at in range(0, n, STRIP):
            errors = fma(load(clustering.near, at, STRIP), pricing.error, pricing.floor)
            slack = fma(load_first(clustering.weights, at, n - at, STRIP), errors, slack)
        pricing.slack[0] = 2 * sum_lanes(slack)


@inline
def _joined(sums: np.ndarray, slot: int) -> Vec:
    total = splat(0.0, STRIP)
    for part in range(len(sums)):
        total += convert(load(sums[part], slot * STRIP, STRIP), total)
    return total


@inline
def _set_bounds(
    pricing: StoredPricing, clustering: Clustering, prices: Prices, place: int, sums: np.ndarray
) -> None:
    k, (error, floor) = len(clustering.medoids), sum_error(clustering, len(clustering.weights))
    most = np.float64(np.finfo(sums.dtype).max)  # A bound below on a loss that overflowed.
    loss, minus_gain = splat(most, STRIP), splat(0.0, STRIP)
    for slot in range(k):
        loss = minimum(_joined(sums, slot), loss)
    for slot in range(k, sums.shape[1]):
        minus_gain += _joined(sums, slot)
    error, slack = error + pricing.error, floor + pricing.slack[0]
    bounds = spill(loss * (1 - error) + minus_gain * (1 + error) - slack)
    for at in range(place, place + STRIP):
        prices.bounds[at] = bounds[prices.visits[at] % STRIP]


@Sweep
def price_stored(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    (first, stop), n = task_places(clustering, task), len(clustering.weights)
    sums = pricing.sums[worker]
    ending, zeros = _PriceByLabel(clustering, sums), full_like(load(sums, 0, STRIP), 0.0)
    for place in range(first, stop, STRIP):
        for slot in range(len(sums)):
            store(sums, slot * STRIP, zeros)
        minus_gain = scan_strip(pricing.stored, ending, zeros, prices.visits[place] & -STRIP, 0, n)
        store(sums, (len(sums) - 1) * STRIP, minus_gain)
        _set_bounds(pricing, clustering, prices, place, pricing.sums[worker : worker + 1])


@Sweep
def price_part(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    n, n_parts, held = len(clustering.weights), clustering.orders[N_PARTS], pricing.held
    start, stop = n * task // n_parts, n * (task + 1) // n_parts
    column = prices.visits[clustering.orders[FIRST_PLACE]] & -STRIP
    sums, rows, k = pricing.part_sums[task], pricing.rows[worker], len(clustering.medoids)
    is_new, zeros = column != held.column[0], full_like(load(sums, 0, STRIP), 0.0)
    for slot in range(k):
        if is_new or clustering.is_changed[slot]:
            store(sums, slot * STRIP, zeros)
            store(sums, (k + slot) * STRIP, zeros)
    if is_new:
        scan_strip(
            pricing.stored, _HoldAndPrice(clustering, sums, held.cells), 0, column, start, stop
        )
        return
    for first in range(start, stop, len(rows)):
        count = 0
        for i in range(first, min(first + len(rows), stop)):
            rows[unsigned(count)] = i
            count += clustering.is_changed[unsigned(clustering.nearest[unsigned(i)])]
        for p in range(count):
            row = signed(rows[p])
            _add_by_label(clustering, sums, row, load(held.cells, row * STRIP, STRIP))


@Sweep
def join_parts(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    place, n_parts = clustering.orders[FIRST_PLACE], clustering.orders[N_PARTS]
    pricing.held.column[0] = prices.visits[place] & -STRIP
    for slot in range(len(clustering.medoids)):
        clustering.is_changed[slot] = False
    _set_bounds(pricing, clustering, prices, place, pricing.part_sums[:n_parts])
