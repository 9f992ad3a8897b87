"""Sums of Gaussians in up to three features, in linear time.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule takes that integral with
a relative error of 2 exp(-(π w / 2 h)²), for width w and step h, at any distance. So each point is
spread onto a grid, and then reads its sum off the grid with the same weights. All terms are
positive.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, subroutine
from .._engine.memory import aligned_zeros, item_at, load, store
from .._engine.metrics import Euclidean
from .._engine.simd import Vec, convert, fma, lane_numbers, repeated, splat, sum_lanes, unrolled
from .._engine.sweep import COST_PER_CALL, Sweep
from .._engine.vector_math import half_to_the
from .cloud import Cloud

_STEP = 0.27  # In widths, for an error of 4e-15.
_PART, _PARTS = 8, 5
_WINDOW = _PART * _PARTS  # Nodes along an axis. They reach 5.1 widths, where a weight is 2e-23.
_RATE = 2 * _STEP**2 / math.log(2)
_MOST_NODES, _MOST_CELLS = 2048, 1 << 24  # On a longer axis, positions would lose digits.
_BATCH = 4  # Points with the same window share each visit to its nodes.
_ALL_PARTS, _TASK_BATCHES = _BATCH * _PARTS, 64


class _Grid(NamedTuple):
    """Its axes are the features, and for fewer than three, the first ones have one node."""

    positions: np.ndarray  # Of the points, in steps.
    starts: np.ndarray  # Of the batches, and then the end.
    cells: np.ndarray
    windows: np.ndarray  # Per worker, axis and point of a batch, its weights. Always finite.


@subroutine
def _open_windows(grid: _Grid, batch: int, axis: int, windows: np.ndarray) -> tuple[int, int]:
    """Fill the axis's weights, and return its first node and end."""
    f, first = axis - 3 + grid.positions.shape[1], grid.starts[batch]
    if f < 0:
        windows[axis, :, 0] = 1
        return 0, 1
    node = int(grid.positions[first, f])
    for p in range(grid.starts[batch + 1] - first):
        middle = grid.positions[first + p, f] - node + _WINDOW / 2 - 1
        for at in range(0, _WINDOW, _PART):
            offsets = convert(lane_numbers(_PART), np.float64) + at - middle
            weights = half_to_the(offsets * offsets * _RATE)
            store(windows, (axis * _BATCH + p) * _WINDOW + at, weights)
    return node, node + _WINDOW


@inline
def _last_part(r: int, windows: np.ndarray) -> Vec:
    """Point by point, and part by part."""
    return load(windows, 2 * _BATCH * _WINDOW + r * _PART, _PART)


@inline
def _times_window(p: int, factors: Any, windows: np.ndarray, axis: int, at: int) -> float:
    return factors[p] * item_at(windows, (axis * _BATCH + p) * _WINDOW + at)


@inline
def _weight_of(p: int, weights: np.ndarray, first: int, stop: int) -> float:
    return weights[first + p] if first + p < stop else 0.0


@inline
def _add_part(r: int, cells: np.ndarray, at: int, parts: Any, factors: Any) -> int:
    total = load(cells, at + r * _PART, _PART)
    for p in range(_BATCH):
        total = fma(parts[p * _PARTS + r], factors[p], total)
    store(cells, at + r * _PART, total)
    return r


