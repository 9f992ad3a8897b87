"""What the tile can accumulate."""

from typing import NamedTuple

import numpy as np

from .simd import Vec, fma


class Expansion(NamedTuple):
    """|y|²/2 - x·y, which ranks rows y by Euclidean distance from x at one operation per feature.

    It cancels far from the origin, so it serves only as a filter, with the margins of a `Frame`.
    """

    half_sq_norms: np.ndarray

    def initial(self, j: int) -> float:
        return self.half_sq_norms[j]

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return fma(-x, y, total)


class SquaredEuclidean(NamedTuple):
    """|x - y|² by differences, accurate relative to the distance itself."""

    def initial(self, j: int) -> float:
        return 0.0

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        difference = x - y
        return fma(difference, difference, total)
