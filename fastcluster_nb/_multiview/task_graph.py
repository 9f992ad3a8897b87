"""A task's neighbour graph, and its view-space points smoothed along that graph."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from .._engine.blas import one_blas_thread
from .._engine.tall import cross, times
from .._manifold.graph import symmetric_graph
from .._manifold.products import bind_product
from .preparation import unit_rows
from .view_space import inverse_root

_LEAST_REACH, _LEAST_WEIGHT = 1e-6, 1e-12
_RESIDUAL, _MOST_STEPS = 1e-8, 10_000


class GraphSpace(NamedTuple):
    """Where neighbours are sought: the views' scores beside the view-space points."""

    is_cosine: bool
    scales: np.ndarray  # Per column of the scores.
    view_scale: float

    @classmethod
    def balancing(
        cls, is_cosine: bool, scores: np.ndarray, columns: list[slice], points: np.ndarray
    ) -> GraphSpace:
        """Each view counts alike, and together they count as much as the view space."""
        scales = np.einsum("if,if->f", scores, scores) * len(columns) / len(scores)
        for own in columns:
            scales[own] = scales[own].sum() ** -0.5
        square = np.einsum("if,if->", points, points) / len(points)
        return cls(is_cosine, scales, float(square**-0.5) if square else 0.0)

    def place(self, scores: np.ndarray, points: np.ndarray) -> np.ndarray:
        placed = np.empty((len(scores), scores.shape[1] + points.shape[1]))
        halves = np.hsplit(placed, [scores.shape[1]])
        np.multiply(scores, self.scales, out=halves[0])
        np.multiply(points, self.view_scale, out=halves[1])
        for half in halves if self.is_cosine else ():
            unit_rows(half)
        return placed


def reaches_of(distances: np.ndarray) -> np.ndarray:
    return np.maximum(distances[:, -1], _LEAST_REACH)


def heat(distances: np.ndarray, other_reaches: np.ndarray) -> np.ndarray:
    """exp(-d² / the product of both ends' distances to their last neighbours)."""
    exponents = np.square(distances) / (reaches_of(distances)[:, None] * other_reaches)
    return np.maximum(np.exp(-exponents), _LEAST_WEIGHT)


def task_affinities(distances: np.ndarray, neighbours: np.ndarray) -> Any:
    return symmetric_graph(neighbours, heat(distances, reaches_of(distances)[neighbours]))


class Smoothed(NamedTuple):
    points: np.ndarray  # Ũ, which solves (D + smoothing L) Ũ = D U for the whitened points U.
    costs: np.ndarray  # A = I - Uᵀ D Ũ. A task's objective is tr(Rᵀ A R).
    is_converged: bool


def smooth(points: np.ndarray, affinity: Any, smoothing: float, n_threads: int) -> Smoothed:
    """By conjugate gradients on all columns as one vector, after scaling by D^½."""
    degrees = affinity.sum(axis=1)[:, None]
    roots = np.sqrt(degrees)
    weighted = (points - (degrees * points).sum(axis=0) / degrees.sum()) * roots
    gram = cross(weighted, weighted, n_threads)
    with one_blas_thread():
        whitening = inverse_root(gram)
    whitened = times(weighted, whitening, n_threads)

    scaling = sparse.diags_array(1 / roots.ravel())
    given, out = np.empty((2, *points.shape))
    graph = (scaling @ affinity @ scaling).tocsr()
    job = bind_product(graph, given, out, n_threads, -smoothing, (1 + smoothing, given))

    def multiply(vector: np.ndarray) -> np.ndarray:
        given.reshape(-1)[:] = vector
        job()
        return out.reshape(-1)

    system = LinearOperator((points.size,) * 2, multiply, dtype=np.float64)
    with one_blas_thread():
        solved, status = cg(system, whitened.ravel(), rtol=_RESIDUAL, maxiter=_MOST_STEPS)
    solved = solved.reshape(points.shape)
    kept = cross(whitened, solved, n_threads)
    return Smoothed(solved / roots, np.eye(len(kept)) - (kept + kept.T) / 2, status == 0)
