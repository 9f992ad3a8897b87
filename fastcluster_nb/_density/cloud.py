"""Weighted points laid out for walks: in a kd-tree, or as tiles in some order."""

import math
from typing import Any, Self

import numpy as np

from .._base.progress import Progress
from .._engine.budget import require_memory
from .._engine.exact import distance_of, score_beyond
from .._engine.kdtree import LEAF_ROWS, MOST_DEPTH, KDTree, build_tree, plain_tree, sum_by_node
from .._engine.memory import aligned_empty, round_up, unshared_rows
from .._engine.metrics import Additive
from .._engine.packing import make_panels
from .._engine.ranks import ALONE, Ranks
from .._engine.rows import read_only
from .._engine.sweep import COST_PER_CALL, Job
from .walk import QUERIES, Boxed, Ground, Tabled, walk_all

_TILE_GRAIN, _SPAN_CELLS, _TASK_PANELS = 256, 1 << 15, 8
_MARGIN_PER_FEATURE = 2.0**-38  # Four times the error of a power, which is the worst.
# A walk that prunes nothing takes this many times as long as it is said to. That still lets Python
# see Ctrl-C, and spares the usual walk most of its returns there.
_PRUNING = 16
_MOST_ROWS = 2**31 - 1


def suits_a_tree(n: int, width: int) -> bool:
    """In more features, boxes rule out too little to pay for their tests."""
    return width <= 1.5 * math.log2(n + 1)


def padded(values: Any, length: int, fill: Any = None, dtype: Any = np.float64) -> np.ndarray:
    """An aligned array of whole panels, ending in `fill` or else in repeats of the last value."""
    array = aligned_empty((round_up(length, QUERIES),), dtype)
    array[:length] = values
    array[length:] = array[length - 1] if fill is None else fill
    return array


