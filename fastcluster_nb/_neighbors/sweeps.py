"""The two ways to offer rows to a panel of queries: all of them, or those that a tree leaves."""

from typing import Any, NamedTuple

import numpy as np

from .._engine.jit import inline, signed
from .._engine.kdtree import (
    ROOT,
    KDTree,
    box_spans,
    child_towards,
    home_of,
    is_leaf,
    run_of,
)
from .._engine.memory import lanes_of, load_wide
from .._engine.simd import bits
from .._engine.spans import enter_span
from .._engine.sweep import Sweep
from .collectors import MET, WASTED
from .shortlist import (
    LIMITS,
    LOG_ROWS,
    PIECE_ROWS,
    Shortlists,
    drain,
    seat_queries,
    seat_vector,
    sift,
)
from .sieve import Sieve


class Errand(NamedTuple):
    queries: np.ndarray  # The rows of the judge's queries to search for, in order.
    task_queries: int
    reach: float  # The largest exact score of a neighbour.
    k: int  # How many rows a query needs, or 0 for all within reach.
    counting: np.ndarray  # 0, 1, 2, ... up to the number of rows.


@Sweep
def scan_all(
    task: int,
    worker: int,
    errand: Errand,
    sieve: Sieve,
    lists: Shortlists,
    collector: Any,
    patience: int,
    span: np.ndarray,
) -> None:
    """A task's panels take each piece of the rows in turn, while it is in the cache.

    A worker that has measured more than `patience` rows in vain does no more.
    """
    task, worker, begin, end = enter_span(span, task, worker)
    if collector.judge.tally[worker, WASTED] > patience:
        return
    queries, lanes = errand.queries[task * errand.task_queries :], lanes_of(lists.panels)
    first_seat, n = worker * (errand.task_queries // lanes), len(errand.counting)
    for start in range(begin, end, PIECE_ROWS):
        picks = errand.counting[start : start + PIECE_ROWS]
        for first in range(0, min(len(queries), errand.task_queries), lanes):
            seat, own = first_seat + first // lanes, queries[first : first + lanes]
            if start == 0:
                seat_queries(lists, seat, sieve, collector.judge.queries, own, errand.reach)
            n_logged = sift(lists, worker, seat, sieve, picks, 0)
            is_last = start + PIECE_ROWS >= n
            if n_logged or is_last:
                drain(lists, worker, seat, sieve, collector, own, n_logged, is_last)


@inline
def _push_homes(
    tree: KDTree, Q: np.ndarray, queries: np.ndarray, k: int, homes: np.ndarray, stack: np.ndarray
) -> int:
    """Note each query's home, and stack the distinct ones, negated, above the root."""
    height = 1
    for lane in range(len(queries)):
        home = home_of(tree, Q, signed(queries[lane]), k)
        stack[height] = -home
        height += bits(load_wide(homes, 0) == home) == 0
        homes[lane] = home
    return height


@Sweep
def walk_tree(
    task: int,
    worker: int,
    errand: Errand,
    sieve: Sieve,
    lists: Shortlists,
    collector: Any,
    tree: KDTree,
    trails: np.ndarray,
) -> None:
    """Each panel walks depth first into every box that is within some lane's limit.

    In a search for the k nearest, the queries' homes come first, so that every limit starts low.
    """
    Q, lanes = collector.judge.queries, lanes_of(lists.panels)
    homes, stack = trails[worker, : lanes_of(trails)], trails[worker, lanes_of(trails) :]
    own = errand.queries[task * errand.task_queries :][: errand.task_queries]
    for first in range(0, len(own), lanes):
        queries = own[first : first + lanes]
        seat_queries(lists, worker, sieve, Q, queries, errand.reach)
        for lane in range(len(homes)):
            homes[lane] = 0
        stack[0], height, n_logged = ROOT, 1, 0
        if errand.k:
            height = _push_homes(tree, Q, queries, errand.k, homes, stack)
        while height:
            height -= 1
            node, is_home = abs(signed(stack[height])), stack[height] < 0
            if not is_home:
                nearest = box_spans(sieve.metric, lists.panels[worker], tree, node)[0]
                is_wanted = bits(nearest <= seat_vector(lists, worker, LIMITS))
                if not is_wanted or bits(load_wide(homes, 0) == node):
                    continue
                if not is_leaf(tree, node):
                    child = child_towards(tree, node, Q, signed(queries[len(queries) // 2]))
                    stack[height], stack[height + 1] = child ^ 1, child
                    height += 2
                    continue
            start, stop = run_of(tree, node)
            collector.judge.tally[worker, MET] += stop - start
            for at in range(start, stop, PIECE_ROWS):
                picks = errand.counting[at : min(at + PIECE_ROWS, stop)]
                if n_logged + len(picks) > LOG_ROWS:
                    drain(lists, worker, worker, sieve, collector, queries, n_logged, False)
                    n_logged = 0
                n_logged = sift(lists, worker, worker, sieve, picks, n_logged)
        drain(lists, worker, worker, sieve, collector, queries, n_logged, True)
