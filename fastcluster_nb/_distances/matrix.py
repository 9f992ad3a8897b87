"""Filling a matrix of distances with the tile."""

from typing import Any, NamedTuple

import numpy as np

from .._base.inputs import Data
from .._engine.budget import can_cache, require_memory
from .._engine.endings import StoreDistances
from .._engine.jit import inline
from .._engine.memory import aligned_empty, lanes_of, load_first, round_up, store_first
from .._engine.packing import make_panel_groups, pack, panel_lanes
from .._engine.rows import read_only
from .._engine.simd import Vec, transpose, unrolled
from .._engine.sweep import Sweep
from .._engine.target import DEPTH
from .._engine.tile import scan
from .space import Space

_TASK_ROWS = 256  # Enough that packing Y again for each task costs about 1%.
_POSITIONS = np.arange(_TASK_ROWS, dtype=np.uint32)
# A task's panels stay in the L1 cache while its rows pass, so each row is written in a long run.
_PANEL_GROUP_BYTES, _MOST_PANELS = 1 << 15, 32
_COST_TO_WRITE = 30
_LEAST_COST_TO_MIRROR = 80  # Per pair. Cheaper distances are computed twice sooner than copied.
_SQUARE = 8


class _Plan(NamedTuple):
    positions: np.ndarray
    origin: np.ndarray
    panels: np.ndarray  # Per worker, a group of them.
    first_column: int
    skips_lower: bool


@Sweep
def _store_distances(
    task: int, worker: int, metric: Any, X: np.ndarray, Y: np.ndarray, plan: _Plan, out: np.ndarray
) -> None:
    # Y goes in the lanes, so that a row of scores is a contiguous piece of a row of `out`.
    panels, lanes = plan.panels[worker], lanes_of(plan.panels)
    n_groups = -(-len(Y) // (len(panels) * lanes))
    start, first = task // n_groups * _TASK_ROWS, task % n_groups * len(panels) * lanes
    X, Y, out = X[start : start + _TASK_ROWS], Y[first : first + len(panels) * lanes], out[start:]
    if plan.skips_lower and first + len(Y) <= start:
        return
    for at in range(0, len(Y), lanes):
        pack(panels[at // lanes], Y[at:], plan.positions[: len(Y) - at], plan.origin, 1.0)
    strip = DEPTH if len(Y) > lanes else _TASK_ROWS
    for row in range(0, len(X), strip):
        picks = plan.positions[row : min(row + strip, len(X))]
        for at in range(0, len(Y), lanes):
            ending = StoreDistances(metric, out, plan.first_column + first + at, len(Y) - at)
            scan(metric, ending, 0, panels[at // lanes], X, picks)


@inline
def _load_row(r: int, out: np.ndarray, row: int, column: int) -> Vec:
    n = len(out)
    return load_first(out, (row + r) * n + column, n - column, _SQUARE)


@Sweep
def _mirror(task: int, worker: int, out: np.ndarray) -> None:
    """Copy into a band of rows, left of the diagonal's square, from the columns above it."""
    n, start = len(out), task * _TASK_ROWS
    for first in range(0, start, 8 * _SQUARE):
        for i in range(start, min(n, start + _TASK_ROWS), _SQUARE):
            for j in range(first, first + 8 * _SQUARE, _SQUARE):
                square = transpose(unrolled(_SQUARE, _load_row, (out, j, i)))
                for r in range(_SQUARE):
                    store_first(out, (i + r) * n + j, _SQUARE * (i + r < n), square[r])


def store_distances(
    metric: Any,
    X: np.ndarray,
    Y: np.ndarray,
    out: np.ndarray,
    panel_type: np.dtype,
    n_threads: int,
    first_column: int = 0,
) -> None:
    """Set `out[i, first_column + j]` to the distance from X[i] to Y[j]. All are C-contiguous."""
    (n, d), lanes = X.shape, panel_lanes(panel_type)
    pair_cost = d * metric.cost * panel_type.itemsize / 4
    fitting = _PANEL_GROUP_BYTES // (d * lanes * panel_type.itemsize)
    n_panels = max(1, min(fitting, _MOST_PANELS, -(-len(Y) // lanes)))
    n_bands = -(-n // _TASK_ROWS)
    n_tasks = n_bands * -(-len(Y) // (n_panels * lanes))
    n_threads = min(n_threads, n_tasks)
    is_mirrored = (
        X is Y and out.shape == (n, n) and n_bands > 2 and pair_cost >= _LEAST_COST_TO_MIRROR
    )
    is_mirrored &= can_cache(out.nbytes)  # A larger memmap would be read back from the disk.
    panels = make_panel_groups(n_threads, n_panels, d, panel_type)
    plan = _Plan(_POSITIONS, np.zeros(d, panel_type), panels, first_column, is_mirrored)
    task_cost = (
        min(round_up(n, DEPTH), _TASK_ROWS) * n_panels * lanes * (pair_cost + _COST_TO_WRITE)
    )
    job = _store_distances(metric, read_only(X), read_only(Y), plan, out)
    job.over(n_tasks, task_cost, n_threads)()
    if is_mirrored:
        _mirror(out).over(n_bands, n * _TASK_ROWS * _COST_TO_WRITE, n_threads)()


def empty_matrix(shape: tuple[int, int], dtype: np.dtype, what: str = "distance") -> np.ndarray:
    require_memory(shape[0] * shape[1] * dtype.itemsize, f"A {what} matrix of shape {shape}")
    return aligned_empty(shape, dtype)


def fill_matrix(space: Space, X: Data, Y: Data, out: np.ndarray) -> None:
    """Write the distances from the rows of X to those of Y. The longer is read in blocks."""
    space.check_representable(out.dtype)
    is_narrow = space.fits_float32 and out.dtype == space.result_type == np.float32
    panel_type = np.dtype(np.float32 if is_narrow else np.float64)
    if is_narrow and space.metric.embed:
        space = space.narrowed(X)
    is_tall = X.rows.n_rows >= Y.rows.n_rows
    short = space.points(Y if is_tall else X)
    if X is Y:
        store_distances(space.tile, short, short, out, panel_type, space.n_threads)
        return
    for start, block in space.blocks(X if is_tall else Y):
        if is_tall:
            store_distances(space.tile, block, short, out[start:], panel_type, space.n_threads)
        else:
            store_distances(space.tile, short, block, out, panel_type, space.n_threads, start)
