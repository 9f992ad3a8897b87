"""An approximate inverse of a normalised Laplacian, at the cost of about two products with it.

Nodes are gathered into aggregates, which form the next level's graph. With A of unit diagonal, P
the map from aggregates to nodes, and w the damping, one Jacobi step before and after the coarse
correction T' gives  T = 2w - w²A + Q T' Qᵀ,  where Q = (I - wA) P.  T is positive definite.
"""

from typing import Any

import numpy as np
from scipy import linalg

from ..._engine.blas import one_blas_thread
from ..._engine.jit import kernel, unsigned
from ..._engine.sparse_rows import Csr, csr_arrays
from ..._engine.sweep import Job
from ..._engine.tall import bind_times
from ..graph import directed_graph
from ..products import bind_product

_DAMPING = 0.9  # The eigenvalues of A reach 2 at most.
_BOOST = (
    1.8  # Constants on aggregates overstate a smooth vector's energy, so they correct too little.
)
_STRONG = 0.25  # Of a node's strongest edge.
_MOST_DENSE_NODES = 100


@kernel
def _aggregate(A: Csr, groups: np.ndarray, is_founding: bool) -> int:
    """A node founds a group of its strong neighbours if all are free. Later, the rest join one."""
    count = 0
    for i in range(len(groups)):
        if groups[i] >= 0:
            continue
        first, stop, strongest, joined = A.starts[i], A.starts[i + 1], 0.0, 0.0
        for entry in range(first, stop):
            weight, other = -A.values[unsigned(entry)], groups[A.columns[unsigned(entry)]]
            strongest = max(strongest, weight)
            if other >= 0 and weight > joined:
                joined = weight
                if not is_founding:
                    groups[i] = other
        if is_founding and joined <= _STRONG * strongest:
            groups[i] = count
            for entry in range(first, stop):
                if -A.values[entry] > _STRONG * strongest:
                    groups[A.columns[entry]] = count
            count += 1
    return count


def _coarsen(A: Any, null: np.ndarray) -> tuple[Any, Any, np.ndarray]:
    """Q, and the next level's matrix and null vector."""
    groups, arrays = np.full(len(null), -1, np.int32), csr_arrays(A)
    n_groups = _aggregate(arrays, groups, True)
    _aggregate(arrays, groups, False)
    P = directed_graph(groups[:, None], null, n_groups)
    AP = A @ P
    coarse, Q = P.T.tocsr() @ AP, P - _DAMPING * AP
    roots = np.sqrt(coarse.diagonal())
    coarse.data /= np.repeat(roots, np.diff(coarse.indptr)) * roots[coarse.indices]
    Q.data /= roots[Q.indices]
    return Q, coarse, roots


class Multilevel:
    """For the positive definite `A`, whose least eigenvalue, along `null`, may be tiny."""

    def __init__(self, A: Any, null: np.ndarray, n_threads: int) -> None:
        self._levels, self._n_threads = [], n_threads
        while len(null) > _MOST_DENSE_NODES:
            Q, coarse, null = _coarsen(A, null)
            self._levels.append((A, Q, Q.T.tocsr()))
            A = coarse
        with one_blas_thread():
            others = linalg.null_space(null[None])
            values, vectors = np.linalg.eigh(others.T @ A.toarray() @ others)
            vectors = others @ vectors
            self._inverse = vectors / np.maximum(values, np.finfo(float).eps) @ vectors.T

    def bind(self, R: np.ndarray, out: np.ndarray) -> list[Job]:
        """The jobs that set `out = T @ R`."""
        down, up, n_threads = [], [], self._n_threads
        for A, Q, transposed in self._levels:
            coarse, solved = np.empty((2, Q.shape[1], R.shape[1]))
            down += [
                bind_product(A, R, out, n_threads, -(_DAMPING**2), (2 * _DAMPING, R)),
                bind_product(transposed, R, coarse, n_threads),
            ]
            up.append(bind_product(Q, solved, out, n_threads, _BOOST, (1.0, out)))
            R, out = coarse, solved
        return [*down, bind_times(self._inverse, R, out, n_threads), *reversed(up)]
