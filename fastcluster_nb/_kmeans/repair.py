"""Giving empty clusters a row."""

import numpy as np

from .inertia import own_sq_distances
from .points import Points


def refill(
    points: Points, centers: np.ndarray, labels: np.ndarray, empty: np.ndarray
) -> np.ndarray | None:
    """New labels in which the `empty` clusters take the rows furthest from their centres.

    A row goes with all its copies, so that a weight acts as repeats do, and no two clusters get the
    same point. None if every row of any weight already lies on its centre.
    """
    rows, n_threads = points.rows, points.n_threads
    sq_dists = own_sq_distances(rows, centers, n_threads, labels)
    sq_dists[sq_dists <= points.sq_resolution] = 0
    if len(rows.weights):
        sq_dists[rows.weights == 0] = 0
    refilled, n_filled = labels.copy(), 0
    while n_filled < len(empty):
        numbers, values = rows.largest(sq_dists, len(empty) - n_filled)
        if not len(numbers):
            break
        # Copies are equally far from their centre, so only such rows need comparing.
        suspects, seen = np.flatnonzero(sq_dists >= values[-1]), set()
        for point, value in zip(rows.fetch(numbers) + 0.0, values, strict=True):
            if point.tobytes() in seen:  # Adding zero has made -0.0 and 0.0 alike.
                continue
            seen.add(point.tobytes())
            alike = suspects[sq_dists[suspects] == value]
            if len(alike):
                copies = alike[own_sq_distances(rows.subset(alike), point[None], n_threads) == 0]
                refilled[copies], sq_dists[copies] = empty[n_filled], 0
            n_filled += 1
    return refilled if n_filled else None
