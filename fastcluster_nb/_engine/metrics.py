"""What the tile can accumulate.

A *total* is what `accumulate` builds up over the features. Its `score` rises with the distance and
is cheap, so filters compare scores; `distance` turns one into the distance itself.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, method
from .memory import spill
from .simd import (
    Vec,
    count_ones,
    fma,
    full_like,
    greatest_lane,
    maximum,
    minimum,
    reinterpret,
    splat,
    sqrt,
    sum_lanes,
    where,
)
from .vector_math import arcsine, exp, log

initial, accumulate, fold = map(method, ["initial", "accumulate", "fold"])
score, distance, sq_ratio = map(method, ["score", "distance", "sq_ratio"])

# A float64 from 2^52 to 2^53 is a whole number, which its low bits hold as an integer.
WORD_BASE, WORD_BITS = 2.0**52, 48
_BASE_BITS = int(np.float64(WORD_BASE).view(np.int64))
UNION_SHIFT = 26  # Jaccard's two counts share the 52 bits of one total.


@inline
def distance_of_total(metric: Any, total: Vec) -> Vec:
    return distance(metric, score(metric, total))


class Expansion(NamedTuple):
    """|y|²/2 - x·y, which ranks rows y by Euclidean distance from x at one operation per feature.

    It cancels far from the origin, so it serves only as a filter, with the margins of a `Frame`.
    """

    half_sq_norms: np.ndarray

    def initial(self, j: int) -> float:
        return self.half_sq_norms[j]

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return fma(-x, y, total)

    def score(self, total: Vec) -> Vec:
        return total


class Additive(NamedTuple):
    """The defaults of the metrics below, all accurate relative to the distance itself."""

    parameter: float = 0.0

    @property
    def cost(self) -> int:
        """Per feature, in multiply-adds."""
        return 2

    def initial(self, j: int) -> float:
        return 0.0

    def fold(self, totals: Vec) -> float:
        """The total of a pair whose features were shared out over the lanes."""
        return sum_lanes(totals)

    def score(self, total: Vec) -> Vec:
        return total

    def distance(self, score: Vec) -> Vec:
        return score

    def sq_ratio(self, score: Vec, inverse: float) -> Vec:
        """The square of the distance times `inverse`."""
        ratio = distance(self, score) * inverse
        return ratio * ratio


class Products(Additive):
    """The dot product, which makes the tile a matrix product."""

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return fma(x, y, total)


class SquaredEuclidean(Additive):
    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        difference = x - y
        return fma(difference, difference, total)


class Euclidean(SquaredEuclidean):
    def distance(self, score: Vec) -> Vec:
        return sqrt(score)

    def sq_ratio(self, score: Vec, inverse: float) -> Vec:
        return score * inverse * inverse


class Cosine(SquaredEuclidean):
    """1 - x·y for unit rows, as half the squared chord, which does not cancel for close pairs."""

    def distance(self, score: Vec) -> Vec:
        return minimum(score * 0.5, 2.0)


class Arc(SquaredEuclidean):
    """The arc between unit rows, on a sphere whose radius is the parameter."""

    def distance(self, score: Vec) -> Vec:
        return arcsine(minimum(sqrt(score) * 0.5, 1.0)) * (2 * self.parameter)


class Manhattan(Additive):
    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return total + abs(x - y)


class Chebyshev(Additive):
    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return maximum(abs(x - y), total)

    def fold(self, totals: Vec) -> float:
        return greatest_lane(totals)


@inline
def _power(x: Vec, exponent: float) -> Vec:
    return exp(log(x) * exponent)


class Minkowski(Additive):
    """The parameter is p."""

    cost = 60

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return total + _power(abs(x - y), self.parameter)

    def distance(self, score: Vec) -> Vec:
        return _power(score, 1 / self.parameter)


@inline
def _small_power(x: Vec, exponent: int) -> Vec:
    one, square = full_like(x, 1.0), x * x
    low = (x if exponent & 1 else one) * (square if exponent & 2 else one)
    return low * (square * square if exponent & 4 else one)


class WholeMinkowski(Additive):
    """For a whole p below 8, by multiplication, so that whole numbers tie when they should."""

    cost = 8

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return total + _small_power(abs(x - y), int(self.parameter))

    def distance(self, score: Vec) -> Vec:
        root = _power(score, 1 / self.parameter)
        power = _small_power(root, int(self.parameter))
        newton_step = (score - power) / (power * self.parameter)
        return where(power > 0.0, fma(root, newton_step, root), root)


class SteepMinkowski(Additive):
    """For p-th powers that would leave float64's range. The total is the distance so far."""

    cost = 140

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        larger, smaller = maximum(abs(x - y), total), minimum(abs(x - y), total)
        growth = _power(1.0 + _power(smaller / larger, self.parameter), 1 / self.parameter)
        return where(smaller > 0.0, larger * growth, larger)

    def fold(self, totals: Vec) -> float:
        total = zero = splat(0.0, 1)
        for part in spill(totals):
            total = accumulate(self, total, splat(part, 1), zero)
        return sum_lanes(total)


class Hamming(Additive):
    """The parameter is the number of features."""

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return where(x == y, total, total + 1.0)

    def distance(self, score: Vec) -> Vec:
        return score / self.parameter


@inline
def _as_float(count: Vec) -> Vec:
    return reinterpret(count | _BASE_BITS) - WORD_BASE


class Jaccard(Additive):
    """For float64 rows of words: `WORD_BASE` plus `WORD_BITS` bits that mark a set's members."""

    cost = 10

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        a, b = reinterpret(x) ^ _BASE_BITS, reinterpret(y) ^ _BASE_BITS
        return total + _as_float(count_ones(a ^ b) | (count_ones(a | b) << UNION_SHIFT))

    def score(self, total: Vec) -> Vec:
        counts = reinterpret(total + WORD_BASE) ^ _BASE_BITS
        differing, union = counts & ((1 << UNION_SHIFT) - 1), counts >> UNION_SHIFT
        return _as_float(differing) / maximum(_as_float(union), 1.0)
