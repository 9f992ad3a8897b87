"""Groups reduced to their means, which is all that sums of squared distances need.

The sum over a group of w |x - y|² is W |x - m|² + S, for its weight W, mean m and scatter S.
"""

from collections.abc import Iterable

import numpy as np

from .._engine.jit import kernel, signed
from .._engine.memory import load_first, store_first
from .._engine.rows import read_only
from .._engine.simd import convert, splat, sum_lanes
from .sums import Groups

_LANES = 8
_CELLS_PER_CALL = 1 << 24  # Python sees Ctrl-C between calls.


@kernel
def _add_rows(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    means: np.ndarray,
    totals: np.ndarray,
    scatters: np.ndarray,
) -> None:
    """Welford's update. A group of equal rows gets exactly their value, and no scatter."""
    d = X.shape[1]
    for i in range(len(X)):
        if weights[i] > 0:
            group = signed(labels[i])
            before = totals[group]
            totals[group] += weights[i]
            share, squares = weights[i] / totals[group], splat(0.0, _LANES)
            for f in range(0, d, _LANES):
                x = convert(load_first(X, i * d + f, d - f, _LANES), np.float64)
                mean = load_first(means, group * d + f, d - f, _LANES)
                deviation = x - load_first(origin, f, d - f, _LANES) - mean
                store_first(means, group * d + f, d - f, mean + deviation * share)
                squares += deviation * deviation
            scatters[group] += sum_lanes(squares) * before * share


def group_moments(
    blocks: Iterable[tuple[int, np.ndarray]],
    labels: np.ndarray,
    weights: np.ndarray,
    k: int,
    origin: np.ndarray,
) -> Groups:
    """Each group as one point, its mean less `origin`."""
    means, totals, scatters = np.zeros((k, len(origin))), np.zeros(k), np.zeros(k)
    step = max(1, _CELLS_PER_CALL // len(origin))
    for start, X in blocks:
        for at in range(0, len(X), step):
            rest = slice(start + at, None)
            _add_rows(
                X[at : at + step], labels[rest], weights[rest], origin, means, totals, scatters
            )
    members = np.arange(k, dtype=np.uint32)
    return Groups(
        read_only(means), read_only(totals), members, np.arange(1, k + 1), totals, scatters
    )
