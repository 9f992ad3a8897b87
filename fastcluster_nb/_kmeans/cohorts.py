"""A bound for each centre and each cohort: a panel's worth of rows that began in one cluster.

Among many features, one bound a row proves little, since the runner-up is always close and some
centre always moves far. Elkan's bound for each pair proves much, but takes n x k memory and leaves
scattered pairs. A cohort's rows share their bounds, so the table is small and the tiles stay full.
"""

from typing import NamedTuple

import numpy as np

from .._engine.budget import can_cache
from .._engine.byte_frame import BYTE_LANES, ByteSeat, excess_terms
from .._engine.frame import ROUND_DOWN, ROUND_UP
from .._engine.jit import inline, unsigned
from .._engine.memory import (
    aligned_empty,
    append_bits,
    load,
    low_bits,
    round_up,
    spill,
    store,
    unshared_rows,
)
from .._engine.rows import ArrayRows, Rows
from .._engine.screens import byte_cost
from .._engine.simd import (
    Vec,
    bits,
    least_lane,
    least_of_each,
    maximum,
    sqrt,
    sum_lanes,
    unrolled,
)
from .._engine.target import LANES, MASK_LANES
from .bounds import ANY_OTHER, OWN, Bounds

_SHARE_PICKED = 0.45  # Of the centres, as expected before there are cohorts.
_SAMPLE_ROWS = 512
_AGE = 2  # A row's own bounds are on average this many passes old.


class Cohorts(NamedTuple):
    """All are empty when not in use."""

    order: np.ndarray  # The rows, cohort by cohort.
    leads: np.ndarray  # No row of the cohort is nearer to its own centre than to this one by less.
    moved: np.ndarray  # Per centre, since the last pass.
    picks: np.ndarray  # Per worker.


def can_afford_cohorts(rows: Rows, k: int) -> bool:
    """Whether the rows can be read in any order, and their table takes at most half their size."""
    n_bytes = 4 * -(-rows.n_rows // BYTE_LANES) * round_up(k, MASK_LANES)
    is_small = 2 * n_bytes <= rows.n_rows * rows.n_features * rows.dtype.itemsize
    return isinstance(rows, ArrayRows) and is_small and can_cache(n_bytes)


def make_cohorts(order: np.ndarray, k: int, n_workers: int) -> Cohorts:
    """Cohorts that know nothing yet, so that their first pass picks every centre."""
    width = round_up(k, MASK_LANES)
    leads = aligned_empty((-(-len(order) // BYTE_LANES), width), np.float32)
    moved = np.full(width, np.inf, np.float32)
    return Cohorts(order, leads, moved, unshared_rows(n_workers, width, np.uint32))


@inline
def list_threats(
    cohorts: Cohorts, worker: int, cohort: int, labels: np.ndarray, rows: np.ndarray, k: int
) -> int:
    """Loosen a cohort's leads, and list the centres over which none is left, its own among them.

    Writes the worker's `picks`; returns the count.
    """
    leads, moved, picks = cohorts.leads[cohort], cohorts.moved, cohorts.picks[worker]
    own, count = np.float32(0), 0
    for p in range(len(rows)):
        own = moved[labels[rows[p]]] if moved[labels[rows[p]]] > own else own
    for first in range(0, k, MASK_LANES):
        closer = (load(moved, first, MASK_LANES) + own) * ROUND_UP
        lead = (load(leads, first, MASK_LANES) - closer) * ROUND_DOWN
        store(leads, first, lead)
        count = append_bits(picks, count, first, bits(~(lead > 0.0)) & low_bits(k - first))
    return count


@inline
def _excess(r: int, scores: np.ndarray, first: int, limits: Vec, factors: Vec) -> Vec:
    return (load(scores, (first + r) * BYTE_LANES, BYTE_LANES) - limits) * factors


@inline
def renew_leads(
    cohorts: Cohorts, cohort: int, seat: ByteSeat, sq_norms: Vec, upper: Vec, picks: np.ndarray
) -> None:
    """Set a cohort's leads over the picks that it has just been screened against.

    A centre at squared distance u² + s trails by at least t / (√(1 + t / v) + 1), where t = s / v
    for any v >= u. That rises with t and with v, so the lanes' least of each give a bound for all,
    and no root is taken per pair. A floor under v keeps one central row from spoiling it.
    """
    spans = maximum(upper, sum_lanes(upper) * np.float32(0.7 / BYTE_LANES))
    limits, factors = excess_terms(seat, sq_norms, upper * upper * ROUND_UP)
    factors, leads = factors / spans, cohorts.leads[cohort]
    narrowest = np.float32(1) / least_lane(spans)
    for first in range(0, len(picks), LANES):
        t = least_of_each(unrolled(LANES, _excess, (seat.scores, first, limits, factors)))
        t = maximum(t, 0.0)
        found = spill(t / (sqrt(t * narrowest + 1.0) + 1.0) * ROUND_DOWN**2)
        for p in range(min(LANES, len(picks) - first)):
            leads[picks[unsigned(first + p)]] = found[p]


def _cost(n_rows: float, n_pairs: float, n_features: int, is_in_order: bool) -> float:
    """Of a pass with bytes, in multiply-adds. Cohorts read and write their rows out of order."""
    per_row = 2500 + 10 * n_features if is_in_order else 4500 + 20 * n_features
    return n_rows * per_row + n_pairs * byte_cost(n_features)


def are_worth_forming(rows: Rows, k: int, n_searched: int, n_pairs: int) -> bool:
    """After a pass that did this much under the rows' own bounds."""
    n, d = rows.n_rows, rows.n_features
    return _cost(n, _SHARE_PICKED * n * k, d, False) < _cost(n_searched, n_pairs, d, True)


def have_served(rows: Rows, n_pairs: int, bounds: Bounds, drift: np.ndarray) -> bool:
    """After a pass of cohorts, whether the rows' own bounds would now be the faster."""
    n, d = rows.n_rows, rows.n_features
    sample = slice(0, n, 1 + n // _SAMPLE_ROWS)
    moves = drift[bounds.labels[sample]]
    slack = bounds.lower[sample] - bounds.upper[sample]
    n_unsettled = n * np.mean(slack < _AGE * (moves[:, OWN] + moves[:, ANY_OTHER]))
    return _cost(n_unsettled, n_unsettled * len(drift), d, True) < 0.7 * _cost(n, n_pairs, d, False)
