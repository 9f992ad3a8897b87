"""From a graph to the lowest eigenvectors of each of its connected parts."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph
from sklearn.exceptions import ConvergenceWarning

from .graph import Exploration, cut_into_parts, directed_graph, explore, symmetric_graph
from .laplacians import dense_parts, sparse_parts
from .reconstruction import reconstruction_weights
from .solving.choice import Solving, lowest_eigenvectors
from .solving.direct import Spectrum
from .solving.problems import SHIFT, DenseLaplacian, Laplacian, Reconstruction


class Solved(NamedTuple):
    nodes: np.ndarray
    spectrum: Spectrum  # In each vector, the entry of largest magnitude is positive.
    mass: float  # The number of nodes or, of a Laplacian, the sum of their degrees.


def _with_signs(spectrum: Spectrum, roots: Any, shift: float) -> Spectrum:
    vectors = spectrum.vectors / roots
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
    return spectrum._replace(values=np.maximum(spectrum.values - shift, 0), vectors=vectors)


def laplacian_spectra(
    affinity: Any, count: int, solving: Solving, counts_parts: bool = False
) -> list[Solved]:
    """Solutions of (D - W) y = value D y with yᵀ D y = 1, the largest part first.

    If `counts_parts`, the constant vector of each part but lone nodes counts against `count`.
    """
    is_dense, solved = isinstance(affinity, np.ndarray), []
    parts, roots = (dense_parts if is_dense else sparse_parts)(affinity, solving.n_threads)
    if counts_parts:
        count = max(0, count - sum(len(part.nodes) > 1 for part in parts))
    for part in parts:
        own = roots[part.nodes]
        problem = (DenseLaplacian if is_dense else Laplacian)(part, own, solving.n_threads)
        spectrum, mass = lowest_eigenvectors(problem, count, solving), float(np.square(own).sum())
        solved.append(Solved(part.nodes, _with_signs(spectrum, own[:, None], SHIFT), mass))
    return solved


def _open_closed_groups(neighbours: np.ndarray) -> tuple[np.ndarray, Exploration]:
    """The lists, lengthened if need be so that every node has a path to the seed of its part.

    Each group that has no neighbour outside itself gives I - W a null vector. So the largest such
    group of a part holds the seed, and nodes with no path to it get a neighbour that is on the way.
    """
    n, ones = len(neighbours), np.ones(neighbours.shape)
    graph = directed_graph(neighbours, ones, n)
    n_groups, groups = csgraph.connected_components(graph, connection="strong")
    is_closed = np.ones(n_groups, bool)
    is_closed[groups[(groups[neighbours] != groups[:, None]).any(axis=1)]] = False
    seeds, fame = np.flatnonzero(is_closed[groups]), np.bincount(neighbours.ravel(), minlength=n)
    seeds = seeds[np.lexsort((-fame[seeds], -np.bincount(groups)[groups[seeds]]))]
    found = explore(symmetric_graph(neighbours, ones), seeds)
    seeds = np.flatnonzero(found.ranks == 0)
    if len(seeds) == np.count_nonzero(is_closed):
        return neighbours, found
    has_path = explore(graph.T.tocsr(), seeds).ranks >= 0
    is_known = (neighbours == found.parents[:, None]).any(axis=1)
    return np.column_stack([neighbours, np.where(has_path | is_known, -1, found.parents)]), found


def reconstruction_spectra(
    points: np.ndarray, neighbours: np.ndarray, reg: float, count: int, solving: Solving
) -> list[Solved]:
    """Unit eigenvectors of (I - W)ᵀ (I - W), the largest part first."""
    neighbours, found = _open_closed_groups(neighbours)
    weights = reconstruction_weights(points, points, neighbours, reg, solving.n_threads)
    graph, solved = directed_graph(neighbours, weights, len(points)), []
    for part in cut_into_parts(graph, found, 1.0, solving.n_threads):
        problem = Reconstruction(part, np.ones(len(part.nodes)), solving.n_threads)
        spectrum = lowest_eigenvectors(problem, count, solving)
        solved.append(Solved(part.nodes, _with_signs(spectrum, 1.0, 0.0), len(part.nodes)))
    return solved


def summarise(solved: list[Solved]) -> tuple[int, bool]:
    """The most iterations of any part, and whether all converged. It warns if not."""
    is_converged = all(part.spectrum.is_converged for part in solved)
    if not is_converged:
        warnings.warn(
            "The eigenvectors had not converged. More neighbours make them easier to find; "
            "or loosen the tolerance.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return max(part.spectrum.n_iter for part in solved), is_converged
