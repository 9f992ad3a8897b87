"""Sending rows down the tree, each time to the nearer child."""

import math
from typing import Any

import numpy as np

from ..._engine.jit import signed, unsigned
from ..._engine.sparse_rows import is_next_nearer, points_for
from ..._engine.sweep import Sweep
from ..points import Points
from ..sphere import unit_centers

_GROUP = 16  # Rows that descend together, since one row's steps would each wait for the last.


@Sweep
def _descend(
    task: int,
    worker: int,
    X: Any,
    n_rows: int,
    chunk_rows: int,
    centers: Any,
    left_children: np.ndarray,
    nodes: np.ndarray,
) -> None:
    for first in range(task * chunk_rows, min((task + 1) * chunk_rows, n_rows), _GROUP):
        has_moved = True
        while has_moved:
            has_moved = False
            for i in range(first, min(first + _GROUP, n_rows)):
                left = signed(left_children[nodes[unsigned(i)]])
                if left > 0:
                    nodes[unsigned(i)], has_moved = left + is_next_nearer(X, i, centers, left), True


def route(
    points: Points, children: np.ndarray, centers: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Each point's cluster, given the `centers` of the nodes."""
    rows, _, n_threads, is_spherical = points
    targets = points_for(
        rows, unit_centers(centers, "node_centers_") if is_spherical else centers, n_threads
    )
    nodes, lefts = np.zeros(rows.n_rows, np.uint32), np.ascontiguousarray(children[:, 0])
    cost = 2 * math.log2(1 + len(leaves)) * rows.chunk_cost
    for block in rows.blocks():
        job = _descend(block.X, block.n_rows, rows.chunk_rows, targets, lefts, nodes[block.start :])
        job.over(block.n_chunks, cost, n_threads)()
    clusters = np.zeros(len(children), np.uint32)
    clusters[leaves] = np.arange(len(leaves))
    return clusters.take(nodes)
