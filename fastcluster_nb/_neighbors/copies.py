"""Searching data with many equal rows as if each occurred once.

Every copy would tie, and be measured exactly. So the distinct rows are searched instead, in the
order of their first copies. The k nearest rows are then among the copies of the k nearest of those.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.copies import first_copies
from .._engine.jit import inline, unsigned
from .._engine.memory import unshared_rows
from .._engine.sorting import SORT_LANES, sort_pairs
from .._engine.sweep import Sweep, workers_for

_LEAST_ROWS = 512
_LEAST_OTHER_COPIES = 2  # Of the average row, for the queries to be worth sparing them.
_TASK_ROWS, _COST_PER_NEIGHBOUR = 256, 1000


class Copies(NamedTuple):
    kinds: np.ndarray  # Per row, which distinct row it is.
    members: (
        np.ndarray
    )  # The rows of the first kind in rising order, then of the second, and so on.
    starts: np.ndarray  # Per kind, its start in `members`, and then the last one's end.


def has_many_copies(points: np.ndarray, n_queries: int) -> bool:
    """Judged by the equal pairs in a sample. The answer affects only speed."""
    n = len(points)
    if n < _LEAST_ROWS or n_queries < _LEAST_ROWS // 16:
        return False
    size = 4 * math.isqrt(n)  # One other copy of each row makes 8 equal pairs.
    rows = np.unique((np.arange(size) ** 2 * math.pi % 1 * n).astype(np.int64))
    counts = np.bincount(first_copies(points[rows]))
    other_copies = int(counts @ (counts - 1)) * n / len(rows) ** 2
    return other_copies * min(1, n_queries / n) >= _LEAST_OTHER_COPIES


def find_copies(points: np.ndarray) -> Copies:
    firsts = first_copies(points)
    kinds = (np.cumsum(firsts == np.arange(len(points))) - 1)[firsts]
    members = np.sort(kinds << 32 | np.arange(len(points))).astype(np.uint32)
    return Copies(kinds, members, np.concatenate([[0], np.cumsum(np.bincount(kinds))]))


@inline
def _first_rows(
    copies: Copies, kinds: np.ndarray, most: int, keys: np.ndarray, rows: np.ndarray
) -> int:
    """Put the lowest `most` rows of these kinds in `rows`, rising. Returns how many there are."""
    count = 0
    for p in range(len(kinds)):
        start = copies.starts[kinds[p]]
        if count == most and copies.members[start] > rows[most - 1]:
            break
        for at in range(start, min(start + most, copies.starts[kinds[p] + 1])):
            keys[unsigned(count)], rows[unsigned(count)] = 0, copies.members[unsigned(at)]
            count += 1
        if p and (count >= most or p == len(kinds) - 1):
            sort_pairs(keys, rows, count)
        count = min(count, most)
    return count


@Sweep
def _expand(
    task: int,
    worker: int,
    copies: Copies,
    found: tuple[np.ndarray, np.ndarray],
    is_self: bool,
    skips_own: bool,
    room: tuple[np.ndarray, np.ndarray],
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    keys, rows, k = room[0][worker], room[1][worker], out[0].shape[1]
    for query in range(task * _TASK_ROWS, min(len(out[0]), (task + 1) * _TASK_ROWS)):
        source = copies.kinds[query] if is_self else query
        distances, kinds = found[0][source], found[1][source]
        own, filled, first = query if skips_own else -1, 0, 0
        while filled < k:
            stop = first + 1
            while stop < len(kinds) and distances[stop] == distances[first]:
                stop += 1
            for p in range(
                _first_rows(copies, kinds[first:stop], k - filled + skips_own, keys, rows)
            ):
                if filled < k and rows[p] != own:
                    out[0][query, filled], out[1][query, filled] = distances[first], rows[p]
                    filled += 1
            first = stop


def expand(
    copies: Copies,
    found: tuple[np.ndarray, np.ndarray],
    is_self: bool,
    skips_own: bool,
    out: tuple[np.ndarray, np.ndarray],
    n_threads: int,
) -> None:
    """From the nearest kinds of each query, or of each kind if `is_self`, to the nearest rows."""
    n_queries, k = out[0].shape
    n_tasks, cost = -(-n_queries // _TASK_ROWS), _TASK_ROWS * k * _COST_PER_NEIGHBOUR
    n_workers, width = workers_for(n_tasks, cost, n_threads), 2 * (k + 1) + SORT_LANES
    room = unshared_rows(n_workers, width, np.float64), unshared_rows(n_workers, width, np.int64)
    _expand(copies, found, is_self, skips_own, room, out).over(n_tasks, cost, n_workers)()
