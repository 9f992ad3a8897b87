"""Spectral clustering against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget

from ..helpers import blobs, is_same_partition

X, Y = make_blobs(600, centers=[[0, 0], [4, 0], [0, 4], [4, 4]], random_state=0)


def labels_of(X, k, **parameters):
    return fc.SpectralClustering(k, random_state=0, **parameters).fit_predict(X)


@pytest.mark.parametrize("assign_labels", ["kmeans", "cluster_qr", "discretize"])
@pytest.mark.parametrize(
    "graph",
    [
        {"affinity": "nearest_neighbors"},
        {"gamma": 0.7},
        {"affinity": "laplacian", "gamma": 2.0},
    ],
    ids=str,
)
def test_it_finds_scikit_learns_clusters(graph, assign_labels):
    theirs = cluster.SpectralClustering(4, assign_labels=assign_labels, random_state=0, **graph)
    ours = labels_of(X, 4, assign_labels=assign_labels, **graph)
    assert adjusted_rand_score(ours, theirs.fit_predict(X)) > 0.99


def test_every_way_to_give_one_graph_agrees():
    expected, given = labels_of(X, 4), "precomputed_nearest_neighbors"
    for matrix, affinity in [
        (cdist(X, X), given),
        (kneighbors_graph(X, 20, mode="distance"), given),
        (kneighbors_graph(X, 9), "precomputed"),
    ]:
        assert is_same_partition(labels_of(matrix, 4, affinity=affinity), expected)
    with pytest.raises(ValueError, match="Row 0 of X stores 5"):
        labels_of(kneighbors_graph(X, 5, mode="distance"), 4, affinity=given)


def test_a_callable_kernel():
    found = labels_of(X[:80], 4, affinity=lambda a, b: np.exp(-np.square(a - b).sum()))
    assert is_same_partition(found, labels_of(X[:80], 4, affinity="rbf"))


def test_a_disconnected_graph_gets_its_true_eigenvectors():
    both = np.vstack([X, blobs(300, 2, 1) + 100])
    model, W = fc.SpectralClustering(6, random_state=0).fit(both), naive.neighbour_graph(both, 9)
    roots = np.sqrt(W.sum(axis=1))
    vectors = np.linalg.eigh(W / np.outer(roots, roots))[1][:, -6:] / roots[:, None]
    assert subspace_angles(model.embedding_, vectors).max() < 1e-5


def test_parts_are_clusters_and_too_many_are_reported():
    moons, truth = make_moons(500, noise=0.04, random_state=0)
    assert is_same_partition(labels_of(moons, 2), truth)
    with pytest.warns(UserWarning, match="it has 4 parts"):
        labels = labels_of(np.vstack([moons, moons + 9]), 3)
    assert len(set(labels)) == 3 == len(set(zip(labels, [*truth, *truth + 2], strict=True))) - 1


def test_an_outlier_is_no_cluster():
    labels = labels_of(np.vstack([X, [[14.0, 14]]]), 4, gamma=1.0)
    assert is_same_partition(labels[:-1], labels_of(X, 4, gamma=1.0))
    assert labels[-1] == labels[X.sum(axis=1).argmax()]


def test_repeats_and_few_rows():
    assert_array_equal(labels_of(X.repeat(12, axis=0), 4), labels_of(X, 4).repeat(12))
    assert labels_of([[3.0, 4.0]], 1).tolist() == [0]
    assert len(set(labels_of(X[:5].repeat(9, axis=0), 5))) == 5
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(1\)"):
        assert not labels_of(np.ones((20, 2)), 3).any()


def test_repeats_in_a_matrix_of_distances():
    many = X[:100].repeat(12, axis=0)
    given = labels_of(cdist(many, many), 4, affinity="precomputed_nearest_neighbors")
    assert_array_equal(given, labels_of(many, 4))


def test_a_kernel_that_connects_nothing_is_reported():
    with pytest.warns(UserWarning, match="50 rows have no affinity"):
        labels_of(X[:50] * 1e4, 3, gamma=1.0)


def test_a_kernel_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="kernel matrix of 100,000 rows"):
        labels_of(np.zeros((100_000, 1)), 2, affinity="rbf")
