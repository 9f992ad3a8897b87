"""The loops of a search for medoids. They are compiled, since a swap may take a few microseconds.

Each spends a budget of work and then returns, so that Python sees Ctrl-C, and goes on from its
`counters` when called again.
"""

from typing import NamedTuple

import numpy as np

from .._engine.jit import inline, subroutine
from .._engine.stored import STRIP
from .._engine.sweep import COST_PER_CALL, Sweep
from .._engine.team import Team, launch, members_for, size_of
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
    Clustering,
)

# The counters: places visited in all; of those, in a row with no swap; the place before which the
# prices are current; swaps made; one more than had been made when the pricing was last prepared;
# candidates confirmed exactly; and slots filled.
VISITED, QUIET, PRICED, SWAPS, PREPARED, CONFIRMED, FILLED = range(7)
N_COUNTERS = 7
_COST_TO_SUM, _COST_TO_RELABEL = 80, 100  # Per row, but for measuring.
# Per thread and launch, with no cluster skipped. Long runs of candidates fill the panels best.
_MOST_PRICING_COST = 10 * COST_PER_CALL


class Workshop(NamedTuple):
    clustering: Clustering
    prices: Prices
    totals: np.ndarray  # Room for the sum of the chunks' sums.
    originals: np.ndarray  # Per row, its first copy.
    turned_down: (
        np.ndarray
    )  # Per original, the number of swaps made when a copy last gained nothing.
    exact_cost: float  # Of one exact distance.
    price_cost: float  # Of pricing one candidate.
    most_task_places: int


@inline
def _sweep_rows(team: Team, shop: Workshop, job: int, row_cost: float) -> float:
    n, n_chunks = len(shop.clustering.weights), len(shop.clustering.chunk_sums)
    launch(team, job, n_chunks, n * row_cost / n_chunks)
    return n * row_cost


@subroutine
def _measure(team: Team, shop: Workshop, candidate: int, slot: int) -> float:
    """`slot` is the one that the candidate is sure to take, or -1. Returns the cost."""
    shop.clustering.orders[CANDIDATE], shop.clustering.orders[SLOT] = candidate, slot
    return _sweep_rows(team, shop, MEASURE, _COST_TO_SUM + shop.exact_cost)


@subroutine
def _install(team: Team, shop: Workshop, slot: int) -> float:
    """Make the candidate last measured the medoid of this slot. Returns the cost."""
    clustering = shop.clustering
    if clustering.medoids[slot] >= 0:
        clustering.is_medoid[clustering.medoids[slot]] = False
    clustering.medoids[slot], clustering.orders[SLOT] = clustering.orders[CANDIDATE], slot
    clustering.is_medoid[clustering.medoids[slot]] = True
    return _sweep_rows(team, shop, RELABEL, _COST_TO_RELABEL + shop.exact_cost)


@subroutine
def _best_swap(shop: Workshop) -> tuple[float, int]:
    """The change from the measured candidate's best swap, or 0 if none gains, and its slot."""
    sums, k = shop.clustering.chunk_sums, len(shop.clustering.medoids)
    for slot in range(k + 1):
        shop.totals[slot] = 0
    for chunk in range(len(sums)):
        for slot in range(k + 1):
            shop.totals[slot] += sums[chunk, slot]
    losses, gain, best = shop.totals[:k], shop.totals[k], 0
    for slot in range(1, len(losses)):
        if losses[slot] < losses[best] * (1 - LEAST_IMPROVEMENT):
            best = slot
    change = losses[best] - gain
    return change if change < -LEAST_IMPROVEMENT * (losses[best] + gain) else 0.0, best


