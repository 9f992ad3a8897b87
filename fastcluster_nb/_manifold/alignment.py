"""LLE's other methods. Each row gives a few mixes of nearby rows that the embedding should cancel.

They are LTSA (Zhang and Zha 2004) and modified LLE (Zhang and Wang 2006).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from .._engine.blas import one_blas_thread
from .._engine.budget import require_memory
from .._engine.rows import BLOCK_BYTES
from .._engine.sweep import Job
from .graph import cut_into_parts, directed_graph, explore
from .products import bind_product
from .reconstruction import reconstruction_weights
from .solving.choice import Solving, lowest_eigenvectors
from .solving.problems import SHIFT, Laplacian
from .spectra import Solved, _with_signs

METHODS = ("standard", "hessian", "modified", "ltsa")
_COPIES = 8  # The most float64 arrays with a matrix for each row that are held at once.


class _Alignment(Laplacian):
    """Its entries have either sign, so multigrid does not apply, and iterating is a last resort."""

    least_steps = 1 << 62

    def bind_preconditioner(self, R: np.ndarray, out: np.ndarray) -> list[Job]:
        jacobi = sparse.diags_array(1 / self.part.matrix.diagonal()).tocsr()
        return [bind_product(jacobi, R, out, self._n_threads)]


def _check_sizes(method: str, k: int, count: int, d: int) -> None:
    least = {"hessian": count * (count + 3) // 2 + 1, "ltsa": count + 2, "modified": count}[method]
    if k < least:
        raise ValueError(
            f"With method={method!r} and n_components={count}, n_neighbors must be at least "
            f"{least}, and X must have more distinct rows than that; each row has {k} neighbours."
        )
    if count > d:
        raise ValueError(f"With method={method!r}, n_components={count} exceeds n_features={d}.")


def _local_axes(
    points: np.ndarray,
    members: np.ndarray,
    mix: Callable[[np.ndarray], np.ndarray] = lambda steps: steps,
) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the rising eigenpairs of the Gram matrix of a `mix` of the steps to its members."""
    grams, step = [], 1 + BLOCK_BYTES // (8 * members.shape[1] * points.shape[1])
    for start in range(0, len(points), step):
        own = slice(start, start + step)
        steps = mix(np.subtract(points[members[own]], points[own, None], dtype=np.float64))
        grams.append(steps @ steps.mT)
    return np.linalg.eigh(np.concatenate(grams))


def _tangent_mixes(
    points: np.ndarray, neighbours: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those that cancel every affine function on the neighbours' tangent space."""
    members, (n, k) = neighbours.copy(), neighbours.shape
    # Nothing would hold a row that is in no list, so it replaces its own farthest neighbour.
    while len(lone := np.flatnonzero(np.bincount(members.ravel(), minlength=n) == 0)):
        members[lone, -1] = lone
    contrasts = linalg.helmert(k)
    axes = _local_axes(points, members, lambda steps: contrasts @ steps)[1]
    return members, contrasts.T @ axes[..., : k - 1 - count]


def _modified_mixes(
    points: np.ndarray, neighbours: np.ndarray, count: int, weights: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The row less each of several nearly best mixes of its neighbours."""
    (n, k), (values, axes) = neighbours.shape, _local_axes(points, neighbours)
    n_flat = max(0, k - points.shape[1])
    values[:, :n_flat] = 0
    lows = np.maximum(values, 0).cumsum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = lows / (lows[:, -1:] - lows)
    is_used = ratios < (np.median(ratios[:, k - count - 1]) if k > count else 0)
    is_used[:, : max(1, n_flat)] = True
    axes *= is_used[:, None]
    sums = axes.sum(axis=1)
    alphas = np.sqrt(np.square(sums).sum(axis=1) / is_used.sum(axis=1))[:, None]
    normals = alphas * is_used - sums  # Of the reflection that gives all axes the same sum.
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= np.where(lengths > tol, lengths, np.inf)
    axes -= 2 * (axes @ normals[..., None]) * normals[:, None]
    axes += ((1 - alphas) * weights)[..., None] * is_used[:, None]
    members = np.column_stack([neighbours, np.arange(n)])
    return members, np.concatenate([axes, -1.0 * is_used[:, None]], axis=1)


def _cost_matrix(members: np.ndarray, mixes: np.ndarray) -> Any:
    """The sum over the rows of mixes mixesᵀ, each on its members."""
    n, k = members.shape
    blocks = directed_graph(members.repeat(k, axis=0), mixes @ mixes.mT, n)
    owners = directed_graph(members.reshape(-1, 1), np.ones(n * k), n)
    half = owners.T.tocsr() @ blocks / 2
    return half + half.T


def alignment_spectra(
    points: np.ndarray,
    neighbours: np.ndarray,
    method: str,
    reg: float,
    modified_tol: float,
    count: int,
    solving: Solving,
) -> list[Solved]:
    """Unit eigenvectors of the method's cost, the largest part first."""
    (n, k), n_threads = neighbours.shape, solving.n_threads
    _check_sizes(method, k, count, points.shape[1])
    require_memory(_COPIES * 8 * n * (k + 1) ** 2, f"Aligning {k:,} neighbours of {n:,} rows")
    with one_blas_thread():
        if method == "modified":
            weights = reconstruction_weights(points, points, neighbours, reg, n_threads)
            cost = _cost_matrix(*_modified_mixes(points, neighbours, count, weights, modified_tol))
        else:  # scikit-learn's "hessian" keeps every mix that is not affine, and so is LTSA.
            cost = _cost_matrix(*_tangent_mixes(points, neighbours, count))
    diagonal, solved = cost.diagonal(), []
    graph = (sparse.diags_array(diagonal) - cost).tocsr()
    for part in cut_into_parts(graph, explore(graph, np.arange(n)), SHIFT, n_threads):
        matrix = part.matrix + sparse.diags_array(diagonal[part.nodes])
        problem = _Alignment(part._replace(matrix=matrix), np.ones(len(part.nodes)), n_threads)
        spectrum = lowest_eigenvectors(problem, count, solving)
        solved.append(Solved(part.nodes, _with_signs(spectrum, 1.0, SHIFT), len(part.nodes)))
    return solved
