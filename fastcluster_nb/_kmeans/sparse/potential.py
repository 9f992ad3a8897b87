"""What a new centre would save, for sparse rows."""

import numpy as np

from ..._engine.budget import require_memory
from ..._engine.sparse_rows import SparseRows
from .distances import measure_all


class SparsePotential:
    """As `Potential`."""

    chunk_masses = None

    def __init__(
        self, rows: SparseRows, n_trials: int, magnitude: float, n_threads: int, centers: np.ndarray
    ) -> None:
        self._rows, self._magnitude, self._n_threads = rows, magnitude, n_threads
        n_bytes = 16 * n_trials * (rows.n_rows + rows.n_features)
        require_memory(n_bytes, f"n_local_trials={n_trials}")
        self._weights = rows.masses()
        self.masses = self._masses_about(centers[:1])[0]
        for first in range(1, len(centers), n_trials):
            # As many at once as when they were trials, so that they round as they did then.
            some = np.resize(centers[first : first + n_trials], (n_trials, rows.n_features))
            np.minimum(self.masses, self._masses_about(some).min(axis=0), out=self.masses)

    def _masses_about(self, points: np.ndarray) -> np.ndarray:
        sq_dists = np.empty((self._rows.n_rows, len(points)))
        measure_all(self._rows, self._magnitude, points, sq_dists, False, self._n_threads)
        return np.multiply(sq_dists.T, self._weights, order="C")

    def gains(self, trials: np.ndarray) -> np.ndarray:
        self._with_each = np.minimum(self._masses_about(trials), self.masses)
        return np.array([np.sum(self.masses - masses) for masses in self._with_each])

    def add(self, center: np.ndarray, trial: int) -> None:
        self.masses = self._with_each[trial]
