"""The loops of a search for medoids. They are compiled, since a swap may take a few microseconds.

Each spends a budget of work and then returns, so that Python sees Ctrl-C, and goes on from its
`counters` when called again.
"""

from typing import NamedTuple

import numpy as np

from .._engine.jit import inline, kernel, subroutine, unsigned
from .._engine.launching import Launchers, launch
from .._engine.memory import load, load_first, spill
from .._engine.simd import maximum, minimum, splat, sum_lanes
from .._engine.stored import STRIP
from .._engine.sweep import COST_PER_CALL, workers_for
from .pricing import LEAST_IMPROVEMENT, Prices
from .state import (
    CANDIDATE,
    FIRST_PLACE,
    JOIN_PARTS,
    MEASURE,
    N_PARTS,
    PREPARE,
    PRICE,
    PRICE_PART,
    RELABEL,
    SLOT,
    STOP_PLACE,
    TASK_PLACES,
    TASK_ROWS,
    Clustering,
)

# The counters: places visited in all; of those, in a row with no swap; the place before which the
# prices are current; swaps made; one more than had been made when the pricing was last prepared; and
# candidates confirmed exactly.
VISITED, QUIET, PRICED, SWAPS, PREPARED, CONFIRMED = range(6)
N_COUNTERS = 6
_LANES = 8
_COST_TO_RELABEL = 100  # Per row, but for measuring.


class Workshop(NamedTuple):
    clustering: Clustering
    prices: Prices
    losses: np.ndarray  # Per slot, scratch space.
    exact_cost: float  # Of one exact distance.
    price_cost: float  # Of pricing one candidate.
    most_task_places: int


