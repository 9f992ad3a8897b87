"""The rows to be searched, arranged as suits the job: in a tree, or for a scan."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._distances.space import Space
from .._engine.budget import can_cache, require_memory
from .._engine.kdtree import MOST_DEPTH, KDTree, build_cost, build_tree
from .._engine.memory import unshared_rows
from .._engine.packing import panel_lanes
from .._engine.sweep import COST_PER_CALL, workers_for
from .collectors import Judge, make_judge
from .shortlist import ladder_height, make_shortlists
from .sieve import direct_sieve, expansion_sieve
from .sweeps import Errand, find_homes, scan_all, walk_tree

_MOST_ROWS = 2**31 - 1
_LEAST_WIDTH_TO_EXPAND, _LEAST_QUERIES_TO_EXPAND = 8, 128
_SEATS_PER_TASK = 8  # So many panels share each reading of the rows.
_COST_PER_NEIGHBOUR = 2000
_HOME_TASK_ROWS = 4096
_NO_PATIENCE_LIMIT = 2**62


def prefers_tree(space: Space, n_rows: int, width: int, n_queries: int, k: int) -> bool:
    """Whether a tree should repay its building, even on data that fills all its dimensions."""
    if not (
        space.metric.has_boxes and can_cache(n_rows * (width * space.point_type.itemsize + 16))
    ):
        return False
    # In uniform data, the rows that a panel meets grow by about this factor with each feature.
    met = (128 + 4 * k) * 1.55 ** min(width, 100)
    scan_cost = space.pair_cost(width) * n_queries
    return met * scan_cost + build_cost(n_rows, width) < n_rows * scan_cost


class Index:
    """Searches `points` for up to `n_queries` queries, given in any number of blocks.

    `k` is the number of rows that each query needs, itself included, or 0 for a radius.
    """

    def __init__(self, space: Space, points: np.ndarray, n_queries: int, k: int) -> None:
        n, d = points.shape
        if n > _MOST_ROWS:
            raise ValueError(f"X has {n:,} rows, but at most {_MOST_ROWS:,} can be searched.")
        self._space, self._k = space, k
        self.numbers = self.counting = np.arange(n, dtype=np.uint32)
        self.tree: KDTree | None = None
        if prefers_tree(space, n, d, n_queries, k):
            self.tree = build_tree(points, space.n_threads)
            points, self.numbers = self.tree.points, self.tree.numbers
        self.points = points
        self._is_expanded = (
            self.tree is None
            and space.is_euclidean
            and _LEAST_WIDTH_TO_EXPAND <= d <= 100_000
            and min(n_queries, 8 * n) >= _LEAST_QUERIES_TO_EXPAND
            and can_cache(4 * n * d)
        )
        self._sieve = (expansion_sieve if self._is_expanded else direct_sieve)(space, points)

    def order(self, Q: np.ndarray) -> np.ndarray:
        """The queries' numbers, such that those of a panel are close together if that helps."""
        if self.tree is None or Q is self.points:
            return np.arange(len(Q), dtype=np.uint32)
        homes = np.empty(len(Q), np.int64)
        job = find_homes(self.tree, Q, _HOME_TASK_ROWS, homes)
        job.over(-(-len(Q) // _HOME_TASK_ROWS), 5000 * _HOME_TASK_ROWS, self._space.n_threads)()
        homes <<= 32
        homes += np.arange(len(Q))
        homes.sort()
        return homes.astype(np.uint32)

    def search(
        self,
        Q: np.ndarray,
        queries: np.ndarray,
        skips_own: bool,
        reach: float,
        make_collector: Callable[[Judge], Any],
    ) -> None:
        """Collect the neighbours of `Q[queries]`. `make_collector` starts their answers afresh."""
        space, k, (n, d) = self._space, self._k, self.points.shape
        dtype = np.dtype(np.float32) if self._is_expanded else space.panel_type
        lanes, list_rows = panel_lanes(dtype), min(2 * k + 64, 2 * n + 2)
        panel_cost = lanes * (n * space.pair_cost(d) + (k + 1) * _COST_PER_NEIGHBOUR)
        n_panels = -(-len(queries) // lanes)
        n_workers = workers_for(n_panels, panel_cost, space.n_threads)
        brief = int(COST_PER_CALL // panel_cost)
        task_panels = max(1, min(_SEATS_PER_TASK, n_panels // (4 * n_workers), brief))
        n_seats = n_workers * (task_panels if self.tree is None else 1)
        require_memory(n_seats * lanes * list_rows * 12, f"Searching for {k:,} neighbours")
        lists = make_shortlists(n_workers, n_seats, d, dtype, ladder_height(k), list_rows)
        judge = make_judge(
            space.tile, Q, self.points, self.numbers, skips_own, n_workers, list_rows
        )
        errand = Errand(queries, task_panels * lanes, reach, k or n + 1, self.counting)
        arguments = errand, self._sieve, lists, make_collector(judge)
        if self.tree is not None:
            trails = unshared_rows(n_workers, 2 * panel_lanes(np.int32) + MOST_DEPTH + 2, np.int32)
            job, patience = walk_tree(*arguments, self.tree, trails), _NO_PATIENCE_LIMIT
        else:
            # Measuring a row exactly costs about as much as sifting 32.
            fair_waste = len(queries) * (n // 32 + 4 * k + 16) // n_workers
            patience = fair_waste if self._is_expanded else _NO_PATIENCE_LIMIT
            job = scan_all(*arguments, patience)
        job.over(-(-n_panels // task_panels), task_panels * panel_cost, n_workers)()
        if judge.wasted.max() > patience:
            self._is_expanded, self._sieve = False, direct_sieve(space, self.points)
            self.search(Q, queries, skips_own, reach, make_collector)
