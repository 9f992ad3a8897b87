"""The prototypes as a step sees them: measuring a row against all of them, and moving one.

Rows are float64 and padded with zeros to whole vectors, and so is the number of rows.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, subroutine
from .._engine.memory import aligned_zeros, load, round_up, store
from .._engine.metrics import Products, SquaredEuclidean, accumulate
from .._engine.simd import (
    Vec,
    convert,
    fma,
    lane_numbers,
    least_lane,
    minimum,
    repeated,
    splat,
    sum_of_each,
    unrolled,
    where,
)
from .._engine.target import DOUBLE_LANES

WIDTH = max(4, DOUBLE_LANES)  # Of a vector, and the number of prototypes measured at once.
NO_CLASS = -1.0


class Codebook(NamedTuple):
    prototypes: np.ndarray
    classes: np.ndarray  # As floats, to share a mask with the distances. Padding has NO_CLASS.
    sq_distances: np.ndarray


def padded(array: np.ndarray, fill: float = 0.0) -> np.ndarray:
    result = aligned_zeros(tuple(round_up(size, WIDTH) for size in array.shape), np.float64)
    result += fill
    result[tuple(map(slice, array.shape))] = array
    return result


@inline
def _add_features(r: int, metric: Any, totals: Any, x: Vec, Y: np.ndarray, at: int) -> Vec:
    return accumulate(metric, totals[r], x, load(Y, at + r * Y.shape[1], WIDTH))


@inline
def _measure(metric: Any, Y: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for first in range(0, len(Y), WIDTH):
        totals = unrolled(WIDTH, repeated, (splat(0.0, WIDTH),))
        for f in range(0, Y.shape[1], WIDTH):
            at = first * Y.shape[1] + f
            totals = unrolled(WIDTH, _add_features, (metric, totals, load(x, f, WIDTH), Y, at))
        store(out, first, sum_of_each(totals))


@inline
def measure_sq_distances(Y: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    _measure(SquaredEuclidean(0.0), Y, x, out)


@subroutine
def multiply(Y: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    _measure(Products(0.0), Y, x, out)


@inline
def nearest(book: Codebook, label: float, is_own: bool) -> tuple[int, float]:
    """The first nearest prototype of this class, or of any other, and its squared distance.

    That is infinite if there is none.
    """
    least, indices = splat(np.inf, WIDTH), splat(0.0, WIDTH)
    for first in range(0, len(book.classes), WIDTH):
        classes = load(book.classes, first, WIDTH)
        is_wanted = classes == label if is_own else (classes > NO_CLASS) & ~(classes == label)
        sq_distances = where(is_wanted, load(book.sq_distances, first, WIDTH), np.inf)
        least, indices = minimum(sq_distances, least), where(sq_distances < least, first, indices)
    best = least_lane(least)
    indices += convert(lane_numbers(WIDTH), np.float64)
    return int(least_lane(where(least == best, indices, np.inf))), best


@inline
def subtract(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    for f in range(0, len(out), WIDTH):
        store(out, f, load(x, f, WIDTH) - load(y, f, WIDTH))


@inline
def move_towards(prototype: np.ndarray, x: np.ndarray, fraction: float) -> None:
    for f in range(0, len(prototype), WIDTH):
        old = load(prototype, f, WIDTH)
        store(prototype, f, fma(load(x, f, WIDTH) - old, fraction, old))
