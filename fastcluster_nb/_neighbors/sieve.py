"""The tile as a filter for neighbours: the limit under which a row may still be one.

A *level* is a tile score plus its lane's offset, and estimates the exact score times `unit`. If a
row has level v, then any row that is exactly as near or nearer has a level of at most `growth * v +
slack * offset + floor`. So has any row whose exact score times `unit` is at most v.
"""

from typing import Any, NamedTuple

import numpy as np

from .._distances.space import Space
from .._engine.frame import LEAST_BOUND, Frame, make_frame, place
from .._engine.jit import inline
from .._engine.metrics import Expansion
from .._engine.rows import ArrayRows, read_only
from .._engine.simd import Vec
from .._engine.sweep import Sweep

_TASK_CELLS = 1 << 15


class Sieve(NamedTuple):
    metric: Any
    rows: np.ndarray  # As the tile reads them.
    frame: Frame
    unit: float
    offset_share: float  # Of a query's squared norm in the frame.
    growth: float
    slack: float
    floor: float


@inline
def limit_at(sieve: Sieve, levels: Vec, offsets: Vec) -> Vec:
    """The score above which a row is surely further off than one at these levels."""
    return levels * sieve.growth + offsets * sieve.slack + sieve.floor - offsets


def direct_sieve(space: Space, points: np.ndarray) -> Sieve:
    """By the metric itself, whose error is relative to the distance."""
    error, floor = space.tile_error(points.shape[1])
    frame = Frame(np.zeros(points.shape[1], space.panel_type), 1.0, 0.0)
    return Sieve(space.tile, points, frame, 1.0, 0.0, 1 + 4 * error, 0.0, 4 * floor)


@Sweep
def _place_rows(
    task: int,
    worker: int,
    X: np.ndarray,
    step: int,
    frame: Frame,
    out: np.ndarray,
    norms: np.ndarray,
) -> None:
    start = task * step
    place(X[start : start + step], frame.origin, frame.scale, out[start:], norms[start:])


def expansion_sieve(space: Space, points: np.ndarray) -> Sieve:
    """By `Expansion` on a float32 copy: at least twice as fast, but coarse far from the origin."""
    n, d = points.shape
    frame = make_frame(ArrayRows(points).typical_row(), space.magnitude, np.float32)
    framed, half_sq_norms = np.empty((n, d), np.float32), np.empty(n, np.float32)
    step = max(1, _TASK_CELLS // d)
    job = _place_rows(points, step, frame, framed, half_sq_norms)
    job.over(-(-n // step), 80 * _TASK_CELLS, space.n_threads)()
    # With e = frame.error, a level is within e (6 offset + 3 D / 2) of D / 2, for the squared
    # distance D in the frame. That is applied twice: from a level to D, and back.
    growth = (1 + 3 * frame.error) / (1 - 3 * frame.error)
    slack, unit = 6 * frame.error * (1 + growth), frame.scale**2 / 2
    metric = Expansion(half_sq_norms)
    return Sieve(metric, read_only(framed), frame, unit, 0.5, growth, slack, LEAST_BOUND**2)
