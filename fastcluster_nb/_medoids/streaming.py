"""Pricing from the tile, cluster by cluster, with no matrix.

A row takes part in a swap's price only if the candidate is nearer than its second medoid. By the
triangle inequality, that needs the candidate within n + f of the row's own medoid. A candidate
beyond the largest such *reach* in a cluster gains nothing there, and the cluster's loss is known in
advance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._distances.catalogue import Triangle
from .._distances.space import Space
from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, lanes_of, load, load_wide, store, unshared_rows
from .._engine.metrics import distance_of_total
from .._engine.packing import make_panel_groups, pack_group, panel_lanes
from .._engine.simd import Vec, bits, convert, full_like
from .._engine.sweep import Sweep
from .._engine.tile import scan
from .pricing import Prices, add_row, sum_error, task_places
from .state import N_PARTS, Clustering

_PIECE_ROWS = 256  # All of a task's panels take each piece of a cluster while it is in the cache.
_REACH, _SLACK, _REMOVAL = range(3)
_MINUS_GAIN, _LEAST_LOSS, _PACKED_MINUS_GAIN, _PACKED_LOSS = range(4)
_CANDIDATES, _PACKED, _PACKED_PLACES = range(3)


class Clusters(NamedTuple):
    """The rows of positive weight, by cluster."""

    members: np.ndarray
    ends: np.ndarray
    medoids: np.ndarray  # As picks.
    # Per cluster: its reach; how far the tile's error in its distances may move a price; and
    # the loss if its medoid leaves with none in its place.
    summaries: np.ndarray


class StreamedPricing(NamedTuple):
    metric: Any
    points: np.ndarray
    origin: np.ndarray
    error: float  # Of the tile's distances, relative to the exact ones,
    floor: float  # and by underflow.
    cross_term: float  # The reach is n + f + cross_term √(n f), which is infinite if nothing holds.
    clusters: Clusters
    panels: np.ndarray  # The rest is per worker.
    marks: np.ndarray  # Per panel of candidates and cluster, a bit for each lane within its reach.
    rows: np.ndarray
    sums: np.ndarray
    tally: np.ndarray  # The number of distances from the tile.


def make_streamed_pricing(
    space: Space, points: np.ndarray, k: int, task_places: int, n_workers: int
) -> StreamedPricing:
    (n, d), dtype = points.shape, space.panel_type
    n_panels = task_places // panel_lanes(dtype)
    cross_terms = {Triangle.DISTANCE: 0.0, Triangle.SQUARE_ROOT: 2.0, Triangle.NOTHING: math.inf}
    return StreamedPricing(
        space.tile,
        points,
        np.zeros(d, dtype),
        *space.distance_error(d),
        cross_terms[space.metric.triangle],
        Clusters(
            np.empty(n, np.uint32), np.empty(k, np.int64), np.empty(k, np.uint32), np.empty((k, 3))
        ),
        make_panel_groups(n_workers, n_panels, d, dtype),
        aligned_empty((n_workers, n_panels, k), np.uint32),
        aligned_empty((n_workers, 3, task_places), np.uint32),
        aligned_empty((n_workers, 4, task_places), np.float64),
        unshared_rows(n_workers, 1, np.int64),
    )


@Sweep
def prepare_streamed(
    task: int, worker: int, pricing: StreamedPricing, clustering: Clustering
) -> None:
    """Sort the rows by cluster, and summarise each."""
    members, ends, medoids, summaries = pricing.clusters
    weights, cross_term = clustering.weights, pricing.cross_term
    for slot in range(len(ends)):
        ends[slot], medoids[slot] = 0, max(clustering.medoids[slot], 0)
    for i in range(len(weights)):
        ends[unsigned(clustering.nearest[i])] += weights[i] > 0
    placed = 0
    for slot in range(len(ends)):
        placed, ends[slot] = placed + ends[slot], placed
    for i in range(len(weights)):
        if weights[i] > 0:
            slot = unsigned(clustering.nearest[i])
            members[unsigned(ends[slot])] = i
            ends[slot] += 1
    for slot in range(len(ends)):
        reach = slack = removal = 0.0
        for i in members[ends[slot - 1] if slot else 0 : ends[slot]]:
            near, far = clustering.near[i], clustering.far[i]
            own_reach = near + far
            if cross_term:
                own_reach += cross_term * math.sqrt(near) * math.sqrt(far)
            if not own_reach <= reach:
                reach = own_reach if own_reach < np.inf else np.inf
            slack += weights[i] * (near * pricing.error + pricing.floor)
            removal += weights[i] * (far - near)
        summaries[slot, _REACH] = reach * (1 + 4 * pricing.error) + 4 * pricing.floor
        summaries[slot, _SLACK], summaries[slot, _REMOVAL] = 2 * slack, removal


class _MarkWithinReach(NamedTuple):
    metric: Any
    summaries: np.ndarray
    marks: np.ndarray

    def update(self, slot: int, j: int, totals: Vec) -> int:
        distances = convert(distance_of_total(self.metric, totals), np.float64)
        self.marks[slot] = bits(distances <= self.summaries[slot, _REACH])
        return slot + 1


class _PriceCluster(NamedTuple):
    metric: Any
    clustering: Clustering

    def update(self, sums: tuple[Vec, Vec], j: int, totals: Vec) -> tuple[Vec, Vec]:
        distances = distance_of_total(self.metric, totals)
        return add_row(self.clustering, signed(j), distances, sums[0], sums[1])


@inline
def _price_cluster(
    pricing: StreamedPricing,
    worker: int,
    clustering: Clustering,
    members: np.ndarray,
    n_packed: int,
) -> None:
    panels, lanes = pricing.panels[worker], lanes_of(pricing.panels)
    minus_gains, losses = (
        pricing.sums[worker, _PACKED_MINUS_GAIN],
        pricing.sums[worker, _PACKED_LOSS],
    )
    ending, like = _PriceCluster(pricing.metric, clustering), load_wide(panels, 0)
    zeros = convert(full_like(like, 0.0), clustering.terms.dtype)
    for first in range(0, n_packed, lanes):
        store(minus_gains, first, zeros)
        store(losses, first, zeros)
    for at in range(0, len(members), _PIECE_ROWS):
        picks = members[at : at + _PIECE_ROWS]
        for first in range(0, n_packed, lanes):
            panel = panels[first // lanes]
            sums = scan(pricing.metric, ending, (zeros, zeros), panel, pricing.points, picks)
            store(minus_gains, first, load(minus_gains, first, like) + convert(sums[0], np.float64))
            store(losses, first, load(losses, first, like) + convert(sums[1], np.float64))
    pricing.tally[worker, 0] += len(members) * n_packed


@inline
def _is_worth_pricing(clustering: Clustering, prices: Prices, place: int) -> bool:
    # A copy of a medoid gains nothing, and only a copy is at distance 0.
    return clustering.near[prices.visits[place]] > 0


@inline
def _set_bounds(
    pricing: StreamedPricing,
    clustering: Clustering,
    prices: Prices,
    first: int,
    stop: int,
    parts: np.ndarray,
) -> None:
    error, floor = sum_error(clustering, _PIECE_ROWS)
    error, p = error + pricing.error, 0
    for place in range(first, stop):
        minus_gain, loss = 0.0, np.inf
        if _is_worth_pricing(clustering, prices, place):
            for part in range(len(parts)):
                minus_gain += parts[part, _MINUS_GAIN, p]
                loss = min(loss, parts[part, _LEAST_LOSS, p])
            p += 1
        prices.bounds[place] = loss * (1 - error) + minus_gain * (1 + error) - floor


@inline
def _slots_before(ends: np.ndarray, part: int, n_parts: int) -> int:
    """Where a part begins, if the clusters are shared out so that parts have about as many rows."""
    slot, n_rows = 0, ends[len(ends) - 1]
    while part and slot < len(ends) and ends[slot] * n_parts <= n_rows * part:
        slot += 1
    return slot


@Sweep
def price_streamed(
    task: int, worker: int, pricing: StreamedPricing, clustering: Clustering, prices: Prices
) -> None:
    (members, ends, medoids, summaries), lanes = pricing.clusters, lanes_of(pricing.panels)
    n_parts, (first, stop) = clustering.orders[N_PARTS], task_places(clustering, task)
    slots = 0, len(ends)
    if n_parts:  # Its sums must last until the parts are joined, so the task picks the scratch.
        worker, (first, stop) = task, task_places(clustering, 0)
        slots = _slots_before(ends, task, n_parts), _slots_before(ends, task + 1, n_parts)
    rows, sums, marks = pricing.rows[worker], pricing.sums[worker], pricing.marks[worker]
    count = 0
    for place in range(first, stop):
        if _is_worth_pricing(clustering, prices, place):
            rows[_CANDIDATES, count] = prices.visits[place]
            sums[_MINUS_GAIN, count], sums[_LEAST_LOSS, count] = 0.0, np.inf
            count += 1
    pack_group(pricing.panels[worker], pricing.points, rows[_CANDIDATES, :count], pricing.origin)
    for panel in range(-(-count // lanes)):
        ending = _MarkWithinReach(pricing.metric, summaries, marks[panel])
        picks = medoids[slots[0] : slots[1]]
        scan(pricing.metric, ending, slots[0], pricing.panels[worker, panel], pricing.points, picks)

    for slot in range(slots[0], slots[1]):
        n_packed, removal = 0, summaries[slot, _REMOVAL]
        for p in range(count):
            is_within = marks[unsigned(p // lanes), slot] >> (p % lanes) & 1
            rows[_PACKED, unsigned(n_packed)], rows[_PACKED_PLACES, unsigned(n_packed)] = (
                rows[_CANDIDATES, p],
                p,
            )
            n_packed += signed(is_within)
            if removal < sums[_LEAST_LOSS, p]:  # No loss here can be greater.
                sums[_LEAST_LOSS, p] = removal
        pack_group(pricing.panels[worker], pricing.points, rows[_PACKED, :n_packed], pricing.origin)
        _price_cluster(
            pricing,
            worker,
            clustering,
            members[ends[slot - 1] if slot else 0 : ends[slot]],
            n_packed,
        )
        for q in range(n_packed):
            p = signed(rows[_PACKED_PLACES, q])
            sums[_MINUS_GAIN, p] += sums[_PACKED_MINUS_GAIN, q] - summaries[slot, _SLACK]
            sums[_LEAST_LOSS, p] = min(sums[_LEAST_LOSS, p], sums[_PACKED_LOSS, q])
    if not n_parts:
        _set_bounds(pricing, clustering, prices, first, stop, pricing.sums[worker : worker + 1])


@Sweep
def join_streamed(
    task: int, worker: int, pricing: StreamedPricing, clustering: Clustering, prices: Prices
) -> None:
    first, stop = task_places(clustering, 0)
    _set_bounds(
        pricing, clustering, prices, first, stop, pricing.sums[: clustering.orders[N_PARTS]]
    )
