"""The tile on 8-bit integers: a coarser screen, at about four times the speed of float32.

In the frame, a row is x = (q + e) / a and a target y = (p + g) / b, where q and p are bytes and e
and g what rounding left. Then a b x·y = q·p + e·(p + g) + q·g, so by Cauchy and Schwarz the exact
integer q·p is within m = |e| max|p + g| + |q| max|g| of it, with the maxima over the targets. As m
depends on the row alone, the sums start from it, and give a bound below on `Expansion` at no cost.
The few float32 roundings that remain are fewer than the frame's margin allows for.
"""

import math
from typing import NamedTuple

import numpy as np

from .frame import LEAST_BOUND, ROUND_DOWN, Targets, bound_distances, rivals, score_limit
from .jit import inline, kernel, signed, subroutine, unsigned
from .memory import append_bits, load, load_first, load_wide, low_bits, spill, store
from .packing import pack, panel_lanes, prefetch_row
from .quantise import (
    BIAS,
    BYTE_SUM,
    GAIN,
    N_FACTS,
    RESIDUAL,
    SQ_NORM,
    dot_bytes,
    quantise,
    spread_bytes,
    truncate,
)
from .simd import (
    Vec,
    bits,
    convert,
    fma,
    full_like,
    lowest_bit,
    minimum,
    reinterpret,
    splat,
    sqrt,
    sum_lanes,
    transpose,
    unrolled,
    where,
)
from .target import LANES, MASK_LANES
from .tile import scan

BYTE_LANES = panel_lanes(np.int32)
_BIAS_WORD = int(np.full(4, BIAS, np.uint8).view(np.int32)[0])
# Rows of a worker's notes on its panel: each lane's gain, its m, and the sum that it starts from;
# then a bound below on the distance of all but its rivals.
_GAINS, _MARGINS, _STARTS, _FLOORS, N_NOTES = range(5)
_LONGEST, _ROUGHEST = 0, 1
_N_ROWS, _N_ENTRIES = -2, -1
_ALL_LANES = (1 << BYTE_LANES) - 1
_PREFETCHED_LINES = 24  # Packing reads across the rows, which the hardware does not follow.
_DUEL_LANES, _DUEL_WORDS = 2 * LANES, LANES // 2


class ByteRows(NamedTuple):
    words: np.ndarray
    facts: np.ndarray  # A gain of zero marks a row that is not yet quantised.


class ByteTargets(NamedTuple):
    rows: ByteRows  # Biased.
    steps: np.ndarray  # 1 / b.
    maxima: np.ndarray  # Of |p + g| and of |g|.


class Log(NamedTuple):
    """The picks that might, when they were met, have been nearest to some lane."""

    scores: np.ndarray
    picks: np.ndarray
    marks: np.ndarray  # Per entry, the lanes that it is a rival in. Then two counts.
    rivals: np.ndarray


@kernel
def quantise_targets(framed: np.ndarray, zeros: np.ndarray, targets: ByteTargets) -> None:
    words, facts = targets.rows
    longest = roughest = 0.0
    for j in range(len(framed)):
        quantise(framed, j, zeros, 1.0, words, facts, j)
        for w in range(words.shape[1]):
            words[j, w] ^= _BIAS_WORD
        targets.steps[j] = 1 / facts[j, GAIN]
        length = math.sqrt(facts[j, SQ_NORM]) * facts[j, GAIN]
        longest = length if length > longest else longest
        roughest = facts[j, RESIDUAL] if facts[j, RESIDUAL] > roughest else roughest
    targets.maxima[_LONGEST], targets.maxima[_ROUGHEST] = longest, roughest


class ByteProducts(NamedTuple):
    starts: Vec

    def initial(self, j: int) -> Vec:
        return self.starts

    def accumulate(self, total: Vec, x: Vec, y: Vec) -> Vec:
        return dot_bytes(total, y, x)


class ByteScoring(NamedTuple):
    """What turns q·p + m into a bound below on the score, times the lane's gain."""

    gains: Vec
    steps: np.ndarray
    half_sq_norms: np.ndarray


@inline
def _score_below(scoring: ByteScoring, j: int, totals: Vec) -> Vec:
    products = convert(totals, np.float32)
    return fma(-products, scoring.steps[j], scoring.gains * scoring.half_sq_norms[j])


class StoreScores(NamedTuple):
    """Appends the bounds below. The state is each lane's least bound above, and the next offset."""

    scoring: ByteScoring
    spreads: Vec  # 2 m.
    scores: np.ndarray

    def update(self, state: tuple[Vec, int], j: int, totals: Vec) -> tuple[Vec, int]:
        limit, at = state
        below = _score_below(self.scoring, j, totals)
        store(self.scores, at, below)
        return minimum(fma(self.spreads, self.scoring.steps[j], below), limit), at + BYTE_LANES


