"""Each point's nearest denser point. Ranks go by falling density, and are floats."""

from typing import NamedTuple

import numpy as np

from ..._engine.exact import distance_at
from ..._engine.kdtree import least_by_node
from ..._engine.memory import item_at
from ..._engine.simd import Vec, bits, minimum, where
from ..cloud import Cloud, padded
from ..walk import Seat, is_nearer_right, own, raised


class _FindParent(NamedTuple):
    ranks: np.ndarray
    node_ranks: np.ndarray  # The least in each node.
    bars: np.ndarray  # Per query, the rank that a parent must be below.
    limits: np.ndarray  # Per query, a score above which no point can be its parent.
    distances: np.ndarray
    parent_ranks: np.ndarray

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        has_denser = own(seat, self.bars) > self.node_ranks[node]
        return not bits(has_denser & (near <= own(seat, self.limits)))

    def goes_right(self, seat: Seat, node: int) -> bool:
        return is_nearer_right(seat, node)

    def begin(self, seat: Seat) -> tuple[Vec, Vec]:
        return own(seat, self.limits), own(seat, self.bars)

    def meet(
        self, seat: Seat, state: tuple[Vec, Vec], j: int, scores: Vec
    ) -> tuple[tuple[Vec, Vec], int]:
        limits, bars = state
        is_denser = bars > item_at(self.ranks, j)
        doubts = bits(is_denser & (scores <= limits))
        return (minimum(where(is_denser, raised(seat, scores), np.inf), limits), bars), doubts

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        at = seat.at + lane
        if score <= self.limits[at]:
            found = distance_at(seat.ground.metric, score), self.ranks[j]
            if found < (self.distances[at], self.parent_ranks[at]):
                self.distances[at], self.parent_ranks[at] = found
                self.limits[at] = raised(seat, score)

    def end(self, seat: Seat, state: tuple[Vec, Vec], start: int, stop: int) -> None:
        pass


def find_parents(cloud: Cloud, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By place, the distance to the parent and its rank; infinite for the top point.

    A point of infinite rank is no parent, and any other may be its own.
    """
    node_ranks = least_by_node(cloud.tree, ranks[:, None])[:, 0]
    outputs = (padded(np.inf, cloud.n) for _ in range(3))
    visitor = _FindParent(ranks, node_ranks, padded(ranks, cloud.n), *outputs)
    cloud.visit(visitor, "delta", outputs=(visitor.distances, visitor.parent_ranks))
    return visitor.distances[: cloud.n], visitor.parent_ranks[: cloud.n]
