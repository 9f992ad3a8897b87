"""Each row's squared distance to the nearest centre chosen so far, and what a new one would save.

Two filters spare most of the work: a row at less than half its centre's distance from every trial
cannot gain, and the tile screens the rest. The pairs that remain are measured exactly.
"""

from typing import NamedTuple

import numpy as np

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
)
from .._engine.memory import append_bits, load, load_first, load_wide, round_up, spill, store
from .._engine.metrics import Expansion
from .._engine.packing import make_panels, prefetch_row
from .._engine.rows import Rows
from .._engine.simd import bits, lowest_bit, splat, sum_lanes
from .._engine.sweep import Sweep
from .._engine.target import MASK_LANES
from .._engine.tile import scan

_TASK_CENTERS = 256
_LOOK_AHEAD = 8  # Rows.


class Closest(NamedTuple):
    """Per row, padded to a multiple of MASK_LANES."""

    sq_dists: np.ndarray
    labels: np.ndarray
    marks: np.ndarray  # Bit t % 32 is set if trial t may be nearer.


class TrialSpace(NamedTuple):
    panels: np.ndarray  # Per worker.
    lists: np.ndarray  # Per worker, as long as a chunk.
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
    picks: np.ndarray,
    closest: Closest,
    space: TrialSpace,
    gains: np.ndarray,
) -> None:
    start = task * space.lists.shape[1]
    X, weights = X[start : start + space.lists.shape[1]], weights[start:]
    sq_dists, labels, marks = (
        closest.sq_dists[start:],
        closest.labels[start:],
        closest.marks[start:],
    )
    rows, count = space.lists[worker], 0
    for i in range(len(X)):
        # Always store, advance only on a hit: the test is too erratic to branch on.
        rows[np.uint64(count)], marks[i] = i, 0
        count += sq_dists[i] > space.safe_sq_radii[labels[i]]

    panel, lanes, gain = space.panels[worker], space.panels.shape[2], gains[task]
    for first in range(0, count, lanes):
        group = rows[first : min(first + lanes, count)]
        sq_norms = pack_framed(panel, frame, X, group)
        for ahead in range(first + lanes, min(first + 2 * lanes, count)):
            prefetch_row(X, np.int64(rows[np.uint64(ahead)]))
        sq_radii = spill(sq_norms)
        for lane in range(len(group)):
            sq_radii[lane] = sq_dists[group[lane]] * frame.scale * frame.scale
        ending = MarkBelow(score_limit(frame, sq_norms, load_wide(sq_radii, 0)))
        unmarked = splat(np.uint32(0), sq_norms)
        found = scan(Expansion(trials.half_sq_norms), ending, unmarked, panel, trials.framed, picks)
        found_marks, marked = (
            spill(found),
            bits(~(found == 0)) & (-1 if len(group) == 64 else (1 << len(group)) - 1),
        )
        while marked:
            lane = lowest_bit(marked)
            marked &= marked - 1
            i, word = group[np.uint64(lane)], np.int64(found_marks[np.uint64(lane)])
            marks[i] = word
            while word:
                for t in range(lowest_bit(word), len(picks), 32):
                    saved = sq_dists[i] - sq_distance(X, np.int64(i), trials.exact, t)
                    if saved > 0:
                        gain[np.uint64(t)] += saved * weights[i] if len(weights) else saved
                word &= word - 1


