"""The matrices whose lowest eigenvectors are wanted, each with what the solvers need of it.

All are positive semidefinite, with one known null vector that is left out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from ..._engine.memory import aligned_empty
from ..._engine.sweep import Job
from ..._engine.tall import bind_times
from ..graph import Part
from ..products import bind_product
from .multilevel import Multilevel

# On the Laplacian's unit diagonal. It moves no eigenvector, and makes the matrix invertible.
SHIFT = 1e-12
_PIVOT_SHARE = 0.01  # A diagonal pivot is kept down to this share of its column's largest entry.
_LEAST_PINNED_SHARE = 1e-4
_POWER_STEPS, _POWER_SLACK = 20, 1.15  # For the highest eigenvalue, which is approached from below.
# Long steps alternate with short ones, which keeps the rounding from growing.
_ROOT_ORDER = 0, 15, 7, 8, 3, 12, 4, 11, 1, 14, 6, 9, 2, 13, 5, 10
_LOWEST_SHARE = 0.005  # Of the highest eigenvalue. From there up the polynomial inverts well.


class Problem(ABC):
    """Costs are in nanoseconds on two cores. They depend on shapes alone, and so repeat."""

    null: np.ndarray  # Of unit length.
    floor: float  # Eigenvalues up to this cannot be told apart.
    step_cost: int  # Of LOBPCG, in those for a sparse Laplacian.
    least_steps: int  # Iterating is not tried if factorising costs fewer steps than this.
    usual_steps: int  # It is given this many, however cheap factorising is.

    def __init__(self, part: Part, null: np.ndarray, n_threads: int) -> None:
        self.part, self._n_threads = part, n_threads
        self.null = null / np.sqrt(np.square(null).sum())

    def factorising_steps(self, block_width: int) -> int:
        """What factorising would cost, in steps of LOBPCG."""
        n, width = len(self.null), self.part.width
        step = self.step_cost * (1.5e5 + n * block_width * (16 + block_width))
        return int((0.2 * width**3 + 20 * n * width) / step)

    def factor_bytes(self) -> int:
        return 12 * (2 * self.part.width**2 + len(self.null) * min(4 * self.part.width, 250))

    @abstractmethod
    def dense(self) -> np.ndarray:
        """A copy."""

    @abstractmethod
    def bind(self, X: np.ndarray, out: np.ndarray) -> list[Job]:
        """The jobs that set `out` to the matrix times `X`."""

    @abstractmethod
    def bind_preconditioner(self, R: np.ndarray, out: np.ndarray) -> list[Job]: ...

    @abstractmethod
    def factorise(self) -> Callable[[np.ndarray], np.ndarray]:
        """A function that solves for a vector orthogonal to `null`, up to a multiple of that."""


def _factorise(A: Any, pivot_share: float) -> Any:
    # The pattern is nearly symmetric, so rows and columns are ordered alike.
    return splu(A.tocsc(), "MMD_AT_PLUS_A", pivot_share, options={"SymmetricMode": True})


class Laplacian(Problem):
    """The part's matrix itself: (1 + SHIFT) I - D^-½ W D^-½."""

    floor, step_cost, least_steps, usual_steps = 2 * SHIFT, 1, 20, 150

    @cached_property
    def _multilevel(self) -> Multilevel:
        return Multilevel(self.part.matrix, self.null, self._n_threads)

    def dense(self) -> np.ndarray:
        return self.part.matrix.toarray()

    def bind(self, X: np.ndarray, out: np.ndarray) -> list[Job]:
        return [bind_product(self.part.matrix, X, out, self._n_threads)]

    def bind_preconditioner(self, R: np.ndarray, out: np.ndarray) -> list[Job]:
        return self._multilevel.bind(R, out)

    def factorise(self) -> Callable[[np.ndarray], np.ndarray]:
        return _factorise(self.part.matrix, 0).solve


