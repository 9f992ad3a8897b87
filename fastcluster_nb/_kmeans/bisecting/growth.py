"""Growing the tree: always split the leaf of highest priority.

One split at a time would leave threads idle, so nodes are first tried in batches, until the rest
are out of the running; then the splits are taken in order. A node's draws depend on its path from
the root alone, so the tree is the one that splitting singly would give.
"""

import heapq
import sys
from typing import Any, NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._base.randomness import as_quantiles, derive_keys, make_generator
from ..._engine.sparse_rows import SparseRows
from ..inertia import inertia
from ..points import Points
from ..restarts import Settings
from ..sphere import project, unit_centers
from .dense import DenseSplitter
from .pieces import INERTIA, N_TOTALS, SIZE, WEIGHT
from .sparse import SparseSplitter
from .splitting import N_QUANTILES

STRATEGIES = "biggest_inertia", "largest_cluster", "largest_gain"
# A node joins a batch if its prospect is at least this share of the best. Children seldom have as
# much of their parent's, so few of them will overtake it.
_LIKELY_SHARE = 0.4


class Tree(NamedTuple):
    """Split s makes nodes 2 s + 1 and 2 s + 2. Clusters are the leaves from left to right."""

    children: np.ndarray  # (nodes, 2); -1 for a leaf.
    centers: np.ndarray
    weights: np.ndarray
    inertias: np.ndarray
    leaves: np.ndarray
    labels: np.ndarray
    n_iter: int
    converged: bool


def leaves_of(children: np.ndarray, n_nodes: int) -> np.ndarray:
    """From left to right, the leaves of the tree as it was when it had `n_nodes`."""
    pairs, leaves, stack = children.tolist(), [], [0]
    while stack:
        node = stack.pop()
        left, right = pairs[node]
        if 0 < left < n_nodes:
            stack += right, left
        else:
            leaves.append(node)
    return np.array(leaves)


_NODE = np.dtype(
    [
        ("totals", np.float64, (N_TOTALS,)),
        ("start", np.int64),  # In the splitter's order of rows.
        ("key", np.uint64),
        # No split comes before its ancestors', so its turn is set by the least priority on its
        # path. Until it is tried this is a bound above; zero means that it cannot be split.
        ("prospect", np.float64),
        # The rest is set when it is split.
        ("priority", np.float64),
        ("left", np.int64),
        ("n_iter", np.int64),
        ("converged", np.int64),
    ]
)


def _root(points: Points, random_state: Any) -> tuple[np.ndarray, np.ndarray]:
    (rows, _, n_threads, is_spherical), center = points, points.mean()
    if is_spherical:  # Rows that cancel leave any direction as good as another.
        project(center, unit_centers(rows.fetch(np.array([rows.masses().argmax()])), "X"))
    else:
        center = center.astype(rows.dtype).astype(np.float64)
    root = np.zeros(1, _NODE)
    root["key"] = make_generator(random_state).randint(2**63, dtype=np.uint64)
    root["totals"][0, [INERTIA, WEIGHT, SIZE]] = (
        inertia(rows, center, n_threads),
        rows.total_weight(),
        rows.n_rows,
    )
    return root, center


