"""Graphs as CSR matrices: from lists of neighbours, and cut into their connected parts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._engine.jit import kernel, signed, unsigned
from .._engine.sparse_rows import Csr, csr_arrays
from .._engine.sweep import Sweep

_TASK_ROWS, _COST_PER_ENTRY, _ENTRIES_PER_CALL = 512, 150, 1 << 23


def directed_graph(neighbours: np.ndarray, weights: np.ndarray, n_nodes: int) -> Any:
    """Edges to the neighbour -1 are left out."""
    index_type = np.int32 if 2 * neighbours.size < 2**31 else np.int64
    n, k = neighbours.shape
    columns: np.ndarray = neighbours.astype(index_type).ravel()
    values = weights.ravel()
    starts = np.arange(0, n * k + 1, k, dtype=index_type)
    if columns.min() < 0:
        is_edge = columns >= 0
        np.cumsum(is_edge.reshape(n, k).sum(axis=1), out=starts[1:])
        columns, values = columns[is_edge], values[is_edge]
    return sparse.csr_array((values, columns, starts), shape=(n, n_nodes))


def symmetric_graph(neighbours: np.ndarray, weights: np.ndarray) -> Any:
    """The mean of the directed graph and its transpose."""
    half = directed_graph(neighbours, weights / 2, len(neighbours))
    return half + half.T


class Exploration(NamedTuple):
    """Breadth first. The arrays hold -1 for nodes that were not reached."""

    order: np.ndarray  # Part by part, each starting with its seed.
    ranks: np.ndarray  # Per node, its place within its part.
    parents: np.ndarray  # A seed is its own.
    depths: np.ndarray


@kernel
def _explore(graph: Csr, seeds: np.ndarray, found: Exploration, state: np.ndarray) -> bool:
    """Goes on from `state` for a while, and says whether it is done."""
    order, ranks, parents, depths = found
    head, tail, start, turn, work = state[0], state[1], state[2], state[3], 0
    while work < _ENTRIES_PER_CALL and (head < tail or turn < len(seeds)):
        if head == tail:
            seed, turn = seeds[turn], turn + 1
            if ranks[seed] >= 0:
                continue
            order[tail], ranks[seed], parents[seed], depths[seed] = seed, 0, seed, 0
            start, tail = tail, tail + 1
        node, head = order[head], head + 1
        for entry in range(graph.starts[node], graph.starts[node + 1]):
            other = graph.columns[unsigned(entry)]
            if ranks[other] < 0:
                order[tail], ranks[other], parents[other] = other, tail - start, node
                depths[other], tail = depths[node] + 1, tail + 1
        work += graph.starts[node + 1] - graph.starts[node] + 1
    state[0], state[1], state[2], state[3] = head, tail, start, turn
    return work < _ENTRIES_PER_CALL


def explore(graph: Any, seeds: np.ndarray) -> Exploration:
    """From each seed in turn that no earlier one reached."""
    found = Exploration(*np.full((4, graph.shape[0]), -1, np.int32))
    arrays, seeds, state = csr_arrays(graph), seeds.astype(np.int64), np.zeros(4, np.int64)
    while not _explore(arrays, seeds, found, state):
        pass
    return found


@Sweep
def _subtract(
    task: int,
    worker: int,
    graph: Csr,
    nodes: np.ndarray,
    ranks: np.ndarray,
    diagonal: float,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    values, columns, starts = out
    for row in range(task * _TASK_ROWS, min(len(nodes), (task + 1) * _TASK_ROWS)):
        at = signed(starts[row])
        values[at], columns[at] = diagonal, row
        for entry in range(graph.starts[nodes[row]], graph.starts[nodes[row] + 1]):
            at += 1
            values[unsigned(at)] = -graph.values[unsigned(entry)]
            columns[unsigned(at)] = ranks[graph.columns[unsigned(entry)]]


class Part(NamedTuple):
    nodes: np.ndarray  # In the order of the rows of `matrix`, which keeps neighbours close.
    matrix: Any  # A multiple of the identity, less the graph.
    width: int  # The most nodes at one depth. So many cut the part in two.


def cut_into_parts(
    graph: Any, found: Exploration, diagonal: float, n_threads: int
) -> Iterator[Part]:
    """The largest first. `found` reached every node, and `graph` has no loops."""
    arrays = csr_arrays(graph)
    edges = np.append(np.flatnonzero(found.ranks[found.order] == 0), len(found.order))
    lengths = np.diff(arrays.starts) + 1
    for part in np.argsort(-np.diff(edges), kind="stable"):
        nodes = found.order[edges[part] : edges[part + 1]]
        n, starts = len(nodes), np.append(0, np.cumsum(lengths[nodes]))
        out = np.empty(starts[-1]), np.empty(starts[-1], np.int32), starts
        job = _subtract(arrays, nodes, found.ranks, diagonal, out)
        job.over(-(-n // _TASK_ROWS), _COST_PER_ENTRY * _TASK_ROWS * starts[-1] / n, n_threads)()
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        matrix = sparse.csr_array((*out[:2], starts), shape=(n, n))
        yield Part(nodes, matrix, int(np.bincount(found.depths[nodes]).max()))