@Sweep
def _add_center(
    task: int,
    worker: int,
    X: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    mark: int,
    closest: Closest,
    lists: np.ndarray,
    masses: np.ndarray,
    chunk_masses: np.ndarray,
) -> None:
    """Move the marked rows that are nearer to the last of `centers`, and sum the chunk's masses."""
    start, newest = task * lists.shape[1], len(centers) - 1
    stop, rows, count = min(start + lists.shape[1], len(X)), lists[worker], 0
    for first in range(start, stop, MASK_LANES):
        marked = ~((load(closest.marks, first, MASK_LANES) & mark) == 0)
        count = append_bits(rows, count, first - start, bits(marked))
    for p in range(count):
        prefetch_row(X, start + rows[np.uint64(min(p + _LOOK_AHEAD, count - 1))])
        i = np.uint64(start + rows[p])
        sq_dist = sq_distance(X, np.int64(i), centers, newest)
        if sq_dist < closest.sq_dists[i]:
            closest.sq_dists[i], closest.labels[i] = sq_dist, newest
            masses[i] = sq_dist * weights[i] if len(weights) else sq_dist
    if count:
        total = splat(0.0, MASK_LANES)
        for first in range(start, stop, MASK_LANES):
            total += load_first(masses, first, stop - first, MASK_LANES)
        chunk_masses[task] = sum_lanes(total)


class Potential:
    """The weighted squared distances, by row in `masses` and by chunk in `chunk_masses`."""

    def __init__(
        self, rows: Rows, k: int, first: np.ndarray, magnitude: float, n_threads: int
    ) -> None:
        n, d = rows.n_rows, rows.n_features
        self._rows = rows
        self._n_threads = n_threads = max(1, min(n_threads, rows.n_chunks))
        self._centers, self._n_centers = np.empty((k, d)), 0
        self._frame = make_frame(rows.typical_row(), magnitude, panel_type(d))
        marks = np.zeros(round_up(n, MASK_LANES), np.uint32)
        marks[:n] = 1
        self._closest = Closest(np.full(n, np.inf), np.empty(n, np.uint32), marks)
        lists = np.empty((n_threads, rows.chunk_rows), np.uint32)
        self._space = TrialSpace(make_panels(n_threads, d, panel_type(d)), lists, np.empty(k))
        self.masses = np.empty(n) if len(rows.weights) else self._closest.sq_dists
        self.chunk_masses = np.empty(rows.n_chunks)
        self.add(first, 0)

    def _closest_from(self, start: int) -> Closest:
        return Closest(*(array[start:] for array in self._closest)) if start else self._closest

    def gains(self, trials: np.ndarray) -> np.ndarray:
        """By how much each of `trials` would lower the total mass."""
        rows, space, (n_trials, d) = self._rows, self._space, trials.shape
        job = _measure_safe_radii(self._centers[: self._n_centers], trials, space.safe_sq_radii)
        cost = 10 * _TASK_CENTERS * n_trials * (d + 16)
        job.run(-(-self._n_centers // _TASK_CENTERS), cost, self._n_threads)

        targets = make_targets(self._frame, trials, space.panels.dtype)
        picks, gains = np.arange(n_trials, dtype=np.uint32), np.zeros((rows.n_chunks, n_trials))
        cost = rows.chunk_rows * (n_trials + 16) * (d + 16)
        for block in rows.blocks():
            closest, out = self._closest_from(block.start), gains[block.first_chunk :]
            job = _measure_gains(
                block.X, block.weights, self._frame, targets, picks, closest, space, out
            )
            job.run(block.n_chunks, cost, self._n_threads)
        return np.asarray(rows.total(gains))

    def add(self, center: np.ndarray, trial: int) -> None:
        """Make a centre of the given one among the last `trials`."""
        rows, lists, mark = self._rows, self._space.lists, 1 << trial % 32
        self._centers[self._n_centers] = center
        self._n_centers += 1
        centers = self._centers[: self._n_centers]
        cost = rows.chunk_rows * (20 + 40 * (rows.n_features + 8) / self._n_centers)
        for block in rows.blocks():
            closest, masses = self._closest_from(block.start), self.masses[block.start :]
            by_chunk = self.chunk_masses[block.first_chunk :]
            job = _add_center(
                block.X, block.weights, centers, mark, closest, lists, masses, by_chunk
            )
            job.run(block.n_chunks, cost, self._n_threads)
