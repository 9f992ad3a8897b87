"""Knyazev's LOBPCG, with its tall products in parallel and its small eigenproblems in LAPACK.

Each step takes the best block within the span of three: the current vectors X, their last move P,
and the preconditioned residuals W. The first column of X is the null vector, which stays as it is.
The product with the matrix is taken afresh in each step, so no error builds up.
"""

from typing import NamedTuple

import numpy as np

from ..._engine.blas import one_blas_thread
from ..._engine.budget import require_memory
from ..._engine.memory import aligned_zeros, round_up
from ..._engine.tall import Cross, bind_times
from .problems import Problem

_LEAST_NEW_SHARE = 1e-9  # Of a direction's squared length, once the kept vectors are taken out.
# At a steady rate, the moves still to come add up to the last one times the steps that it takes to
# gain a factor e. A whole run gains at least so many such factors.
_USUAL_GAINS, _LEAST_TOL = 8, 1e-10
# The residual only tells convergence from stagnation. Its bar is this times the root of the
# tolerance and the block's highest eigenvalue, but above what rounding leaves.
_LOOSE_RESIDUAL, _LEAST_RESIDUAL = 10, 1e-9


def block_width(count: int) -> int:
    """With the null vector, and spare vectors so that the last wanted one has a gap to the rest."""
    return round_up(count + 2 + count // 8, 4)


def _orthonormal(gram: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Mixes of the `columns`, which were of about unit length, without any that nearly vanish."""
    squares, vectors = np.linalg.eigh(columns.T @ gram @ columns)
    is_kept = squares > _LEAST_NEW_SHARE
    return columns @ (vectors[:, is_kept] / np.sqrt(squares[is_kept]))


def _best_mixes(energy: np.ndarray, gram: np.ndarray, n_kept: int) -> tuple[np.ndarray, np.ndarray]:
    """Ritz values and vectors orthogonal to column 0. The first `n_kept` are nearly orthonormal."""
    columns = np.diag(np.maximum(gram.diagonal(), np.finfo(float).tiny) ** -0.5)
    null, kept, new = columns[:, :1], columns[:, 1:n_kept], columns[:, n_kept:]
    kept = kept - null @ (null.T @ gram @ kept)
    known = np.hstack([null, kept])
    new = _orthonormal(gram, new - known @ (known.T @ gram @ new))
    basis = _orthonormal(gram, np.hstack([kept, new - null @ (null.T @ gram @ new)]))
    values, vectors = np.linalg.eigh(basis.T @ energy @ basis)
    return values, basis @ vectors


class RitzPairs(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    is_converged: bool


class _Turn:
    """A step from one array to the other. Their columns are M [X P W], then [X P W]."""

    def __init__(
        self, problem: Problem, old: np.ndarray, new: np.ndarray, mixes: np.ndarray, n_threads: int
    ) -> None:
        b = old.shape[1] // 6
        residuals, self.X = new[:, 2 * b : 3 * b], new[:, 3 * b : 4 * b]
        self.multiply = problem.bind(old[:, 3 * b :], old[:, : 3 * b])
        self.project = Cross(old[:, 3 * b :], old, n_threads)
        self.mix = bind_times(old, mixes, new[:, 2 * b : 5 * b], n_threads)
        self.measure = Cross(residuals, residuals, n_threads)
        self.precondition = problem.bind_preconditioner(residuals, new[:, 5 * b :])


class Lobpcg:
    def __init__(self, problem: Problem, count: int, n_threads: int) -> None:
        n, b = len(problem.null), block_width(count)
        require_memory(8 * n * 20 * b, f"Finding {count:,} eigenvectors of {n:,} rows")
        one, other = (aligned_zeros((n, 6 * b), np.float64) for _ in range(2))
        self._count, self._mixes, self.n_steps = count, np.zeros((6 * b, 3 * b)), 0
        self._floor, pairs = problem.floor, ((one, other), (other, one))
        self._turns = [_Turn(problem, *pair, self._mixes, n_threads) for pair in pairs]
        # In proportion to the null vector, so that nodes of little degree start as well as others.
        noise = (np.random.default_rng(0).random((n, b)) - 0.5) * problem.null[:, None]
        # It is also P, since preconditioning may leave only the few directions that it favours.
        one[:, 2 * b : 3 * b], one[:, 3 * b], one[:, 4 * b : 5 * b] = noise, problem.null, noise
        for job in self._turns[1].precondition:
            job()

    def step(self, tol: float) -> RitzPairs:
        """Converged means that each vector seems within the angle `tol` of the true span."""
        turn, mixes, b = self._turns[self.n_steps % 2], self._mixes, len(self._mixes) // 6
        for job in turn.multiply:
            job()
        products = turn.project()
        with one_blas_thread():
            n_kept = b if self.n_steps else 1
            values, best = _best_mixes(products[:, : 3 * b], products[:, 3 * b :], n_kept)
            values, best, gram = values[: b - 1], best[:, : b - 1], products[:, 3 * b :]
            moves = best - np.eye(3 * b, n_kept) @ gram[:n_kept] @ best
            sq_move = (gram @ moves * moves).sum(axis=0)[: self._count].max()
        mixes.fill(0)
        found = slice(1, len(values) + 1)
        residuals, X, P = (mixes[:, start : start + b] for start in (0, b, 2 * b))
        residuals[: 3 * b, found], residuals[3 * b :, found] = best, -values * best
        X[3 * b, 0], X[3 * b :, found], P[3 * b :, found] = 1, best, moves
        turn.mix()
        self.n_steps += 1
        is_slow = sq_move * max(1, self.n_steps / _USUAL_GAINS) ** 2 <= max(tol, _LEAST_TOL) ** 2
        is_converged = False
        if len(values) == b - 1 and is_slow:
            worst = turn.measure().diagonal()[1 : self._count + 1].max() ** 0.5
            is_converged = worst <= max(_LOOSE_RESIDUAL * tol**0.5 * values[-1], _LEAST_RESIDUAL)
        is_converged = bool(is_converged or values[: self._count].max() <= self._floor)
        if not is_converged:
            for job in turn.precondition:
                job()
        return RitzPairs(values[: self._count], turn.X[:, 1 : self._count + 1], is_converged)