@subroutine
def _price(team: Team, shop: Workshop, first: int, wanted: int) -> int:
    """Price about `wanted` places from `first`, a multiple of `STRIP`. Returns their end."""
    orders, n_threads = shop.clustering.orders, size_of(team)
    n_strips = min(wanted // STRIP, int(_MOST_PRICING_COST / (STRIP * shop.price_cost)) * n_threads)
    n_parts = members_for(team, n_threads, STRIP * shop.price_cost / n_threads)
    orders[FIRST_PLACE] = first
    if n_strips < max(n_parts, 2):
        orders[TASK_PLACES], orders[STOP_PLACE], orders[N_PARTS] = STRIP, first + STRIP, n_parts
        launch(team, PRICE_PART, n_parts, STRIP * shop.price_cost / n_parts)
        launch(team, JOIN_PARTS, 1, 0.0)
        return first + STRIP
    n_strips = min(n_strips, (len(shop.prices.visits) - first) // STRIP)
    n_rounds = -(-n_strips * STRIP // (shop.most_task_places * n_threads))
    task_places = -(-n_strips // (n_rounds * n_threads)) * STRIP
    orders[TASK_PLACES], orders[STOP_PLACE] = task_places, first + n_strips * STRIP
    orders[N_PARTS] = 0
    launch(team, PRICE, -(-n_strips * STRIP // task_places), task_places * shop.price_cost)
    return orders[STOP_PLACE]


@inline
def _is_candidate(shop: Workshop, place: int, n_swaps: int) -> bool:
    row = shop.prices.visits[place]
    if row >= len(shop.originals) or shop.clustering.is_medoid[row]:
        return False
    return shop.turned_down[shop.originals[row]] != n_swaps


@Sweep
def swap_eagerly(
    task: int, worker: int, team: Team, shop: Workshop, counters: np.ndarray, stop: int
) -> None:
    """FasterPAM: visit the rows in a cycle, and make each one's best swap at once if it gains.

    Ends once `stop` places are visited in all, or a whole cycle brings no swap.
    """
    visits, bounds = shop.prices
    budget = float(COST_PER_CALL * size_of(team))
    while budget > 0 and counters[VISITED] < stop and counters[QUIET] < len(visits):
        place = counters[VISITED] % len(visits)
        if place == 0:
            counters[PRICED] = 0
        if _is_candidate(shop, place, counters[SWAPS]):
            # While each candidate brings a swap, pricing a strip costs more than confirming one.
            is_hot = counters[QUIET] == 0 and bounds[place] < 0
            if place >= counters[PRICED] and not is_hot:
                if counters[PREPARED] <= counters[SWAPS]:
                    launch(team, PREPARE, 1, 0.0)
                    counters[PREPARED] = counters[SWAPS] + 1
                # A swap spoils the prices ahead, so their number follows the wait for one so far.
                wanted = min(counters[QUIET] // 2, len(visits) - counters[QUIET] + STRIP)
                counters[PRICED] = _price(team, shop, place & -STRIP, wanted)
                budget -= (counters[PRICED] - place) * shop.price_cost
            if bounds[place] < 0:
                budget -= _measure(team, shop, visits[place], -1)
                change, slot = _best_swap(shop)
                counters[CONFIRMED] += 1
                if change < 0:
                    budget -= _install(team, shop, slot)
                    counters[SWAPS] += 1
                    counters[QUIET], counters[PRICED] = -1, 0
                else:
                    shop.turned_down[shop.originals[visits[place]]] = counters[SWAPS]
        counters[VISITED] += 1
        counters[QUIET] += 1


@Sweep
def price_on(task: int, worker: int, team: Team, shop: Workshop, counters: np.ndarray) -> None:
    """Price some more places. The medoids may have changed only if none is priced yet."""
    if counters[PRICED] == 0:
        launch(team, PREPARE, 1, 0.0)
    counters[PRICED] = _price(team, shop, counters[PRICED], len(shop.prices.visits))


@Sweep
def confirm(
    task: int, worker: int, team: Team, shop: Workshop, candidate: int, out: np.ndarray
) -> None:
    """Write the change from the candidate's best swap, and its slot."""
    _measure(team, shop, candidate, -1)
    out[0], out[1] = _best_swap(shop)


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


@Sweep
def fill_slots(
    task: int,
    worker: int,
    team: Team,
    shop: Workshop,
    counters: np.ndarray,
    first: int,
    rows: np.ndarray,
    quantiles: np.ndarray,
    by_distance: bool,
) -> None:
    """Give the slots from `first` their medoids: `rows`, with a draw for each that is -1."""
    budget = float(COST_PER_CALL * size_of(team))
    while budget > 0 and counters[FILLED] < len(rows):
        slot, row = first + counters[FILLED], rows[counters[FILLED]]
        if row < 0:
            row = _draw(shop.clustering, quantiles[slot], by_distance and slot > 0)
        budget -= _measure(team, shop, row, slot) + _install(team, shop, slot)
        counters[FILLED] += 1
