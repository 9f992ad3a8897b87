"""Each row's nearest centre, kept up to date as the centres move."""

import enum

import numpy as np

from .._engine.budget import can_cache
from .._engine.frame import make_frame, make_targets, panel_type
from .._engine.memory import round_up
from .._engine.packing import make_panels
from .._engine.rows import Rows
from .._engine.target import DEPTH, MASK_LANES
from .bounds import DRIFT_COLUMNS, Bounds, measure_drift
from .neighbours import PruningTrial, make_neighbours, pruning_gain, update_neighbours
from .search import PAIRS, ROWS, UNRESOLVED, SearchSpace, search

_NO_DRIFT = np.empty((0, DRIFT_COLUMNS), np.float32)
_NO_NEIGHBOURS = make_neighbours(0, 0)


class Strategy(enum.Enum):
    """How much is skipped. All give the same labels."""

    SCAN = enum.auto()  # Every row against every centre.
    BOUNDS = enum.auto()  # Only the rows that may have changed cluster.
    NEIGHBOURS = enum.auto()  # Those rows, against only the centres around their own.


def choose_strategy(algorithm: str, n_rows: int, n_features: int, k: int) -> Strategy:
    """The fastest strategy that `algorithm` allows for a problem of this shape."""
    if algorithm == "lloyd" or (algorithm == "auto" and k * (n_features + 6) < 64):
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
    brief = 2_000_000_000 // (k * (n_features + 6))
    return round_up(max(1, min(wanted, shared, brief, n_rows)), 2 * MASK_LANES)


class Assignment:
    """Labels, with the bounds that make the next ones cheap. It can be rebuilt from `centers`."""

    def __init__(
        self, rows: Rows, k: int, magnitude: float, strategy: Strategy, n_threads: int
    ) -> None:
        """`magnitude` is the largest absolute value in the rows."""
        n, d = rows.n_rows, rows.n_features
        self._rows, self._magnitude, self._strategy = rows, magnitude, strategy
        task_rows = _task_rows(n, d, k, n_threads, strategy)
        self._n_threads = n_threads = max(1, min(n_threads, -(-n // task_rows)))
        self._task_cost = task_rows * (k * (d + 6) + 20 * d + 200)
        # Settling a row exactly costs as much as screening 10 to 25, so float64 panels, at twice the
        # cost, win if float32 leaves more than this many unresolved. Small jobs never switch.
        self._patience = max(n // 24, (1 << 26) // (k * (d + 40)))

        padded = round_up(n, MASK_LANES)
        self.labels, self.previous = np.zeros(padded, np.uint32), np.zeros(padded, np.uint32)
        self._upper, self._lower = np.zeros(
            (2, padded * (strategy is not Strategy.SCAN)), np.float32
        )
        use_gaps = strategy is Strategy.NEIGHBOURS and can_cache(4 * k * k)
        self._neighbours = make_neighbours(k, n_threads) if use_gaps else _NO_NEIGHBOURS
        self._origin = rows.typical_row()
        self._space = SearchSpace(
            make_panels(n_threads, d, panel_type(d)),
            np.empty((n_threads, 2, task_rows), np.uint32),
            np.arange(max(task_rows, k), dtype=np.uint32),
            np.empty(3, np.int64),
        )
        self.centers: np.ndarray | None = None  # Those that `labels` refers to.
        self.pairs_screened = 0

    def forget(self) -> None:
        """Drop the bounds, ahead of centres that are unrelated to the last."""
        self.centers = None

    def assign(self, centers: np.ndarray) -> None:
        """Label the rows by float64 `centers`, and keep the labels before that in `previous`.

        Unless `forget` came first, each centre is as it was or lies within the range of the rows.
        """
        old, self.centers = self.centers, None  # Until the pass is whole, the bounds mean nothing.
        self.labels, self.previous = self.previous, self.labels
        if not self._try_search(centers, None if self._strategy is Strategy.SCAN else old):
            panels = make_panels(self._n_threads, centers.shape[1], np.float64)
            self._space = self._space._replace(panels=panels)
            self._patience = self._rows.n_rows
            self._try_search(centers, None)
        self.centers = centers

    def _try_search(self, centers: np.ndarray, old: np.ndarray | None) -> bool:
        space, drift, neighbours = self._space, _NO_DRIFT, _NO_NEIGHBOURS
        if old is None:
            magnitude = max(self._magnitude, float(np.abs(centers).max()))
            self._frame = make_frame(self._origin, magnitude, space.panels.dtype)
            self._pruning = PruningTrial(*centers.shape)
        frame = self._frame
        targets = make_targets(frame, centers, space.panels.dtype)
        if old is not None:
            drift = np.empty((len(centers), DRIFT_COLUMNS), np.float32)
            measure_drift(old, centers, frame.scale, drift)
            if self._neighbours is not _NO_NEIGHBOURS and self._pruning.is_due():
                neighbours = self._neighbours
                update_neighbours(neighbours, frame, targets, drift, self._n_threads)

        space.tally[:] = -self._patience, 0, 0
        for block in self._rows.blocks():
            at = block.start
            bounds = Bounds(
                self.labels[at:], self.previous[at:], self._upper[at:], self._lower[at:]
            )
            job = search(block.X, frame, targets, bounds, drift, neighbours, space)
            job.run(-(-len(block.X) // space.lists.shape[2]), self._task_cost, self._n_threads)
        tally = space.tally.tolist()
        self.pairs_screened += tally[PAIRS]
        if neighbours is not _NO_NEIGHBOURS:
            self._pruning.record(tally[ROWS], tally[PAIRS])
        return tally[UNRESOLVED] <= 0

    def public_labels(self) -> np.ndarray:
        """A view of the labels as int32, without the padding."""
        return self.labels[: self._rows.n_rows].view(np.int32)


def count_labels(labels: np.ndarray, k: int) -> int:
    """How many of the k labels are in use."""
    seen = np.zeros(k, bool)
    for start in range(0, len(labels), 1 << 15):
        seen[labels[start : start + (1 << 15)]] = True
        if seen.all():
            break
    return int(np.count_nonzero(seen))
