"""The first step: linear LLE maps from each view into a space that a task's views share.

For scores F, LLE weights W, maps P, centre maps Q and consensus coordinates Y with YᵀY = nI, it
lowers the sum over tasks and views of

    ‖FP - Y‖² + lle_weight ‖(I - W) FP‖² + ridge n ‖P‖² + coupling ‖P - Q‖²

by turns in Y, and in P and Q together. Each turn is exact, so the sum cannot rise.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._base.progress import Progress
from .._engine.blas import one_blas_thread
from .._engine.tall import cross
from .._manifold.graph import directed_graph
from .._manifold.products import product
from .._manifold.reconstruction import reconstruction_weights
from .._neighbors.functions import nearest_neighbors
from .preparation import LEAST_VARIANCE

_LLE_REG = 0.1


class Penalties(NamedTuple):
    lle_weight: float
    ridge: float
    coupling: float


class TaskMoments(NamedTuple):
    """All that this step needs of a task. Its views' scores stand side by side."""

    n_rows: int
    columns: dict[Hashable, slice]
    gram: np.ndarray
    curvatures: dict[Hashable, np.ndarray]  # H: the objective's quadratic form in P, uncoupled.


def take_moments(
    scores: np.ndarray, columns: dict[Hashable, slice], k: int, costs: Penalties, n_threads: int
) -> TaskMoments:
    n, gram, curvatures = len(scores), cross(scores, scores, n_threads), {}
    for name, own in columns.items():
        curvatures[name] = gram[own, own] + costs.ridge * n * np.eye(own.stop - own.start)
        if costs.lle_weight:
            F = np.ascontiguousarray(scores[:, own])
            neighbours = nearest_neighbors(F, None, k, n_jobs=n_threads)[1]
            weights = reconstruction_weights(F, F, neighbours, _LLE_REG, n_threads)
            errors = product(directed_graph(neighbours, weights, n), F, n_threads)
            errors -= F
            curvatures[name] += costs.lle_weight * cross(errors, errors, n_threads)
    return TaskMoments(n, columns, gram, curvatures)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Symmetric, so that it turns no axis; zero where the matrix nearly is."""
    values, vectors = np.linalg.eigh(matrix)
    is_kept = values > LEAST_VARIANCE * values[-1]
    return vectors[:, is_kept] / np.sqrt(values[is_kept]) @ vectors[:, is_kept].T


class _Alternation:
    """In the span of each task's scores, so that a round costs nothing per row.

    With the Gram matrix as RᵀR, the scores are ER for some E with orthonormal columns. Y lies in
    their span, so R stands in for them.
    """

    def __init__(self, tasks: list[TaskMoments], coupling: float) -> None:
        self._tasks, self._roots = tasks, []
        for task in tasks:
            values, vectors = np.linalg.eigh(task.gram)
            self._roots.append(np.sqrt(np.maximum(values, 0))[:, None] * vectors.T)
        names = dict.fromkeys(name for task in tasks for name in task.columns)
        self._holders = {g: [t for t, k in enumerate(tasks) if g in k.columns] for g in names}
        self._ties = {g: coupling * (len(ts) > 1) for g, ts in self._holders.items()}
        self._inverses, self._centring = {}, {}
        for name, holders in self._holders.items():
            curvatures = np.array([tasks[t].curvatures[name] for t in holders])
            tie = self._ties[name] * np.eye(curvatures.shape[1])
            self._inverses[name] = inverses = np.linalg.inv(curvatures + tie)
            self._centring[name] = np.linalg.inv((inverses @ curvatures).sum(axis=0))

    def start(self, m: int) -> list[np.ndarray]:
        """The maps of the leading components of all views, each whitened over its tasks."""
        tasks, whitenings = self._tasks, []
        for name, holders in self._holders.items():
            total = np.sum([tasks[t].curvatures[name] for t in holders], axis=0)
            whitenings.append(inverse_root(total))
        edges = np.cumsum([0, *map(len, whitenings)])
        places = dict(
            zip(self._holders, map(np.arange, edges[:-1], edges[1:], strict=True), strict=False)
        )
        owns = [np.concatenate([places[name] for name in task.columns]) for task in tasks]
        gram, whitening = np.zeros((edges[-1],) * 2), linalg.block_diag(*whitenings)
        for task, own in zip(tasks, owns, strict=True):
            gram[np.ix_(own, own)] += task.gram
        top = edges[-1] - m, edges[-1] - 1
        leading = whitening @ linalg.eigh(whitening @ gram @ whitening, subset_by_index=top)[1]
        return [leading[own, ::-1] for own in owns]

    def turn(self, maps: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
        """Better maps, and the objective."""
        tasks, m = self._tasks, maps[0].shape[1]
        targets = [
            np.sqrt(task.n_rows) * root.T @ _supported_polar(root @ own)
            for task, root, own in zip(tasks, self._roots, maps, strict=True)
        ]
        maps = [np.empty_like(own) for own in maps]
        for name, holders in self._holders.items():
            wanted = np.array([targets[t][tasks[t].columns[name]] for t in holders])
            inverses = self._inverses[name]
            center = self._centring[name] @ (inverses @ wanted).sum(axis=0)
            for t, own in zip(
                holders, inverses @ (wanted + self._ties[name] * center), strict=True
            ):
                maps[t][tasks[t].columns[name]] = own
        most = sum(task.n_rows * m * len(task.columns) for task in tasks)
        return maps, most - sum(float(np.vdot(*pair)) for pair in zip(maps, targets, strict=True))


def _supported_polar(matrix: np.ndarray) -> np.ndarray:
    """The nearest orthonormal columns. If the rank is too low, the rest are outside the span."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * (values > LEAST_VARIANCE * values[0]) @ right


class FittedMaps(NamedTuple):
    maps: list[np.ndarray]  # Per task.
    objectives: np.ndarray
    n_rounds: int
    is_converged: bool


def fit_view_maps(
    tasks: list[TaskMoments], m: int, coupling: float, stop: tuple[int, float], progress: Progress
) -> FittedMaps:
    """A task's map holds those of its views, one above another. `stop` is max_iter and tol."""
    max_iter, tol = stop
    with one_blas_thread():
        alternation = _Alternation(tasks, coupling)
        maps, objectives = alternation.start(m), [np.inf]
        progress.begin("view space", max_iter)
        for _ in range(max_iter):
            better, objective = alternation.turn(maps)
            progress.advance()
            gain = objectives[-1] - objective
            if gain > 0:  # Otherwise it is rounding.
                maps, objectives = better, [*objectives, objective]
            if gain <= tol * objective:
                break
    return FittedMaps(
        maps, np.array(objectives[1:]), len(objectives) - 1, bool(gain <= tol * objective)
    )
