"""The solvers that factorise: LAPACK on the dense matrix, and ARPACK on the sparse inverse."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from ..._engine.blas import one_blas_thread
from ..._engine.budget import require_memory
from .problems import Problem

_MOST_BRIEF_ROWS = 1000
_CHECK_TOL, _CHECK_VECTORS, _TIE = 1e-3, 8, 1e-8


class Spectrum(NamedTuple):
    values: np.ndarray  # Rising.
    vectors: np.ndarray
    n_iter: int
    is_converged: bool


def _run_interruptibly[T](work: Callable[[threading.Event], T], n_rows: int) -> T:
    """SuperLU and LAPACK cannot be interrupted, so a thread of their own is left to finish them."""
    is_abandoned, outcome = threading.Event(), Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work(is_abandoned))
        except Exception as error:
            outcome.set_exception(error)

    with one_blas_thread():
        if n_rows <= _MOST_BRIEF_ROWS:
            return work(is_abandoned)
        threading.Thread(target=run, daemon=True).start()
        try:
            while not outcome.done():  # Not every platform interrupts an endless wait.
                wait([outcome], 0.1)
            return outcome.result()
        finally:
            is_abandoned.set()


def solve_dense(problem: Problem, count: int) -> Spectrum:
    null, n = problem.null, len(problem.null)
    require_memory(3 * 8 * n * n, f"A dense eigensolver on {n:,} rows")

    def work(is_abandoned: threading.Event) -> Spectrum:
        matrix = problem.dense()
        matrix += np.outer(null, null * 2 * np.abs(matrix).sum(axis=1).max())  # Now the highest.
        values, vectors = linalg.eigh(matrix, subset_by_index=(0, count - 1), check_finite=False)
        return Spectrum(values, vectors, 1, True)

    return _run_interruptibly(work, n)


class _Inverse:
    """Lanczos's method on the inverse, within the complement of the vectors that are known."""

    def __init__(self, problem: Problem, max_iter: int, is_abandoned: threading.Event) -> None:
        self._null, self._solve = problem.null, problem.factorise()
        self._max_iter, self._is_abandoned = max_iter, is_abandoned
        self._generator, self.n_solves = np.random.default_rng(0), 0

    def highest(
        self, count: int, found: np.ndarray, tol: float, n_vectors: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        known, n = np.vstack([self._null, found.T]), len(self._null)

        def invert(vector: np.ndarray) -> np.ndarray:
            if self._is_abandoned.is_set():
                raise CancelledError
            self.n_solves += 1
            solved = self._solve(vector - known @ vector @ known)
            return solved - known @ solved @ known

        start = invert(self._null * (self._generator.random(n) - 0.5))
        inverse = LinearOperator((n, n), invert, dtype=np.float64)
        return eigsh(inverse, count, v0=start, ncv=n_vectors, maxiter=self._max_iter, tol=tol)


def solve_inverse(problem: Problem, count: int, tol: float, max_iter: int) -> Spectrum | None:
    """None if ARPACK has not converged after `max_iter` restarts.

    One start finds only one vector for a repeated eigenvalue, so fresh ones look for more.
    """

    def work(is_abandoned: threading.Event) -> Spectrum | None:
        inverse = _Inverse(problem, max_iter, is_abandoned)
        try:
            values, vectors = inverse.highest(count, np.empty((len(problem.null), 0)), tol)
            for _ in range(count - 1):
                best_other = inverse.highest(1, vectors, _CHECK_TOL, _CHECK_VECTORS)[0][0]
                if best_other <= values[0] * (1 + _TIE):
                    break
                more = inverse.highest(count - 1, vectors, tol)
                values, vectors = np.append(values, more[0]), np.hstack([vectors, more[1]])
                kept = np.argsort(values)[-count:]
                values, vectors = values[kept], vectors[:, kept]
        except ArpackNoConvergence:
            return None
        return Spectrum(1 / values[::-1], vectors[:, ::-1], inverse.n_solves, True)

    return _run_interruptibly(work, len(problem.null))
