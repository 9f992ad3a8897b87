"""The second step: maps [R, Rc] with orthonormal columns, of which all tasks share R.

They lower the sum over tasks of tr([R, Rc]ᵀ A [R, Rc]). For a given R the best Rc is a set of
eigenvectors, and R takes gradient steps, of which only those that gain are accepted.
"""

import numpy as np
from scipy import linalg

from .._engine.blas import one_blas_thread
from .._manifold.labelling import polar
from .view_space import FittedMaps

_MOST_HALVINGS, _LEAST_GRADIENT = 20, 1e-12


def _complete(
    shared: np.ndarray, costs: list[np.ndarray], widths: list[int]
) -> tuple[list[np.ndarray], float]:
    rest = linalg.qr(shared)[0][:, shared.shape[1] :] if shared.size else np.eye(len(shared))
    maps = [
        np.hstack([shared, rest @ np.linalg.eigh(rest.T @ A @ rest)[1][:, : q - shared.shape[1]]])
        for A, q in zip(costs, widths, strict=True)
    ]
    return maps, sum(float(np.vdot(R, A @ R)) for R, A in zip(maps, costs, strict=True))


def fit_task_maps(
    costs: list[np.ndarray], widths: list[int], n_shared: int, stop: tuple[int, float]
) -> FittedMaps:
    (max_iter, tol), is_converged = stop, False
    with one_blas_thread():
        shared = np.linalg.eigh(np.sum(costs, axis=0))[1][:, :n_shared]
        maps, objective = _complete(shared, costs, widths)
        objectives = [objective]
        while not is_converged and len(objectives) <= max_iter:
            shared, is_converged = maps[0][:, :n_shared], True
            pulls = (A @ shared - R @ (R.T @ A @ shared) for R, A in zip(maps, costs, strict=True))
            length = np.linalg.norm(gradient := np.sum(list(pulls), axis=0))
            for halvings in range(1, _MOST_HALVINGS + 1) if length >= _LEAST_GRADIENT else ():
                moved = polar(shared - 0.5**halvings / length * gradient)
                trial, objective = _complete(moved, costs, widths)
                if objective < objectives[-1]:
                    # Much smoothing leaves the objective near its bound, so the gain is measured
                    # against the distance from that.
                    is_converged = objectives[-1] - objective < tol * (sum(widths) - objective)
                    maps, objectives = trial, [*objectives, objective]
                    break
    return FittedMaps(maps, np.array(objectives), len(objectives) - 1, is_converged)


def best_directions(task_map: np.ndarray, costs: np.ndarray, count: int) -> np.ndarray:
    """Within the task's space. A task can so leave out shared directions that do not suit it."""
    with one_blas_thread():
        return np.linalg.eigh(task_map.T @ costs @ task_map)[1][:, :count]
