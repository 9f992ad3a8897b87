"""One step of mini-batch k-means (Sculley 2010): each centre is the mean of all rows it has won."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._engine.rows import ArrayRows, Rows
from ..._engine.sparse_rows import SparseRows
from ..inertia import inertia
from ..points import Points
from ..sparse.assignment import SparseAssignment
from ..sphere import project
from .blending import blend

_ROWS_PER_CENTER_BETWEEN_REASSIGNMENTS = 10


class Learned(NamedTuple):
    centers: np.ndarray  # float64.
    means: np.ndarray  # The same array, unless the centres are these scaled to length 1.
    counts: np.ndarray  # The weight behind each mean.
    n_steps: int = 0
    rows_since_reassignment: int = 0


def begin_learning(centers: np.ndarray) -> Learned:
    return Learned(centers, centers, np.zeros(len(centers)))


class Learner:
    """Learns from a batch of points."""

    def __init__(self, batch: Points, k: int, reassignment_ratio: float) -> None:
        self._batch, self._ratio = batch, reassignment_ratio
        self._assignment = batch.assignment(k)

    def inertia(self) -> float:
        """Of the batch, before the last step."""
        assignment, (rows, _, n_threads, _) = self._assignment, self._batch
        return inertia(rows, assignment.targets, n_threads, assignment.labels)

    def step(self, state: Learned, generator: np.random.RandomState) -> Learned:
        """Label the batch, and learn from it."""
        batch, assignment, k = self._batch, self._assignment, len(state.means)
        (assignment.start if assignment.centers is None else assignment.follow)(state.centers)
        labels = assignment.labels
        means, weights = blend(batch, labels, state.means, state.counts)
        counts, since = state.counts + weights, state.rows_since_reassignment + batch.rows.n_rows
        if since >= _ROWS_PER_CENTER_BETWEEN_REASSIGNMENTS * k or not state.counts.all():
            since = 0
            self._reassign(means, counts, generator)
        centers = means
        if batch.is_spherical:
            centers = means.copy()
            project(centers, state.centers)
        return Learned(centers, means, counts, state.n_steps + 1, since)

    def _reassign(
        self, means: np.ndarray, counts: np.ndarray, generator: np.random.RandomState
    ) -> None:
        """Move centres that have won little onto rows of the batch, at most one for two rows.

        A row that is a centre already is passed over.
        """
        starved = np.flatnonzero(counts < min(self._ratio, 1) * counts.max())
        if not len(starved):
            return
        rows = self._batch.rows
        eligible = np.flatnonzero(rows.masses())
        if len(starved) > len(eligible) // 2:
            starved = np.sort(np.argsort(counts, kind="stable")[: len(eligible) // 2])
        drawn = generator.choice(eligible, len(starved), replace=False)
        found, own = rows.take(drawn), self._assignment.labels[drawn]
        is_new = (found != means[own]).any(axis=1)
        # With no count, a centre would be starved again at once.
        moved, least_count = starved[is_new], np.delete(counts, starved).min()
        means[moved], counts[moved] = found[is_new], least_count


class SampleLearner(Learner):
    """Learns from one sample of `points` after another, all of one size and without weights."""

    def __init__(
        self,
        points: Points,
        take: Callable[[np.ndarray], np.ndarray],
        first: np.ndarray,
        k: int,
        reassignment_ratio: float,
    ) -> None:
        """`take` gives dense rows by their positions."""
        self._take = take
        self._rows = rows = points.rows
        if isinstance(rows, SparseRows):
            batch: Rows = rows.subset(first)
        else:
            self._buffer = take(first)  # Kernels are bound to it once.
            batch = ArrayRows(self._buffer)
        super().__init__(points._replace(rows=batch), k, reassignment_ratio)

    def load(self, positions: np.ndarray) -> None:
        if not isinstance(self._rows, SparseRows):
            self._buffer[...] = self._take(positions)
            return
        assert isinstance(self._assignment, SparseAssignment)
        self._assignment.rows = batch = self._rows.subset(positions)
        self._batch = self._batch._replace(rows=batch)
