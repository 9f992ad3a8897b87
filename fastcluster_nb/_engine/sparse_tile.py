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

_FEW_POINTS, _FEATURES_PER_ENTRY = 4, 2
_LOOK_AHEAD = 24  # Entries.
_TASK_CELLS = 1 << 13  # A task's part of the table stays in the L1 cache while it is written.


class FeatureTable(NamedTuple):
    # Feature f of point j, scaled, is at f * k + j. Loads run on into the next feature's values,
    # which only reach the scores of the padding, and those start from infinity. It may be empty.
    values: np.ndarray
    half_sq_norms: np.ndarray
    k: int
    scale: float
    errors: tuple[float, float]  # `Frame.error` for a row of no entries, and what each entry adds.
    scores: np.ndarray  # Per worker.


def make_table(
    rows: SparseRows, k: int, magnitude: float, dtype: DTypeLike, n_workers: int
) -> FeatureTable:
    """A table for points and rows no larger than `magnitude`."""
    d, lanes = rows.n_features, panel_lanes(dtype)
    # A few rows, or a few points, are scored sooner straight from the points.
    is_worth_filling = k > _FEW_POINTS and _FEATURES_PER_ENTRY * rows.n_entries > d
    values = aligned_empty(((k * d + lanes) * is_worth_filling,), dtype)
    values[k * d :] = 0
    least = expansion_error(0, dtype)
    scores = unshared_rows(n_workers, round_up(k, lanes), dtype)
    scores.fill(np.inf)
    return FeatureTable(
        values,
        np.full(round_up(k, lanes), np.inf, dtype),
        k,
        frame_scale(magnitude),
        (least, expansion_error(1, dtype) - least),
        scores,
    )


@Sweep
def _transpose(
    task: int, worker: int, points: np.ndarray, task_features: int, table: FeatureTable
) -> None:
    k, d = points.shape
    for j in range(k):
        point = points[j]
        for f in range(task * task_features, min(d, (task + 1) * task_features)):
            table.values[unsigned(f * k + j)] = point[unsigned(f)] * table.scale


def fill_table(table: FeatureTable, points: DensePoints, n_threads: int) -> None:
    k, d = points.exact.shape
    if len(table.values):
        task_features = max(8, _TASK_CELLS // k)
        job = _transpose(points.exact, task_features, table)
        job.over(-(-d // task_features), 50 * k * task_features, n_threads)()
    table.half_sq_norms[:k] = points.norms[:, SQ_NORM] * table.scale * (table.scale / 2)


def scoring_cost(table: FeatureTable, rows: SparseRows) -> float:
    """Of all the rows, in multiply-adds."""
    n_readings = -(-table.k // (panel_lanes(table.values.dtype) if len(table.values) else 2))
    return rows.n_chunks * rows.chunk_cost * n_readings


@inline
def score_row(
    table: FeatureTable, worker: int, X: Csr, i: int, points: np.ndarray
) -> tuple[float, float]:
    """Write the worker's `scores`, and return the row's scaled squared norm and its error."""
    start, stop, sq_norm = X.starts[i], X.starts[i + 1], 0.0
    scores, values, k = table.scores[worker], table.values, table.k
    last = len(X.columns) - 1
    for j in range(0, 0 if len(values) else k, 2):
        one, other = points[j], points[min(j + 1, k - 1)]
        to_one = to_other = sq_norm = 0.0
        for p in range(start, stop):
            x, column = X.values[unsigned(p)] * table.scale, X.columns[unsigned(p)]
            to_one, to_other, sq_norm = (
                to_one + x * one[column],
                to_other + x * other[column],
                sq_norm + x * x,
            )
        scores[j] = table.half_sq_norms[j] - to_one * table.scale
        scores[j + 1] = table.half_sq_norms[j + 1] - to_other * table.scale
    for first in range(0, k if len(values) else 0, lanes_of(values)):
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
