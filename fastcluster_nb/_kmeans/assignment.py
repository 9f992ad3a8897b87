"""Each row's nearest centre, kept up to date as the centres move."""

import contextlib
import enum
from collections.abc import Callable

import numpy as np

from .._base.inputs import Data
from .._engine.budget import can_cache
from .._engine.frame import HEADROOM, screen_cost
from .._engine.grouping import group_by_label
from .._engine.memory import round_up
from .._engine.rows import NO_LABELS, Block, Rows
from .._engine.sweep import Job
from .._engine.target import DEPTH, MASK_LANES
from .bounds import DRIFT_COLUMNS, NO_DRIFT, OWN, Bounds, measure_drift
from .cohorts import Cohorts, are_worth_forming, have_served, make_cohorts
from .ladder import Ladder
from .neighbours import Neighbours, PruningTrial, make_neighbours, pruning_gain, update_neighbours
from .search import (
    ABANDONED,
    ESCAPED,
    N_TALLIES,
    PAIRS,
    ROWS,
    WASTE,
    SearchSpace,
    search,
)

_NO_NEIGHBOURS = make_neighbours(0, 0)
_NO_COHORTS = make_cohorts(NO_LABELS, 0, 0)
# Passes without cohorts once they have served, since each change costs a full one.
_COHORT_REST = 12


class Strategy(enum.Enum):
    """How much is skipped. All give the same labels."""

    SCAN = enum.auto()  # Every row against every centre.
    BOUNDS = enum.auto()  # Only the rows that may have changed cluster.
    NEIGHBOURS = enum.auto()  # Those rows, against only the centres around their own.


def choose_strategy(algorithm: str, n_rows: int, n_features: int, k: int) -> Strategy:
    """The fastest strategy that `algorithm` allows for a problem of this shape."""
    if algorithm == "lloyd" or (algorithm == "auto" and screen_cost(k, n_features) < 64):
        return Strategy.SCAN  # Testing a row's bounds would cost as much as searching.
    # The k x k gaps are measured in every pass, which pays only against many rows per cluster.
    if n_rows >= 32 * k and pruning_gain(k - 2 * DEPTH, n_features) > 0:
        return Strategy.NEIGHBOURS
    return Strategy.BOUNDS


