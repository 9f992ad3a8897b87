"""The definition of distance and of "nearest", which every fast path must reproduce."""

import numpy as np

from .jit import inline, signed, unsigned
from .memory import load
from .simd import convert, splat, sum_lanes

# The same on every CPU, and with no fused multiply-add, so that near-ties fall the same way on all.
_PARTIAL_SUMS = 8


@inline
def sq_distance(X: np.ndarray, i: int, Y: np.ndarray, j: int) -> float:
    """|X[i] - Y[j]|² by direct float64 differences. `Y` is float64."""
    d = X.shape[1]
    whole = d & -_PARTIAL_SUMS
    total = 0.0
    if whole:
        partial = splat(0.0, _PARTIAL_SUMS)
        for f in range(0, whole, _PARTIAL_SUMS):
            x = convert(load(X, i * d + f, _PARTIAL_SUMS), np.float64)
            differences = x - load(Y, j * d + f, _PARTIAL_SUMS)
            partial += differences * differences
        total = sum_lanes(partial)
    for f in range(d & (_PARTIAL_SUMS - 1)):
        at = unsigned(whole + f)
        difference = X[unsigned(i), at] - Y[unsigned(j), at]
        total += difference * difference
    return total


@inline
def settle(X: np.ndarray, i: int, Y: np.ndarray, picks: np.ndarray) -> tuple[int, float, float]:
    """The pick nearest to X[i], the first among equals, and the two least squared distances."""
    nearest, least, runner_up = picks[0], np.inf, np.inf
    for p in range(len(picks)):
        sq_dist = sq_distance(X, i, Y, signed(picks[p]))
        if sq_dist < least:
            nearest, least, runner_up = picks[p], sq_dist, least
        elif sq_dist < runner_up:
            runner_up = sq_dist
    return nearest, least, runner_up
