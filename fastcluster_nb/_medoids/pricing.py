"""Pricing all k swaps of a candidate in one pass over the rows (Schubert and Rousseeuw 2021).

Let a row of weight w lie at distances n and f from its two nearest medoids, and at d from the
candidate. Whichever medoid leaves, the row *gains* w max(n - d, 0). If its own leaves, it also *loses*
w min(max(d - n, 0), f - n). So the best swap changes the objective by the least loss of a cluster
less the gain. A price is a bound below on that change: a filter, whose finds are confirmed exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, load, spill, store
from .._engine.simd import Vec, convert, fma, maximum, minimum, splat
from .._engine.stored import STRIP, scan_strip
from .._engine.sweep import Sweep
from .state import FIRST_PLACE, STOP_PLACE, TASK_PLACES, Clustering

# A swap counts only if it gains more than this share of its gain and loss, which is their rounding.
LEAST_IMPROVEMENT = 2.0**-42


class Prices(NamedTuple):
    # The order in which rows are candidates. Each strip of it is a strip of rows, in any order.
    visits: np.ndarray
    bounds: np.ndarray  # Per place in that order.


@inline
def add_row(
    clustering: Clustering, i: int, distances: Vec, minus_gain: Vec, loss: Vec
) -> tuple[Vec, Vec]:
    """Add row i to the sums of a vector of candidates."""
    at = unsigned(i)
    near, weight = clustering.near[at], clustering.weights[at]
    excess = convert(distances, loss) - near
    lost = minimum(maximum(excess, 0.0), clustering.far[at] - near)
    return fma(minimum(excess, 0.0), weight, minus_gain), fma(lost, weight, loss)


@inline
def task_places(clustering: Clustering, task: int) -> tuple[int, int]:
    orders = clustering.orders
    first = orders[FIRST_PLACE] + task * orders[TASK_PLACES]
    return first, min(first + orders[TASK_PLACES], orders[STOP_PLACE])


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
    error: float  # Of a stored distance, relative to the exact one,
    floor: float  # and by underflow.
    slack: np.ndarray  # One number: what those may do to a price.
    losses: np.ndarray  # Per worker, medoid and candidate of a strip.


def make_stored_pricing(
    stored: Any, error: float, floor: float, k: int, n_workers: int
) -> StoredPricing:
    losses = aligned_empty((n_workers, k, STRIP), np.float64)
    return StoredPricing(stored, error, floor, np.zeros(1), losses)


@Sweep
def prepare_stored(task: int, worker: int, pricing: StoredPricing, clustering: Clustering) -> None:
    if pricing.error:
        slack = 0.0
        for i in range(len(clustering.weights)):
            slack += clustering.weights[i] * (clustering.near[i] * pricing.error + pricing.floor)
        pricing.slack[0] = 2 * slack


@Sweep
def price_stored(
    task: int, worker: int, pricing: StoredPricing, clustering: Clustering, prices: Prices
) -> None:
    losses, (first, stop) = pricing.losses[worker], task_places(clustering, task)
    error = pricing.error + len(clustering.weights) * 2.0**-52
    zeros = splat(0.0, STRIP)
    for place in range(first, stop, STRIP):
        for slot in range(len(losses)):
            store(losses, slot * STRIP, zeros)
        column = prices.visits[place] & -STRIP
        minus_gain = scan_strip(pricing.stored, _PriceByLabel(clustering, losses), zeros, column)
        loss = load(losses, 0, STRIP)
        for slot in range(1, len(losses)):
            loss = minimum(load(losses, slot * STRIP, STRIP), loss)
        bounds = spill(loss * (1 - error) + minus_gain * (1 + error) - pricing.slack[0])
        for at in range(place, place + STRIP):
            prices.bounds[at] = bounds[prices.visits[at] - column]
