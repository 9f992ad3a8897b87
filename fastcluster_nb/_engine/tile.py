"""The distance tile: a panel of rows scored against other rows, without leaving registers.

A *metric* is a named tuple with `initial(j)`, the score of row j before any feature, and
`accumulate(total, x, y)`. An *ending* is a named tuple with `update(state, j, scores)`, which folds
one row's scores into its state and returns the new state. Each pairing is compiled when first used.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .jit import inline, method, unsigned
from .memory import lanes_of, load_wide
from .metrics import accumulate, initial
from .simd import Vec, full_like, unrolled
from .target import DEPTH

update = method("update")


@inline
def _pick(r: int, picks: np.ndarray, first: int) -> int:
    # Past the end the last pick repeats, so that the inner loop has one shape.
    return picks[unsigned(min(first + r, len(picks) - 1))]


@inline
def _begin_row(r: int, metric: Any, rows: Any, like: Vec) -> Vec:
    return full_like(like, initial(metric, rows[r]))


@inline
def _add_feature(r: int, metric: Any, totals: Any, x: Vec, Y: np.ndarray, rows: Any, f: int) -> Vec:
    return accumulate(metric, totals[r], x, full_like(x, Y[rows[r], unsigned(f)]))


def _define_tile(depth: int) -> Callable[..., Any]:
    def tile(
        metric: Any,
        ending: Any,
        state: Any,
        panel: np.ndarray,
        Y: np.ndarray,
        picks: np.ndarray,
        first: int,
    ) -> Any:
        rows = unrolled(depth, _pick, (picks, first))
        totals = unrolled(depth, _begin_row, (metric, rows, load_wide(panel, 0)))
        for f in range(Y.shape[1]):
            x = load_wide(panel, f * lanes_of(panel))
            totals = unrolled(depth, _add_feature, (metric, totals, x, Y, rows, f))
        for r in range(depth):
            if first + r < len(picks):
                state = update(ending, state, rows[r], totals[r])
        return state

    return inline(tile)


# Anything shallower than half would wait on the latency of its multiply-adds, and save nothing.
_full_tile, _half_tile = _define_tile(DEPTH), _define_tile(DEPTH // 2)


@inline
def scan(
    metric: Any, ending: Any, state: Any, panel: np.ndarray, Y: np.ndarray, picks: np.ndarray
) -> Any:
    """Give `ending` the panel's scores against each row `Y[j]`, for j in `picks` and in that order.

    `picks` is unsigned. Scores have the panel's type and accumulate in feature order.
    """
    first = 0
    while len(picks) - first > DEPTH // 2:
        state = _full_tile(metric, ending, state, panel, Y, picks, first)
        first += DEPTH
    if first < len(picks):
        state = _half_tile(metric, ending, state, panel, Y, picks, first)
    return state
