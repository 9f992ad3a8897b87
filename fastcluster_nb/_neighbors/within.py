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
from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, round_up, unshared_rows
from .._engine.rows import read_only
from .._engine.simd import lowest_bit
from .._engine.sorting import SORT_LANES, sort_pairs
from .._engine.sweep import Sweep
from .collectors import Judge, Within
from .few import close_rows
from .index import Index, count_queries

# The first search keeps at least so many neighbours a query, and more while that takes little.
_LEAST_ROOM, _SMALL_CELLS, _MEMORY_PER_CELL = 8, 1 << 22, 256
_TASK_ROWS = 64
_WORDS_PER_NEIGHBOUR = 4  # Up to this, marking a row's columns in a bitmap beats sorting them.


@inline
def _list_marked(
    marks: np.ndarray, by_column: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> None:
    """In column order. It clears the marks, which have a bit for each column."""
    at = 0
    for place in range(len(marks)):
        word, marks[place] = marks[place], 0
        while word:
            column = 64 * place + lowest_bit(word)
            indices[unsigned(at)], distances[unsigned(at)] = column, by_column[unsigned(column)]
            word, at = word & word - 1, at + 1


@Sweep
def _sort_rows(
    task: int,
    worker: int,
    first: tuple[Any, ...],
    whole: tuple[Any, ...],
    keys: np.ndarray,
    tags: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Put each row of the whole answer in column order, taking the short ones from the first."""
    starts, distances, indices = whole
    keys, tags, marks = keys[worker], tags[worker], marks[worker]
    for row in range(task * _TASK_ROWS, min(len(starts) - 1, (task + 1) * _TASK_ROWS)):
        count = starts[row + 1] - starts[row]
        source = first if count <= first[0][1] else whole
        old_distances, old_indices = source[1][source[0][row] :], source[2][source[0][row] :]
        if 0 < len(marks) <= _WORDS_PER_NEIGHBOUR * count:
            for p in range(count):
                column = signed(old_indices[p])
                keys[unsigned(column)] = old_distances[p]
                marks[unsigned(column >> 6)] |= 1 << (column & 63)
            _list_marked(marks, keys, distances[starts[row] :], indices[starts[row] :])
            continue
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
    most, n_words = int(counts.max()), -(-len(points) // 64)
    n_words *= n_words <= _WORDS_PER_NEIGHBOUR * most
    room = round_up(most + SORT_LANES, 2 * SORT_LANES)
    keys = aligned_empty((n_workers, max(room, 64 * n_words)), np.float64)
    tags, marks = (
        aligned_empty((n_workers, room), np.int64),
        unshared_rows(n_workers, n_words, np.int64),
    )
    job = _sort_rows(first, whole, keys, tags, marks)
    job.over(n_tasks, 2000 * (_TASK_ROWS + len(whole[1]) / n_tasks), n_workers)()
    return sparse.csr_matrix((whole[1], whole[2], whole[0]), shape=(n_queries, len(points)))
