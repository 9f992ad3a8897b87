import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._engine import sweep
from fastcluster_nb._engine.kdtree import LEAF_ROWS, ROOT, build_tree

from ..helpers import blobs


@pytest.mark.parametrize("n", [1, 32, 33, 64, 65, 1000, 20_001])
@pytest.mark.parametrize("d", [1, 3, 17])
def test_nodes_are_runs_with_tight_boxes(n, d):
    X = np.round(blobs(n, d, 5, np.float32))
    tree, leaves, nodes = build_tree(X, 2), [], [ROOT]
    assert_array_equal(np.sort(tree.numbers), np.arange(n))
    assert_array_equal(tree.points, X[tree.numbers])
    while nodes:
        node = nodes.pop()
        start, stop = tree.runs[node].tolist()
        points = tree.points[start:stop]
        assert node < tree.n_nodes
        assert_array_equal(tree.boxes[node], [points.min(axis=0), points.max(axis=0)])
        if len(points) <= LEAF_ROWS:
            leaves.append((start, stop))
            continue
        feature, first, second = tree.features[node], 2 * node, 2 * node + 1
        assert (
            tree.boxes[first, 1, feature] <= tree.thresholds[node] == tree.boxes[second, 0, feature]
        )
        nodes += second, first
    assert leaves == [(start, min(n, start + LEAF_ROWS)) for start in range(0, n, LEAF_ROWS)]


def test_splits_the_widest_feature():
    X = np.random.default_rng(0).random((500, 19), np.float32)
    X[:, 17] *= 10
    assert build_tree(X, 1).features[ROOT] == 17


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X = np.round(blobs(50_000, 3, 5, np.float32))
    assert_array_equal(build_tree(X, 1).numbers, build_tree(X, 4).numbers)
