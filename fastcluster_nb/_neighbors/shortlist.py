"""From the tile's scores to a short list of rows for each query of a panel.

Scores under a lane's limit go to a log. A ladder of each lane's k least scores, kept in vectors,
lowers the limits. What is still under them when the log is drained joins the lane's list, and only
the lists are measured exactly, by a *collector*.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.frame import pack_framed
from .._engine.jit import inline, method, signed, subroutine, unsigned
from .._engine.memory import aligned_empty, lanes_of, load_wide, low_bits, store, unshared_rows
from .._engine.metrics import score
from .._engine.packing import make_panels, panel_lanes
from .._engine.simd import Vec, bits, full_like, lane_numbers, lowest_bit, maximum, minimum, where
from .._engine.tile import scan
from .sieve import Sieve, limit_at

LOG_ROWS, PIECE_ROWS = 512, 256  # The log is drained before a piece might overflow it.
# A ladder costs k steps for each row that it takes. Above this, sorting the lists is cheaper.
_TALLEST_LADDER = 256
LIMITS, OFFSETS, _LADDER = range(3)

collect = method("collect")


class Shortlists(NamedTuple):
    """Scratch space. A *seat* is a place for one panel of queries."""

    panels: np.ndarray  # Per seat.
    vectors: np.ndarray  # Per seat: the limits, the offsets, and the rungs of the ladder.
    lengths: np.ndarray  # Per seat and lane, of its list.
    rows: np.ndarray  # Per seat and lane, the list.
    scores: np.ndarray  # Likewise, the listed rows' scores.
    logged_rows: np.ndarray  # Per worker.
    logged_scores: np.ndarray


def ladder_height(n_neighbors: int) -> int:
    return n_neighbors if n_neighbors <= _TALLEST_LADDER else 0


def make_shortlists(
    n_workers: int, n_seats: int, width: int, dtype: np.dtype, n_rungs: int, list_rows: int
) -> Shortlists:
    lanes = panel_lanes(dtype)
    return Shortlists(
        make_panels(n_seats, width, dtype),
        aligned_empty((n_seats, _LADDER + n_rungs, lanes), dtype),
        unshared_rows(n_seats, lanes, np.int64),
        aligned_empty((n_seats, lanes, list_rows), np.uint32),
        aligned_empty((n_seats, lanes, list_rows), dtype),
        aligned_empty((n_workers, LOG_ROWS), np.uint32),
        aligned_empty((n_workers, LOG_ROWS, lanes), dtype),
    )


class _LogBelow(NamedTuple):
    metric: Any
    limits: Vec
    rows: np.ndarray
    scores: np.ndarray

    def update(self, n_logged: int, j: int, totals: Vec) -> int:
        # Always store, and advance only on a hit, which is too erratic to branch on.
        scores = score(self.metric, totals)
        self.rows[unsigned(n_logged)] = j
        store(self.scores, n_logged * lanes_of(self.scores), scores)
        return n_logged + (bits(scores <= self.limits) != 0)


@inline
def seat_vector(lists: Shortlists, seat: int, which: int) -> Vec:
    return load_wide(lists.vectors[seat], which * lanes_of(lists.vectors))


@inline
def seat_queries(
    lists: Shortlists, seat: int, sieve: Sieve, Q: np.ndarray, queries: np.ndarray, reach: float
) -> None:
    """Begin a panel of the rows `Q[queries]`, whose neighbours score at most `reach`."""
    vectors, lanes = lists.vectors[seat], lanes_of(lists.vectors)
    offsets = pack_framed(sieve.frame, lists.panels[seat], Q, queries) * sieve.offset_share
    limits = limit_at(sieve, full_like(offsets, reach * sieve.unit), offsets)
    store(vectors, LIMITS * lanes, where(lane_numbers(limits) < len(queries), limits, -np.inf))
    store(vectors, OFFSETS * lanes, offsets)
    for rung in range(_LADDER, len(vectors)):
        store(vectors, rung * lanes, full_like(offsets, np.inf))
    for lane in range(lanes):
        lists.lengths[seat, lane] = 0


@inline
def _climb(vectors: np.ndarray, logged: np.ndarray, start: int, stop: int) -> Vec:
    """Put logged scores on the ladder, and return its top rung."""
    lanes, top = lanes_of(vectors), (len(vectors) - 1) * lanes_of(vectors)
    for entry in range(start, stop, 2):
        # Two at a time, since a rung's load and store cost more than its arithmetic.
        first = load_wide(logged, entry * lanes)
        second = full_like(first, np.inf)
        if entry + 1 < stop:
            second = load_wide(logged, (entry + 1) * lanes)
        for at in range(_LADDER * lanes, top + 1, lanes):
            rung = load_wide(vectors, at)
            rung, first = minimum(rung, first), maximum(rung, first)
            rung, second = minimum(rung, second), maximum(rung, second)
            store(vectors, at, rung)
    return load_wide(vectors, top)


@inline
def sift(
    lists: Shortlists, worker: int, seat: int, sieve: Sieve, picks: np.ndarray, n_logged: int
) -> int:
    """Log those of at most `PIECE_ROWS` rows that may be neighbours. Returns the log's length."""
    limits, logged = seat_vector(lists, seat, LIMITS), lists.logged_scores[worker]
    ending = _LogBelow(sieve.metric, limits, lists.logged_rows[worker], logged)
    n_now = scan(sieve.metric, ending, n_logged, lists.panels[seat], sieve.rows, picks)
    if n_now > n_logged and lists.vectors.shape[1] > _LADDER:
        offsets = seat_vector(lists, seat, OFFSETS)
        levels = _climb(lists.vectors[seat], logged, n_logged, n_now) + offsets
        store(lists.vectors[seat], LIMITS, minimum(limit_at(sieve, levels, offsets), limits))
    return n_now


