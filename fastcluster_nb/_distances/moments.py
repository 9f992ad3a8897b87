"""Groups reduced to their means, which is all that sums of squared distances need.

The sum over a group of w |x - y|² is W |x - m|² + S, for its weight W, mean m and scatter S.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._engine.jit import kernel, signed
from .._engine.memory import load_first, store_first
from .._engine.rows import read_only
from .._engine.simd import convert, splat, sum_lanes
from .sums import Groups

_LANES = 8
_CELLS_PER_CALL = 1 << 24  # Python sees Ctrl-C between calls.


class _Moments(NamedTuple):
    """A group's mean is its anchor plus its offset, so that no digit goes on its place in space."""

    anchors: np.ndarray  # A member, and the heaviest if one outweighs the rest.
    offsets: np.ndarray
    weights: np.ndarray
    scatters: np.ndarray


@kernel
def _add_rows(X: np.ndarray, labels: np.ndarray, weights: np.ndarray, moments: _Moments) -> None:
    """Welford's update. A group of equal rows gets exactly their value, and no scatter."""
    d, (anchors, offsets, totals, scatters) = X.shape[1], moments
    for i in range(len(X)):
        if weights[i] > 0:
            group = signed(labels[i])
            before = totals[group]
            totals[group] += weights[i]
            share, squares = weights[i] / totals[group], splat(0.0, _LANES)
            for f in range(0, d, _LANES):
                x, at = convert(load_first(X, i * d + f, d - f, _LANES), np.float64), group * d + f
                offset = load_first(offsets, at, d - f, _LANES)
                deviation = x - load_first(anchors, at, d - f, _LANES) - offset
                if weights[i] > before:
                    store_first(anchors, at, d - f, x)
                    store_first(offsets, at, d - f, deviation * (-before / totals[group]))
                else:
                    store_first(offsets, at, d - f, offset + deviation * share)
                squares += deviation * deviation
            scatters[group] += sum_lanes(squares) * before * share


def group_moments(
    blocks: Iterable[tuple[int, np.ndarray]], labels: np.ndarray, weights: np.ndarray, k: int
) -> tuple[Groups, np.ndarray]:
    """Each group as one point, its mean less an origin, and that origin."""
    moments = None
    for start, X in blocks:
        d = X.shape[1]
        moments = moments or _Moments(np.zeros((k, d)), np.zeros((k, d)), np.zeros(k), np.zeros(k))
        step = max(1, _CELLS_PER_CALL // d)
        for at in range(0, len(X), step):
            _add_rows(X[at : at + step], labels[start + at :], weights[start + at :], moments)
    assert moments is not None
    anchors, offsets, totals, scatters = moments
    # Only a value that all groups share is taken away. Any other would round away some group's
    # detail.
    is_shared = (np.abs(anchors - anchors[0]) <= np.abs(anchors[0]) / 2).all(axis=0)
    origin = np.where(is_shared, anchors[0], 0.0)
    means, members = read_only(anchors - origin + offsets), np.arange(k, dtype=np.uint32)
    return Groups(means, read_only(totals), members, np.arange(1, k + 1), totals, scatters), origin