@inline
def _read_part(r: int, cells: np.ndarray, at: int, totals: Any, factors: Any) -> Vec:
    return fma(load(cells, at + r % _PARTS * _PART, _PART), factors[r // _PARTS], totals[r])


@inline
def _weigh_part(r: int, totals: Any, windows: np.ndarray) -> float:
    return sum_lanes(totals[r] * _last_part(r, windows))


@Sweep
def _spread(
    task: int, worker: int, grid: _Grid, weights: np.ndarray, batches: Any, n_tasks: int
) -> None:
    """A task has every so-manyth line, so a cell's additions are in one order for any number."""
    windows, (_, n_lines, length) = grid.windows[worker], grid.cells.shape
    for b in range(*batches):
        planes, lines = _open_windows(grid, b, 0, windows), _open_windows(grid, b, 1, windows)
        column = _open_windows(grid, b, 2, windows)[0]
        parts = unrolled(_ALL_PARTS, _last_part, (windows,))
        masses = unrolled(_BATCH, _weight_of, (weights, grid.starts[b], grid.starts[b + 1]))
        for plane in range(*planes):
            shares = unrolled(_BATCH, _times_window, (masses, windows, 0, plane - planes[0]))
            for line in range(lines[0] + (task - lines[0]) % n_tasks, lines[1], n_tasks):
                factors = unrolled(_BATCH, _times_window, (shares, windows, 1, line - lines[0]))
                at = (plane * n_lines + line) * length + column
                unrolled(_PARTS, _add_part, (grid.cells, at, parts, factors))


@Sweep
def _read(task: int, worker: int, grid: _Grid, sums: np.ndarray) -> None:
    windows, (_, n_lines, length) = grid.windows[worker], grid.cells.shape
    ones = unrolled(_BATCH, repeated, (1.0,))
    for b in range(task * _TASK_BATCHES, min((task + 1) * _TASK_BATCHES, len(grid.starts) - 1)):
        planes, lines = _open_windows(grid, b, 0, windows), _open_windows(grid, b, 1, windows)
        column = _open_windows(grid, b, 2, windows)[0]
        totals = unrolled(_ALL_PARTS, repeated, (splat(0.0, _PART),))
        for plane in range(*planes):
            shares = unrolled(_BATCH, _times_window, (ones, windows, 0, plane - planes[0]))
            for line in range(*lines):
                factors = unrolled(_BATCH, _times_window, (shares, windows, 1, line - lines[0]))
                at = (plane * n_lines + line) * length + column
                totals = unrolled(_ALL_PARTS, _read_part, (grid.cells, at, totals, factors))
        terms = unrolled(_ALL_PARTS, _weigh_part, (totals, windows))
        for r in range((grid.starts[b + 1] - grid.starts[b]) * _PARTS):
            sums[grid.starts[b] + r // _PARTS] += terms[r]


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


def _form_batches(positions: np.ndarray, shape: tuple[int, ...]) -> tuple[Any, np.ndarray]:
    """An order for the points, and the batches' starts. Only a cube's window repays a sort."""
    n, d = positions.shape
    corners = np.ravel_multi_index(tuple(positions.T.astype(np.int64)), shape[-d:])
    order = np.argsort(corners, kind="stable") if d == 3 else slice(None)
    runs = np.flatnonzero(np.diff(corners[order], prepend=-1))
    places = np.arange(n) - np.repeat(runs, np.diff(runs, append=n))
    return order, np.append(np.flatnonzero(places % _BATCH == 0), n)


def gridded_sums(cloud: Cloud, width: float, shape: tuple[int, ...]) -> np.ndarray:
    """By place, the sums over all points, each one's own term included."""
    (n, d), n_threads = cloud.tree.points.shape, cloud.n_threads
    positions = (cloud.tree.points - cloud.tree.boxes[1, 0]) * (1 / (_STEP * width))
    order, starts = _form_batches(positions, shape)
    windows = aligned_zeros((n_threads, 3, _BATCH, _WINDOW), np.float64)
    grid = _Grid(positions[order], starts, aligned_zeros(shape, np.float64), windows)
    weights, n_batches, cost = np.array(cloud.weights[order]), len(starts) - 1, _point_cost(d) / 2
    n_tasks, step = min(n_threads, _WINDOW) if d == 3 else 1, int(4 * COST_PER_CALL / cost)
    cloud.progress.begin("density", n_batches)
    for first in range(0, n_batches, step):
        count = min(step, n_batches - first)
        job = _spread(grid, weights, (first, first + count), n_tasks)
        job.over(n_tasks, count * cost / n_tasks, n_threads)()
        cloud.progress.advance(count)
    sums = np.zeros(n)
    _read(grid, sums).over(-(-n_batches // _TASK_BATCHES), _TASK_BATCHES * cost, n_threads)()
    sums[order] = sums * (2 * _STEP / math.sqrt(math.pi)) ** d
    return sums
