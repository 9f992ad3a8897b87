"""The rows within a radius of each query.

The size of the answer is unknown at first. One search counts every query's neighbours and keeps a
few; a second, into room of the right size, serves the queries that had more.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._base.inputs import Data
from .._distances.space import Space
from .._engine.budget import memory_limit, require_memory
from .._engine.exact import score_beyond
from .._engine.jit import unsigned
from .._engine.memory import aligned_empty, round_up
from .._engine.rows import read_only
from .._engine.sorting import SORT_LANES, sort_pairs
from .._engine.sweep import Sweep
from .collectors import Judge, Within
from .few import close_rows
from .index import Index, count_queries

# The first search keeps at least so many neighbours a query, and more while that takes little.
_LEAST_ROOM, _SMALL_CELLS, _MEMORY_PER_CELL = 8, 1 << 22, 256
_TASK_ROWS = 64


@Sweep
def _sort_rows(
    task: int,
    worker: int,
    first: tuple[Any, ...],
    whole: tuple[Any, ...],
    keys: np.ndarray,
    tags: np.ndarray,
) -> None:
    """Put each row of the whole answer in column order, taking the short ones from the first."""
    starts, distances, indices = whole
    keys, tags = keys[worker], tags[worker]
    for row in range(task * _TASK_ROWS, min(len(starts) - 1, (task + 1) * _TASK_ROWS)):
        count = starts[row + 1] - starts[row]
        source = first if count <= first[0][1] else whole
        old_distances, old_indices = source[1][source[0][row] :], source[2][source[0][row] :]
        for p in range(count):
            keys[p], tags[p] = old_indices[p], np.float64(old_distances[p]).view(np.int64)
        sort_pairs(keys, tags, count)
        for p in range(count):
            at = unsigned(starts[row] + p)
            indices[at], distances[at] = keys[p], np.int64(tags[p]).view(np.float64)


def find_within(
    space: Space, points: np.ndarray, queries: Data | None, radius: float, skips_own: bool
) -> sparse.csr_matrix:
    """With no `queries`, the points are those."""
    rows = close_rows(space, points, queries, radius=radius)
    if rows is None:
        return _search_twice(space, points, queries, radius, skips_own)
    found = _search_twice(space, read_only(points[rows]), queries, radius, skips_own)
    return sparse.csr_matrix(
        (found.data, rows[found.indices], found.indptr), shape=(found.shape[0], len(points))
    )


def _search_twice(
    space: Space, points: np.ndarray, queries: Data | None, radius: float, skips_own: bool
) -> sparse.csr_matrix:
    n_queries, dtype = count_queries(points, queries), space.result_type
    index = Index(space, points, queries, skips_own, reach=score_beyond(space.tile, radius))
    counts = np.empty(n_queries, np.int64)

    def refuse_early(sampled: np.ndarray) -> None:
        # Half an estimate that leaves out the fullest rows, so as not to refuse what would fit.
        usual = np.sort(counts[sampled])[: len(sampled) * 7 // 8]
        size = int(usual.sum()) * n_queries // (2 * len(sampled))
        require_memory(size * (dtype.itemsize + 4), f"A sparse matrix of over {size:,} neighbours")

    def search(starts: np.ndarray, is_wanted: np.ndarray | None) -> tuple[np.ndarray, ...]:
        size = int(starts[-1])
        require_memory(size * (dtype.itemsize + 4), f"A sparse matrix of {size:,} neighbours")
        distances, indices = np.empty(size, dtype), np.empty(size, np.int32)

        def begin(judge: Judge, numbers: np.ndarray) -> Within:
            counts[numbers] = 0
            return Within(judge, radius, starts, counts, distances, indices)

        if is_wanted is None or is_wanted.any():
            index.search(begin, is_wanted, refuse_early if is_wanted is None else None)
        return starts, distances, indices

    cells = min(_SMALL_CELLS, memory_limit() // _MEMORY_PER_CELL)
    room = max(_LEAST_ROOM, min(len(points), cells // n_queries))
    first = search(np.arange(n_queries + 1) * room, None)
    whole = search(np.concatenate([[0], np.cumsum(counts)]), counts > room)
    n_tasks = -(-n_queries // _TASK_ROWS)
    n_workers = min(space.n_threads, n_tasks)
    shape = n_workers, round_up(int(counts.max()) + SORT_LANES, 2 * SORT_LANES)
    job = _sort_rows(first, whole, aligned_empty(shape, np.float64), aligned_empty(shape, np.int64))
    job.over(n_tasks, 2000 * (_TASK_ROWS + len(whole[1]) / n_tasks), n_workers)()
    return sparse.csr_matrix((whole[1], whole[2], whole[0]), shape=(n_queries, len(points)))
