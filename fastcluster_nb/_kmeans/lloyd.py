"""Lloyd's algorithm, as a step from one state to the next."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.rows import NO_LABELS
from .inertia import inertia
from .points import Points
from .repair import refill
from .sphere import project
from .sums import Averager, Sums


class Descent(NamedTuple):
    """One run from one start. It holds all that affects later bits, and nothing per row."""

    centers: np.ndarray  # float64, whatever the data's type.
    n_iter: int = 0
    converged: bool = False
    assigned_to: np.ndarray | None = None  # The centres that gave the labels behind `sums`.
    sums: Sums | None = None
    sq_shift: float = math.inf  # Of the last step, unless that filled an empty cluster.
    sq_shifts: tuple[float, ...] = ()  # Of every step, whatever it did.


class Solution(NamedTuple):
    centers: np.ndarray  # float64, holding values of the data's type.
    inertia: float
    n_iter: int
    converged: bool
    sq_shifts: tuple[float, ...]


class Lloyd:
    """Steps descents over `points`. What it keeps between steps only saves time."""

    def __init__(self, points: Points, k: int, algorithm: str, tol: float) -> None:
        self._points, self._tol = points, tol
        self.assignment = points.assignment(k, algorithm, is_reread=True)
        self._averager = points.averager(k)

    def step(self, state: Descent) -> Descent:
        """Assign each row to its nearest centre, then move each centre to the mean of its rows."""
        assignment, averager, centers = self.assignment, self._averager, state.centers
        if state.sums is None or state.assigned_to is None:
            self._expect(NO_LABELS)
            assignment.start(centers)
            means = averager.rebuild(centers, assignment.labels)
        else:
            if assignment.centers is not state.assigned_to:  # Resumed from a saved state.
                assignment.start(state.assigned_to)
            self._expect(assignment.previous)
            assignment.follow(centers)
            means = averager.update(centers, state.sums, assignment.labels, assignment.previous)

        moved_to, sq_shift, refilled = means.centers, means.sq_shift, None
        if means.n_empty:
            labels = assignment.labels
            refilled = refill(self._points, centers, labels, np.flatnonzero(means.weights <= 0))
            if refilled is not None:
                moved_to = averager.update(centers, means.sums, refilled, labels).centers
                sq_shift = np.square(moved_to - centers).sum()
        if self._points.is_spherical:
            sq_shift = project(moved_to, centers)
        sq_shifts = (*state.sq_shifts, float(sq_shift))
        if refilled is not None:
            sq_shift = math.inf
        converged = sq_shift <= self._tol
        return Descent(
            moved_to, state.n_iter + 1, converged, centers, means.sums, sq_shift, sq_shifts
        )

    def _expect(self, previous: np.ndarray) -> None:
        if self._points.rows.is_streamed and isinstance(self._averager, Averager):
            self._averager.expect(self.assignment.labels, previous)

    def finish(self, state: Descent) -> Solution:
        """Round the centres to the data's type, as `predict` will see them, and score those."""
        rows, _, n_threads, is_spherical = self._points
        # Rounding would take unit centres off the sphere. They are rounded as they are published.
        dtype = np.float64 if is_spherical else rows.dtype
        centers = state.centers.astype(dtype).astype(np.float64, copy=False)
        assignment = self.assignment
        if assignment.centers is None or assignment.centers is not state.assigned_to:
            assignment.start(centers)
        elif (assignment.centers == centers).all():
            centers = assignment.centers
        else:
            assignment.follow(centers)
        total = inertia(rows, assignment.targets, n_threads, self.assignment.labels)
        return Solution(centers, total, state.n_iter, state.converged, state.sq_shifts)

    def label(self, centers: np.ndarray) -> np.ndarray:
        """Each row's nearest centre, valid until the next step."""
        if self.assignment.centers is not centers:
            self.assignment.start(centers)
        return self.assignment.public_labels()