@subroutine
def _sift(
    scores: np.ndarray, picks: np.ndarray, limit: Vec, floor: Vec, log: Log, count: int
) -> tuple[int, Vec]:
    """Log the picks with a lane within the limit, and lower `floor` to the scores beyond it."""
    for first in range(0, len(picks), 64):
        hits = 0
        for p in range(min(64, len(picks) - first)):
            below = load_wide(scores, (first + p) * BYTE_LANES)
            floor = minimum(where(below > limit, below, np.inf), floor)
            hits |= (bits(below > limit) != _ALL_LANES) << p
        while hits:
            p = first + lowest_bit(hits)
            below = load_wide(scores, p * BYTE_LANES)
            store(log.scores, count * BYTE_LANES, below)
            log.picks[unsigned(count)] = picks[unsigned(p)]
            log.marks[unsigned(count)] = bits(~(below > limit))
            count, hits = count + 1, hits & hits - 1
    return count, floor


class MarkBytesBelow(NamedTuple):
    scoring: ByteScoring
    limits: Vec
    marks: np.ndarray

    def update(self, state: int, j: int, totals: Vec) -> int:
        self.marks[j] = bits(~(_score_below(self.scoring, j, totals) > self.limits))
        return state


@inline
def _facts_of_lane(lane: int, facts: np.ndarray, slots: np.ndarray) -> Vec:
    return load(facts, signed(slots[lane]) * N_FACTS, N_FACTS)


@inline
def _duel(
    rows: ByteRows, slot: int, targets: Targets, error: float, picks: np.ndarray
) -> tuple[int, float]:
    """The pick nearest to a row and the least by which its score leads, or a lead of zero.

    It needs only the row's bytes: their error in a difference of scores is e·(y - z) / a, and the
    rivals y and z of a row are far closer to each other than to the origin.
    """
    (words, facts), framed, halves = rows, targets.framed, targets.half_sq_norms
    d, width, step = framed.shape[1], words.shape[1], 1 / facts[slot, GAIN]
    best, lead = picks[0], np.inf
    for p in range(1, len(picks)):
        j = picks[p]
        products = squares = splat(np.float32(0), _DUEL_LANES)
        for f in range(0, d, _DUEL_LANES):
            y = load_first(framed, signed(j) * d + f, d - f, products)
            gap = y - load_first(framed, signed(best) * d + f, d - f, products)
            word = f >> 2
            x = spread_bytes(load_first(words, slot * width + word, width - word, _DUEL_WORDS))
            products, squares = fma(x, gap, products), fma(gap, gap, squares)
        behind = halves[j] - halves[best] - sum_lanes(products) * step
        doubt = math.sqrt(sum_lanes(squares)) * facts[slot, RESIDUAL] * step * (1 + 2 * error)
        doubt += 2 * error * (facts[slot, SQ_NORM] + halves[j] + halves[best]) + LEAST_BOUND**2
        margin = abs(behind) - doubt
        if not margin > 0:
            return best, 0.0
        best, lead = (j, margin) if behind < 0 else (best, margin if margin < lead else lead)
    return best, lead


