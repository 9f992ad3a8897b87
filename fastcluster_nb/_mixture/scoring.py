"""Squared Mahalanobis distances from a panel of rows to every component, by direct differences.

A *scorer* is a named tuple whose `measure(panel, spare, table, column)` writes those of component j
to `table[j, column:]`. `spare` is a second panel to work in.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, method, signed
from .._engine.memory import item_at, lanes_of, load_wide, store
from .._engine.metrics import SquaredEuclidean
from .._engine.simd import Vec, fma, full_like, repeated, unrolled
from .._engine.target import DEPTH
from .._engine.tile import scan, update

measure = method("measure")
_AT_ONCE = DEPTH // 2  # Diagonal components. Each needs two operands in registers, not one.


@inline
def _centered(panel: np.ndarray, mean: np.ndarray, f: int) -> Vec:
    return load_wide(panel, f * lanes_of(panel)) - item_at(mean, f)


@inline
def _add_term(r: int, totals: Any, x: Vec, whitener: np.ndarray, at: int) -> Vec:
    return fma(x, item_at(whitener, at + r * whitener.shape[1]), totals[r])


@inline
def _add_triangle(
    r: int, totals: Any, panel: np.ndarray, mean: np.ndarray, whitener: np.ndarray, first: int
) -> Vec:
    """Row `first + r` of the product, given its terms before column `first`."""
    total, at = totals[r], (first + r) * whitener.shape[1] + first
    for t in range(r + 1):
        total = fma(_centered(panel, mean, first + t), item_at(whitener, at + t), total)
    return total


@inline
def _whiten(
    ending: Any, state: Any, panel: np.ndarray, mean: np.ndarray, whitener: np.ndarray
) -> Any:
    """Give `ending` each feature of `whitener @ (row - mean)`, reading only the lower triangle."""
    d, zeros = whitener.shape[1], unrolled(DEPTH, repeated, (full_like(load_wide(panel, 0), 0.0),))
    for g in range(d % DEPTH):  # The odd rows are the shortest, so the tiles waste nothing.
        total = zeros[0]
        for f in range(g + 1):
            total = fma(_centered(panel, mean, f), item_at(whitener, g * d + f), total)
        state = update(ending, state, g, total)
    for first in range(d % DEPTH, d, DEPTH):
        totals = zeros
        for f in range(first):
            x = _centered(panel, mean, f)
            totals = unrolled(DEPTH, _add_term, (totals, x, whitener, first * d + f))
        totals = unrolled(DEPTH, _add_triangle, (totals, panel, mean, whitener, first))
        for r in range(DEPTH):
            state = update(ending, state, first + r, totals[r])
    return state


class _SumSquares(NamedTuple):
    def update(self, total: Vec, g: int, z: Vec) -> Vec:
        return fma(z, z, total)


class _StoreScaled(NamedTuple):
    out: np.ndarray
    column: int
    scales: np.ndarray

    def update(self, state: int, j: int, totals: Vec) -> int:
        scaled = totals * self.scales[j] if len(self.scales) else totals
        store(self.out, signed(j) * self.out.shape[1] + self.column, scaled)
        return state


class FullScorer(NamedTuple):
    means: np.ndarray
    whiteners: np.ndarray

    def measure(self, panel: np.ndarray, spare: np.ndarray, table: np.ndarray, column: int) -> None:
        zero = full_like(load_wide(panel, 0), 0.0)
        for j in range(len(table)):
            total = _whiten(_SumSquares(), zero, panel, self.means[j], self.whiteners[j])
            store(table, j * table.shape[1] + column, total)


class RoundScorer(NamedTuple):
    """For components that are spheres, or become so under the one whitener that they share."""

    centers: np.ndarray  # The means, whitened about `origin` if there is a whitener.
    precisions: np.ndarray  # Empty if there is.
    origin: np.ndarray
    whitener: np.ndarray
    picks: np.ndarray

    def measure(self, panel: np.ndarray, spare: np.ndarray, table: np.ndarray, column: int) -> None:
        if len(self.whitener):
            _whiten(_StoreScaled(spare, 0, self.precisions), 0, panel, self.origin, self.whitener)
            panel = spare
        ending = _StoreScaled(table, column, self.precisions)
        scan(SquaredEuclidean(0.0), ending, 0, panel, self.centers, self.picks)


@inline
def _start_of(r: int, first: int, means: np.ndarray) -> int:
    return min(first + r, len(means) - 1) * means.shape[1]


@inline
def _add_scaled_square(r: int, totals: Any, x: Vec, scorer: Any, starts: Any, f: int) -> Vec:
    z = (x - item_at(scorer.means, starts[r] + f)) * item_at(scorer.whiteners, starts[r] + f)
    return fma(z, z, totals[r])


class DiagonalScorer(NamedTuple):
    means: np.ndarray
    whiteners: np.ndarray

    def measure(self, panel: np.ndarray, spare: np.ndarray, table: np.ndarray, column: int) -> None:
        k, d = self.means.shape
        for first in range(0, k, _AT_ONCE):
            starts = unrolled(_AT_ONCE, _start_of, (first, self.means))
            totals = unrolled(_AT_ONCE, repeated, (full_like(load_wide(panel, 0), 0.0),))
            for f in range(d):
                x = load_wide(panel, f * lanes_of(panel))
                totals = unrolled(_AT_ONCE, _add_scaled_square, (totals, x, self, starts, f))
            for r in range(_AT_ONCE):
                if first + r < k:
                    store(table, (first + r) * table.shape[1] + column, totals[r])