class Cloud:
    """`numbers` gives the point that is at each place. Walks know only places.

    Each of several `ranks` holds all the points, and walks for some of the queries.
    """

    def __init__(
        self,
        metric: Additive,
        tree: KDTree,
        weights: np.ndarray,
        n_threads: int,
        progress: Progress,
        matrix: np.ndarray | None = None,
        ranks: Ranks = ALONE,
    ) -> None:
        (self.n, width), self.has_boxes = tree.points.shape, len(tree.boxes) > 0
        self.metric, self.tree, self.numbers, self.matrix = metric, tree, tree.numbers, matrix
        self.n_threads, self.progress, self.ranks = n_threads, progress, ranks
        self._threads_in_all = sum(ranks.exchange(n_threads))
        self.weights, self.places = weights[tree.numbers], np.arange(self.n, dtype=np.uint32)
        self.pair_cost = 2 * width * metric.cost + (16 if matrix is None else 50)
        source: Any = Boxed(np.zeros(width), make_panels(n_threads, width, np.float64))
        if matrix is not None:
            source = Tabled(matrix.reshape(-1), unshared_rows(n_threads, QUERIES, np.uint64))
        grain = LEAF_ROWS if self.has_boxes else _TILE_GRAIN
        self.ground = Ground(
            source,
            metric,
            tree,
            padded(self.weights, self.n, 0),
            sum_by_node(tree, self.weights[:, None])[:, 0],
            grain,
            (width + 8) * _MARGIN_PER_FEATURE,
            self.places,
            unshared_rows(n_threads, MOST_DEPTH + 2, np.int64),
            unshared_rows(n_threads, grain + 1, np.int64),
            ranks.rank,
            ranks.size,
        )

    @classmethod
    def of_points(
        cls,
        metric: Additive,
        points: np.ndarray,
        weights: np.ndarray,
        n_threads: int,
        progress: Progress,
        has_boxes: bool = True,
        ranks: Ranks = ALONE,
    ) -> Self:
        if len(points) > _MOST_ROWS:
            raise ValueError(f"At most {_MOST_ROWS:,} distinct rows can be clustered by density.")
        require_memory(len(points) * (16 * points.shape[1] + 100), "A working copy of X")
        points = read_only(np.ascontiguousarray(points, np.float64))
        is_tree = has_boxes and suits_a_tree(*points.shape)
        tree = build_tree(points, n_threads) if is_tree else plain_tree(points)
        return cls(metric, tree, weights, n_threads, progress, ranks=ranks)

    @classmethod
    def of_matrix(
        cls, matrix: np.ndarray, weights: np.ndarray, n_threads: int, progress: Progress
    ) -> Self:
        tree = plain_tree(read_only(np.empty((len(matrix), 0))))
        return cls(Additive(), tree, weights, n_threads, progress, matrix)

    def in_order(self, order: np.ndarray) -> Cloud:
        """Tiles of points, with point `order[p]` at place p. Others stay as they are."""
        if self.has_boxes or self.matrix is not None:
            return self
        points = read_only(self.by_number(self.tree.points)[order])
        tree = self.tree._replace(points=points, numbers=order.astype(np.uint32))
        return Cloud(
            self.metric,
            tree,
            self.by_number(self.weights),
            self.n_threads,
            self.progress,
            ranks=self.ranks,
        )

    def by_number(self, values: np.ndarray) -> np.ndarray:
        """From values by place, which may be padded."""
        result = np.empty_like(values[: self.n])
        result[self.numbers] = values[: self.n]
        return result

    def distances(self, scores: Any) -> np.ndarray:
        return distance_of(self.metric, np.asarray(scores, np.float64))

    def score_beyond(self, distance: float) -> float:
        """The least score of a greater distance."""
        return score_beyond(self.metric, distance)

    def run(
        self, job: Job, n_tasks: int, task_pairs: float, cost: float, stage: str, n_workers: int = 0
    ) -> None:
        """`cost` is a visitor's for each pair, in multiply-adds. `n_tasks` is of all ranks."""
        n_tasks = len(range(self.ranks.rank, n_tasks, self.ranks.size))
        task_cost = task_pairs * (self.pair_cost + cost)
        job.over(n_tasks, task_cost, n_workers or self.n_threads, _PRUNING if self.has_boxes else 1)
        if stage:
            self.progress.begin(stage, n_tasks)
        job(self.progress.advance if stage else None)

    def share(self, task_rows: int, *outputs: np.ndarray, tasks: np.ndarray | None = None) -> None:
        """Give all ranks what each has written. An output has its first axis in whole panels.

        Each run of `task_rows` was written by the task of its number, or else by one of `tasks`.
        """
        ranks = self.ranks
        for output in outputs if ranks.size > 1 else ():
            panels = output.reshape(-1, QUERIES) if output.ndim == 1 else output
            runs = np.arange(len(panels)) * QUERIES // task_rows
            owners = (runs if tasks is None else tasks[runs]) % ranks.size
            panels[np.argsort(owners, kind="stable")] = ranks.gather(panels[owners == ranks.rank])

    def task_rows(self, n_queries: int) -> int:
        brief = COST_PER_CALL / (QUERIES * self.n * self.pair_cost)
        return QUERIES * max(
            1, int(min(_TASK_PANELS, n_queries / QUERIES / 4 / self._threads_in_all, brief))
        )

    def visit(
        self,
        visitor: Any,
        stage: str,
        rows: np.ndarray | None = None,
        Q: np.ndarray | None = None,
        cost: float = 0,
        outputs: tuple[np.ndarray, ...] = (),
    ) -> None:
        """Walk for the queries `Q[rows]`; by default the points themselves, and all of them.

        `outputs` are those of the visitor's arrays that other ranks need.
        """
        rows, width = self.places if rows is None else rows, self.tree.points.shape[1]
        Q, task_rows = self.tree.points if Q is None else read_only(Q), self.task_rows(len(rows))
        span = self.n
        if width and not self.has_boxes:
            span = round_up(_SPAN_CELLS // width + 1, _TILE_GRAIN)
        rows = padded(rows, len(rows), dtype=np.uint32)
        job = walk_all(visitor, self.ground, Q, rows, task_rows, span)
        self.run(job, -(-len(rows) // task_rows), task_rows * self.n, cost, stage)
        self.share(task_rows, *outputs)