class ByteSeat(NamedTuple):
    """One worker's `ByteFrame`. The methods do what those of `Frame` do."""

    origin: np.ndarray
    scale: float
    error: float
    rows: ByteRows
    is_kept: bool
    targets: ByteTargets
    zeros: np.ndarray
    slots: np.ndarray
    notes: np.ndarray
    scores: np.ndarray
    log: Log

    def pack(self, panel: np.ndarray, X: np.ndarray, rows: np.ndarray) -> Vec:
        (words, facts), slots = self.rows, self.slots
        self.log.marks[_N_ROWS] = len(rows)
        for lane in range(BYTE_LANES):
            # Idle lanes repeat the first row, so that they add nothing to the log.
            i = rows[lane if lane < len(rows) else 0]
            slots[lane] = slot = signed(i) if self.is_kept else lane
            if not self.is_kept or facts[unsigned(slot), GAIN] == 0:
                quantise(X, signed(i), self.origin, self.scale, words, facts, slot)
        pack(panel, words, slots, self.zeros, 1)

        found = transpose(unrolled(BYTE_LANES, _facts_of_lane, (facts, slots)))
        gains, residuals, maxima = found[GAIN], found[RESIDUAL], self.targets.maxima
        lengths = fma(sqrt(found[SQ_NORM]), gains, residuals)  # At least |q|.
        bound = fma(residuals, maxima[_LONGEST], lengths * maxima[_ROUGHEST])
        # The factor covers the rounding of the four norms. A row that is not finite gets any value.
        margins = truncate(minimum(bound * (1 + 4 * self.error), 2.0**30)) + 1
        byte_sums = truncate(minimum(found[BYTE_SUM], 2.0**30))
        store(self.notes, _GAINS * BYTE_LANES, gains)
        store(self.notes, _MARGINS * BYTE_LANES, convert(margins, np.float32))
        store(self.notes, _STARTS * BYTE_LANES, reinterpret(margins - byte_sums * BIAS))
        return found[SQ_NORM]

    def prefetch(self, X: np.ndarray, rows: np.ndarray) -> None:
        for p in range(len(rows)):
            i = signed(rows[p])
            if self.is_kept and self.rows.facts[unsigned(i), GAIN] > 0:
                prefetch_row(self.rows.words, i, _PREFETCHED_LINES)
            else:
                prefetch_row(X, i)

    def screen(
        self, targets: Targets, panel: np.ndarray, sq_norms: Vec, picks: np.ndarray
    ) -> tuple[Vec, Vec, Vec, int]:
        metric, scoring = _begin(self, targets)
        log, scores, words = self.log, self.scores, self.targets.rows.words
        ending = StoreScores(scoring, load_wide(self.notes, _MARGINS * BYTE_LANES) * 2.0, scores)
        limit = floor = full_like(sq_norms, np.inf)
        count = none = signed(0)
        for first in range(0, len(picks), len(scores)):
            run = picks[first : first + len(scores)]
            limit = scan(metric, ending, (limit, none), panel, words, run)[0]
            count, floor = _sift(scores, run, limit, floor, log, count)
        if len(picks) > len(scores):  # The limit may have fallen since the early runs.
            count, floor = _sift(log.scores, log.picks[:count], limit, floor, log, none)
        log.marks[_N_ENTRIES] = count

        # A lane's rivals are the picks whose bound below is within its least bound above.
        index, seen, contested = splat(np.uint32(0), sq_norms), 0, 0
        for entry in range(count):
            is_far = load_wide(log.scores, entry * BYTE_LANES) > limit
            index = where(is_far, index, log.picks[unsigned(entry)])
            seen, contested = seen | bits(~is_far), contested | seen & bits(~is_far)
        steps = 1.0 / scoring.gains
        upper, lower = bound_distances(self.error, sq_norms, limit * steps, floor * steps)
        store(self.notes, _FLOORS * BYTE_LANES, lower)

        winners, leads = spill(index), spill(full_like(upper, np.inf))
        contested, n_duels = contested & low_bits(signed(log.marks[_N_ROWS])), 0
        while contested:
            lane = lowest_bit(contested)
            contested &= contested - 1
            slot, contenders = signed(self.slots[lane]), rivals(self, lane, picks)[0]
            winners[lane], leads[lane] = _duel(self.rows, slot, targets, self.error, contenders)
            n_duels += len(contenders) - 1
        behind = sqrt(fma(load_wide(leads, 0), 2.0, upper * upper)) * ROUND_DOWN
        return load_wide(winners, 0), upper, minimum(behind, lower), n_duels

    def rivals(self, lane: int, picks: np.ndarray) -> tuple[np.ndarray, np.float32]:
        log, count, n_entries = self.log, 0, signed(self.log.marks[_N_ENTRIES])
        for first in range(0, n_entries, MASK_LANES):
            word = bits((load(log.marks, first, MASK_LANES) >> lane & 1) == 1)
            count = append_bits(log.rivals, count, first, word & low_bits(n_entries - first))
        for p in range(count):
            log.rivals[p] = log.picks[log.rivals[p]]
        return log.rivals[:count], self.notes[_FLOORS, lane]

    def mark_within(
        self, targets: Targets, panel: np.ndarray, limits: Vec, picks: np.ndarray, marks: np.ndarray
    ) -> None:
        metric, scoring = _begin(self, targets)
        ending = MarkBytesBelow(scoring, limits * scoring.gains, marks)
        scan(metric, ending, 0, panel, self.targets.rows.words, picks)


@inline
def _begin(seat: ByteSeat, targets: Targets) -> tuple[ByteProducts, ByteScoring]:
    starts = reinterpret(load_wide(seat.notes, _STARTS * BYTE_LANES))
    gains = load_wide(seat.notes, _GAINS * BYTE_LANES)
    return ByteProducts(starts), ByteScoring(gains, seat.targets.steps, targets.half_sq_norms)


@inline
def excess_terms(seat: ByteSeat, sq_norms: Vec, sq_radii: Vec) -> tuple[Vec, Vec]:
    """a and b such that a squared distance exceeds `sq_radii` by at least `(seat.scores - a) b`."""
    gains = load_wide(seat.notes, _GAINS * BYTE_LANES)
    return score_limit(seat.error, sq_norms, sq_radii) * gains, 2 / (1 + 4 * seat.error) / gains


class ByteFrame(NamedTuple):
    """A `Frame` for float32, with the bytes of the rows and targets and the workers' scratch."""

    origin: np.ndarray
    scale: float
    error: float
    rows: ByteRows  # Every row if `is_kept`, and otherwise a panel's for each worker.
    is_kept: bool
    targets: ByteTargets
    zeros: np.ndarray  # As wide as the words.
    slots: np.ndarray  # Per worker, where the bytes of each lane's row are.
    notes: np.ndarray  # Per worker.
    scores: np.ndarray  # Per worker, the bounds below for the latest run of picks.
    logs: Log  # Per worker.

    def seat(self, worker: int, start: int) -> ByteSeat:
        first, logs = start if self.is_kept else worker * BYTE_LANES, self.logs
        return ByteSeat(
            self.origin,
            self.scale,
            self.error,
            ByteRows(self.rows.words[first:], self.rows.facts[first:]),
            self.is_kept,
            self.targets,
            self.zeros,
            self.slots[worker, :BYTE_LANES],
            self.notes[worker],
            self.scores[worker],
            Log(logs.scores[worker], logs.picks[worker], logs.marks[worker], logs.rivals[worker]),
        )
