"""The one pass of a mixture: it scores, normalises and sums a batch of rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline
from .._engine.memory import lanes_of, load_first, load_wide, store, store_first
from .._engine.packing import pack_group, prefetch_row, unpack
from .._engine.pieces import Stretch, copy_of, piece_starts, weights_at
from .._engine.simd import Vec, fma, full_like, maximum, splat, sum_lanes, where
from .._engine.sweep import Sweep
from .._engine.vector_math import exp, log
from .scatter import ScatterSpace, Tally, add_batch
from .scoring import measure

_LOWEST = -1e300  # Stands in for a score that overflowed.


class Priors(NamedTuple):
    offsets: np.ndarray  # The logarithm of each component's weight times its peak density.
    cuts: np.ndarray  # A score this far from a row's best, or further, counts as none.


class GivenShares(NamedTuple):
    """What a start has in place of a scorer. At most one is not empty."""

    labels: np.ndarray
    sq_distances: np.ndarray  # (rows, k).


class Outputs(NamedTuple):
    """For the rows of a stretch. Those that are not wanted are empty."""

    labels: np.ndarray
    log_densities: np.ndarray
    probabilities: np.ndarray
    totals: np.ndarray  # By copy, the weighted sum of log densities; -inf if a row has none.
    only_labels: bool  # Then the total says no more than whether it is finite.


class BatchSpace(NamedTuple):
    """All but the first two have an axis of workers."""

    zeros: np.ndarray
    counting: np.ndarray
    panels: np.ndarray  # Those of a batch, and a spare one.
    tables: np.ndarray  # (k + 1, rows of a batch). The last row is for the rows' factors.
    listed: np.ndarray
    strips: np.ndarray
    weighted: np.ndarray


@inline
def _copy_given(given: GivenShares, row: int, count: int, table: np.ndarray, column: int) -> None:
    zeros = full_like(load_wide(table, 0), 0.0)
    labels = load_first(given.labels, row, count if len(given.labels) else 0, zeros)
    for j in range(len(table)):
        store(table, j * table.shape[1] + column, where(labels == j, zeros, np.inf))
        for lane in range(count if len(given.sq_distances) else 0):
            table[j, column + lane] = given.sq_distances[row + lane, j]


@inline
def _find_best(table: np.ndarray, column: int, offsets: np.ndarray) -> tuple[Vec, Vec]:
    """Turn a panel's squared distances into scores. Returns the best, and the first that has it."""
    best = full_like(load_wide(table, 0), _LOWEST)
    labels = splat(np.int64(0), best)
    for j in range(len(table)):
        at = j * table.shape[1] + column
        scores = fma(load_wide(table, at), -0.5, offsets[j])
        store(table, at, scores)
        best, labels = maximum(scores, best), where(scores > best, j, labels)
    return best, labels


@inline
def _exponentiate(table: np.ndarray, column: int, best: Vec, cuts: np.ndarray) -> Vec:
    """Turn the scores into multiples of the responsibilities, and return their sum."""
    total = full_like(best, 0.0)
    for j in range(len(table)):
        at = j * table.shape[1] + column
        behind = load_wide(table, at) - best
        is_kept = behind > cuts[j]  # The others stay out of exp, where they could turn subnormal.
        shares = where(is_kept, exp(where(is_kept, behind, 0.0)), 0.0)
        store(table, at, shares)
        total += shares
    return total


@inline
def _write_probabilities(table: np.ndarray, column: int, sums: Vec, out: np.ndarray) -> None:
    inverse = 1.0 / sums
    for at in range(column, table.size, table.shape[1]):
        store(table, at, load_wide(table, at) * inverse)
    unpack(out, table, column)


@Sweep
def expect(
    task: int,
    worker: int,
    stretch: Stretch,
    scorer: Any,
    priors: Priors,
    given: GivenShares,
    space: BatchSpace,
    tally: Tally,
    out: Outputs,
) -> None:
    """Add a task's pieces to its copy of the tally, and write their outputs."""
    X, copy, panels = stretch.X, copy_of(stretch, task), space.panels[worker]
    table, factors, lanes = space.tables[worker, :-1], space.tables[worker, -1], lanes_of(panels)
    batch_rows = len(factors) - lanes
    scratch = ScatterSpace(
        space.counting, space.listed[worker], space.strips[worker], space.weighted[worker]
    )
    for piece in piece_starts(stretch, task):
        total = full_like(load_wide(table, 0), 0.0)
        for start in range(piece, min(piece + stretch.piece_rows, len(X)), batch_rows):
            batch = X[start : start + batch_rows]
            pack_group(panels, batch, space.counting[: len(batch)], space.zeros)
            for column in range(0, len(batch), lanes):
                row, count = start + column, min(lanes, len(batch) - column)
                for ahead in range(row + batch_rows, row + batch_rows + lanes):
                    prefetch_row(X, ahead)
                if len(given.labels) or len(given.sq_distances):
                    _copy_given(given, row, count, table, column)
                else:
                    measure(scorer, panels[column // lanes], panels[-1], table, column)
                best, labels = _find_best(table, column, priors.offsets)
                weights = weights_at(stretch, row, count, best)
                log_densities = where(best > _LOWEST, best, -np.inf)
                if not out.only_labels:
                    sums = _exponentiate(table, column, best, priors.cuts)
                    store(factors, column, where(sums > 0.0, weights / sums, 0.0))
                    log_densities += log(sums)
                    if len(out.probabilities):
                        wanted = out.probabilities[row : row + count]
                        _write_probabilities(table, column, sums, wanted)
                total += where(weights > 0.0, weights * log_densities, 0.0)
                if len(out.labels):
                    store_first(out.labels, row, count, labels)
                if len(out.log_densities):
                    store_first(out.log_densities, row, count, log_densities)
            if len(tally.anchors):
                filled = panels[: -(-len(batch) // lanes)]
                add_batch(batch, filled, table, factors, tally, copy, scratch)
        out.totals[copy, 0] += sum_lanes(total)
