"""The graph that eigenmaps and spectral clustering start from: built from rows, or given."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.arrays import describe_place
from .._base.inputs import Data
from .._base.parameters import check_above, check_choice
from .._engine.budget import require_memory
from .graph import symmetric_graph
from .neighbourhoods import Neighbourhoods

_BYTES_PER_EDGE, BYTES_PER_CELL = 64, 32  # With the graph's copies, up to the solver's.
_LEAST_DENSE_SHARE, _STRIP = 0.05, 64


class Weighting(NamedTuple):
    kind: str
    gamma: float | None

    @classmethod
    def check(cls, kind: Any, gamma: Any) -> Weighting:
        return cls(
            check_choice("weights", kind, ("binary", "heat")),
            None if gamma is None else check_above("gamma", gamma, 0, "None or "),
        )

    def of(self, distances: np.ndarray, is_relative: bool = False) -> np.ndarray:
        """If `is_relative`, only the ratios within a row matter, and none underflows whole."""
        if self.kind == "binary":
            return np.ones(distances.shape)
        if self.gamma is None:
            return np.exp(-np.square(distances / np.maximum(distances[:, -1:], 1e-300)))
        squares = np.square(distances)
        with np.errstate(over="ignore"):
            return np.exp(-self.gamma * (squares - squares[:, :1] * is_relative))


def neighbour_affinities(near: Neighbourhoods, weighting: Weighting) -> Any:
    """Between the distinct rows."""
    if not near.indices.size:
        return sparse.csr_array((len(near.firsts),) * 2)
    return symmetric_graph(near.indices, weighting.of(near.distances))


def between_rows(affinity: Any, firsts: np.ndarray, n: int) -> Any:
    """With a node for each of n rows. Of equal rows, the first has the edges."""
    if n == len(firsts):
        return sparse.csr_matrix(affinity)
    edges = affinity.tocoo()
    return sparse.csr_matrix((edges.data, (firsts[edges.row], firsts[edges.col])), (n, n))


def given_affinities(data: Data, is_square: bool) -> Any:
    """In float64: a CSR array or, if well filled, a dense one that may be the user's."""
    data.check_values()
    shape = data.array.shape
    if is_square and shape[0] != shape[1]:
        raise ValueError(f"A precomputed X must be a square matrix; got shape {shape}.")
    matrix = data.rows.whole()
    if matrix.min() < 0:
        row, column = divmod(int(matrix.argmin()), shape[1])
        raise ValueError(
            f"Negative values in data: {data.name} has {matrix[row, column]:g} at "
            f"{describe_place(row, column, data.source)}."
        )
    n_edges = int(matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix))
    if not sparse.issparse(matrix) and n_edges > _LEAST_DENSE_SHARE * matrix.size:
        require_memory(matrix.size * BYTES_PER_CELL, f"A dense graph of {shape[0]:,} rows")
        return matrix.astype(np.float64, copy=False)
    require_memory(n_edges * _BYTES_PER_EDGE, f"A graph of {n_edges:,} edges")
    return sparse.csr_array(matrix, dtype=float)


def symmetrise(graph: Any) -> Any:
    """The mean with the transpose, without loops."""
    if sparse.issparse(graph):
        total = graph + graph.T
        return (total - sparse.diags_array(total.diagonal(), format="csr")) / 2
    mean = np.empty(graph.shape)
    for first in range(0, len(mean), _STRIP):  # A whole transpose would miss the cache.
        strip = slice(first, first + _STRIP)
        mean[:, strip] = (graph[:, strip] + graph[strip].T) / 2
    np.fill_diagonal(mean, 0)
    return mean


def _candidates(distances: Any, row: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of a sparse matrix's stored entries, or of a dense one's all."""
    if not sparse.issparse(distances):
        return np.arange(len(distances)), distances[row]
    stored = slice(*distances.indptr[row : row + 2])
    return distances.indices[stored], distances.data[stored]


def _first_copies(distances: Any) -> np.ndarray:
    firsts = np.arange(distances.shape[0])
    for row in range(len(firsts)):
        columns, values = _candidates(distances, row)
        firsts[row] = firsts[columns[values == 0].min(initial=row)]
    return firsts


def nearest_in_matrix(data: Data, k: int, weighting: Weighting) -> tuple[Any, np.ndarray, Any]:
    """The neighbour graph of given distances, its nodes' first rows, and each row's node.

    Rows at distance 0 are one node. A sparse matrix holds only the candidates.
    """
    distances = given_affinities(data, is_square=True)
    distances = distances if sparse.issparse(data.array) else data.as_floats()
    firsts, nodes = np.unique(_first_copies(distances), return_inverse=True)
    k = min(k, len(firsts) - 1)
    if not k:
        return sparse.csr_array((len(firsts),) * 2), firsts, nodes
    neighbours, lengths = np.empty((len(firsts), k), np.int64), np.empty((len(firsts), k))
    for node, row in enumerate(firsts):
        columns, values = _candidates(distances, row)
        is_other = (firsts[nodes[columns]] == columns) & (columns != row)
        columns, values = columns[is_other], values[is_other]
        if len(columns) < k:
            raise ValueError(
                f"Row {row} of X stores {len(columns)} distances to distinct other rows, but "
                f"n_neighbors needs {k}."
            )
        close = np.flatnonzero(values <= np.partition(values, k - 1)[k - 1])
        close = close[np.lexsort((columns[close], values[close]))[:k]]
        neighbours[node], lengths[node] = nodes[columns[close]], values[close]
    return symmetric_graph(neighbours, weighting.of(lengths)), firsts, nodes
