"""A balanced kd-tree over a reordered copy of the rows.

The root is node 1, and the children of node i are 2 i and 2 i + 1, so a summary per node is an
array of `n_nodes` entries that is filled from the last node to the first. Every node is a run of
rows. Every leaf but the last has exactly `LEAF_ROWS`, so leaves are whole panels and whole tiles.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, kernel, signed, unsigned
from .memory import lanes_of, load_first, load_wide, store_first
from .metrics import accumulate, score
from .packing import prefetch_rows
from .rows import read_only
from .simd import Vec, bits, full_like, greatest_lane, lowest_bit, maximum, minimum, where
from .sorting import select_pair
from .sweep import Sweep
from .target import DOUBLE_LANES

LEAF_ROWS, ROOT = 32, 1
MOST_DEPTH = 32
_SPREAD_SAMPLE = 32  # Rows from which a node's widest feature is judged.
_SUBTREE_ROWS = 8192  # Smaller subtrees fit the cache, and are built whole by one task.
_COST_PER_ROW_AND_LEVEL, COST_TO_FIND_HOME = 500, 5000
_HOME_TASK_ROWS = 4096


class KDTree(NamedTuple):
    points: np.ndarray  # The rows, in the tree's order.
    numbers: np.ndarray  # The row of the data that each one is.
    runs: np.ndarray  # Per node, its first row and its end. A leaf's children are empty.
    features: np.ndarray  # Per inner node, the feature that it splits,
    thresholds: np.ndarray  # and the least value of that in its second child.
    boxes: np.ndarray  # Per node, the least and the greatest value of each feature.

    @property
    def n_nodes(self) -> int:
        return len(self.runs) // 2


@inline
def run_of(tree: KDTree, node: int) -> tuple[int, int]:
    return signed(tree.runs[unsigned(node), 0]), signed(tree.runs[unsigned(node), 1])


@inline
def n_rows_in(tree: KDTree, node: int) -> int:
    start, stop = run_of(tree, node)
    return stop - start


@inline
def is_leaf(tree: KDTree, node: int) -> bool:
    return n_rows_in(tree, node) <= LEAF_ROWS


@inline
def child_towards(tree: KDTree, node: int, X: np.ndarray, i: int) -> int:
    """The child of an inner node on the side of X[i]."""
    at = unsigned(node)
    return 2 * node + (X[unsigned(i), tree.features[at]] >= tree.thresholds[at])


@inline
def box_spans(metric: Any, panel: np.ndarray, tree: KDTree, node: int) -> tuple[Vec, Vec]:
    """For each lane, the scores of the nearest point of the node's box, and of the farthest."""
    box = tree.boxes[unsigned(node)]
    near = far = full_like(load_wide(panel, 0), 0.0)
    for f in range(box.shape[1]):
        x, low, high = (
            load_wide(panel, f * lanes_of(panel)),
            box[0, unsigned(f)],
            box[1, unsigned(f)],
        )
        near = accumulate(metric, near, x, minimum(maximum(x, low), high))
        far = accumulate(metric, far, x, where(x - low > high - x, low, full_like(x, high)))
    return score(metric, near), score(metric, far)