class _Explorer:
    """Tries the split of every node that may be among the first k - 1, and few others."""

    def __init__(self, points: Points, settings: Settings, strategy: str) -> None:
        self._points, self._settings, self._strategy = points, settings, strategy
        kind = SparseSplitter if isinstance(points.rows, SparseRows) else DenseSplitter
        self.splitter = kind(points, settings)
        self._nodes = np.zeros(2 * settings.n_clusters, _NODE)
        self._n_nodes = 0
        self.centers: list[np.ndarray] = []  # By node, in the type that will be published.
        self._append(*_root(points, settings.random_state), np.inf)

    def explore(self, progress: Progress) -> np.ndarray:
        """All the nodes that were made."""
        while True:
            nodes = self._nodes[: self._n_nodes]
            prospects = np.where(nodes["left"] > 0, 0, nodes["prospect"])
            best = prospects.max()
            n_open = self._settings.n_clusters - 1 - np.count_nonzero(nodes["prospect"] > best)
            progress.reach(self._settings.n_clusters - 1 - max(0, int(n_open)))
            if best == 0 or n_open <= 0:
                return nodes
            likely = np.flatnonzero(prospects >= _LIKELY_SHARE * best)
            most = min(n_open, self.splitter.most_nodes)
            self._split(np.sort(likely[np.argsort(-prospects[likely], kind="stable")[:most]]))

    def _rank(self, totals: np.ndarray) -> np.ndarray:
        """Priorities, or zero for nodes not worth trying. No gain exceeds the inertia."""
        has_spread = totals[:, INERTIA] > totals[:, WEIGHT] * self._points.sq_resolution
        column = WEIGHT if self._strategy == "largest_cluster" else INERTIA
        return np.where(has_spread & (totals[:, SIZE] > 1), totals[:, column], 0)

    def _append(
        self, nodes: np.ndarray, centers: np.ndarray, parents_prospects: np.ndarray | float
    ) -> None:
        nodes["prospect"] = np.minimum(self._rank(nodes["totals"]), parents_prospects)
        self.centers += list(
            centers.reshape(len(nodes), -1).astype(self._points.rows.dtype, copy=False)
        )
        first, self._n_nodes = self._n_nodes, self._n_nodes + len(nodes)
        if self._n_nodes > len(self._nodes):
            self._nodes = np.resize(self._nodes, self._n_nodes + len(self._nodes) // 2)
        self._nodes[first : self._n_nodes] = nodes

    def _split(self, numbers: np.ndarray) -> None:
        parents, n_init = self._nodes[numbers], self._settings.n_init
        totals, starts = parents["totals"], parents["start"]
        keys = derive_keys(parents["key"], 2 + n_init * N_QUANTILES)
        splits = self.splitter.split(
            np.column_stack([starts, starts + totals[:, SIZE].astype(np.int64)]),
            totals[:, INERTIA] / totals[:, WEIGHT] / self._points.rows.n_features,
            as_quantiles(keys[:, 2:]).reshape(-1, n_init, N_QUANTILES),
        )
        gains = totals[:, INERTIA] - splits.inertias
        is_split, priorities = gains > -np.inf, self._rank(totals)
        if self._strategy == "largest_gain":
            priorities = np.maximum(gains, sys.float_info.min)
        parents["priority"] = priorities
        parents["prospect"] = np.where(is_split, np.minimum(parents["prospect"], priorities), 0)
        parents["left"] = np.where(is_split, self._n_nodes + 2 * np.arange(len(numbers)), 0)
        parents["n_iter"], parents["converged"] = splits.n_iter, splits.converged
        self._nodes[numbers] = parents

        children = np.zeros((len(numbers), 2), parents.dtype)
        children["totals"], children["key"] = splits.totals, keys[:, :2]
        children["start"] = np.column_stack([starts, starts + splits.totals[:, 0, SIZE]])
        self._append(children.ravel(), splits.centers, parents["prospect"].repeat(2))


def _take_in_order(nodes: np.ndarray, k: int) -> tuple[list[int], list[int]]:
    """Each node of the tree as one of `nodes`, and the tree's node that each split divides."""
    lefts, priorities = nodes["left"].tolist(), nodes["priority"].tolist()
    parents: list[int] = []
    sources, heap = [0], [(0.0, 0)] if lefts[0] else []
    while heap and len(parents) < k - 1:
        parents.append(heapq.heappop(heap)[1])
        left = lefts[sources[parents[-1]]]
        for child in (left, left + 1):
            if lefts[child]:
                heapq.heappush(heap, (-priorities[child], len(sources)))
            sources.append(child)
    return sources, parents


def grow_tree(points: Points, settings: Settings, strategy: str, progress: Progress) -> Tree:
    k, explorer = settings.n_clusters, _Explorer(points, settings, strategy)
    progress.begin("splits", k - 1)
    tried = explorer.explore(progress)
    sources, parents = _take_in_order(tried, k)
    n_real = len(parents)
    while len(parents) < k - 1:  # Too few distinct rows: the last left leaf gets empty siblings.
        parents.append(max(0, len(sources) - 2))
        sources += [sources[parents[-1]]] * 2
    nodes, children = tried[sources], np.full((len(sources), 2), -1)
    children[parents] = np.arange(1, len(sources)).reshape(-1, 2)
    totals, leaves, splits = (
        nodes["totals"],
        leaves_of(children, len(nodes)),
        nodes[parents[:n_real]],
    )
    totals[2 * n_real + 2 :: 2] = 0

    labels, sizes = np.empty(points.rows.n_rows, np.int32), totals[leaves, SIZE].astype(np.int64)
    labels[explorer.splitter.order] = np.arange(k, dtype=np.int32).repeat(sizes)
    centers = np.empty((len(nodes), points.rows.n_features), points.rows.dtype)
    for node, source in enumerate(sources):
        centers[node] = explorer.centers[source]
    weights, inertias = totals[:, WEIGHT].copy(), totals[:, INERTIA].copy()
    n_iter, converged = int(splits["n_iter"].max(initial=1)), bool(splits["converged"].all())
    return Tree(children, centers, weights, inertias, leaves, labels, n_iter, converged)
