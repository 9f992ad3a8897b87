"""Pricing from a stored matrix, a strip of candidates at a time.

While swaps are rare, each task prices whole strips. While they are frequent, one strip is priced
again and again, so it is copied to where the cache can hold it, and the tasks share its rows.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, load, load_first, spill, store
from .._engine.simd import Vec, convert, fma, full_like, minimum, splat, sum_lanes
from .._engine.stored import STRIP, RowMajor, scan_strip
from .._engine.sweep import Sweep
from .pricing import Prices, add_row, sum_error, task_places
from .state import FIRST_PLACE, N_PARTS, Clustering


class HeldStrip(NamedTuple):
    cells: np.ndarray
    column: np.ndarray  # One number: its first column, or -1.


def make_held_strip(matrix: np.ndarray) -> HeldStrip:
    return HeldStrip(aligned_empty((len(matrix), STRIP), matrix.dtype), np.full(1, -1))


class _Hold(NamedTuple):
    cells: np.ndarray

    def update(self, state: int, i: int, distances: Vec) -> int:
        store(self.cells, i * STRIP, distances)
        return state


class _PriceByLabel(NamedTuple):
    clustering: Clustering
    losses: np.ndarray

    def update(self, minus_gain: Vec, i: int, distances: Vec) -> Vec:
        at = signed(self.clustering.nearest[unsigned(i)]) * STRIP
        sums = add_row(self.clustering, i, distances, minus_gain, load(self.losses, at, STRIP))
        store(self.losses, at, sums[1])
        return sums[0]


class StoredPricing(NamedTuple):
    stored: Any
    held: HeldStrip
    error: float  # Of a stored distance, relative to the exact one,
    floor: float  # and by underflow.
    slack: np.ndarray  # One number: what those may do to a price.
    sums: (
        np.ndarray
    )  # Per worker and candidate of a strip: each medoid's loss, then minus the gain.


def make_stored_pricing(
    stored: Any, held: HeldStrip, error: float, floor: float, clustering: Clustering, n_workers: int
) -> StoredPricing:
    sums = aligned_empty((n_workers, len(clustering.medoids) + 1, STRIP), clustering.terms.dtype)
    return StoredPricing(stored, held, error, floor, np.zeros(1), sums)


@Sweep
def prepare_stored(task: int, worker: int, pricing: StoredPricing, clustering: Clustering) -> None:
    if pricing.error:
        n, slack = len(clustering.weights), splat(0.0, STRIP)
        for at in range(0, n, STRIP):
            errors = fma(load(clustering.near, at, STRIP), pricing.error, pricing.floor)
            slack = fma(load_first(clustering.weights, at, n - at, STRIP), errors, slack)
        pricing.slack[0] = 2 * sum_lanes(slack)


@inline
def _add_rows(
    stored: Any, clustering: Clustering, column: int, start: int, stop: int, sums: np.ndarray
) -> None:
    zeros = full_like(load(sums, 0, STRIP), 0.0)
    for slot in range(len(sums)):
        store(sums, slot * STRIP, zeros)
    minus_gain = scan_strip(stored, _PriceByLabel(clustering, sums), zeros, column, start, stop)
    store(sums, (len(sums) - 1) * STRIP, minus_gain)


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
    loss = splat(
        np.float64(np.finfo(sums.dtype).max), STRIP
    )  # Also a bound on one that overflowed.
    for slot in range(k):
        loss = minimum(_joined(sums, slot), loss)
    error, slack = error + pricing.error, floor + pricing.slack[0]
    bounds = spill(loss * (1 - error) + _joined(sums, k) * (1 + error) - slack)
    for at in range(place, place + STRIP):
        prices.bounds[at] = bounds[prices.visits[at] % STRIP]


@Sweep
def price_stored(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    (first, stop), n = task_places(clustering, task), len(clustering.weights)
    for place in range(first, stop, STRIP):
        column = prices.visits[place] & -STRIP
        _add_rows(pricing.stored, clustering, column, 0, n, pricing.sums[worker])
        _set_bounds(pricing, clustering, prices, place, pricing.sums[worker : worker + 1])


@Sweep
def price_part(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    n, n_parts, held = len(clustering.weights), clustering.orders[N_PARTS], pricing.held
    start, stop = n * task // n_parts, n * (task + 1) // n_parts
    column = prices.visits[clustering.orders[FIRST_PLACE]] & -STRIP
    if column != held.column[0]:
        scan_strip(pricing.stored, _Hold(held.cells), 0, column, start, stop)
    _add_rows(RowMajor(held.cells), clustering, 0, start, stop, pricing.sums[task])


@Sweep
def join_parts(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    place, n_parts = clustering.orders[FIRST_PLACE], clustering.orders[N_PARTS]
    pricing.held.column[0] = prices.visits[place] & -STRIP
    _set_bounds(pricing, clustering, prices, place, pricing.sums[:n_parts])
