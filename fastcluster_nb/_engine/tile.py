"""The distance tile: a panel of rows scored against other rows, without leaving registers.

A *metric* is a named tuple with `initial(j)`, the score of row j before any feature, and
`accumulate(total, x, y)`. An *ending* is a named tuple with `update(state, j, scores)`, which folds
one row's scores into its state and returns the new state. Each pairing is compiled when first used.
"""

from typing import Any

import numpy as np

from .jit import inline, method
from .memory import lanes_of, load_wide
from .simd import Vec, full_like, unrolled
from .target import DEPTH

_initial, _accumulate, _update = map(method, ["initial", "accumulate", "update"])


@inline
def _pick(r: int, picks: np.ndarray, first: int) -> int:
    # Past the end the last pick repeats, so that the inner loop has one shape.
    return picks[np.uint64(min(first + r, len(picks) - 1))]


@inline
def _begin_row(r: int, metric: Any, rows: Any, like: Vec) -> Vec:
    return full_like(like, _initial(metric, rows[r]))


@inline
def _add_feature(r: int, metric: Any, totals: Any, x: Vec, Y: np.ndarray, rows: Any, f: int) -> Vec:
    return _accumulate(metric, totals[r], x, full_like(x, Y[rows[r], np.uint64(f)]))


@inline
def scan(
    metric: Any, ending: Any, state: Any, panel: np.ndarray, Y: np.ndarray, picks: np.ndarray
) -> Any:
    """Give `ending` the panel's scores against each row `Y[j]`, for j in `picks` and in that order.

    `picks` is unsigned. Scores have the panel's type and accumulate in feature order.
    """
    for first in range(0, len(picks), DEPTH):
        rows = unrolled(DEPTH, _pick, (picks, first))
        totals = unrolled(DEPTH, _begin_row, (metric, rows, load_wide(panel, 0)))
        for f in range(Y.shape[1]):
            x = load_wide(panel, f * lanes_of(panel))
            totals = unrolled(DEPTH, _add_feature, (metric, totals, x, Y, rows, f))
        for r in range(DEPTH):
            if first + r < len(picks):
                state = _update(ending, state, rows[r], totals[r])
    return state
