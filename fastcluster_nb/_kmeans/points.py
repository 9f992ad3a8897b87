"""The points that a fit clusters, and the parts that suit their form."""

from typing import NamedTuple

import numpy as np

from .._base.inputs import Data, check_resolvable
from .._engine.rows import Rows
from .._engine.sparse_rows import SparseRows
from .assignment import Assignment, choose_strategy
from .inertia import inertia
from .sparse.assignment import SparseAssignment
from .sparse.means import SparseAverager
from .sphere import unit_rows_to_fit
from .sums import Averager


class Points(NamedTuple):
    rows: Rows
    magnitude: float  # No value is larger.
    n_threads: int
    is_spherical: bool = False  # Then the rows have length 1, or no weight.

    @property
    def sq_resolution(self) -> float:
        """A point this close to a centre lies on it. Unit rows are only rounded to length 1."""
        return (8 * float(np.finfo(self.rows.dtype).eps)) ** 2 if self.is_spherical else 0.0

    def subset(self, positions: np.ndarray, keeps_weights: bool = True) -> Points:
        weights = self.rows.weights[positions] if keeps_weights and len(self.rows.weights) else None
        return self._replace(rows=self.rows.subset(positions, weights))

    def assignment(
        self, k: int, algorithm: str = "lloyd", is_reread: bool = False
    ) -> Assignment | SparseAssignment:
        rows, magnitude, n_threads, _ = self
        if isinstance(rows, SparseRows):
            return SparseAssignment(rows, k, magnitude, algorithm != "lloyd", n_threads)
        strategy = choose_strategy(algorithm, rows.n_rows, rows.n_features, k)
        return Assignment(rows, k, magnitude, strategy, n_threads, is_reread)

    def averager(self, k: int) -> Averager | SparseAverager:
        if isinstance(self.rows, SparseRows):
            return SparseAverager(self.rows, k, self.n_threads)
        return Averager(self.rows, k, self.n_threads)

    def mean(self) -> np.ndarray:
        """Of shape (1, n_features)."""
        rows = self.rows
        labels = np.zeros(rows.n_chunks * rows.chunk_rows, np.uint32)
        return self.averager(1).rebuild(np.zeros((1, rows.n_features)), labels).centers

    def variance(self) -> float:
        """Weighted, and averaged over the features."""
        rows = self.rows
        return inertia(rows, self.mean(), self.n_threads) / rows.total_weight() / rows.n_features


def points_to_fit(data: Data, metric: str, n_threads: int, is_reread: bool = True) -> Points:
    if metric == "euclidean":
        check_resolvable(data.magnitude)
        return Points(data.rows, data.magnitude, n_threads)
    return Points(unit_rows_to_fit(data, is_reread, n_threads), 1.0, n_threads, True)
