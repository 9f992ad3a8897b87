"""Each row's squared distance to the nearest centre chosen so far, and what a new one would save.

Two filters spare most of the work: a row at less than half its centre's distance from every trial
cannot gain, and the tile screens the rest. The pairs that remain are measured exactly.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._engine.budget import require_memory
from .._engine.exact import sq_distance
from .._engine.frame import (
    ROUND_DOWN,
    Targets,
    mark_within,
    pack_framed,
    panel_type,
    prefetch_framed,
    score_limit,
    seat,
)
from .._engine.jit import inline, kernel, signed, unsigned
from .._engine.memory import (
    append_bits,
    gather,
    lanes_of,
    load,
    load_first,
    low_bits,
    round_up,
    spill,
    unshared_rows,
)
from .._engine.packing import prefetch_row
from .._engine.rows import Block, Rows
from .._engine.screens import Screen, byte_saving, can_keep_bytes, exact_cost, first_screen
from .._engine.simd import bits, convert, lowest_bit, splat, sum_lanes
from .._engine.sweep import Job, Sweep
from .._engine.target import MASK_LANES
from .inertia import inertia
from .trial_notes import TrialNotes

_TASK_CENTERS = 256
_LOOK_AHEAD = 16  # Rows.
_ROWS, _IN_VAIN = -2, -1
_LEAST_CENTERS_FOR_BYTES = 24  # Fewer do not repay quantising the rows.


class Closest(NamedTuple):
    """Per row, padded to a multiple of MASK_LANES."""

    sq_dists: np.ndarray
    labels: np.ndarray
    nearer: np.ndarray  # (chunks, trials, words): a bit for each row that the trial is nearer to.


class TrialSpace(NamedTuple):
    lists: np.ndarray  # Per worker, as long as a chunk.
    marks: np.ndarray  # Per worker and trial.
    trial_numbers: np.ndarray
    safe_sq_radii: np.ndarray  # Per centre: no trial is nearer to its rows within this.


@Sweep
def _measure_safe_radii(
    task: int, worker: int, centers: np.ndarray, trials: np.ndarray, safe_sq_radii: np.ndarray
) -> None:
    for j in range(task * _TASK_CENTERS, min((task + 1) * _TASK_CENTERS, len(centers))):
        least = np.inf
        for t in range(len(trials)):
            sq_dist = sq_distance(centers, j, trials, t)
            least = sq_dist if sq_dist < least else least
        safe_sq_radii[j] = least * (ROUND_DOWN / 4)


@Sweep
def _measure_gains(
    task: int,
    worker: int,
    X: np.ndarray,
    weights: np.ndarray,
    frame: Any,
    trials: Targets,
    closest: Closest,
    space: TrialSpace,
    panels: np.ndarray,
    gains: np.ndarray,
) -> None:
    """After its trials' gains, a task counts the rows screened and the pairs measured in vain."""
    start = task * space.lists.shape[1]
    X, weights = X[start : start + space.lists.shape[1]], weights[start:]
    sq_dists, rows, count = closest.sq_dists[start:], space.lists[worker], 0
    for first in range(0, len(X), MASK_LANES):
        safe = gather(space.safe_sq_radii, closest.labels, start + first, MASK_LANES)
        count = append_bits(rows, count, first, bits(load(sq_dists, first, MASK_LANES) > safe))

    screen, panel, lanes = seat(frame, worker, start), panels[worker], lanes_of(panels)
    rows, nearer, marks, in_vain = rows[:count], closest.nearer[task], space.marks[worker], 0
    for first in range(0, count, lanes):
        group = rows[first : first + lanes]
        sq_norms = pack_framed(screen, panel, X, group)
        prefetch_framed(screen, X, rows[first + lanes : first + 2 * lanes])
        own = gather(sq_dists, spill(load_first(group, 0, len(group), sq_norms)), 0, sq_norms)
        limits = score_limit(
            frame.error, sq_norms, convert(own * frame.scale * frame.scale, sq_norms)
        )
        mark_within(screen, trials, panel, limits, space.trial_numbers, marks)
        for t in range(len(space.trial_numbers)):
            marked, gain = marks[t] & low_bits(len(group)), gains[task, t]
            while marked:
                i = signed(group[unsigned(lowest_bit(marked))])
                marked &= marked - 1
                saved = sq_dists[i] - sq_distance(X, i, trials.exact, t)
                if saved > 0:
                    gain += saved * weights[i] if len(weights) else saved
                    nearer[t, i >> 6] |= 1 << (i & 63)
                in_vain += saved <= 0
            gains[task, t] = gain
    gains[task, _ROWS], gains[task, _IN_VAIN] = count, in_vain