@inline
def _shorten(
    lists: Shortlists,
    worker: int,
    seat: int,
    lane: int,
    sieve: Sieve,
    collector: Any,
    query: int,
    is_last: bool,
) -> None:
    rows, scores, vectors = lists.rows[seat, lane], lists.scores[seat, lane], lists.vectors[seat]
    length, limit = 0, vectors[LIMITS, lane]
    for p in range(lists.lengths[seat, lane]):
        rows[unsigned(length)], scores[unsigned(length)] = rows[p], scores[p]
        length += scores[p] <= limit
    if is_last or 2 * length > len(rows):
        length, last = collect(collector, worker, query, rows[:length], scores, is_last)
        offset = vectors[OFFSETS, lane]
        vectors[LIMITS, lane] = min(limit, limit_at(sieve, last + offset, offset))
    lists.lengths[seat, lane] = length


@subroutine
def drain(
    lists: Shortlists,
    worker: int,
    seat: int,
    sieve: Sieve,
    collector: Any,
    queries: np.ndarray,
    n_logged: int,
    is_last: bool,
) -> None:
    """Move the log to the lists. `is_last` also hands them to the collector for good."""
    rows, scores, lengths = lists.rows[seat], lists.scores[seat], lists.lengths[seat]
    logged, entry, is_over = lists.logged_scores[worker], 0, False
    while not is_over:
        limits, due = seat_vector(lists, seat, LIMITS), 0  # A bit for each lane to shorten.
        while entry < n_logged and not due:
            hits = bits(load_wide(logged, entry * lanes_of(logged)) <= limits)
            row, own_scores = lists.logged_rows[worker, unsigned(entry)], logged[unsigned(entry)]
            while hits:
                lane = unsigned(lowest_bit(hits))
                at = unsigned(lengths[lane])
                rows[lane, at], scores[lane, at] = row, own_scores[lane]
                lengths[lane] += 1
                due |= (hits & -hits) * (lengths[lane] == rows.shape[1])
                hits &= hits - 1
            entry += 1
        is_over = not due
        if is_over and is_last:
            due = low_bits(len(queries))
        while due:
            p = lowest_bit(due)
            _shorten(lists, worker, seat, p, sieve, collector, signed(queries[p]), is_over)
            due &= due - 1
