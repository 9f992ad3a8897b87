"""Each row's squared distance to the nearest centre chosen so far, and what a new one would save.

Two filters spare most of the work: a row at less than half its centre's distance from every trial
cannot gain, and the tile screens the rest. The pairs that remain are measured exactly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.budget import require_memory
from .._engine.endings import MarkBelow
from .._engine.exact import sq_distance
from .._engine.frame import (
    ROUND_DOWN,
    Frame,
    Targets,
    make_frame,
    make_targets,
    pack_framed,
    panel_type,
    score_limit,
    set_targets,
)
from .._engine.jit import signed, unsigned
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
from .._engine.metrics import Expansion
from .._engine.packing import make_panels, prefetch_row, prefetch_rows
from .._engine.rows import Block, Rows
from .._engine.simd import bits, convert, lowest_bit, splat, sum_lanes
from .._engine.sweep import Job, Sweep
from .._engine.target import MASK_LANES
from .._engine.tile import scan

_TASK_CENTERS = 256
_LOOK_AHEAD = 16  # Rows.


class Closest(NamedTuple):
    """Per row, padded to a multiple of MASK_LANES."""

    sq_dists: np.ndarray
    labels: np.ndarray
    nearer: np.ndarray  # (chunks, trials, words): a bit for each row that the trial is nearer to.


class TrialSpace(NamedTuple):
    panels: np.ndarray  # Per worker.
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
    frame: Frame,
    trials: Targets,
    closest: Closest,
    space: TrialSpace,
    gains: np.ndarray,
) -> None:
    start = task * space.lists.shape[1]
    X, weights = X[start : start + space.lists.shape[1]], weights[start:]
    sq_dists, rows, count = closest.sq_dists[start:], space.lists[worker], 0
    for first in range(0, len(X), MASK_LANES):
        safe = gather(space.safe_sq_radii, closest.labels, start + first, MASK_LANES)
        count = append_bits(rows, count, first, bits(load(sq_dists, first, MASK_LANES) > safe))

    panel, lanes, marks = space.panels[worker], lanes_of(space.panels), space.marks[worker]
    rows, nearer, metric = rows[:count], closest.nearer[task], Expansion(trials.half_sq_norms)
    for first in range(0, count, lanes):
        group = rows[first : first + lanes]
        sq_norms = pack_framed(panel, frame, X, group)
        prefetch_rows(X, rows[first + lanes : first + 2 * lanes])
        own = gather(sq_dists, spill(load_first(group, 0, len(group), sq_norms)), 0, sq_norms)
        limits = score_limit(frame, sq_norms, convert(own * frame.scale * frame.scale, sq_norms))
        scan(metric, MarkBelow(limits, marks), 0, panel, trials.framed, space.trial_numbers)
        for t in range(len(space.trial_numbers)):
            marked, gain = marks[t] & low_bits(len(group)), gains[task, t]
            while marked:
                i = signed(group[unsigned(lowest_bit(marked))])
                marked &= marked - 1
                saved = sq_dists[i] - sq_distance(X, i, trials.exact, t)
                if saved > 0:
                    gain += saved * weights[i] if len(weights) else saved
                    nearer[t, i >> 6] |= 1 << (i & 63)
            gains[task, t] = gain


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
        total = splat(0.0, MASK_LANES)
        for first in range(start, stop, MASK_LANES):
            total += load(masses, first, MASK_LANES)
        chunk_masses[task] = sum_lanes(total)


def _in_block(closest: Closest, block: Block) -> Closest:
    sq_dists, labels, nearer = closest
    return Closest(sq_dists[block.start :], labels[block.start :], nearer[block.first_chunk :])


def _plan_gains(
    rows: Rows,
    frame: Frame,
    trials: Targets,
    closest: Closest,
    space: TrialSpace,
    gains: np.ndarray,
) -> Callable[[], None]:
    cost = rows.chunk_rows * (len(trials.exact) + 16) * (rows.n_features + 16)

    def bind(block: Block) -> Job:
        own, out = _in_block(closest, block), gains[block.first_chunk :]
        job = _measure_gains(block.X, block.weights, frame, trials, own, space, out)
        return job.over(block.n_chunks, cost, len(space.lists))

    return rows.plan(bind)


class Potential:
    """The weighted squared distances, by row in `masses` and by chunk in `chunk_masses`."""

    def __init__(self, rows: Rows, k: int, n_trials: int, magnitude: float, n_threads: int) -> None:
        n, d = round_up(rows.n_rows, MASK_LANES), rows.n_features
        self._rows = rows
        self._n_threads = n_threads = max(1, min(n_threads, rows.n_chunks))
        self._centers, self._n_centers = np.empty((k, d)), 0
        self._frame = make_frame(rows.typical_row(), magnitude, panel_type(d))
        shape = (rows.n_chunks, n_trials, rows.chunk_rows // 64)
        require_memory(8 * (math.prod(shape) + n_trials * d), f"n_local_trials={n_trials}")
        # The first centre is nearer to every row.
        self._closest = Closest(np.zeros(n), np.zeros(n, np.uint32), np.full(shape, -1, np.int64))
        self._space = TrialSpace(
            make_panels(n_threads, d, panel_type(d)),
            np.empty((n_threads, rows.chunk_rows), np.uint32),
            unshared_rows(n_threads, n_trials, np.int64),
            np.arange(n_trials, dtype=np.uint32),
            np.empty(k),
        )
        self.masses = np.zeros(n) if len(rows.weights) else self._closest.sq_dists
        self.chunk_masses = np.empty(rows.n_chunks)
        self._trials = make_targets((n_trials, d), panel_type(d))
        self._gains = unshared_rows(rows.n_chunks, n_trials, np.float64)
        self._measure_gains = _plan_gains(
            rows, self._frame, self._trials, self._closest, self._space, self._gains
        )

    def gains(self, trials: np.ndarray) -> np.ndarray:
        """By how much each of `trials` would lower the total mass."""
        rows, space, (n_trials, d) = self._rows, self._space, trials.shape
        job = _measure_safe_radii(self._centers[: self._n_centers], trials, space.safe_sq_radii)
        cost = 10 * _TASK_CENTERS * n_trials * (d + 16)
        job.over(-(-self._n_centers // _TASK_CENTERS), cost, self._n_threads)()

        set_targets(self._trials, self._frame, trials)
        self._gains.fill(0)
        self._closest.nearer.fill(0)
        self._measure_gains()
        return np.asarray(rows.total(self._gains[:, :n_trials]))

    def add(self, center: np.ndarray, trial: int = 0) -> None:
        """Add the first centre, or the one that was number `trial` in the last `gains`."""
        rows, lists = self._rows, self._space.lists
        self._centers[self._n_centers] = center
        self._n_centers += 1
        centers = self._centers[: self._n_centers]
        cost = rows.chunk_rows * (20 + 40 * (rows.n_features + 8) / self._n_centers)
        for block in rows.blocks():
            closest, masses = _in_block(self._closest, block), self.masses[block.start :]
            by_chunk = self.chunk_masses[block.first_chunk :]
            job = _add_center(
                block.X, block.weights, centers, trial, closest, lists, masses, by_chunk
            )
            job.over(block.n_chunks, cost, self._n_threads)()
