"""The k nearest rows of each query."""

import numpy as np

from .._base.inputs import Data
from .._distances.space import Space
from .._engine.budget import can_cache, require_memory
from .._engine.rows import read_only
from .collectors import Nearest
from .copies import expand, find_copies, has_many_copies
from .few import close_rows
from .index import Index, count_queries

Answer = tuple[np.ndarray, np.ndarray]


def _empty_answer(n_queries: int, k: int, dtype: np.dtype) -> Answer:
    require_memory(n_queries * k * (8 + dtype.itemsize), f"{k:,} neighbours of {n_queries:,} rows")
    return np.empty((n_queries, k), dtype), np.empty((n_queries, k), np.int64)


def _search(
    space: Space, points: np.ndarray, queries: Data | None, skips_own: bool, out: Answer
) -> None:
    index = Index(space, points, queries, skips_own, k=out[0].shape[1] + skips_own)
    index.search(lambda judge, numbers: Nearest(judge, *out))


def find_nearest(
    space: Space,
    points: np.ndarray,
    queries: Data | None,
    k: int,
    dtype: np.dtype,
    skips_own: bool = False,
) -> Answer:
    """Distances of `dtype` and indices, nearest first. With no `queries`, the points are those."""
    n_queries = count_queries(points, queries)
    out = _empty_answer(n_queries, k, dtype)
    rows = close_rows(space, points, queries, k)
    if rows is not None:
        _search(space, read_only(points[rows]), queries, skips_own, out)
        return out[0], rows[out[1]]
    if not (can_cache(points.nbytes) and has_many_copies(points, n_queries)):
        _search(space, points, queries, skips_own, out)
        return out
    copies = find_copies(points)
    distinct = read_only(points[copies.members[copies.starts[:-1]]])
    n_kinds = min(k + skips_own, len(distinct))
    found = _empty_answer(count_queries(distinct, queries), n_kinds, np.dtype(np.float64))
    _search(space, distinct, queries, False, found)
    expand(copies, found, queries is None, skips_own, out, space.n_threads)
    return out