@inline
def _sweep_rows(launchers: Launchers, shop: Workshop, job: int, row_cost: float) -> float:
    n = len(shop.clustering.weights)
    launch(launchers, job, -(-n // TASK_ROWS), min(n, TASK_ROWS) * row_cost)
    return n * row_cost


@subroutine
def _measure(launchers: Launchers, shop: Workshop, candidate: int) -> float:
    shop.clustering.orders[CANDIDATE] = candidate
    return _sweep_rows(launchers, shop, MEASURE, shop.exact_cost)


@subroutine
def _install(launchers: Launchers, shop: Workshop, slot: int) -> float:
    """Make the candidate last measured the medoid of this slot. Returns the cost."""
    clustering = shop.clustering
    if clustering.medoids[slot] >= 0:
        clustering.is_medoid[clustering.medoids[slot]] = False
    clustering.medoids[slot], clustering.orders[SLOT] = clustering.orders[CANDIDATE], slot
    clustering.is_medoid[clustering.medoids[slot]] = True
    return _sweep_rows(launchers, shop, RELABEL, _COST_TO_RELABEL + shop.exact_cost)


@subroutine
def _best_swap(shop: Workshop) -> tuple[float, int]:
    """The exact change from the best swap of the measured candidate, or 0 if none gains; its slot."""
    clustering, losses = shop.clustering, shop.losses
    n, gains = len(clustering.weights), splat(0.0, _LANES)
    for slot in range(len(losses)):
        losses[slot] = 0
    for at in range(0, n, _LANES):
        near, weights = (
            load(clustering.near, at, _LANES),
            load_first(clustering.weights, at, n - at, _LANES),
        )
        excess = load(clustering.column, at, _LANES) - near
        gains -= minimum(excess, 0.0) * weights
        lost = spill(
            minimum(maximum(excess, 0.0), load(clustering.far, at, _LANES) - near) * weights
        )
        for lane in range(min(_LANES, n - at)):
            losses[unsigned(clustering.nearest[unsigned(at + lane)])] += lost[lane]
    best, gain = 0, sum_lanes(gains)
    for slot in range(1, len(losses)):
        if losses[slot] < losses[best] * (1 - LEAST_IMPROVEMENT):
            best = slot
    change = losses[best] - gain
    return change if change < -LEAST_IMPROVEMENT * (losses[best] + gain) else 0.0, best


@subroutine
def _price(launchers: Launchers, shop: Workshop, first: int, wanted: int) -> int:
    """Price about `wanted` places from `first`, a multiple of `STRIP`. Returns their end."""
    orders, n_threads = shop.clustering.orders, launchers.n_threads
    n_strips = min(wanted, int(COST_PER_CALL * n_threads / shop.price_cost)) // STRIP
    n_parts = workers_for(n_threads, STRIP * shop.price_cost / n_threads, n_threads)
    orders[FIRST_PLACE], orders[N_PARTS] = first, n_parts
    if len(launchers.slots) <= PRICE_PART:
        n_strips = max(n_strips, n_threads)
    elif n_strips < max(n_parts, 2):
        launch(launchers, PRICE_PART, n_parts, STRIP * shop.price_cost / n_parts)
        launch(launchers, JOIN_PARTS, 1, 0.0)
        return first + STRIP
    n_strips = min(n_strips, (len(shop.prices.visits) - first) // STRIP)
    n_rounds = -(-n_strips * STRIP // (shop.most_task_places * n_threads))
    task_places = -(-n_strips // (n_rounds * n_threads)) * STRIP
    orders[TASK_PLACES], orders[STOP_PLACE] = task_places, first + n_strips * STRIP
    launch(launchers, PRICE, -(-n_strips * STRIP // task_places), task_places * shop.price_cost)
    return orders[STOP_PLACE]


@inline
def _is_candidate(shop: Workshop, place: int) -> bool:
    row = shop.prices.visits[place]
    return row < len(shop.clustering.weights) and not shop.clustering.is_medoid[row]


@kernel
def swap_eagerly(launchers: Launchers, shop: Workshop, counters: np.ndarray, stop: int) -> None:
    """FasterPAM: visit the rows in a cycle, and make each one's best swap at once if it gains.

    Ends once `stop` places are visited in all, or a whole cycle brings no swap.
    """
    visits, bounds = shop.prices
    budget = float(COST_PER_CALL * launchers.n_threads)
    while budget > 0 and counters[VISITED] < stop and counters[QUIET] < len(visits):
        place = counters[VISITED] % len(visits)
        if place == 0:
            counters[PRICED] = 0
        if _is_candidate(shop, place):
            # While each candidate brings a swap, pricing a strip costs more than confirming one.
            is_hot = counters[QUIET] == 0 and bounds[place] < 0
            if place >= counters[PRICED] and not is_hot:
                if counters[PREPARED] <= counters[SWAPS]:
                    launch(launchers, PREPARE, 1, 0.0)
                    counters[PREPARED] = counters[SWAPS] + 1
                # A swap spoils the prices ahead, so their number follows the wait for one so far.
                wanted = min(counters[QUIET] // 2, len(visits) - counters[QUIET] + STRIP)
                counters[PRICED] = _price(launchers, shop, place & -STRIP, wanted)
                budget -= (counters[PRICED] - place) * shop.price_cost
            if bounds[place] < 0:
                budget -= _measure(launchers, shop, visits[place])
                change, slot = _best_swap(shop)
                counters[CONFIRMED] += 1
                if change < 0:
                    budget -= _install(launchers, shop, slot)
                    counters[SWAPS] += 1
                    counters[QUIET], counters[PRICED] = -1, 0
        counters[VISITED] += 1
        counters[QUIET] += 1


@kernel
def price_from(launchers: Launchers, shop: Workshop, place: int) -> int:
    """Price some places from this one. Returns their end."""
    if place == 0:
        launch(launchers, PREPARE, 1, 0.0)
    return _price(launchers, shop, place, len(shop.prices.visits))


@kernel
def confirm(launchers: Launchers, shop: Workshop, candidate: int) -> tuple[float, int]:
    _measure(launchers, shop, candidate)
    return _best_swap(shop)


@inline
def _draw(clustering: Clustering, quantile: float, by_distance: bool) -> int:
    """A row that is no medoid, by its weight, times its distance if so asked. Else any such row."""
    n, total = len(clustering.weights), 0.0
    for i in range(n):
        mass = clustering.weights[i] * (clustering.near[i] if by_distance else 1.0)
        total += 0.0 if clustering.is_medoid[i] else mass
        clustering.column[i] = total
    low, high = 0, n - 1
    while low < high:
        middle = (low + high) // 2
        is_before = (
            clustering.column[middle] <= quantile * total and clustering.column[middle] < total
        )
        low, high = (middle + 1, high) if is_before else (low, middle)
    if total == 0:
        low = int(quantile * n)
        while clustering.is_medoid[low]:
            low = (low + 1) % n
    return low


@kernel
def fill_slots(
    launchers: Launchers,
    shop: Workshop,
    slot: int,
    rows: np.ndarray,
    quantiles: np.ndarray,
    by_distance: bool,
) -> int:
    """Give some slots from this one a medoid: the next of `rows`, or a draw where that is -1.

    Returns how many it filled.
    """
    budget, count = float(COST_PER_CALL * launchers.n_threads), 0
    while budget > 0 and count < len(rows):
        row = rows[count]
        if row < 0:
            row = _draw(shop.clustering, quantiles[count], by_distance and slot + count > 0)
        budget -= _measure(launchers, shop, row) + _install(launchers, shop, slot + count)
        count += 1
    return count
