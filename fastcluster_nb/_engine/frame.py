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

from .endings import MarkBelow, TwoLeast, begin_two_least
from .jit import inline, kernel, method
from .memory import lanes_of, load_first, load_wide, prefetch_stream, store_first
from .metrics import Expansion
from .packing import pack, prefetch_rows
from .simd import Vec, convert, fma, full_like, maximum, splat, sqrt, sum_lanes
from .target import LANES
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


seat, pack_framed, screen = map(method, ["seat", "pack", "screen"])
prefetch_framed, rivals, mark_within = map(method, ["prefetch", "rivals", "mark_within"])


class Targets(NamedTuple):
    """The rows that a panel is scored against."""

    exact: np.ndarray  # float64, in the data's coordinates.
    framed: np.ndarray  # In the frame, of the panel's type.
    half_sq_norms: np.ndarray


class Frame(NamedTuple):
    """Its methods are the float screen. `ByteFrame` has the same ones."""

    origin: np.ndarray
    scale: float
    error: float  # (d + 6) u above, with room for the roundings in applying it.

    def seat(self, worker: int, start: int) -> Frame:
        """The screen for one worker, whose rows are numbered from `start`."""
        return self

    def pack(self, panel: np.ndarray, X: np.ndarray, rows: np.ndarray) -> Vec:
        """Pack `X[rows]` in the frame, and return their squared norms there."""
        pack(panel, X, rows, self.origin, self.scale)
        sq_norms = full_like(load_wide(panel, 0), 0.0)
        for f in range(X.shape[1]):
            x = load_wide(panel, f * lanes_of(panel))
            sq_norms = fma(x, x, sq_norms)
        return sq_norms

    def prefetch(self, X: np.ndarray, rows: np.ndarray) -> None:
        """Start fetching what `pack` will read."""
        prefetch_rows(X, rows)

    def screen(
        self, targets: Targets, panel: np.ndarray, sq_norms: Vec, picks: np.ndarray
    ) -> tuple[Vec, Vec, Vec, int]:
        """For each lane a pick, a bound above on its distance, and one below on every other pick's.

        The pick is the nearest wherever upper < lower. The other lanes are for `settle`. The last
        item counts pairs that were measured singly.
        """
        metric, state = Expansion(targets.half_sq_norms), begin_two_least(sq_norms)
        least, index, runner_up = scan(metric, TwoLeast(), state, panel, targets.framed, picks)
        upper, lower = bound_distances(self.error, sq_norms, least, runner_up)
        return index, upper, lower, 0

    def rivals(self, lane: int, picks: np.ndarray) -> tuple[np.ndarray, np.float32]:
        """After `screen`, a lane's possibly nearest picks, and a bound below on the rest."""
        return picks, np.float32(np.inf)

    def mark_within(
        self, targets: Targets, panel: np.ndarray, limits: Vec, picks: np.ndarray, marks: np.ndarray
    ) -> None:
        """Give each pick a word of the lanes whose score may be within their `score_limit`."""
        metric = Expansion(targets.half_sq_norms)
        scan(metric, MarkBelow(limits, marks), 0, panel, targets.framed, picks)


def panel_type(n_features: int) -> type[np.floating]:
    """The narrowest type that can screen rows of this width."""
    return np.float32 if n_features <= _WIDEST_FOR_FLOAT32 else np.float64


def screen_cost(n_picks: float, n_features: int) -> float:
    """The cost of screening one row, in multiply-adds. The ending costs as much as six features."""
    return n_picks * (n_features + 6)


def _scale_exponent(magnitude: float) -> int:
    return min(_LARGEST_EXPONENT - math.frexp(magnitude)[1], 500)  # The square stays finite.


def frame_scale(magnitude: float) -> float:
    return math.ldexp(1, _scale_exponent(magnitude))


def expansion_error(d: int, dtype: DTypeLike) -> float:
    # The float64 term covers the targets' norms and the exact distance that defines "nearest".
    roundoff = 2.0**-24 if np.dtype(dtype).itemsize == 4 else 2.0**-53
    return (1.02 * d + 16) * roundoff + 3 * d * 2.0**-53


def make_frame(origin: np.ndarray, magnitude: float, dtype: DTypeLike) -> Frame:
    """A frame for panels of `dtype`, and values no larger than `magnitude`."""
    # Packing applies the scale in the origin's type.
    if np.dtype(dtype).itemsize == 8 or abs(_scale_exponent(magnitude)) > 120:
        origin = origin.astype(np.float64)
    return Frame(origin, frame_scale(magnitude), expansion_error(len(origin), dtype))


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
    d = points.shape[1]
    for j in range(len(points)):
        squares = splat(0.0, LANES)
        for f in range(0, d, LANES):
            prefetch_stream(points, j * d + f)
            point, shift = (
                load_first(points, j * d + f, d - f, LANES),
                load_first(origin, f, d - f, LANES),
            )
            coordinates = (convert(point, squares) - convert(shift, squares)) * scale
            store_first(framed, j * d + f, d - f, coordinates)
            squares = fma(coordinates, coordinates, squares)
        half_sq_norms[j] = sum_lanes(squares) / 2


@inline
def bound_distances(error: float, sq_norms: Vec, above: Vec, below: Vec) -> tuple[Vec, Vec]:
    """A bound above on the distance that has the first scores, and one below for the second."""
    margin = sq_norms * (6 * error)
    sq_upper = (sq_norms + above * 2.0 + margin) * (1 / (1 - 3 * error))
    sq_lower = (sq_norms + below * 2.0 - margin) * (1 / (1 + 3 * error))
    upper = sqrt(convert(maximum(sq_upper, 0.0), np.float32)) * ROUND_UP + LEAST_BOUND
    lower = sqrt(convert(maximum(sq_lower, 0.0), np.float32)) * ROUND_DOWN - LEAST_BOUND
    return upper, lower


@inline
def bound_settled(
    least: float, runner_up: float, scale: float, floor: np.float32
) -> tuple[np.float32, np.float32]:
    """The same bounds from exact squared distances, and a `floor` under those not measured."""
    lower = np.float32(math.sqrt(runner_up) * scale * ROUND_DOWN - LEAST_BOUND)
    upper = np.float32(math.sqrt(least) * scale * ROUND_UP + LEAST_BOUND)
    return upper, lower if lower < floor else floor


@inline
def score_limit(error: float, sq_norms: Vec, sq_radii: Vec) -> Vec:
    """The score above which a target is surely further off than the radius, given in the frame."""
    reach = (sq_radii + LEAST_BOUND**2) * (1 + 3 * error)
    return (reach + sq_norms * (6 * error) - sq_norms) * 0.5
