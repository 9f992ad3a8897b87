"""The rows to be searched, arranged as suits the job: in a tree, or for a scan."""

import enum
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.inputs import Data
from .._distances.space import Space
from .._engine.budget import can_cache, require_memory
from .._engine.frame import panel_type, screen_cost
from .._engine.kdtree import (
    COST_TO_FIND_HOME,
    MOST_DEPTH,
    KDTree,
    build_cost,
    build_tree,
    order_by_home,
)
from .._engine.memory import unshared_rows
from .._engine.metrics import Expansion
from .._engine.packing import panel_lanes
from .._engine.spans import make_span, run_in_spans, share_panels
from .collectors import MET, WASTED, Judge, make_room
from .shortlist import ladder_height, make_shortlists
from .sieve import direct_sieve, expansion_sieve
from .sweeps import Errand, scan_all, walk_tree

_MOST_ROWS = 2**31 - 1
_LEAST_WIDTH_TO_EXPAND, _LEAST_QUERIES_TO_EXPAND = 8, 128
_COST_PER_NEIGHBOUR = 2000
_ENDLESS_PATIENCE = 2**62
# A tree that may not pay is tried on a few panels if building it costs this share of a scan at
# most.
_TRIAL_SHARE, _TRIAL_PANELS = 0.06, 8
_LEAST_QUERIES_TO_PREVIEW, _PREVIEW_PANELS = 8192, 32
_WALKING_OVERHEAD = 1.25  # For each row met, against a scan.

# Given a judge and the numbers of the queries to come, a collector that starts those afresh.
Begin = Callable[[Judge, np.ndarray], Any]


class Route(enum.Enum):
    """All give the same answer."""

    SCAN = enum.auto()
    TRY_TREE = enum.auto()
    TREE = enum.auto()


def count_queries(points: np.ndarray, queries: Data | None) -> int:
    n_queries = len(points) if queries is None else queries.rows.n_rows
    if max(len(points), n_queries) > _MOST_ROWS:
        raise ValueError(f"At most {_MOST_ROWS:,} rows can be searched, or searched for.")
    return n_queries


def _can_expand(space: Space, n_rows: int, width: int, n_queries: int) -> bool:
    return (
        space.is_euclidean
        and width >= _LEAST_WIDTH_TO_EXPAND
        and panel_type(width) is np.float32
        and min(n_queries, 8 * n_rows) >= _LEAST_QUERIES_TO_EXPAND
        and can_cache(4 * n_rows * width)
    )


def _scan_cost(space: Space, n_rows: int, width: int, n_queries: int) -> float:
    """For one query."""
    is_expanded = _can_expand(space, n_rows, width, n_queries)
    return screen_cost(n_rows, width) if is_expanded else n_rows * _pair_cost(space, width)


