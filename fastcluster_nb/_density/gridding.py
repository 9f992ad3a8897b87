"""Sums of Gaussians in up to three features, in linear time.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule takes that integral with
a relative error of 2 exp(-(π w / 2 h)²), for width w and step h, at any distance. So each point is
spread onto a grid, and then reads its sum off the grid with the same weights. All terms are
positive.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline
from .._engine.memory import aligned_empty, aligned_zeros, item_at, load, store
from .._engine.metrics import Euclidean
from .._engine.simd import Vec, convert, fma, lane_numbers, splat, sum_lanes, unrolled
from .._engine.sweep import COST_PER_CALL, Sweep
from .._engine.vector_math import half_to_the
from .cloud import Cloud

_STEP = 0.27  # In widths, for an error of 4e-15.
_PART, _PARTS = 8, 5
_WINDOW = _PART * _PARTS  # Nodes along an axis. They reach 5.1 widths, where a weight is 2e-23.
_RATE = 2 * _STEP**2 / math.log(2)
_MOST_NODES, _MOST_CELLS = 2048, 1 << 24  # On a longer axis, positions would lose digits.
_TASK_ROWS = 256


class _Grid(NamedTuple):
    """Its axes are the features, and for fewer than three, the first ones have one node."""

    points: np.ndarray
    lows: np.ndarray
    inverse_step: float
    cells: np.ndarray
    windows: np.ndarray  # Per worker and axis, a point's weights.


@inline
def _open_window(grid: _Grid, i: int, axis: int, windows: np.ndarray) -> tuple[int, int]:
    """Fill the axis's weights, and return its first node and end."""
    f = axis - 3 + grid.points.shape[1]
    if f < 0:
        windows[axis, 0] = 1
        return 0, 1
    position = (grid.points[i, f] - grid.lows[f]) * grid.inverse_step
    offsets = convert(lane_numbers(_PART), np.float64) - (
        position - int(position) + _WINDOW / 2 - 1
    )
    for at in range(0, _WINDOW, _PART):
        store(windows, axis * _WINDOW + at, half_to_the((offsets + at) * (offsets + at) * _RATE))
    return int(position), int(position) + _WINDOW


@inline
def _last_part(r: int, windows: np.ndarray) -> Vec:
    return load(windows, 2 * _WINDOW + r * _PART, _PART)


@inline
def _add_part(r: int, cells: np.ndarray, at: int, parts: Any, factor: float) -> int:
    store(cells, at + r * _PART, fma(parts[r], factor, load(cells, at + r * _PART, _PART)))
    return r


@inline
def _read_part(r: int, cells: np.ndarray, at: int, totals: Any, factor: float) -> Vec:
    return fma(load(cells, at + r * _PART, _PART), factor, totals[r])


@inline
def _nothing(r: int) -> Vec:
    return splat(0.0, _PART)


@Sweep
def _spread(
    task: int, worker: int, grid: _Grid, weights: np.ndarray, first: int, n_tasks: int
) -> None:
    """A task has every so-manyth line, so a cell's additions are in one order for any number."""
    windows, (_, n_lines, length) = grid.windows[worker], grid.cells.shape
    for i in range(first, first + len(weights)):
        planes, lines = _open_window(grid, i, 0, windows), _open_window(grid, i, 1, windows)
        column = _open_window(grid, i, 2, windows)[0]
        parts = unrolled(_PARTS, _last_part, (windows,))
        for plane in range(*planes):
            weight = weights[i - first] * item_at(windows, plane - planes[0])
            for line in range(lines[0] + (task - lines[0]) % n_tasks, lines[1], n_tasks):
                factor = weight * item_at(windows, _WINDOW + line - lines[0])
                at = (plane * n_lines + line) * length + column
                unrolled(_PARTS, _add_part, (grid.cells, at, parts, factor))


@Sweep
def _read(task: int, worker: int, grid: _Grid, sums: np.ndarray) -> None:
    windows, (_, n_lines, length) = grid.windows[worker], grid.cells.shape
    for i in range(task * _TASK_ROWS, min((task + 1) * _TASK_ROWS, len(sums))):
        planes, lines = _open_window(grid, i, 0, windows), _open_window(grid, i, 1, windows)
        column, totals = _open_window(grid, i, 2, windows)[0], unrolled(_PARTS, _nothing, ())
        for plane in range(*planes):
            for line in range(*lines):
                factor = item_at(windows, plane - planes[0]) * item_at(
                    windows, _WINDOW + line - lines[0]
                )
                at = (plane * n_lines + line) * length + column
                totals = unrolled(_PARTS, _read_part, (grid.cells, at, totals, factor))
        total = _nothing(0)
        for r in range(_PARTS):
            total = fma(totals[r], _last_part(r, windows), total)
        sums[i] = sum_lanes(total)


def grid_shape(
    cloud: Cloud, width: float, reach: float, pair_cost: float
) -> tuple[int, ...] | None:
    """None unless the grid is possible, and faster than the pairs within `reach` widths."""
    d = cloud.tree.points.shape[1]
    if not (cloud.has_boxes and d <= 3 and type(cloud.metric) is Euclidean):
        return None
    with np.errstate(over="ignore"):
        spans = np.ptp(cloud.tree.boxes[1], axis=0) / width
    if not spans.max() < _MOST_NODES * _STEP:
        return None
    shape = (1,) * (3 - d) + tuple(int(span / _STEP) + _WINDOW + 1 for span in spans)
    near_share = math.prod(min(1, 2 * reach / max(span, 1)) for span in spans)  # If they are even.
    cost = cloud.n * _point_cost(d) + 100 * math.prod(shape)
    is_faster = cost < cloud.n**2 / 2 * near_share * pair_cost
    return shape if is_faster and math.prod(shape) <= _MOST_CELLS else None


def _point_cost(d: int) -> float:
    return (12 if d < 3 else 20) * _WINDOW**d + 6000 * d  # A cube is too large for the L1 cache.


def gridded_sums(cloud: Cloud, width: float, shape: tuple[int, ...]) -> np.ndarray:
    """By place, the sums over all points, each one's own term included."""
    (n, d), n_threads, points = cloud.tree.points.shape, cloud.n_threads, cloud.tree.points
    windows = aligned_empty((n_threads, 4, _WINDOW), np.float64)
    cells, cost = aligned_zeros(shape, np.float64), _point_cost(d) / 2
    grid = _Grid(points, cloud.tree.boxes[1, 0], 1 / (_STEP * width), cells, windows)
    n_tasks, step = min(n_threads, _WINDOW) if d == 3 else 1, int(4 * COST_PER_CALL / cost)
    cloud.progress.begin("density", n)
    for first in range(0, n, step):
        weights = cloud.weights[first : first + step]
        _spread(grid, weights, first, n_tasks).over(
            n_tasks, len(weights) * cost / n_tasks, n_threads
        )()
        cloud.progress.advance(len(weights))
    sums = np.empty(n)
    _read(grid, sums).over(-(-n // _TASK_ROWS), _TASK_ROWS * cost, n_threads)()
    return sums * (2 * _STEP / math.sqrt(math.pi)) ** d
