"""Choosing the solver by the graph.

Factorising is quick if few nodes cut the graph, as on a thin manifold, and takes cubic time if it
has no such cut. Iterating goes first, until it has spent what factorising would cost.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._base.parameters import (
    check_choice,
    check_n_jobs,
    check_non_negative,
    check_verbose,
    is_auto,
)
from ..._base.progress import Progress
from ..._base.randomness import check_random_state
from ..._engine.budget import can_cache, require_memory
from .direct import Spectrum, solve_dense, solve_inverse
from .lobpcg import Lobpcg, block_width
from .problems import Problem

SOLVERS = ("auto", "arpack", "lobpcg", "dense")
_MOST_DENSE_ROWS, _LEAST_ROWS_PER_VECTOR = 250, 8
_STEPS_PER_RESTART, _LAPLACIAN_RESTARTS = 50, 100
_FINE_TOL, _MOST_FINE_ROWS, _COARSE_TOL = 1e-6, 4096, 1e-4


class Solving(NamedTuple):
    solver: str
    tol: float | None
    max_iter: int  # Of ARPACK's restarts.
    n_threads: int
    progress: Progress


def _tolerance(problem: Problem, solving: Solving) -> float:
    if solving.tol is not None:
        return solving.tol
    return _FINE_TOL if len(problem.null) <= _MOST_FINE_ROWS else _COARSE_TOL


def _iterate(problem: Problem, count: int, solving: Solving, most_steps: int) -> Spectrum:
    solver = Lobpcg(problem, count, solving.n_threads)
    solving.progress.begin("eigenvectors", most_steps)
    while True:
        values, vectors, is_converged = solver.step(_tolerance(problem, solving))
        solving.progress.advance()
        if is_converged or solver.n_steps >= most_steps:
            solving.progress.end("converged" if is_converged else None)
            return Spectrum(values, np.array(vectors), solver.n_steps, is_converged)


def lowest_eigenvectors(problem: Problem, count: int, solving: Solving) -> Spectrum:
    """`count` of them besides the null vector, or as many as there are."""
    n = len(problem.null)
    count, most_steps = min(count, n - 1), _STEPS_PER_RESTART * solving.max_iter
    if count == 0:
        return Spectrum(np.empty(0), np.empty((n, 0)), 1, True)
    is_small = solving.solver == "auto" and n <= _MOST_DENSE_ROWS
    if solving.solver == "dense" or is_small or n < _LEAST_ROWS_PER_VECTOR * block_width(count):
        return solve_dense(problem, count)
    if solving.solver == "lobpcg" or (
        solving.solver == "auto" and not can_cache(problem.factor_bytes())
    ):
        return _iterate(problem, count, solving, most_steps)
    cost = problem.factorising_steps(block_width(count))
    if solving.solver == "auto" and cost >= problem.least_steps:
        budget = max(problem.usual_steps, cost)
        spectrum = _iterate(problem, count, solving, min(budget, most_steps))
        if spectrum.is_converged or budget > most_steps:
            return spectrum
    require_memory(problem.factor_bytes(), f"Factorising the graph of {n:,} rows")
    solving.progress.begin("factorising", 1)
    inverted = solve_inverse(problem, count, _tolerance(problem, solving) / 100, solving.max_iter)
    solving.progress.advance()
    return inverted or _iterate(problem, count, solving, _STEPS_PER_RESTART)


def check_laplacian_solving(estimator: Any) -> Solving:
    """From the parameters that eigenmaps and spectral clustering share."""
    check_random_state(estimator.random_state)
    solver, tol = estimator.eigen_solver, estimator.eigen_tol
    if solver is not None:
        check_choice("eigen_solver", solver, (*SOLVERS, "amg"), "None or ")
    return Solving(
        {None: "auto", "amg": "lobpcg"}.get(solver, solver),
        None if is_auto(tol) else check_non_negative("eigen_tol", tol, "'auto' or "),
        _LAPLACIAN_RESTARTS,
        check_n_jobs(estimator.n_jobs),
        Progress(check_verbose(estimator.verbose)),
    )
