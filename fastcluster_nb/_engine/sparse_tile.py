"""`Expansion` for a sparse row against every point at once, from a feature-major table of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .frame import expansion_error, frame_scale
from .jit import inline, signed, unsigned
from .memory import aligned_empty, lanes_of, load_wide, prefetch, round_up, store, unshared_rows
from .packing import panel_lanes
from .simd import fma, full_like
from .sparse_rows import SQ_NORM, Csr, DensePoints, SparseRows
from .sweep import Sweep

_LOOK_AHEAD = 24  # Entries.
_TASK_CELLS = 1 << 13  # A task's part of the table stays in the L1 cache while it is written.


class Table(NamedTuple):
    # Feature f of point j, scaled, is at f * k + j. Loads run on into the next feature's values,
    # which only reach the scores of the padding, and those start from infinity.
    values: np.ndarray
    half_sq_norms: np.ndarray
    k: int
    scale: float
    errors: tuple[float, float]  # `Frame.error` for a row of no entries, and what each entry adds.
    scores: np.ndarray  # Per worker.


def is_worth_a_table(rows: SparseRows) -> bool:
    """A few rows are measured exactly sooner than a table is filled, and get one of no points."""
    return 8 * (rows.n_entries + rows.n_rows) > rows.n_features


def make_table(shape: tuple[int, int], magnitude: float, dtype: DTypeLike, n_workers: int) -> Table:
    """A table for points and rows no larger than `magnitude`."""
    (k, d), lanes = shape, panel_lanes(dtype)
    values = aligned_empty((k * d + lanes,), dtype)
    values[k * d :] = 0
    least = expansion_error(0, dtype)
    return Table(
        values,
        np.full(round_up(k, lanes), np.inf, dtype),
        k,
        frame_scale(magnitude),
        (least, expansion_error(1, dtype) - least),
        unshared_rows(n_workers, round_up(k, lanes), dtype),
    )


@Sweep
def _transpose(
    task: int, worker: int, points: np.ndarray, task_features: int, table: Table
) -> None:
    k, d = points.shape
    for j in range(k):
        point = points[j]
        for f in range(task * task_features, min(d, (task + 1) * task_features)):
            table.values[unsigned(f * k + j)] = point[unsigned(f)] * table.scale


def fill_table(table: Table, points: DensePoints, n_threads: int) -> None:
    k, d = table.k, points.exact.shape[1]
    if k == 0:
        return
    task_features = max(8, _TASK_CELLS // k)
    job = _transpose(points.exact, task_features, table)
    job.over(-(-d // task_features), 50 * k * task_features, n_threads)()
    table.half_sq_norms[:k] = points.norms[:, SQ_NORM] * table.scale * (table.scale / 2)


@inline
def score_row(table: Table, worker: int, X: Csr, i: int) -> tuple[float, float]:
    """Write the worker's `scores`, and return the row's scaled squared norm and its error."""
    start, stop, sq_norm = X.starts[i], X.starts[i + 1], 0.0
    scores, values, k = table.scores[worker], table.values, table.k
    last = len(X.columns) - 1
    for first in range(0, k, lanes_of(values)):
        totals, sq_norm = load_wide(table.half_sq_norms, first), 0.0
        for p in range(start, stop):
            coming = signed(X.columns[unsigned(min(p + _LOOK_AHEAD, last))]) * k + first
            prefetch(values, coming)
            prefetch(values, coming + lanes_of(values) // 2)
            x = X.values[unsigned(p)] * table.scale
            y = load_wide(values, signed(X.columns[unsigned(p)]) * k + first)
            totals, sq_norm = fma(-full_like(y, x), y, totals), sq_norm + x * x
        store(scores, first, totals)
    return sq_norm, table.errors[0] + (stop - start) * table.errors[1]
