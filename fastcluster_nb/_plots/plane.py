"""The plane that rows are drawn in: their features, principal axes, or classical scaling."""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._selection.sampling import fixed_sample

_SAMPLE_ROWS, _LEAST_ROWS, _SAMPLE_CELLS = 20_000, 500, 1 << 21
_SEARCHED_AXES, _N_ROUNDS = 12, 8
Form = Literal["features", "angles", "distances"]  # What the rows hold.


def cells_per_row(X: Any) -> int:
    return 1 + X.nnz // X.shape[0] if sparse.issparse(X) else X.shape[1]


def sample_rows(X: Any) -> np.ndarray:
    size = int(np.clip(_SAMPLE_CELLS // cells_per_row(X), _LEAST_ROWS, _SAMPLE_ROWS))
    return fixed_sample(X.shape[0], size)


def _as_floats(X: Any, form: Form) -> Any:
    X = X.astype(np.float64, copy=False)
    if form == "distances":  # Once the columns are centred too, these are inner products.
        squares = np.square(X)
        return (squares.mean(axis=1, keepdims=True) - squares) / 2
    return normalize(X) if form == "angles" else X


class Plane(NamedTuple):
    origin: np.ndarray
    axes: np.ndarray  # (n_features, 2). With one feature, the second is zero.
    shares: np.ndarray | None = None  # Of the variance, if the axes are principal.
    form: Form = "features"

    def project(self, X: Any) -> np.ndarray:
        X = _as_floats(X, self.form)
        if sparse.issparse(X):
            return X @ self.axes - self.origin @ self.axes
        return (X - self.origin) @ self.axes


def choose_plane(X: Any, form: Form) -> Plane:
    """Principal axes come from a fixed sample, by subspace iteration."""
    d = X.shape[1]
    if d <= 2:
        return Plane(np.zeros(d), np.eye(d, 2))
    sample = _as_floats(X[sample_rows(X)], form)
    origin = offset = sample.mean(axis=0)
    if not sparse.issparse(sample):  # Sparse rows are centred within each product.
        sample, offset = sample - origin, np.zeros(d)

    def covariance_times(axes: np.ndarray) -> np.ndarray:
        return sample.T @ (sample @ axes - offset @ axes) / sample.shape[0]

    axes = np.random.RandomState(0).standard_normal((d, min(d, _SEARCHED_AXES)))
    for _ in range(_N_ROUNDS):
        axes = np.linalg.qr(covariance_times(axes))[0]
    variances, turns = np.linalg.eigh(axes.T @ covariance_times(axes))
    axes = axes @ turns[:, [-1, -2]]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    if form == "distances":  # An axis of eigenvalue e has variance e² / d, and should have e / d.
        eigenvalues = np.sqrt(d * np.abs(variances[[-1, -2]]))
        return Plane(origin, axes / np.sqrt(np.where(eigenvalues, eigenvalues, 1)), None, form)
    total = (sample * sample).sum() / sample.shape[0] - offset @ offset
    return Plane(origin, axes, np.abs(variances[[-1, -2]]) / (total or 1), form)
