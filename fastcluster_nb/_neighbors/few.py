"""Searching many rows for a few queries, which would leave most lanes and threads idle.

The distances are stored instead, with the rows in the lanes, and only the close rows are searched.
"""

import numpy as np

from .._base.inputs import Data
from .._distances.matrix import store_distances
from .._distances.space import Space

_MOST_QUERIES, _LEAST_ROWS = 4, 16_384


def close_rows(
    space: Space, points: np.ndarray, queries: Data | None, k: int = 0, radius: float = 0.0
) -> np.ndarray | None:
    """Sorted rows that include each query's k nearest, or those in the radius. None means all."""
    n, d = points.shape
    if queries is None or queries.rows.n_rows > _MOST_QUERIES or n < max(_LEAST_ROWS, 16 * k):
        return None
    distances = np.empty((queries.rows.n_rows, n), space.panel_type)
    store_distances(
        space.tile, space.points(queries), points, distances, space.panel_type, space.n_threads
    )
    error, floor = space.distance_error(d)
    is_close = np.zeros(n, bool)
    for own in distances:
        reach = float(np.partition(own, k - 1)[k - 1]) if k else radius
        is_close |= own <= np.float64(reach * (1 + 4 * error) + 4 * floor)
    is_close[0] = True  # A search needs a row.
    return np.flatnonzero(is_close) if 4 * np.count_nonzero(is_close) <= n else None
