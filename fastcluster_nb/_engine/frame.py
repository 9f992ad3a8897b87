"""Coordinates in which the tile is a safe filter, and the bounds that its scores prove.

Rows are shifted by an origin among the data and scaled by a power of two, so float32 can screen
data of any type, offset and size. Let u be the panel's unit roundoff, and in the frame N = |x|² and
D = |x - y|². Rounding x and y, and every step of `Expansion`, leave the estimate N + 2 score within
(d + 6) u (|x| + |y|)² of D. As |y| <= |x| + √D, that is at most (d + 6) u (6 N + 3 D): the margin
depends on the row and the distance alone, and one far-off y costs the other rows nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .endings import TwoLeast, begin_two_least
from .jit import inline, kernel
from .memory import lanes_of, load_wide
from .metrics import Expansion
from .packing import pack
from .simd import Vec, convert, fma, full_like, maximum, sqrt
from .tile import scan

# Bounds are float32 distances in the frame. After up to four roundings these factors still leave a
# bound on its safe side, by more than the error of the exact distance itself.
ROUND_UP, ROUND_DOWN = 1 + 2.0**-21, 1 - 2.0**-21
LEAST_BOUND = 2.0**-50  # Exceeds all that underflow can take from a distance.
_LARGEST_EXPONENT = 40  # Of a coordinate. Squares are then far from both ends of float32's range.
# A row whose squared norm in the frame is at most MOST_SQ_NORM is safe to screen, and its values
# are at most HEADROOM times the magnitude that the frame was made for.
MOST_SQ_NORM, HEADROOM = 2.0**108, 2.0**16
_WIDEST_FOR_FLOAT32 = 100_000  # Features. Beyond this, second-order rounding terms would count.


class Frame(NamedTuple):
    origin: np.ndarray
    scale: float
    error: float  # (d + 6) u above, with room for the roundings in applying it.


class Targets(NamedTuple):
    """The rows that a panel is scored against."""

    exact: np.ndarray  # float64, in the data's coordinates.
    framed: np.ndarray  # In the frame, of the panel's type.
    half_sq_norms: np.ndarray


def panel_type(n_features: int) -> type[np.floating]:
    """The narrowest type that can screen rows of this width."""
    return np.float32 if n_features <= _WIDEST_FOR_FLOAT32 else np.float64


def screen_cost(n_picks: float, n_features: int) -> float:
    """The cost of screening one row, in multiply-adds. The ending costs as much as six features."""
    return n_picks * (n_features + 6)


def make_frame(origin: np.ndarray, magnitude: float, dtype: DTypeLike) -> Frame:
    """A frame for panels of `dtype`, and values no larger than `magnitude`."""
    d, is_narrow = len(origin), np.dtype(dtype).itemsize == 4
    exponent = min(_LARGEST_EXPONENT - math.frexp(magnitude)[1], 500)  # The square stays finite.
    if not is_narrow or abs(exponent) > 120:  # Packing applies the scale in the origin's type.
        origin = origin.astype(np.float64)
    # The float64 term covers the targets' norms and the exact distance that defines "nearest".
    error = (1.02 * d + 16) * (2.0**-24 if is_narrow else 2.0**-53) + 3 * d * 2.0**-53
    return Frame(origin, math.ldexp(1, exponent), error)


def make_targets(shape: tuple[int, int], dtype: DTypeLike) -> Targets:
    return Targets(np.empty(shape), np.empty(shape, dtype), np.empty(shape[0], dtype))


def set_targets(targets: Targets, frame: Frame, points: np.ndarray) -> None:
    targets.exact[:] = points
    place(points, frame.origin, frame.scale, targets.framed, targets.half_sq_norms)


@kernel
def place(
    points: np.ndarray,
    origin: np.ndarray,
    scale: float,
    framed: np.ndarray,
    half_sq_norms: np.ndarray,
) -> None:
    """Write `points` in a frame's coordinates, and what `Expansion` needs of them."""
    for j in range(len(points)):
        sq_norm = 0.0
        for f in range(points.shape[1]):
            framed[j, f] = coordinate = (np.float64(points[j, f]) - origin[f]) * scale
            sq_norm += coordinate * coordinate
        half_sq_norms[j] = sq_norm / 2


@inline
def pack_framed(panel: np.ndarray, frame: Frame, X: np.ndarray, rows: np.ndarray) -> Vec:
    """Pack `X[rows]` in the frame, and return their squared norms there."""
    pack(panel, X, rows, frame.origin, frame.scale)
    sq_norms = full_like(load_wide(panel, 0), 0.0)
    for f in range(X.shape[1]):
        x = load_wide(panel, f * lanes_of(panel))
        sq_norms = fma(x, x, sq_norms)
    return sq_norms


@inline
def screen(
    frame: Frame, targets: Targets, panel: np.ndarray, sq_norms: Vec, picks: np.ndarray
) -> tuple[Vec, Vec, Vec]:
    """For each lane a pick, a bound above on its distance, and one below on every other pick's.

    The pick is the nearest wherever upper < lower. The other lanes are for `settle`.
    """
    metric, state = Expansion(targets.half_sq_norms), begin_two_least(sq_norms)
    least, index, runner_up = scan(metric, TwoLeast(), state, panel, targets.framed, picks)
    margin = sq_norms * (6 * frame.error)
    sq_upper = (sq_norms + least * 2.0 + margin) * (1 / (1 - 3 * frame.error))
    sq_lower = (sq_norms + runner_up * 2.0 - margin) * (1 / (1 + 3 * frame.error))
    upper = sqrt(convert(maximum(sq_upper, 0.0), np.float32)) * ROUND_UP + LEAST_BOUND
    lower = sqrt(convert(maximum(sq_lower, 0.0), np.float32)) * ROUND_DOWN - LEAST_BOUND
    return index, upper, lower


@inline
def score_limit(frame: Frame, sq_norms: Vec, sq_radii: Vec) -> Vec:
    """The score above which a target is surely further off than the radius, given in the frame."""
    reach = (sq_radii + LEAST_BOUND**2) * (1 + 3 * frame.error)
    return (reach + sq_norms * (6 * frame.error) - sq_norms) * 0.5