class DenseLaplacian(Problem):
    """As `Laplacian`, for a matrix that is an array."""

    floor, least_steps, usual_steps = Laplacian.floor, 40, 0

    def factorising_steps(self, block_width: int) -> int:
        return (3000 + len(self.null)) // (20 * max(block_width, 5))

    def factor_bytes(self) -> int:
        return 2 * self.part.matrix.nbytes

    def dense(self) -> np.ndarray:
        return self.part.matrix.copy()

    def bind(self, X: np.ndarray, out: np.ndarray) -> list[Job]:
        return [bind_times(self.part.matrix, X, out, self._n_threads)]

    def bind_preconditioner(self, R: np.ndarray, out: np.ndarray) -> list[Job]:
        return [bind_times(R, np.eye(R.shape[1]), out, self._n_threads)]

    def factorise(self) -> Callable[[np.ndarray], np.ndarray]:
        factor = linalg.cho_factor(self.part.matrix.T, check_finite=False)
        return lambda vector: linalg.cho_solve(factor, vector, check_finite=False)


class Reconstruction(Problem):
    """AᵀA, for the part's matrix A = I - W. Every node has a path to the first."""

    floor, step_cost, least_steps, usual_steps = 0.0, 6, 100, 0

    @cached_property
    def _transposed(self) -> Any:
        return self.part.matrix.T.tocsr()

    def dense(self) -> np.ndarray:
        A = self.part.matrix.toarray()
        return A.T @ A

    def bind(self, X: np.ndarray, out: np.ndarray) -> list[Job]:
        errors = np.empty(X.shape)
        return [
            bind_product(self.part.matrix, X, errors, self._n_threads),
            bind_product(self._transposed, errors, out, self._n_threads),
        ]

    @cached_property
    def _jacobi_steps(self) -> tuple[Any, list[float]]:
        """The inverse diagonal, and lengths: one over the roots of a Chebyshev polynomial."""
        A, inverse = self.part.matrix, 1 / self._transposed.power(2).sum(axis=1)
        vector = np.random.default_rng(0).standard_normal(len(inverse))
        for _ in range(_POWER_STEPS):
            vector = inverse * (self._transposed @ (A @ (vector / np.abs(vector).max())))
        highest = _POWER_SLACK * np.square(A @ vector).sum() / (vector**2 / inverse).sum()
        angles = (np.array(_ROOT_ORDER) + 0.5) * np.pi / len(_ROOT_ORDER)
        roots = highest * (_LOWEST_SHARE + (1 - _LOWEST_SHARE) * np.cos(angles / 2) ** 2)
        return sparse.diags_array(inverse).tocsr(), (1 / roots).tolist()

    def bind_preconditioner(self, R: np.ndarray, out: np.ndarray) -> list[Job]:
        """Its many passes go over compact copies."""
        (jacobi, lengths), n_threads, same = self._jacobi_steps, self._n_threads, np.eye(R.shape[1])
        given, solved, errors, rest = aligned_empty((4, *R.shape), np.float64)
        residual = [
            bind_product(self.part.matrix, solved, errors, n_threads),
            bind_product(self._transposed, errors, rest, n_threads, -1.0, (1.0, given)),
        ]
        jobs = [
            bind_times(R, same, given, n_threads),
            bind_product(jacobi, given, solved, n_threads, lengths[0]),
        ]
        for length in lengths[1:]:
            step = bind_product(jacobi, rest, solved, n_threads, length, (1.0, solved))
            jobs += [*residual, step]
        return [*jobs, bind_times(solved, same, out, n_threads)]

    def factorise(self) -> Callable[[np.ndarray], np.ndarray]:
        """A is factorised, and not AᵀA, which is denser and has its condition number squared.

        Adding 1 at (r, r) gives a B that solves both singular systems, if the null vector of Aᵀ,
        which is B⁻ᵀ e_r, is not small at r.
        """
        factors, left = self._pin(0)
        if abs(left[0]) < _LEAST_PINNED_SHARE * np.abs(left).max():
            factors, left = self._pin(int(np.abs(left).argmax()))

        def solve(vector: np.ndarray) -> np.ndarray:
            errors = factors.solve(vector, "T")
            return factors.solve(errors - left * (left @ errors))

        return solve

    def _pin(self, node: int) -> tuple[Any, np.ndarray]:
        B, unit = self.part.matrix.copy(), np.zeros(len(self.null))
        B.data[B.indptr[node]] += 1  # Each row opens with its diagonal entry.
        unit[node] = 1
        factors = _factorise(B, _PIVOT_SHARE)
        left = factors.solve(unit, "T")
        return factors, left / np.linalg.norm(left)
