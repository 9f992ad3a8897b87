"""The solvers that factorise: LAPACK on the dense matrix, and ARPACK on the sparse inverse."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from ..._engine.blas import one_blas_thread
from ..._engine.budget import require_memory
from .problems import Problem

_T = TypeVar("_T")
_MOST_BRIEF_ROWS = 1000


class Spectrum(NamedTuple):
    values: np.ndarray  # Rising.
    vectors: np.ndarray
    n_iter: int
    is_converged: bool


def _run_interruptibly(work: Callable[[threading.Event], _T], n_rows: int) -> _T:
    """SuperLU and LAPACK cannot be interrupted, so a thread of their own is left to finish them."""
    is_abandoned, outcome = threading.Event(), Future[_T]()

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


def solve_inverse(problem: Problem, count: int, tol: float, max_iter: int) -> Spectrum | None:
    """None if ARPACK has not converged after `max_iter` restarts."""
    null, n = problem.null, len(problem.null)

    def work(is_abandoned: threading.Event) -> Spectrum | None:
        solve, n_solves = problem.factorise(), 0

        def invert(vector: np.ndarray) -> np.ndarray:
            nonlocal n_solves
            if is_abandoned.is_set():
                raise CancelledError
            n_solves += 1
            solved = solve(vector - null * (null @ vector))
            return solved - null * (null @ solved)

        start = invert(null * (np.random.default_rng(0).random(n) - 0.5))
        inverse = LinearOperator((n, n), invert, dtype=np.float64)
        try:
            values, vectors = eigsh(inverse, count, v0=start, maxiter=max_iter, tol=tol)
        except ArpackNoConvergence:
            return None
        return Spectrum(1 / values[::-1], vectors[:, ::-1], n_solves, True)

    return _run_interruptibly(work, n)
