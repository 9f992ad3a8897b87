"""Going down a list of points, and keeping each that is not within a radius of one already kept."""

from typing import NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._engine.jit import kernel, signed
from ..._engine.metrics import Euclidean
from ..._engine.simd import Vec, bits
from ..._engine.sweep import COST_PER_CALL
from ..cloud import Cloud, padded
from ..walk import QUERIES, Ground, Seat, exact, lowered, raised, walk


class _Cover(NamedTuple):
    limit: float  # The least score that is too far.
    is_covered: np.ndarray

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        return not bits(near < self.limit)

    def begin(self, seat: Seat) -> int:
        return 0

    def meet(self, seat: Seat, state: int, j: int, scores: Vec) -> tuple[int, int]:
        self.is_covered[j] |= bits(scores < lowered(seat, self.limit)) != 0
        return state, 0 if self.is_covered[j] else bits(scores < raised(seat, self.limit))

    def settle(self, seat: Seat, lane: int, j: int, score: float) -> None:
        self.is_covered[j] |= score < self.limit

    def end(self, seat: Seat, state: int, start: int, stop: int) -> None:
        pass


@kernel
def _keep_some(
    cover: _Cover,
    ground: Ground,
    places: np.ndarray,
    at: int,
    n_panels: int,
    rows: np.ndarray,
    is_kept: np.ndarray,
) -> int:
    """From `places[at]` on, keep a panel of points at a time. Returns where to go on."""
    points = ground.tree.points
    for _ in range(n_panels):
        count = 0
        while count < QUERIES and at < len(places):
            place = signed(places[at])
            is_free = not cover.is_covered[place]
            for lane in range(count if is_free else 0):
                is_free &= (
                    exact(ground.source, ground, points, signed(rows[lane]), place) >= cover.limit
                )
            rows[count], is_kept[at] = place, is_free
            count, at = count + is_free, at + 1
        if at == len(places):
            break
        walk(cover, Seat(ground, 0, points, rows, 0), 0, len(places))
    return at


def thin_out(points: np.ndarray, radius: float, n_threads: int) -> np.ndarray:
    """The numbers of the points that are kept."""
    cloud = Cloud.of_points(Euclidean(), points, np.ones(len(points)), n_threads, Progress())
    cover = _Cover(cloud.score_beyond(radius), np.zeros(cloud.n, bool))
    places, is_kept, at = cloud.by_number(cloud.places), np.zeros(cloud.n, bool), 0
    n_panels = 1 + int(COST_PER_CALL / (QUERIES * cloud.n * cloud.pair_cost))
    rows = padded(0, QUERIES, dtype=np.uint32)
    while at < cloud.n:
        at = _keep_some(cover, cloud.ground, places, at, n_panels, rows, is_kept)
    return np.flatnonzero(is_kept)
