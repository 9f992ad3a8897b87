"""A mixture's parameters, and the algebra on its matrices.

Inside this package covariances, and arrays like them, have a *working shape* that broadcasts over
the components: (k, d, d) if full, (1, d, d) if tied, (k, d) if diagonal and (k, 1) if spherical.
"""

import math
import zlib
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._engine.blas import one_blas_thread

COVARIANCE_TYPES = "full", "tied", "diag", "spherical"


class Form(NamedTuple):
    covariance_type: str
    k: int
    d: int

    @property
    def has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def working_shape(self) -> tuple[int, ...]:
        name, k, d = self
        return {"full": (k, d, d), "tied": (1, d, d), "diag": (k, d), "spherical": (k, 1)}[name]

    @property
    def public_shape(self) -> tuple[int, ...]:
        name, k, d = self
        return {"tied": (d, d), "spherical": (k,)}.get(name, self.working_shape)

    @property
    def n_parameters(self) -> int:
        _, k, d = self
        count, width = self.working_shape[:2]
        return k - 1 + k * d + count * (d * (d + 1) // 2 if self.has_matrices else width)


class Mixture(NamedTuple):
    """In float64. A whitener W is lower triangular or diagonal, and WᵀW is the precision."""

    weights: np.ndarray
    means: np.ndarray
    whiteners: np.ndarray

    def checksum(self) -> int:
        return zlib.crc32(b"".join(part.tobytes() for part in self))

    def log_peaks(self) -> np.ndarray:
        """The logarithm of each component's weight times its density at its mean."""
        d, logs = self.means.shape[1], np.log(diagonals(self.whiteners))
        log_determinants = logs.sum(axis=1) * (d // logs.shape[1])
        with np.errstate(divide="ignore"):
            return np.log(self.weights) + log_determinants - d / 2 * math.log(2 * math.pi)


class NotPositiveError(ValueError):
    def __init__(self, component: int) -> None:
        super().__init__(component)
        self.component = component


def diagonals(arrays: np.ndarray) -> np.ndarray:
    """A view, which is writable if `arrays` is."""
    return np.einsum("jff->jf", arrays) if arrays.ndim == 3 else arrays


def transposed(arrays: np.ndarray) -> np.ndarray:
    return arrays.mT if arrays.ndim == 3 else arrays


def square_roots(arrays: np.ndarray) -> np.ndarray:
    """For each matrix A, the lower triangular L with L Lᵀ = A."""
    is_positive = (diagonals(arrays) > 0).all(axis=1)
    if not is_positive.all():
        raise NotPositiveError(int(is_positive.argmin()))
    if arrays.ndim == 2:
        return np.sqrt(arrays)
    roots = np.empty(arrays.shape)
    with one_blas_thread():
        for j, matrix in enumerate(arrays):  # LAPACK sees the transposes, and copies neither.
            roots[j].T[:], failed = lapack.dpotrf(matrix.T)
            if failed:
                raise NotPositiveError(j)
    return roots


def inverses(triangles: np.ndarray) -> np.ndarray:
    if triangles.ndim == 2:
        return 1 / triangles
    with one_blas_thread():
        return np.array([lapack.dtrtri(triangle.T)[0].T for triangle in triangles])


def times_transposes(arrays: np.ndarray) -> np.ndarray:
    if arrays.ndim == 2:
        return arrays * arrays
    with one_blas_thread():
        return np.array([matrix @ matrix.T for matrix in arrays])


def whiteners_of_precisions(precisions: np.ndarray) -> np.ndarray:
    if precisions.ndim == 2:
        return square_roots(precisions)
    # With the features in reverse order, L Lᵀ turns into WᵀW.
    return np.ascontiguousarray(square_roots(precisions[:, ::-1, ::-1])[:, ::-1, ::-1].mT)
