"""The definition of distance and of "nearest", which every fast path must reproduce."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from .jit import inline, kernel, signed, specialise
from .memory import load, load_first, store_first
from .metrics import Additive, Cosine, SquaredEuclidean, accumulate, distance, fold, score
from .simd import Vec, convert, splat, sum_lanes, sum_of_each, transpose, unrolled

# The same on every CPU, and with no fused multiply-add, so that near-ties fall the same way on all.
_PARTIAL_SUMS = EXACT_ROWS = 8
NEARLY_SQUARE = 1e-9  # Covers the rounding of the norms of unit rows with millions of features.


class _UnfusedSquares(Additive):
    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return total + (x - y) * (x - y)


class _UnfusedProducts(Additive):
    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return total + x * y


@inline
def _total(metric: Any, X: np.ndarray, i: int, Y: np.ndarray, j: int) -> Vec:
    """The metric's total for a pair of rows, in one float64 lane."""
    d = X.shape[1]
    whole = d & -_PARTIAL_SUMS
    total = splat(0.0, 1)
    if whole:
        partial = splat(0.0, _PARTIAL_SUMS)
        for f in range(0, whole, _PARTIAL_SUMS):
            xs, ys = load(X, i * d + f, _PARTIAL_SUMS), load(Y, j * d + f, _PARTIAL_SUMS)
            partial = accumulate(metric, partial, convert(xs, partial), convert(ys, partial))
        total = splat(fold(metric, partial), 1)
    for f in range(d & (_PARTIAL_SUMS - 1)):
        x, y = load(X, i * d + whole + f, 1), load(Y, j * d + whole + f, 1)
        total = accumulate(metric, total, convert(x, total), convert(y, total))
    return total


def sq_distance(X: Any, i: int, Y: Any, j: int) -> float:
    """|X[i] - Y[j]|² by direct float64 differences. `sparse_rows` has the form for sparse X."""
    raise NotImplementedError("only compiled code has vectors")


@specialise(sq_distance)
def _choose_dense(X: Any, i: Any, Y: Any, j: Any) -> Callable[..., float] | None:
    if isinstance(X, types.Array):
        return lambda X, i, Y, j: sum_lanes(_total(_UnfusedSquares(0.0), X, i, Y, j))
    return None


@inline
def _piece_of_row(r: int, X: np.ndarray, rows: np.ndarray, f: int) -> Vec:
    return convert(load(X, rows[r] * X.shape[1] + f, _PARTIAL_SUMS), np.float64)


@inline
def _end_of_row(r: int, X: np.ndarray, rows: np.ndarray, f: int) -> Vec:
    d = X.shape[1]
    return convert(load_first(X, rows[r] * d + f, d - f, _PARTIAL_SUMS), np.float64)


@inline
def _add_squares(r: int, totals: Any, xs: Any, y: Vec) -> Vec:
    return accumulate(_UnfusedSquares(0.0), totals[r], xs[r], y)


@inline
def _zeros(r: int) -> Vec:
    return splat(0.0, _PARTIAL_SUMS)


@inline
def sq_distances_to_pair(X: np.ndarray, rows: np.ndarray, pair: np.ndarray) -> tuple[Vec, Vec]:
    """`sq_distance`, to the bit, from EXACT_ROWS rows to each of two points. `rows` is signed."""
    d = X.shape[1]
    whole, left, right = d & -_PARTIAL_SUMS, _zeros(0), _zeros(0)
    if whole:
        lefts = rights = unrolled(EXACT_ROWS, _zeros, ())
        for f in range(0, whole, _PARTIAL_SUMS):
            xs = unrolled(EXACT_ROWS, _piece_of_row, (X, rows, f))
            lefts = unrolled(EXACT_ROWS, _add_squares, (lefts, xs, load(pair, f, left)))
            rights = unrolled(EXACT_ROWS, _add_squares, (rights, xs, load(pair, d + f, left)))
        left, right = sum_of_each(lefts), sum_of_each(rights)
    if whole < d:
        features = transpose(unrolled(EXACT_ROWS, _end_of_row, (X, rows, whole)))
        for f in range(_PARTIAL_SUMS - 1):
            if whole + f < d:
                to_left, to_right = (
                    features[f] - pair[0, whole + f],
                    features[f] - pair[1, whole + f],
                )
                left, right = left + to_left * to_left, right + to_right * to_right
    return left, right


def exact_score(metric: Any, X: np.ndarray, i: int, Y: np.ndarray, j: int) -> float:
    """The score of X[i] and Y[j] in float64, whose `distance` is the distance by definition."""
    raise NotImplementedError("only compiled code has metrics")


@specialise(exact_score)
def _choose_exact_score(metric: Any, X: Any, i: Any, Y: Any, j: Any) -> Callable[..., float]:
    def of_unit_rows(metric: Any, X: np.ndarray, i: int, Y: np.ndarray, j: int) -> float:
        sq_chord = sq_distance(X, i, Y, j)
        if abs(sq_chord - 2) < NEARLY_SQUARE:  # Rows with no feature in common must tie exactly.
            return 2 - 2 * sum_lanes(_total(_UnfusedProducts(0.0), X, i, Y, j))
        return sq_chord

    if metric.instance_class is Cosine:
        return of_unit_rows
    if issubclass(metric.instance_class, SquaredEuclidean):
        return lambda metric, X, i, Y, j: sq_distance(X, i, Y, j)
    return lambda metric, X, i, Y, j: sum_lanes(score(metric, _total(metric, X, i, Y, j)))


@inline
def distance_at(metric: Any, one_score: float) -> float:
    return sum_lanes(distance(metric, splat(one_score, 1)))


@inline
def settle(X: Any, i: int, Y: Any, picks: np.ndarray) -> tuple[int, float, float]:
    """The pick nearest to X[i], the first among equals, and the two least squared distances."""
    nearest, least, runner_up = picks[0], np.inf, np.inf
    for p in range(len(picks)):
        sq_dist = sq_distance(X, i, Y, signed(picks[p]))
        if sq_dist < least:
            nearest, least, runner_up = picks[p], sq_dist, least
        elif sq_dist < runner_up:
            runner_up = sq_dist
    return nearest, least, runner_up


@kernel
def score_beyond(metric: Any, radius: float) -> float:
    """A score from which every distance is beyond `radius`, found by bisection over the floats."""
    low, high = np.float64(0).view(np.int64), np.float64(np.inf).view(np.int64)
    while high - low > 1:
        middle = low + (high - low) // 2
        if distance_at(metric, np.int64(middle).view(np.float64)) <= radius:
            low = middle
        else:
            high = middle
    return np.int64(high).view(np.float64)


@kernel
def _to_distances(metric: Any, scores: np.ndarray, out: np.ndarray) -> None:
    for at in range(0, len(scores), _PARTIAL_SUMS):
        part = load_first(scores, at, len(scores) - at, _PARTIAL_SUMS)
        store_first(out, at, len(scores) - at, distance(metric, part))


def distance_of(metric: Any, scores: np.ndarray) -> np.ndarray:
    _to_distances(metric, scores, out := np.empty(len(scores)))
    return out
