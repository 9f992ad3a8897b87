"""Lloyd's algorithm, as a step from one state to the next."""

from typing import NamedTuple

import numpy as np

from .._engine.rows import Rows
from .assignment import Assignment
from .inertia import inertia
from .repair import refill
from .sums import Averager, Sums


class Descent(NamedTuple):
    """One run from one start. It holds all that affects later bits, and nothing per row."""

    centers: np.ndarray  # float64, whatever the data's type.
    n_iter: int = 0
    converged: bool = False
    assigned_to: np.ndarray | None = None  # The centres that gave the labels behind `sums`.
    sums: Sums | None = None


class Solution(NamedTuple):
    centers: np.ndarray  # float64, holding values of the data's type.
    inertia: float
    n_iter: int
    converged: bool


class Lloyd:
    """Steps descents over `rows`. What it keeps between steps only saves time."""

    def __init__(
        self, rows: Rows, assignment: Assignment, k: int, tol: float, n_threads: int
    ) -> None:
        self._rows, self._assignment, self._n_threads = rows, assignment, n_threads
        self._averager = Averager(rows, k, n_threads)
        self._tol = tol

    def step(self, state: Descent) -> Descent:
        """Assign each row to its nearest centre, then move each centre to the mean of its rows."""
        assignment, averager, centers = self._assignment, self._averager, state.centers
        if state.sums is None or state.assigned_to is None:
            assignment.start(centers)
            means = averager.rebuild(centers, assignment.labels)
        else:
            if assignment.centers is not state.assigned_to:  # Resumed from a saved state.
                assignment.start(state.assigned_to)
            assignment.follow(centers)
            means = averager.update(centers, state.sums, assignment.labels, assignment.previous)

        moved_to, converged = means.centers, means.sq_shift <= self._tol
        if means.n_empty:
            labels, d = assignment.labels, self._rows.n_features
            empty = np.flatnonzero(means.sums.totals[:, 0, d] <= 0)
            refilled = refill(self._rows, centers, labels, empty, self._n_threads)
            if refilled is not None:
                moved_to = averager.update(centers, means.sums, refilled, labels).centers
                converged = False
        return Descent(moved_to, state.n_iter + 1, converged, centers, means.sums)

    def finish(self, state: Descent) -> Solution:
        """Round the centres to the data's type, as `predict` will see them, and score those."""
        centers = state.centers.astype(self._rows.dtype).astype(np.float64, copy=False)
        assignment = self._assignment
        if assignment.centers is None or assignment.centers is not state.assigned_to:
            assignment.start(centers)
        elif (assignment.centers == centers).all():
            centers = assignment.centers
        else:
            assignment.follow(centers)
        total = inertia(self._rows, centers, self._n_threads, self._assignment.labels)
        return Solution(centers, total, state.n_iter, state.converged)

    def label(self, centers: np.ndarray) -> np.ndarray:
        """Each row's nearest centre, valid until the next step."""
        if self._assignment.centers is not centers:
            self._assignment.start(centers)
        return self._assignment.public_labels()