@inline
def _mass_of(masses: np.ndarray, start: int, stop: int) -> float:
    total = splat(0.0, MASK_LANES)
    for first in range(start, stop, MASK_LANES):
        total += load(masses, first, MASK_LANES)
    return sum_lanes(total)


@Sweep
def _add_center(
    task: int,
    worker: int,
    X: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    trial: int,
    closest: Closest,
    lists: np.ndarray,
    masses: np.ndarray,
    chunk_masses: np.ndarray,
) -> None:
    """Give the last of `centers` the rows that `trial` is nearer to, and sum the chunk's masses."""
    start, newest = task * lists.shape[1], len(centers) - 1
    stop, rows, count = min(start + lists.shape[1], len(X)), lists[worker], 0
    for first in range(0, stop - start, 64):
        word = closest.nearer[task, trial, first >> 6] & low_bits(stop - start - first)
        count = append_bits(rows, count, first, word)
    for p in range(count):
        prefetch_row(X, start + rows[unsigned(min(p + _LOOK_AHEAD, count - 1))])
        i = unsigned(start + rows[p])
        sq_dist = sq_distance(X, signed(i), centers, newest)
        closest.sq_dists[i], closest.labels[i] = sq_dist, newest
        masses[i] = sq_dist * weights[i] if len(weights) else sq_dist
    if count:
        chunk_masses[task] = _mass_of(masses, start, stop)


@kernel
def _sum_by_chunk(masses: np.ndarray, chunk_rows: int, chunk_masses: np.ndarray) -> None:
    for chunk in range(len(chunk_masses)):
        start = chunk * chunk_rows
        chunk_masses[chunk] = _mass_of(masses, start, min(start + chunk_rows, len(masses)))


def _in_block(closest: Closest, block: Block) -> Closest:
    sq_dists, labels, nearer = closest
    return Closest(sq_dists[block.start :], labels[block.start :], nearer[block.first_chunk :])


def _plan_gains(
    rows: Rows,
    screen: Screen,
    closest: Closest,
    space: TrialSpace,
    gains: np.ndarray,
) -> Callable[[], None]:
    trials = screen.targets
    cost = rows.chunk_rows * (len(trials.exact) + 16) * (rows.n_features + 16)

    def bind(block: Block) -> Job:
        own, out = _in_block(closest, block), gains[block.first_chunk :]
        frame = screen.frame_from(block.start)
        job = _measure_gains(block.X, block.weights, frame, trials, own, space, screen.panels, out)
        return job.over(block.n_chunks, cost, len(space.lists))

    return rows.plan(bind)


