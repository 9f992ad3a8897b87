"""The few pairs from which the border density of any cluster follows.

Join the points that are within the cutoff, and give each such pair the mean of their densities. A
cluster's border density is that of the highest pair that leaves it, and the highest pair that
leaves any set is in the maximum spanning forest. Borůvka's method finds that: in each round every
group of points takes the highest pair that leaves it.
"""

from typing import NamedTuple

import numpy as np

from ..._engine.jit import inline, kernel
from ..._engine.kdtree import least_by_node
from ..._engine.memory import item_at, store
from ..._engine.simd import Vec, bits, minimum, where
from ..cloud import Cloud, padded
from ..walk import Seat, lowered, own, raised, zeros

_RANK, _LEAST_GROUP, _MINUS_GREATEST_GROUP = range(3)


class _FindDensestStranger(NamedTuple):
    """The least rank among the points within the limit that are of another group."""

    limit: float  # The least score that is too far.
    facts: np.ndarray  # Per point.
    node_facts: np.ndarray  # Per node, the least of each.
    groups: np.ndarray  # Per query.
    best: np.ndarray

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        rank, least, greatest = (
            self.node_facts[node, 0],
            self.node_facts[node, 1],
            -self.node_facts[node, 2],
        )
        groups = own(seat, self.groups)
        has_strangers = (groups > least) | (groups < greatest)
        return not bits(has_strangers & (near < self.limit) & (own(seat, self.best) > rank))

    def goes_right(self, seat: Seat, node: int) -> bool:
        return self.node_facts[2 * node + 1, _RANK] < self.node_facts[2 * node, _RANK]

    def begin(self, seat: Seat) -> tuple[Vec, Vec]:
        return own(seat, self.best), own(seat, self.groups)

    def meet(
        self, seat: Seat, state: tuple[Vec, Vec], j: int, scores: Vec
    ) -> tuple[tuple[Vec, Vec], int]:
        best, groups = state
        is_stranger = ~(groups == item_at(self.facts, 3 * j + _LEAST_GROUP))
        is_within, rank = scores < lowered(seat, self.limit), item_at(self.facts, 3 * j + _RANK)
        best = minimum(where(is_stranger & is_within, zeros() + rank, np.inf), best)
        return (best, groups), bits(is_stranger & ~is_within & (scores < raised(seat, self.limit)))

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        if score < self.limit:
            self.best[seat.at + lane] = min(self.best[seat.at + lane], self.facts[j, _RANK])

    def end(self, seat: Seat, state: tuple[Vec, Vec], start: int, stop: int) -> None:
        store(self.best, seat.at, minimum(state[0], own(seat, self.best)))


def _densest_strangers(
    cloud: Cloud, limit: float, ranks: np.ndarray, groups: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    facts = np.column_stack([ranks, groups, -groups])
    queries = padded(groups[rows], len(rows)), padded(np.inf, len(rows))
    visitor = _FindDensestStranger(limit, facts, least_by_node(cloud.tree, facts), *queries)
    cloud.visit(visitor, "halo", rows, outputs=(visitor.best,))
    return visitor.best[: len(rows)]


class _Offers(NamedTuple):
    """Per point that may have a stranger: the best when last asked, and their sum of densities.

    That one stays the best until they join, and then the sum bounds the next.
    """

    rows: np.ndarray
    strangers: np.ndarray
    heights: np.ndarray


@kernel
def _find_highest(
    offers: _Offers, groups: np.ndarray, highest: np.ndarray, asked: np.ndarray
) -> int:
    """Set each group's highest offer that stands. List those that lapsed and might be higher."""
    rows, strangers, heights = offers
    for row in rows:
        highest[groups[row]] = -1
    for at, row in enumerate(rows):
        if groups[strangers[at]] != groups[row] and heights[at] > highest[groups[row]]:
            highest[groups[row]] = heights[at]
    count = 0
    for at, row in enumerate(rows):
        asked[count] = at
        count += (groups[strangers[at]] == groups[row]) & (heights[at] > highest[groups[row]])
    return count


@inline
def _root(leaders: np.ndarray, group: int) -> int:
    while leaders[group] != group:
        leaders[group] = leaders[leaders[group]]
        group = leaders[group]
    return group


@kernel
def _join(
    offers: _Offers, groups: np.ndarray, highest: np.ndarray, leaders: np.ndarray, taken: np.ndarray
) -> int:
    """Take the groups' highest offers, but none that closes a loop, and list them."""
    count = 0
    for at, row in enumerate(offers.rows):
        own_group, other = groups[row], groups[offers.strangers[at]]
        if own_group != other and offers.heights[at] == highest[own_group]:
            first, second = _root(leaders, own_group), _root(leaders, other)
            leaders[max(first, second)], taken[count] = min(first, second), at
            count += first != second
    for row in range(len(groups)):
        groups[row] = _root(leaders, groups[row])
    return count


def find_bridges(
    cloud: Cloud, cutoff: float, densities: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """Pairs of places, with shape (2, fewer than n). Points of infinite rank take no part."""
    limit, rows = cloud.score_beyond(cutoff), np.flatnonzero(ranks < np.inf)
    by_rank, listed = np.empty_like(rows), np.empty_like(rows)
    by_rank[ranks[rows].astype(np.int64)] = rows
    groups, leaders, highest = np.arange(cloud.n), np.arange(cloud.n), np.empty(cloud.n)
    offers = _Offers(rows, rows.copy(), np.full(len(rows), np.inf))
    found, n_groups = [np.empty((2, 0), np.int64)], len(rows)
    while len(offers.rows) and n_groups > 1:
        if len(asked := listed[: _find_highest(offers, groups, highest, listed)]):
            best = _densest_strangers(cloud, limit, ranks, groups, offers.rows[asked])
            offers.heights[asked], answered = -1, asked[best < np.inf]
            offers.strangers[answered] = strangers = by_rank[best[best < np.inf].astype(np.int64)]
            offers.heights[answered] = densities[offers.rows[answered]] + densities[strangers]
            if len(answered) < len(asked):
                offers = _Offers(*(part[offers.heights >= 0] for part in offers))
            _find_highest(offers, groups, highest, listed)
        taken = listed[: _join(offers, groups, highest, leaders, listed)]
        found.append(np.array([offers.rows[taken], offers.strangers[taken]]))
        n_groups -= len(taken)
    return np.concatenate(found, axis=1)
