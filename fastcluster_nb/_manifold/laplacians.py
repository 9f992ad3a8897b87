"""From a symmetric affinity W with no loops to the normalised Laplacians of its connected parts.

An edge that would be lost in the eigenvalues' rounding connects nothing. Both functions also return
the roots of the degrees. A node with no edge has degree 1.
"""

from typing import Any

import numpy as np

from .graph import Part, cut_into_parts, explore
from .solving.problems import SHIFT

_SLAB_CELLS = 1 << 18


def _roots_of_degrees(affinity: Any) -> np.ndarray:
    roots = np.sqrt(affinity.sum(axis=1))
    return np.where(roots > 0, roots, 1.0)


def sparse_parts(affinity: Any, n_threads: int) -> tuple[list[Part], np.ndarray]:
    graph = affinity.copy()
    while True:
        roots = _roots_of_degrees(graph)
        values = graph.data / (np.repeat(roots, np.diff(graph.indptr)) * roots[graph.indices])
        if values.min(initial=1) >= SHIFT:
            break
        graph.data[values < SHIFT] = 0
        graph.eliminate_zeros()
    graph.data, found = values, explore(graph, np.arange(len(roots)))
    return list(cut_into_parts(graph, found, 1 + SHIFT, n_threads)), roots


def _dense_groups(affinity: np.ndarray, roots: np.ndarray) -> list[np.ndarray]:
    is_free, groups, step = np.ones(len(roots), bool), [], max(1, _SLAB_CELLS // len(roots))
    while is_free.any():
        queue, head = [int(is_free.argmax())], 0
        is_free[queue[0]] = False
        while head < len(queue) and is_free.any():
            rows = queue[head : head + step]
            is_near = (affinity[rows] >= SHIFT * np.outer(roots[rows], roots)).any(axis=0)
            queue, head = queue + np.flatnonzero(is_near & is_free).tolist(), head + len(rows)
            is_free &= ~is_near
        groups.append(np.sort(queue))
    return sorted(groups, key=len, reverse=True)


def dense_parts(affinity: np.ndarray, n_threads: int) -> tuple[list[Part], np.ndarray]:
    roots, parts = _roots_of_degrees(affinity), []
    for nodes in _dense_groups(affinity, roots):
        block = affinity
        if len(nodes) < len(roots):
            block = affinity[np.ix_(nodes, nodes)]
            roots[nodes] = _roots_of_degrees(block)
        block = np.divide(block, -roots[nodes], out=None if block is affinity else block)
        block /= roots[nodes, None]
        np.fill_diagonal(block, 1 + SHIFT)
        parts.append(Part(nodes, block, len(nodes)))
    return parts, roots
