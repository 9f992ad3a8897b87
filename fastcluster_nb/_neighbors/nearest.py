"""The k nearest rows of each query."""

import numpy as np

from .._base.inputs import Data
from .._distances.space import Space
from .._engine.budget import require_memory
from .collectors import Nearest
from .index import Index


def find_nearest(
    space: Space,
    points: np.ndarray,
    queries: Data | None,
    k: int,
    dtype: np.dtype,
    skips_own: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Distances of `dtype` and indices, nearest first. With no `queries`, the points are those."""
    n_queries = len(points) if queries is None else queries.rows.n_rows
    require_memory(n_queries * k * (8 + dtype.itemsize), f"{k:,} neighbours of {n_queries:,} rows")
    distances, indices = np.empty((n_queries, k), dtype), np.empty((n_queries, k), np.int64)
    index = Index(space, points, queries, skips_own, k=k + skips_own)
    index.search(lambda judge, numbers: Nearest(judge, distances, indices))
    return distances, indices