@inline
def _widest_feature(X: np.ndarray, rows: np.ndarray) -> int:
    d, step = X.shape[1], max(1, len(rows) // _SPREAD_SAMPLE)
    widest, most = 0, -1.0
    for f in range(0, d, DOUBLE_LANES):
        low = high = load_first(X, signed(rows[0]) * d + f, d - f, DOUBLE_LANES)
        for p in range(step, len(rows), step):
            x = load_first(X, signed(rows[unsigned(p)]) * d + f, d - f, DOUBLE_LANES)
            low, high = minimum(x, low), maximum(x, high)
        spread = greatest_lane(high - low)
        if spread > most:
            widest, most = f + lowest_bit(bits(high - low == spread)), spread
    return widest


@inline
def _halve(runs: np.ndarray, node: int) -> int:
    """Give the children their runs, and return the length of the first."""
    start, stop = signed(runs[node, 0]), signed(runs[node, 1])
    n_first = (stop - start + 2 * LEAF_ROWS - 1) // (2 * LEAF_ROWS) * LEAF_ROWS
    runs[2 * node, 0], runs[2 * node, 1] = start, start + n_first
    runs[2 * node + 1, 0], runs[2 * node + 1, 1] = start + n_first, stop
    return n_first


@inline
def _split(tree: KDTree, X: np.ndarray, keys: np.ndarray, node: int) -> None:
    start, stop = run_of(tree, node)
    rows, keys = tree.numbers[start:stop], keys[start:stop]
    feature = _widest_feature(X, rows)
    for p in range(len(rows)):
        keys[p] = X[rows[p], unsigned(feature)]
    n_first = _halve(tree.runs, node)
    select_pair(keys, rows, n_first)
    tree.features[node], tree.thresholds[node] = feature, keys[n_first]


@inline
def _fill_leaf(tree: KDTree, X: np.ndarray, node: int) -> None:
    start, stop = run_of(tree, node)
    prefetch_rows(X, tree.numbers[start:stop])
    for at in range(start, stop):
        for f in range(X.shape[1]):
            tree.points[unsigned(at), unsigned(f)] = X[tree.numbers[unsigned(at)], unsigned(f)]
    _enclose(tree, node, tree.points, start, stop)


@inline
def _enclose(tree: KDTree, node: int, corners: np.ndarray, first: int, stop: int) -> None:
    """Give the node the box of the points that are rows `first` to `stop` of `corners`, flat."""
    d = tree.boxes.shape[2]
    for f in range(0, d, DOUBLE_LANES):
        low = high = load_first(corners, first * d + f, d - f, DOUBLE_LANES)
        for row in range(first + 1, stop):
            x = load_first(corners, row * d + f, d - f, DOUBLE_LANES)
            low, high = minimum(x, low), maximum(x, high)
        store_first(tree.boxes, 2 * node * d + f, d - f, low)
        store_first(tree.boxes, (2 * node + 1) * d + f, d - f, high)


@Sweep
def _build(
    task: int, worker: int, tree: KDTree, X: np.ndarray, keys: np.ndarray, stage: np.ndarray
) -> None:
    """Below the task's node of level `stage[0]`: split `stage[1]` levels, then box `stage[2]`."""
    top = (1 << stage[0]) + task
    for level in range(stage[1]):
        for node in range(top << level, (top + 1) << level):
            if not is_leaf(tree, node):
                _split(tree, X, keys, node)
    for level in range(stage[2] - 1, -1, -1):
        for node in range(top << level, (top + 1) << level):
            if not is_leaf(tree, node):
                _enclose(tree, node, tree.boxes, 4 * node, 4 * node + 4)
            elif n_rows_in(tree, node):
                _fill_leaf(tree, X, node)


def build_cost(n_rows: int, n_features: int) -> float:
    """In multiply-adds."""
    return n_rows * (
        _COST_PER_ROW_AND_LEVEL * (n_rows // LEAF_ROWS).bit_length() + 100 * n_features
    )


def build_tree(X: np.ndarray, n_threads: int) -> KDTree:
    """The tree of a C-contiguous float array. It does not depend on the number of threads."""
    n, d = X.shape
    depth = ((n - 1) // LEAF_ROWS).bit_length()
    n_nodes = 2 << depth
    tree = KDTree(
        np.empty_like(X),
        np.arange(n, dtype=np.uint32),
        np.zeros((2 * n_nodes, 2), np.uint32),
        np.zeros(n_nodes // 2, np.uint32),
        np.zeros(n_nodes // 2, X.dtype),
        np.empty((n_nodes, 2, d), X.dtype),
    )
    tree.runs[ROOT] = 0, n
    stage = np.empty(3, np.int64)
    job = _build(tree, read_only(X), np.empty(n, X.dtype), stage)
    shared = ((n - 1) // _SUBTREE_ROWS).bit_length()  # The levels above the subtrees.
    for level in range(shared):
        stage[:] = level, 1, 0
        job.over(1 << level, (n >> level) * _COST_PER_ROW_AND_LEVEL, n_threads)()
    stage[:] = shared, depth - shared, depth - shared + 1
    job.over(1 << shared, build_cost(n >> shared, d), n_threads)()
    stage[:] = 0, 0, shared
    job.over(1, 0, 1)()
    return tree._replace(points=read_only(tree.points))


def plain_tree(points: np.ndarray) -> KDTree:
    """A tree of the rows in their own order, with no splits and no boxes: only runs."""
    n, d = points.shape
    n_nodes = 2 << ((n - 1) // LEAF_ROWS).bit_length()
    runs = np.zeros((2 * n_nodes, 2), np.uint32)
    runs[ROOT] = 0, n
    _halve_all(runs[:n_nodes])
    nothing = np.empty(0, np.uint32), np.empty(0, points.dtype), np.empty((0, 2, d), points.dtype)
    return KDTree(points, np.arange(n, dtype=np.uint32), runs, *nothing)


@kernel
def _halve_all(runs: np.ndarray) -> None:
    for node in range(ROOT, len(runs) // 2):
        if runs[node, 1] - runs[node, 0] > LEAF_ROWS:
            _halve(runs, node)


@kernel
def _summarise(runs: np.ndarray, values: np.ndarray, is_sum: bool, out: np.ndarray) -> None:
    for node in range(len(out) - 1, 0, -1):
        source, start, stop = values, signed(runs[node, 0]), signed(runs[node, 1])
        if stop - start > LEAF_ROWS:
            source, start, stop = out, 2 * node, 2 * node + 2
        for f in range(out.shape[1]):
            result = 0.0 if is_sum else np.inf
            for row in range(start, stop):
                value = source[unsigned(row), unsigned(f)]
                result = result + value if is_sum else value if value < result else result
            out[node, f] = result


def _by_node(tree: KDTree, values: np.ndarray, is_sum: bool) -> np.ndarray:
    out = np.empty((tree.n_nodes, values.shape[1]))
    _summarise(tree.runs, np.require(values, np.float64, ["C", "W"]), is_sum, out)
    return out


def sum_by_node(tree: KDTree, values: np.ndarray) -> np.ndarray:
    """Of each column of `values`, whose rows are in the tree's order."""
    return _by_node(tree, values, True)


def least_by_node(tree: KDTree, values: np.ndarray) -> np.ndarray:
    return _by_node(tree, values, False)


@inline
def home_of(tree: KDTree, Q: np.ndarray, i: int, least_rows: int) -> int:
    """The last node towards Q[i] that is sure to have `least_rows`. None lies below another."""
    node = ROOT
    while n_rows_in(tree, 2 * node + 1) >= least_rows:
        node = child_towards(tree, node, Q, i)
    return node


@Sweep
def _find_homes(
    task: int, worker: int, tree: KDTree, Q: np.ndarray, step: int, homes: np.ndarray
) -> None:
    """Keys by which the queries sort as their leaves do, with their numbers in the low half."""
    for i in range(task * step, min(len(Q), (task + 1) * step)):
        homes[i] = run_of(tree, home_of(tree, Q, i, 1))[0] << 32 | i


def order_by_home(tree: KDTree, Q: np.ndarray, n_threads: int) -> np.ndarray:
    """The rows of Q in the order of their leaves, so that those of a panel are close together."""
    homes, n_tasks = np.empty(len(Q), np.int64), -(-len(Q) // _HOME_TASK_ROWS)
    job = _find_homes(tree, read_only(Q), _HOME_TASK_ROWS, homes)
    job.over(n_tasks, COST_TO_FIND_HOME * len(Q) / n_tasks, n_threads)()
    homes.sort()
    return homes.astype(np.uint32)