class Potential:
    """The weighted squared distances, by row in `masses` and by chunk in `chunk_masses`."""

    def __init__(self, rows: Rows, k: int, n_trials: int, magnitude: float, n_threads: int) -> None:
        n, d = round_up(rows.n_rows, MASK_LANES), rows.n_features
        self._rows = rows
        self._n_threads = n_threads = max(1, min(n_threads, rows.n_chunks))
        self._centers, self._n_centers = np.empty((k, d)), 0
        self._magnitude = magnitude
        shape = (rows.n_chunks, n_trials, rows.chunk_rows // 64)
        require_memory(8 * (math.prod(shape) + n_trials * d), f"n_local_trials={n_trials}")
        self._closest = Closest(np.zeros(n), np.zeros(n, np.uint32), np.empty(shape, np.int64))
        self._space = TrialSpace(
            np.empty((n_threads, rows.chunk_rows), np.uint32),
            unshared_rows(n_threads, n_trials, np.int64),
            np.arange(n_trials, dtype=np.uint32),
            np.empty(k),
        )
        self.masses = np.zeros(n) if len(rows.weights) else self._closest.sq_dists
        self.chunk_masses = np.empty(rows.n_chunks)
        self._gains = unshared_rows(rows.n_chunks, n_trials + 2, np.float64)
        may_quantise = k >= _LEAST_CENTERS_FOR_BYTES and can_keep_bytes(rows)
        self._use_screen(
            first_screen(rows, n_trials, True, exact_cost(d) / 3) if may_quantise else panel_type(d)
        )

    def _use_screen(self, dtype: type) -> None:
        rows, n_trials = self._rows, len(self._space.trial_numbers)
        origin, n_threads = rows.typical_row(), self._n_threads
        self._screen = Screen(origin, self._magnitude, dtype, n_trials, n_threads, rows.n_rows)
        self._measure_gains = _plan_gains(
            rows, self._screen, self._closest, self._space, self._gains
        )

    def begin(self, centers: np.ndarray, labels: np.ndarray) -> None:
        """Take the first centres, with each row's nearest if there are several."""
        rows, closest = self._rows, self._closest
        self._centers[: len(centers)], self._n_centers = centers, len(centers)
        closest.labels[: len(labels)] = labels
        inertia(rows, centers, self._n_threads, labels, closest.sq_dists)
        self._weigh(slice(rows.n_rows))

    def _weigh(self, changed: slice | np.ndarray) -> None:
        rows = self._rows
        if len(rows.weights):
            self.masses[changed] = self._closest.sq_dists[changed] * rows.weights[changed]
        _sum_by_chunk(self.masses, rows.chunk_rows, self.chunk_masses)

    def gains(self, trials: np.ndarray) -> np.ndarray:
        """By how much each of `trials` would lower the total mass."""
        rows, space, (n_trials, d) = self._rows, self._space, trials.shape
        job = _measure_safe_radii(self._centers[: self._n_centers], trials, space.safe_sq_radii)
        cost = 10 * _TASK_CENTERS * n_trials * (d + 16)
        job.over(-(-self._n_centers // _TASK_CENTERS), cost, self._n_threads)()

        self._screen.aim(trials)
        self._gains.fill(0)
        self._closest.nearer.fill(0)
        self._notes = TrialNotes(rows, trials, self._closest.nearer) if rows.is_streamed else None
        rows.rider = self._notes
        self._measure_gains()
        rows.rider = None
        if self._screen.has_bytes:
            n_screened, n_in_vain = self._gains[:, [_ROWS, _IN_VAIN]].sum(axis=0)
            per_pair, per_row = byte_saving(d, is_kept=True)
            if n_in_vain * exact_cost(d) > n_screened * (n_trials * per_pair + per_row):
                self._use_screen(panel_type(d))
        return np.asarray(rows.total(self._gains[:, :n_trials]))

    def add(self, center: np.ndarray, trial: int) -> None:
        """Add the centre that was number `trial` in the last `gains`."""
        rows, lists = self._rows, self._space.lists
        self._centers[self._n_centers] = center
        self._n_centers += 1
        if self._notes and (noted := self._notes.of(trial)):
            positions, self._closest.sq_dists[positions] = noted
            self._closest.labels[positions] = self._n_centers - 1
            self._weigh(positions)
            return
        centers = self._centers[: self._n_centers]
        cost = rows.chunk_rows * (20 + 40 * (rows.n_features + 8) / self._n_centers)
        for block in rows.blocks():
            closest, masses = _in_block(self._closest, block), self.masses[block.start :]
            by_chunk = self.chunk_masses[block.first_chunk :]
            job = _add_center(
                block.X, block.weights, centers, trial, closest, lists, masses, by_chunk
            )
            job.over(block.n_chunks, cost, self._n_threads)()