def _task_rows(n_rows: int, n_features: int, k: int, n_threads: int, prunes: bool) -> int:
    # Sorted panels span fewer clusters the longer a task is; but each thread needs several tasks,
    # and none may hold up Ctrl-C.
    wanted = max(8192, 128 * k) if prunes else 4096
    shared = max(n_rows // (4 * n_threads), 1024 * 1024 // (k * n_features))
    brief = int((1e9 if prunes else 1e8) // screen_cost(k, n_features))
    return round_up(max(1, min(wanted, shared, brief, n_rows)), 2 * MASK_LANES)


class OutOfRangeError(ValueError):
    """A row is not finite, or is more than `HEADROOM` times the magnitude given for the rows."""


class Assignment:
    """Labels, with the bounds that make the next ones cheap. It can be rebuilt from `centers`."""

    def __init__(
        self,
        rows: Rows,
        k: int,
        magnitude: float | None,
        strategy: Strategy,
        n_threads: int,
        is_reread: bool = True,
    ) -> None:
        """`magnitude` is the largest absolute value in the rows; None guesses it from a few.

        With `is_reread`, the same rows will be searched many times.
        """
        n, d = rows.n_rows, rows.n_features
        self._rows, self._origin = rows, rows.typical_row()
        self._magnitude = float(np.abs(self._origin).max()) if magnitude is None else magnitude
        lengths = [_task_rows(n, d, k, n_threads, prunes) for prunes in (False, True)]
        self._n_threads = n_threads = max(1, min(n_threads, -(-n // lengths[False])))
        self._task_rows, task_rows = lengths, lengths[strategy is Strategy.NEIGHBOURS]
        has_bounds = strategy is not Strategy.SCAN
        self._ladder = Ladder(rows, self._origin, k, n_threads, is_reread, has_bounds)

        padded = round_up(n, MASK_LANES)
        self.labels, self.previous = np.zeros(padded, np.uint32), np.empty(padded, np.uint32)
        n_bounds = padded * has_bounds
        self._upper, self._lower = np.zeros(n_bounds, np.float32), np.zeros(n_bounds, np.float32)
        self._drift = np.empty((k if n_bounds else 0, DRIFT_COLUMNS), np.float32)
        use_gaps = strategy is Strategy.NEIGHBOURS and can_cache(4 * k * k)
        self._neighbours = make_neighbours(k, n_threads) if use_gaps else _NO_NEIGHBOURS
        self._lists = np.empty((n_threads, 2, task_rows), np.uint32)
        self._counting = np.arange(max(task_rows, k), dtype=np.uint32)
        self.centers: np.ndarray | None = None  # Those that `labels` refers to.
        self._cohorts: Cohorts | None = None
        self.pairs_screened = 0

    def frame_magnitude(self, centers: np.ndarray) -> float:
        """The magnitude that `start` needs a frame for. NaN if the guess is NaN."""
        largest = np.maximum.reduce(centers, axis=None, initial=self._magnitude)
        return float(max(largest, -np.minimum.reduce(centers, axis=None)))

    def start(self, centers: np.ndarray, magnitude: float | None = None) -> None:
        """Label the rows by any float64 `centers` afresh. `magnitude` is `frame_magnitude`."""
        self.centers = None  # Until a pass is whole, the labels and bounds mean nothing.
        if self._ladder.cover(magnitude or self.frame_magnitude(centers)):
            self._adopt_screen()
        self._pruning, self._cohorts, self._cohort_rest = PruningTrial(*centers.shape), None, 0
        self._screen.aim(centers)
        self._search(centers, self._plan(NO_LABELS, NO_DRIFT, _NO_NEIGHBOURS))

    def follow(self, centers: np.ndarray) -> None:
        """Update the labels for centres that have moved, and keep the old labels in `previous`.

        Each centre is as it was, but for rounding, or lies within the range of the rows.
        """
        self.centers = None
        screen, drift = self._screen, self._drift
        if len(drift):
            measure_drift(screen.targets.exact, centers, screen.frame.scale, drift)
        screen.aim(centers)
        if self._cohorts is None:
            self._follow_rows(centers)
        else:
            self._follow_cohorts(centers, self._cohorts)

    def _follow_rows(self, centers: np.ndarray) -> None:
        screen, drift = self._screen, self._drift
        prunes = self._neighbours is not _NO_NEIGHBOURS and self._pruning.is_due()
        if prunes:
            update_neighbours(
                self._neighbours, screen.frame, screen.targets, drift, self._n_threads
            )
        if prunes not in self._plans:
            neighbours = self._neighbours if prunes else _NO_NEIGHBOURS
            self._plans[prunes] = self._plan(self.previous, drift, neighbours)
        tally = self._search(centers, self._plans[prunes])
        if prunes:
            self._pruning.record(tally[ROWS], tally[PAIRS])
        if self._ladder.allows_cohorts:
            self._consider_cohorts(len(centers), tally)

    def _consider_cohorts(self, k: int, tally: list[int]) -> None:
        self._cohort_rest -= 1
        if self._cohort_rest < 0 and are_worth_forming(self._rows, k, tally[ROWS], tally[PAIRS]):
            order = group_by_label(self.labels[: self._rows.n_rows], k).members
            self._cohorts = make_cohorts(order, k, self._n_threads)

    def _follow_cohorts(self, centers: np.ndarray, cohorts: Cohorts) -> None:
        moved = cohorts.moved[: len(centers)]
        moved += self._drift[:, OWN]
        np.copyto(self.previous, self.labels)
        tally = self._search(centers, self._plan(NO_LABELS, NO_DRIFT, _NO_NEIGHBOURS, cohorts))
        moved.fill(0)
        bounds = Bounds(self.labels, self.previous, self._upper, self._lower)
        if have_served(self._rows, tally[PAIRS], bounds, self._drift):
            self._cohorts, self._cohort_rest = None, _COHORT_REST
            self._lower.fill(0)  # They have covered only the centres that were picked.

    def _adopt_screen(self) -> None:
        ladder, tally = self._ladder, np.empty(N_TALLIES, np.int64)
        self._screen = ladder.screen
        scratch = ladder.screen.panels, self._lists, self._counting, tally
        self._space = SearchSpace(*scratch, ladder.prices, ladder.patience)
        self._plans: dict[bool, Callable[[], None]] = {}  # By whether they prune.

    def _search(self, centers: np.ndarray, run_pass: Callable[[], None]) -> list[int]:
        counts = self._space.tally
        counts.fill(0)
        run_pass()
        tally: list[int] = counts.tolist()
        if tally[ESCAPED]:
            raise OutOfRangeError("X has values out of range; was it changed during the call?")
        self.pairs_screened += tally[PAIRS]
        if tally[ABANDONED] or tally[WASTE] > 0:
            self._judge_screen(centers, tally)
        self.centers = centers
        return tally

    def _judge_screen(self, centers: np.ndarray, tally: list[int]) -> None:
        patience, can_change = (
            self._space.patience,
            self._screen.has_bytes and self._cohorts is None,
        )
        has_failed = tally[ABANDONED] or tally[WASTE] > patience.later
        if has_failed or (can_change and tally[WASTE] > patience.at_first):
            self._ladder.step_down()
            self._adopt_screen()
            (self.start if has_failed else self._screen.aim)(centers)

    def _plan(
        self,
        previous: np.ndarray,
        drift: np.ndarray,
        neighbours: Neighbours,
        cohorts: Cohorts = _NO_COHORTS,
    ) -> Callable[[], None]:
        # `bind` must not refer to `self`, or the cycle would keep the arrays after the fit.
        screen, space, n_threads = self._screen, self._space, self._n_threads
        whole = self.labels, previous, self._upper, self._lower
        (k, d), task_rows = (
            screen.targets.exact.shape,
            self._task_rows[neighbours is not _NO_NEIGHBOURS],
        )
        cost = task_rows * (screen_cost(k, d) + 20 * d + 200)
        groups = cohorts if screen.has_bytes else None  # Float screens compile none of that.

        def bind(block: Block) -> Job:
            bounds = Bounds(*[array[block.start :] for array in whole])
            frame = screen.frame_from(block.start)
            job = search(
                block.X, frame, screen.targets, bounds, drift, neighbours, groups, space, task_rows
            )
            return job.over(-(-len(block.X) // task_rows), cost, n_threads)

        return self._rows.plan(bind)

    @property
    def targets(self) -> np.ndarray:
        """The centres, as `inertia` takes them with no more work."""
        return self._screen.targets.exact

    def public_labels(self) -> np.ndarray:
        """A view of the labels as int32, without the padding."""
        return self.labels[: self._rows.n_rows].view(np.int32)


def assign_once(data: Data, centers: np.ndarray, n_threads: int) -> Assignment:
    """Label rows whose values are not yet checked, reading them once if all is well."""
    assignment = Assignment(data.rows, len(centers), None, Strategy.SCAN, n_threads, False)
    # The search itself shows that the rows are finite and within HEADROOM of the guess.
    magnitude = assignment.frame_magnitude(centers)
    if 0 < magnitude * HEADROOM <= data.largest_allowed:
        with contextlib.suppress(OutOfRangeError):
            assignment.start(centers, magnitude)
            return assignment
    assignment = Assignment(
        data.rows, len(centers), data.magnitude, Strategy.SCAN, n_threads, False
    )
    assignment.start(centers)
    return assignment
