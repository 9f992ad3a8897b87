"""Each row's nearest centre, kept up to date as the centres move."""

import contextlib
import enum
from collections.abc import Callable

import numpy as np

from .._base.inputs import Data
from .._engine.budget import can_cache
from .._engine.frame import HEADROOM, make_frame, make_targets, panel_type, screen_cost, set_targets
from .._engine.memory import round_up
from .._engine.packing import make_panels
from .._engine.rows import NO_LABELS, Block, Rows
from .._engine.sweep import Job
from .._engine.target import DEPTH, MASK_LANES
from .bounds import DRIFT_COLUMNS, Bounds, measure_drift
from .neighbours import Neighbours, PruningTrial, make_neighbours, pruning_gain, update_neighbours
from .search import ESCAPED, PAIRS, ROWS, UNRESOLVED, SearchSpace, search

_NO_DRIFT = np.empty((0, DRIFT_COLUMNS), np.float32)
_NO_NEIGHBOURS = make_neighbours(0, 0)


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


def _task_rows(n_rows: int, n_features: int, k: int, n_threads: int, strategy: Strategy) -> int:
    # Sorted panels span fewer clusters the longer a task is; but each thread needs several tasks,
    # and none may hold up Ctrl-C.
    wanted = max(8192, 128 * k) if strategy is Strategy.NEIGHBOURS else 4096
    shared = max(n_rows // (4 * n_threads), 1024 * 1024 // (k * n_features))
    brief = int(1_000_000_000 // screen_cost(k, n_features))
    return round_up(max(1, min(wanted, shared, brief, n_rows)), 2 * MASK_LANES)


class OutOfRangeError(ValueError):
    """A row is not finite, or is more than `HEADROOM` times the magnitude given for the rows."""


class Assignment:
    """Labels, with the bounds that make the next ones cheap. It can be rebuilt from `centers`."""

    def __init__(
        self, rows: Rows, k: int, magnitude: float | None, strategy: Strategy, n_threads: int
    ) -> None:
        """`magnitude` is the largest absolute value in the rows; None guesses it from a few."""
        n, d = rows.n_rows, rows.n_features
        self._rows, self._origin = rows, rows.typical_row()
        self._magnitude = float(np.abs(self._origin).max()) if magnitude is None else magnitude
        task_rows = _task_rows(n, d, k, n_threads, strategy)
        self._n_threads = n_threads = max(1, min(n_threads, -(-n // task_rows)))
        # Settling a row exactly costs as much as screening 10 to 25, so float64 panels, at twice
        # the cost, win if float32 leaves more than this many unresolved. Small jobs never switch.
        self._patience = max(n // 24, (1 << 26) // (k * (d + 40)))

        padded = round_up(n, MASK_LANES)
        self.labels, self.previous = np.zeros(padded, np.uint32), np.empty(padded, np.uint32)
        n_bounds = 0 if strategy is Strategy.SCAN else padded
        self._upper, self._lower = np.zeros(n_bounds, np.float32), np.zeros(n_bounds, np.float32)
        self._drift = np.empty((k if n_bounds else 0, DRIFT_COLUMNS), np.float32)
        use_gaps = strategy is Strategy.NEIGHBOURS and can_cache(4 * k * k)
        self._neighbours = make_neighbours(k, n_threads) if use_gaps else _NO_NEIGHBOURS
        self._space = SearchSpace(
            make_panels(n_threads, d, panel_type(d)),
            np.empty((n_threads, 2, task_rows), np.uint32),
            np.arange(max(task_rows, k), dtype=np.uint32),
            np.empty(4, np.int64),
        )
        self.centers: np.ndarray | None = None  # Those that `labels` refers to.
        self.pairs_screened = 0

    def frame_magnitude(self, centers: np.ndarray) -> float:
        """The magnitude that `start` would make its frame for. NaN if the guess is NaN."""
        return float(np.maximum.reduce(np.abs(centers), axis=None, initial=self._magnitude))

    def start(self, centers: np.ndarray) -> None:
        """Label the rows by any float64 `centers`, afresh."""
        self.centers = None  # Until a pass is whole, the labels and bounds mean nothing.
        dtype = self._space.panels.dtype
        self._frame = make_frame(self._origin, self.frame_magnitude(centers), dtype)
        self._targets = make_targets(centers.shape, dtype)
        self._pruning = PruningTrial(*centers.shape)
        self._plans: dict[bool, Callable[[], None]] = {}  # By whether they prune.
        set_targets(self._targets, self._frame, centers)
        self._search(centers, self._plan(NO_LABELS, _NO_DRIFT, _NO_NEIGHBOURS))

    def follow(self, centers: np.ndarray) -> None:
        """Update the labels for centres that have moved, and keep the old labels in `previous`.

        Each centre is as it was, but for rounding, or lies within the range of the rows.
        """
        self.centers = None
        targets, drift = self._targets, self._drift
        if len(drift):
            measure_drift(targets.exact, centers, self._frame.scale, drift)
        set_targets(targets, self._frame, centers)
        prunes = self._neighbours is not _NO_NEIGHBOURS and self._pruning.is_due()
        if prunes:
            update_neighbours(self._neighbours, self._frame, targets, drift, self._n_threads)
        if prunes not in self._plans:
            neighbours = self._neighbours if prunes else _NO_NEIGHBOURS
            self._plans[prunes] = self._plan(self.previous, drift, neighbours)
        tally = self._search(centers, self._plans[prunes])
        if prunes:
            self._pruning.record(tally[ROWS], tally[PAIRS])

    def _search(self, centers: np.ndarray, run_pass: Callable[[], None]) -> list[int]:
        counts = self._space.tally
        counts.fill(0)
        counts[UNRESOLVED] = -self._patience
        run_pass()
        tally: list[int] = counts.tolist()
        if tally[ESCAPED]:
            raise OutOfRangeError("X has values out of range; was it changed during the call?")
        self.pairs_screened += tally[PAIRS]
        if tally[UNRESOLVED] > 0:
            panels = make_panels(self._n_threads, centers.shape[1], np.float64)
            self._space, self._patience = self._space._replace(panels=panels), self._rows.n_rows
            self.start(centers)
        self.centers = centers
        return tally

    def _plan(
        self, previous: np.ndarray, drift: np.ndarray, neighbours: Neighbours
    ) -> Callable[[], None]:
        # `bind` must not refer to `self`, or the cycle would keep the arrays after the fit.
        frame, targets, space, n_threads = self._frame, self._targets, self._space, self._n_threads
        whole = self.labels, previous, self._upper, self._lower
        (k, d), task_rows = targets.exact.shape, space.lists.shape[2]
        cost = task_rows * (screen_cost(k, d) + 20 * d + 200)

        def bind(block: Block) -> Job:
            bounds = Bounds(*[array[block.start :] for array in whole])
            job = search(block.X, frame, targets, bounds, drift, neighbours, space)
            return job.over(-(-len(block.X) // task_rows), cost, n_threads)

        return self._rows.plan(bind)

    def public_labels(self) -> np.ndarray:
        """A view of the labels as int32, without the padding."""
        return self.labels[: self._rows.n_rows].view(np.int32)


def assign_once(data: Data, centers: np.ndarray, n_threads: int) -> Assignment:
    """Label rows whose values are not yet checked, reading them once if all is well."""
    assignment = Assignment(data.rows, len(centers), None, Strategy.SCAN, n_threads)
    # The search itself shows that the rows are finite and within HEADROOM of the guess.
    if 0 < assignment.frame_magnitude(centers) * HEADROOM <= data.largest_allowed:
        with contextlib.suppress(OutOfRangeError):
            assignment.start(centers)
            return assignment
    assignment = Assignment(data.rows, len(centers), data.magnitude, Strategy.SCAN, n_threads)
    assignment.start(centers)
    return assignment
