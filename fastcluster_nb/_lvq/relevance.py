"""GMLVQ's metric between steps. It is learned on standardised features, whatever their units."""

from typing import NamedTuple

import numpy as np

from .._engine.blas import one_blas_thread
from .._engine.rows import Rows

_CELLS_AT_ONCE = 1 << 16


class Standard(NamedTuple):
    """The weighted means and variances of the rows so far."""

    weight: float
    mean: np.ndarray
    variances: np.ndarray
    precision: float = 0.0  # Of the rows' type.

    @property
    def scales(self) -> np.ndarray:
        """0 for a feature that is constant but for rounding. It has no part in the metric."""
        deviations = np.sqrt(self.variances)
        return 1 / np.where(deviations > self.precision * np.abs(self.mean), deviations, np.inf)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) * self.scales

    def including(self, rows: Rows) -> Standard:
        weight, mean, variances, _ = self
        for X, weights, _ in rows.slabs(_CELLS_AT_ONCE):
            masses = weights if len(weights) else np.ones(len(X))
            if not (mass := float(masses.sum())):
                continue
            anchor = X[masses.argmax()].astype(np.float64)  # Leaves a constant's variance 0.
            gaps, shares, weight = X - anchor, masses / mass, weight + mass
            shift = np.einsum("i,if->f", shares, gaps)
            own = np.einsum("i,if->f", shares, np.square(gaps - shift))
            part, move = mass / weight, anchor + shift - mean
            variances = part * own + (1 - part) * (variances + part * move * move)
            mean = mean + part * move
        return Standard(weight, mean, variances, 2 * float(np.finfo(rows.dtype).eps))


class LearnedMetric(NamedTuple):
    standard: Standard
    omega: np.ndarray  # Of norm 1.

    @classmethod
    def even(cls, d: int) -> LearnedMetric:
        return cls(Standard(0.0, np.zeros(d), np.zeros(d)), np.eye(d) / np.sqrt(d))

    def attributes(self) -> dict[str, np.ndarray]:
        scales = self.standard.scales
        omega = self.omega * (scales > 0)
        omega /= np.sqrt(np.square(omega).sum()) or 1
        with one_blas_thread():
            # A rotation keeps the metric, and puts its most telling directions first.
            turned = np.linalg.eigh(omega @ omega.T)[1][:, ::-1].T @ omega
            relevances = omega.T @ omega
        largest = np.take_along_axis(turned, np.abs(turned).argmax(axis=1)[:, None], axis=1)
        return {
            "components_": turned * np.sign(largest) * scales,
            "mean_": self.standard.mean.copy(),
            "relevance_matrix_": relevances,
            "feature_relevances_": relevances.diagonal().copy(),
        }
