"""Chiu's method on points in the unit cube, and the search for its radius."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._engine.memory import aligned_zeros, item_at, load_wide, store
from ..._engine.metrics import Euclidean
from ..._engine.ranks import ALONE, Ranks
from ..._engine.simd import Vec, bits, fma, maximum
from ..._engine.vector_math import half_to_the
from ..cloud import Cloud
from ..gaussians import gaussian_sums
from ..walk import QUERIES, Seat
from .peeling import Acceptance, Bump, Peaks, as_panels, peel

DEFAULT_RADIUS, DEFAULT_SQUASH = 0.5, 1.25
_N_RADII, _MOST_COUNTED = 24, 20
_NOTHING = 1e-100  # Squares of it, times any weight, are still not subnormal.


class Cutting(NamedTuple):
    n_clusters: int | None  # If given, the ratios play no part.
    squash: float = DEFAULT_SQUASH
    accept: float = 0.0
    reject: float = 0.0


class _AddLadder(NamedTuple):
    """Sums of Gaussians for radii that fall by 2^(-1/4). Each is the square of the last but one."""

    rate: float  # Of the widest.
    sums: np.ndarray  # (panels, radii, lanes).

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        return not bits(near * self.rate < 100.0)

    def begin(self, seat: Seat) -> int:
        return seat.at * _N_RADII

    def meet(self, seat: Seat, first: int, j: int, scores: Vec) -> tuple[int, int]:
        weight = item_at(seat.ground.weights, j)
        even, odd = half_to_the(scores * self.rate), half_to_the(scores * (self.rate * 2**0.5))
        for at in range(first, first + _N_RADII * QUERIES, 2 * QUERIES):
            even, odd = maximum(even, _NOTHING), maximum(odd, _NOTHING)
            store(self.sums, at, fma(even, weight, load_wide(self.sums, at)))
            store(self.sums, at + QUERIES, fma(odd, weight, load_wide(self.sums, at + QUERIES)))
            even, odd = even * even, odd * odd
        return first, 0

    def end(self, seat: Seat, state: int, start: int, stop: int) -> None:
        pass


class Subtraction:
    """For distinct points of positive weight."""

    def __init__(
        self,
        points: np.ndarray,
        weights: np.ndarray,
        cutting: Cutting,
        n_threads: int,
        progress: Progress,
        ranks: Ranks = ALONE,
    ) -> None:
        self._cloud = Cloud.of_points(
            Euclidean(), points, weights, n_threads, progress, ranks=ranks
        )
        self._points, self._weights, self._cutting = points, weights, cutting
        self._panels = as_panels(points)

    def potentials(self, radius: float) -> np.ndarray:
        cloud = self._cloud
        return cloud.by_number(gaussian_sums(cloud, radius / 2, cloud.weights))

    def peaks(self, potentials: np.ndarray, radius: float, most: float = math.inf) -> Peaks:
        n_clusters, squash, accept, reject = self._cutting
        test = Acceptance() if n_clusters else Acceptance(accept, reject, radius)
        removal = Bump.of(4 / (squash * radius) ** 2, is_gaussian=True)
        return peel(
            self._panels, potentials, removal, test, n_clusters or most, self._cloud.n_threads
        )

    def search(self) -> tuple[float, Peaks]:
        """The radius whose given number of centres fit best; or else one amid the longest run of
        radii that agree on a number.
        """
        shares = self._weights / self._weights.sum()
        gaps = self._points - np.einsum("i,if->f", shares, self._points)
        spread = math.sqrt(8 * np.einsum("i,if,if->", shares, gaps, gaps))
        radii = (spread if spread > 1e-100 else DEFAULT_RADIUS) * 2 ** (-np.arange(_N_RADII) / 4)
        sums = aligned_zeros((len(self._panels), _N_RADII, QUERIES), np.float64)
        self._cloud.visit(
            _AddLadder(Bump.of(4 / radii[0] ** 2, True).rate, sums),
            "radius",
            cost=150,
            outputs=(sums,),
        )

        def peaks_at(rung: int) -> Peaks:
            potentials = self._cloud.by_number(sums[:, rung].ravel())
            return self.peaks(potentials, float(radii[rung]), _MOST_COUNTED + 1)

        outcomes = [
            (len(p.indices), (shares * p.sq_distances).sum())
            for p in map(peaks_at, range(_N_RADII))
        ]
        if self._cutting.n_clusters:
            best = min(range(_N_RADII), key=lambda rung: (-outcomes[rung][0], outcomes[rung][1]))
        else:
            groups = itertools.groupby(range(_N_RADII), lambda rung: outcomes[rung][0])
            runs = [list(run) for count, run in groups if 2 <= count <= _MOST_COUNTED]
            longest = max(runs, key=len, default=[0])
            best = longest[len(longest) // 2]
        return float(radii[best]), peaks_at(best)
