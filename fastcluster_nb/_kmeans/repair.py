"""Giving empty clusters a row."""

import numpy as np

from .._engine.rows import Rows
from .inertia import inertia


def refill(
    rows: Rows, centers: np.ndarray, labels: np.ndarray, empty: np.ndarray, n_threads: int
) -> np.ndarray | None:
    """New labels in which the `empty` clusters take the rows furthest from their centres.

    A row goes with all its copies, so that a weight acts as repeats do, and no two clusters get the
    same point. None if every row of any weight already lies on its centre.
    """
    sq_dists = np.empty(rows.n_rows)
    inertia(rows, centers, n_threads, labels, sq_dists)
    if len(rows.weights):
        sq_dists[rows.weights == 0] = 0
    refilled, n_filled = labels.copy(), 0
    while n_filled < len(empty):
        numbers, values = rows.largest(sq_dists, len(empty) - n_filled)
        if not len(numbers):
            break
        points = rows.fetch(numbers)
        firsts: dict[bytes, int] = {}
        for at, point in enumerate(points + 0.0):  # The sum makes -0.0 and 0.0 alike.
            firsts.setdefault(point.tobytes(), at)
        distinct = list(firsts.values())
        clusters = empty[n_filled : n_filled + len(distinct)]
        n_filled += len(distinct)
        for block in rows.blocks():
            # Copies are equally far from their centre, so only such rows need comparing.
            own = sq_dists[block.start : block.start + len(block.X)]
            suspects = np.flatnonzero(own >= values[-1])
            for cluster, at in zip(clusters, distinct, strict=True):
                alike = suspects[own[suspects] == values[at]]
                for part in np.array_split(alike, 1 + len(alike) // rows.chunk_rows):
                    copies = part[(block.X[part] == points[at]).all(axis=1)]
                    refilled[block.start + copies], own[copies] = cluster, 0
    return refilled if n_filled else None
