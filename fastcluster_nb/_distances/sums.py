"""For each of some rows, its weighted sums of distances to groups of rows, with no matrix."""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, lanes_of, load, load_wide, store, unshared_rows
from .._engine.metrics import distance_of_total
from .._engine.packing import make_panel_groups, pack_group, panel_lanes
from .._engine.rows import read_only
from .._engine.simd import Vec, convert, fma
from .._engine.spans import enter_span, make_span, run_in_spans, share_panels
from .._engine.stored import STRIP, as_stored, scan_strip
from .._engine.sweep import Sweep
from .._engine.tile import scan

_PIECE_ROWS = 256  # A task's panels take each piece while it is in the cache.
_COST_PER_CELL = 20


class Groups(NamedTuple):
    """Points in groups, none of them empty or weightless."""

    points: np.ndarray
    weights: np.ndarray  # Per point.
    members: np.ndarray  # The points of the first group, then of the second, and so on.
    ends: np.ndarray  # Per group, its end in `members`.
    total_weights: np.ndarray  # Per group.
    extra_sums: np.ndarray  # Per group, added to every sum of distances to it.


class RowSums(NamedTuple):
    own: np.ndarray  # Per row, the sum of distances to its own group.
    nearest_other: np.ndarray  # The least mean distance to another group.


class _AddDistances(NamedTuple):
    metric: Any
    weights: np.ndarray

    def update(self, sums: Vec, j: int, totals: Vec) -> Vec:
        return fma(convert(distance_of_total(self.metric, totals), sums), self.weights[j], sums)


@inline
def _close_group(
    sums: np.ndarray, labels: np.ndarray, groups: Groups, group: int, out: RowSums, start: int
) -> None:
    own, nearest_other = out.own[start:], out.nearest_other[start:]
    extra, weight = groups.extra_sums[group], groups.total_weights[group]
    for p in range(len(labels)):
        total, is_own = sums[p] + extra, labels[p] == group
        own[p] = total if is_own else own[p]
        mean = np.inf if is_own else total / weight
        nearest_other[p] = mean if mean < nearest_other[p] else nearest_other[p]
    for p in range(len(sums)):
        sums[p] = 0


@Sweep
def _sum_distances(
    task: int,
    worker: int,
    metric: Any,
    X: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    origin: np.ndarray,
    groups: Groups,
    scratch: tuple[np.ndarray, np.ndarray],
    span: np.ndarray,
    out: RowSums,
) -> None:
    task, worker, begin, end = enter_span(span, task, worker)
    panels, sums = scratch[0][worker], scratch[1][worker]
    lanes = lanes_of(panels)
    start = task * len(panels) * lanes
    rows = rows[start : start + len(panels) * lanes]
    pack_group(panels, X, rows, origin)
    ending = _AddDistances(metric, groups.weights)
    for group in range(len(groups.ends)):
        stop = min(groups.ends[group], end)
        for at in range(begin, stop, _PIECE_ROWS):
            picks = groups.members[at : min(at + _PIECE_ROWS, stop)]
            for first in range(0, len(rows), lanes):
                so_far = load(sums, first, load_wide(panels, 0))
                store(
                    sums,
                    first,
                    scan(metric, ending, so_far, panels[first // lanes], groups.points, picks),
                )
        if begin < groups.ends[group] <= end:
            _close_group(sums, labels[start : start + len(rows)], groups, group, out, start)
        begin = max(begin, stop)


def sum_distances(
    metric: Any,
    X: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    origin: np.ndarray,
    groups: Groups,
    n_threads: int,
) -> RowSums:
    """The sums for `X[rows] - origin`, in the groups `labels`. Panels have the origin's type."""
    d, lanes = X.shape[1], panel_lanes(origin.dtype)
    n_panels = -(-len(rows) // lanes)
    panel_cost = lanes * (len(groups.members) + 8) * (d * metric.cost + 16) * origin.itemsize / 4
    n_workers, per_task = share_panels(n_panels, panel_cost, n_threads)
    panels = make_panel_groups(n_workers, per_task, d, origin.dtype)
    sums = unshared_rows(n_workers, per_task * lanes, np.float64)
    out = RowSums(np.zeros(len(rows)), np.full(len(rows), np.inf))
    span = make_span()
    job = _sum_distances(metric, X, rows, labels, origin, groups, (panels, sums), span, out)
    run_in_spans(
        job, span, -(-n_panels // per_task), per_task * panel_cost, len(groups.members), n_workers
    )
    return out


class _AddByLabel(NamedTuple):
    labels: np.ndarray
    weights: np.ndarray
    sums: np.ndarray

    def update(self, state: int, j: int, distances: Vec) -> int:
        at = signed(self.labels[unsigned(j)]) * STRIP
        so_far = load(self.sums, at, STRIP)
        store(self.sums, at, fma(convert(distances, so_far), self.weights[unsigned(j)], so_far))
        return state


@Sweep
def _sum_stored(
    task: int, worker: int, stored: Any, labels: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    scan_strip(stored, _AddByLabel(labels, weights, out[task]), 0, task * STRIP, 0, len(labels))


def sum_columns(
    matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray, k: int, n_threads: int
) -> np.ndarray:
    """Per column and label, the weighted sum of the entries in the rows that have that label."""
    n, width = matrix.shape
    out = aligned_empty((-(-width // STRIP), k, STRIP), np.float64)
    out.fill(0)
    job = _sum_stored(as_stored(matrix), labels, read_only(weights), out)
    job.over(len(out), n * STRIP * _COST_PER_CELL, n_threads)()
    return out.transpose(0, 2, 1).reshape(-1, k)[:width]
