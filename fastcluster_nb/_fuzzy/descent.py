"""Fuzzy c-means (Bezdek 1981), as a step from one state to the next."""

import sys
from typing import NamedTuple

import numpy as np

from .._base.progress import Progress
from .._engine.memory import aligned_empty, aligned_zeros, round_up, unshared_rows
from .._engine.packing import make_panels, panel_lanes
from .._engine.pieces import Pieces, power_of_two_within
from .._engine.rows import Rows
from .memberships import OBJECTIVE, SQ_MEMBERSHIPS, FuzzySpace, Pulls, pull

_BATCH_ROWS, _TABLE_CELLS = 64, 1 << 16  # A batch is shorter if its table would leave the L2 cache.
_SMALL_CELLS = 1 << 18


class FuzzyState(NamedTuple):
    """It holds all that affects later bits, and nothing per row."""

    centers: np.ndarray  # float64, whatever the data's type.
    n_iter: int = 0
    converged: bool = False
    sq_shifts: tuple[float, ...] = ()  # Of every step.


class Quality(NamedTuple):
    objective: float
    partition_coefficient: float


class FuzzyPasses:
    """Passes over `rows` for k centres."""

    def __init__(self, rows: Rows, k: int, m: float, n_threads: int) -> None:
        (n, d), lanes = (rows.n_rows, rows.n_features), panel_lanes(np.float64)
        self._rows, self._m, self._width = rows, m, round_up(d, lanes)
        row_cost = k * (6 * self._width + (30 if m == 2 else 400)) + 20 * d
        batch_rows = power_of_two_within(min(_TABLE_CELLS / k, 2 * n), lanes, _BATCH_ROWS)
        # The copies take a small part of the data's size, or else little in any case.
        affordable = max(2, n / (16 * k), _SMALL_CELLS / (k * (self._width + lanes)))
        self._pieces = Pieces(rows, row_cost, batch_rows, affordable, n_threads)
        n_threads = self._pieces.n_workers
        self._space = FuzzySpace(
            np.zeros(d),
            np.zeros(d),
            np.arange(max(k, batch_rows), dtype=np.uint32),
            make_panels(n_threads, d, np.float64),
            aligned_empty((n_threads, k, batch_rows), np.float64),
            aligned_zeros((n_threads, batch_rows, lanes), np.float64),
        )
        self._no_output = np.empty((0, k), rows.dtype)

    def descend(
        self, start: np.ndarray, tol: float, max_iter: int, progress: Progress
    ) -> FuzzyState:
        def step(state: FuzzyState) -> FuzzyState:
            state = self.step(state, tol)
            progress.reach(state.n_iter)
            return state

        progress.begin("iterations", max_iter)
        return progress.iterate(
            FuzzyState(start), step, lambda s: s.converged or s.n_iter >= max_iter
        )

    def step(self, state: FuzzyState, tol: float) -> FuzzyState:
        """Move each centre to the mean of all rows, weighted by membership to the power m."""
        rows, old = self._rows, state.centers
        # Sums are taken about a point among the data. Every share has the same centres.
        self._space.origin[:] = np.sort(old, axis=0)[len(old) // 2]
        pulls = self._run(old, self._no_output, len(old))
        shifts = pulls.shifts[:, : len(old)]
        fades = np.exp(shifts - rows.ranks.gather(shifts.max(axis=0, keepdims=True)).max(axis=0))
        weights = rows.total(pulls.weights.sum(axis=2) * fades)[:, None]
        sums = pulls.sums if self._m == 2 else pulls.sums * fades[:, :, None]
        sums = rows.total(sums)[:, : rows.n_features]
        is_pulled = weights > 0  # If every row lies on another centre, this one stays.
        centers = np.where(
            is_pulled, self._space.origin + sums / np.where(is_pulled, weights, 1), old
        )
        # Centres that start on rows leave them slowly at first, so growing moves have not settled.
        sq_shift = float(np.square(centers - old).sum())
        converged = sq_shift <= min(tol, state.sq_shifts[-1] if state.sq_shifts else 0.0)
        return FuzzyState(centers, state.n_iter + 1, converged, (*state.sq_shifts, sq_shift))

    def assess(self, centers: np.ndarray, memberships: np.ndarray | None = None) -> Quality:
        """The quality of these centres. It fills `memberships`, of shape (n_rows, k), if given."""
        out = self._no_output if memberships is None else memberships
        totals = self._rows.total(self._run(centers, out, 0).totals)
        coefficient = totals[SQ_MEMBERSHIPS] / self._rows.total_weight()
        return Quality(float(totals[OBJECTIVE]), float(coefficient))

    def _run(self, centers: np.ndarray, out: np.ndarray, n_pulled: int) -> Pulls:
        n_copies, lanes = self._pieces.n_copies, panel_lanes(np.float64)
        pulls = Pulls(
            aligned_zeros((n_copies, n_pulled, self._width), np.float64),
            aligned_zeros((n_copies, n_pulled, lanes), np.float64),
            unshared_rows(n_copies, n_pulled + 1, np.float64),
            unshared_rows(n_copies, 2, np.float64),
        )
        pulls.shifts.fill(-sys.float_info.max)
        self._pieces.run(
            lambda stretch: pull(
                stretch, centers, self._m, self._space, pulls, out[stretch.start :]
            )
        )
        return pulls