def _pair_cost(space: Space, width: int) -> float:
    return screen_cost(space.panel_type.itemsize / 4, width * space.tile.cost * 3 // 4)


def choose_route(space: Space, n_rows: int, width: int, n_queries: int, k: int) -> Route:
    if not (
        space.metric.has_boxes and can_cache(n_rows * (width * space.point_type.itemsize + 16))
    ):
        return Route.SCAN
    scanning = _scan_cost(space, n_rows, width, n_queries) * n_queries
    fixed = build_cost(n_rows, width) + COST_TO_FIND_HOME * n_queries
    # In uniform data, the rows that a panel meets grow by about this factor with each feature.
    met = (128 + 4 * k) * 1.7 ** min(width, 100)
    if fixed + met * _pair_cost(space, width) * n_queries < scanning:
        return Route.TREE
    return Route.TRY_TREE if fixed < _TRIAL_SHARE * scanning else Route.SCAN


class _Batch(NamedTuple):
    points: np.ndarray
    numbers: np.ndarray  # Per point, its number among all the queries.
    order: np.ndarray  # The points to search for, those of a panel close together if that helps.


class Index:
    """Searches `points` for the rows of `queries`, or for the points themselves if that is None.

    Each query needs `k` rows, any own one included; or, if k is 0, all whose score is within
    `reach`.
    """

    def __init__(
        self,
        space: Space,
        points: np.ndarray,
        queries: Data | None,
        skips_own: bool,
        k: int = 0,
        reach: float = np.inf,
    ) -> None:
        n, d = points.shape
        self._n_queries = count_queries(points, queries)
        self._space, self._points, self._queries = space, points, queries
        self._skips_own, self._k, self._reach = skips_own, k, reach
        self._counting = np.arange(n, dtype=np.uint32)
        self.route = choose_route(space, n, d, self._n_queries, k)
        if self.route is Route.SCAN:
            self._prepare_scan()
        else:
            self._tree: KDTree | None = build_tree(points, space.n_threads)
            self._sieve = direct_sieve(space, self._tree.points)

    def search(
        self,
        begin: Begin,
        is_wanted: np.ndarray | None = None,
        preview: Callable[[np.ndarray], None] | None = None,
    ) -> None:
        """Collect the neighbours of all queries, or of those wanted.

        A long search starts with a spread of the queries, and then gives `preview` their numbers.
        """
        for batch in self._batches():
            if is_wanted is not None:
                batch = batch._replace(order=batch.order[is_wanted[batch.numbers[batch.order]]])
            if self.route is Route.TRY_TREE:
                self._try_tree(batch, begin)
            if preview and len(batch.order) >= _LEAST_QUERIES_TO_PREVIEW:
                sample, batch = self._split(batch, _PREVIEW_PANELS)
                self._finish(sample, begin)
                preview(sample.numbers[sample.order])
            self._finish(batch, begin)

    def _finish(self, batch: _Batch, begin: Begin) -> None:
        while len(batch.order) and self._run(batch, begin) is None:
            self._sieve = direct_sieve(self._space, self._points)

    def _split(self, batch: _Batch, n_panels: int) -> tuple[_Batch, _Batch]:
        """At most so many panels, evenly spread, and the rest."""
        lanes = panel_lanes(self._space.panel_type)
        step = (len(batch.order) - 1) // lanes // n_panels + 1
        is_taken = np.resize(np.repeat(np.arange(step) == step // 2, lanes), len(batch.order))
        return batch._replace(order=batch.order[is_taken]), batch._replace(
            order=batch.order[~is_taken]
        )

    def _prepare_scan(self) -> None:
        self.route, self._tree = Route.SCAN, None
        n, d = self._points.shape
        expands = _can_expand(self._space, n, d, self._n_queries)
        self._sieve = (expansion_sieve if expands else direct_sieve)(self._space, self._points)

    def _batches(self) -> Iterator[_Batch]:
        if self._queries is not None:
            for start, Q in self._space.blocks(self._queries):
                yield _Batch(Q, np.arange(start, start + len(Q), dtype=np.uint32), self._order(Q))
        elif self._tree is None:
            yield _Batch(self._points, self._counting, self._counting)
        else:
            yield _Batch(self._tree.points, self._tree.numbers, self._counting)

    def _order(self, Q: np.ndarray) -> np.ndarray:
        if self._tree is None:
            return np.arange(len(Q), dtype=np.uint32)
        return order_by_home(self._tree, Q, self._space.n_threads)

    def _try_tree(self, batch: _Batch, begin: Begin) -> None:
        space, (n, d) = self._space, self._points.shape
        met = self._run(self._split(batch, _TRIAL_PANELS)[0], begin)
        assert met is not None
        self.route = Route.TREE
        if met * _WALKING_OVERHEAD * _pair_cost(space, d) > _scan_cost(
            space, n, d, self._n_queries
        ):
            self._prepare_scan()

    def _run(self, batch: _Batch, begin: Begin) -> float | None:
        """Returns the rows that a panel met in the tree, or None if the sieve proved too coarse."""
        space, tree, k, (n, d) = self._space, self._tree, self._k, self._points.shape
        is_expanded = isinstance(self._sieve.metric, Expansion)
        dtype = np.dtype(np.float32) if is_expanded else space.panel_type
        lanes, list_rows = panel_lanes(dtype), 2 * min(k + 32, n + 1)
        panel_cost = lanes * (n * _pair_cost(space, d) + (k + 1) * (_COST_PER_NEIGHBOUR + 400 * d))
        n_panels = -(-len(batch.order) // lanes)
        n_workers, task_panels = share_panels(n_panels, panel_cost, space.n_threads)
        n_seats = n_workers * (task_panels if tree is None else 1)
        require_memory(n_seats * lanes * list_rows * 12, f"Searching for {k:,} neighbours")
        lists = make_shortlists(n_workers, n_seats, d, dtype, ladder_height(k), list_rows)
        points, numbers = (
            (self._points, self._counting) if tree is None else (tree.points, tree.numbers)
        )
        room = make_room(n_workers, list_rows)
        judge = Judge(
            space.tile, batch.points, batch.numbers, points, numbers, self._skips_own, *room
        )
        errand = Errand(batch.order, task_panels * lanes, self._reach, k, self._counting)
        arguments = errand, self._sieve, lists, begin(judge, batch.numbers[batch.order])
        # Measuring a row exactly costs about as much as sifting 32.
        fair_waste = len(batch.order) * (n // 32 + 4 * k + 16) // n_workers
        patience = fair_waste if is_expanded else _ENDLESS_PATIENCE
        n_tasks, task_cost = -(-n_panels // task_panels), task_panels * panel_cost
        if tree is None:
            span = make_span()
            run_in_spans(
                scan_all(*arguments, patience, span), span, n_tasks, task_cost, n, n_workers
            )
        else:
            trails = unshared_rows(n_workers, 2 * panel_lanes(np.int32) + MOST_DEPTH + 2, np.int32)
            walk_tree(*arguments, tree, trails).over(n_tasks, task_cost, n_workers)()
        return (
            None
            if judge.tally[:, WASTED].max() > patience
            else judge.tally[:, MET].sum() / n_panels
        )
