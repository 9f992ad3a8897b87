import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._kmeans.bisecting import growth

from ..helpers import blobs, column, fitted_bits, is_same_partition
from . import hard_data

every_strategy = pytest.mark.parametrize("strategy", growth.STRATEGIES)
both_forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


def extremes(X, k=2, random_state=None):
    X = X.toarray() if sparse.issparse(X) else X
    return X[[X[:, 0].argmin(), X[:, 0].argmax()]]


@every_strategy
@both_forms
def test_the_tree_is_that_of_the_textbook(strategy, form):
    X = blobs(19_001, 3, 9)  # The first nodes have several pieces.
    model = fc.BisectingKMeans(12, init=extremes, tol=0, bisecting_strategy=strategy).fit(form(X))
    expected = naive.bisect(X, 12, extremes, strategy)
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-12)


@pytest.mark.parametrize("d", [1, 7, 8, 9, 16, 39])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_widths_around_the_edges(d, dtype):
    X = blobs(333, d, 9, dtype)
    model = fc.BisectingKMeans(8, init=extremes, tol=0).fit(X)
    assert_array_equal(model.labels_, naive.bisect(X, 8, extremes).labels)


@pytest.mark.parametrize("kind", hard_data.KINDS)
@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_every_split_of_hard_data_is_a_fixed_point(kind, init):
    X = hard_data.make(kind, 2000, 11, np.float64)
    model = fc.BisectingKMeans(40, init=init, tol=0, random_state=0).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(
        model.leaf_nodes_[model.labels_],
        naive.descend(X, model.node_children_, model.node_centers_),
    )
    for label, center in enumerate(model.cluster_centers_):
        own = X[model.labels_ == label]
        assert (np.abs(own.mean(axis=0) - center) <= 1e-13 * np.abs(own).max(axis=0)).all()


@pytest.mark.parametrize("strategy", growth.STRATEGIES[:2])
def test_the_same_starts_give_scikit_learns_tree(strategy):
    X, options = blobs(3000, 4, 9), {"init": extremes, "tol": 0, "bisecting_strategy": strategy}
    ours, theirs = (m.BisectingKMeans(11, **options).fit(X) for m in (fc, sklearn.cluster))
    others = blobs(500, 4, 9, seed=1)
    assert_array_equal(ours.labels_, theirs.labels_)
    for method in ("predict", "transform", "score"):
        assert_allclose(getattr(ours, method)(others), getattr(theirs, method)(others))
    assert set(theirs.get_params()) <= set(ours.get_params())


@every_strategy
@both_forms
@pytest.mark.parametrize("init", ["random", "k-means++", lambda X, k, random_state: [[1e3], [2e3]]])
def test_copies_are_never_split_while_anything_else_can_be(strategy, form, init):
    X = form(column([0, 0, 0, 0, 0, 10, 11]))
    for seed in range(8):
        model = fc.BisectingKMeans(3, init=init, bisecting_strategy=strategy, random_state=seed)
        assert sorted(model.fit(X).cluster_centers_.ravel()) == [0, 10, 11]


@every_strategy
def test_as_many_clusters_as_rows_and_more_than_are_distinct(strategy):
    X = blobs(50, 2, 4)
    model = fc.BisectingKMeans(50, bisecting_strategy=strategy, random_state=0)
    assert sorted(model.fit(X).labels_) == list(range(50))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(25\)"):
        model.fit(X[:25].repeat(2, axis=0))
    assert model.inertia_ == 0
    assert_array_equal(model.predict(X[:25]).repeat(2), model.labels_)


def test_largest_gain_prefers_a_real_split_to_a_wide_cluster():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 20))
    X[:1000] = 0.1 * X[:1000] + 100 + 3 * np.eye(20)[0] * rng.choice([-1, 1], (1000, 1))
    wide, gain = (
        fc.BisectingKMeans(3, bisecting_strategy=s, random_state=0).fit(X)
        for s in growth.STRATEGIES[::2]
    )
    assert (len(set(wide.labels_[:1000])), len(set(gain.labels_[:1000]))) == (1, 2)
    assert gain.inertia_ < 0.8 * wide.inertia_


@every_strategy
def test_no_node_is_tried_twice_and_batches_change_nothing(strategy, monkeypatch):
    tried, split = [], growth._Explorer._split
    monkeypatch.setattr(
        growth._Explorer, "_split", lambda self, nodes: tried.append(nodes) or split(self, nodes)
    )
    X, model = (
        blobs(5000, 3, 30),
        fc.BisectingKMeans(200, bisecting_strategy=strategy, random_state=0),
    )
    batched = fitted_bits(model.fit(X))
    nodes = np.concatenate(tried)
    assert len(nodes) < (450 if strategy == "largest_gain" else 260)
    assert len(set(nodes)) == len(nodes) > 5 * len(tried)
    monkeypatch.setattr(growth, "_LIKELY_SHARE", 1)
    assert fitted_bits(model.fit(X)) == batched


@every_strategy
def test_the_tree_holds_every_smaller_fit(strategy):
    X, weights = blobs(2000, 3, 9), np.random.default_rng(0).random(2000)

    def fit(k):
        return fc.BisectingKMeans(k, bisecting_strategy=strategy, random_state=1).fit(
            X, sample_weight=weights
        )

    model = fit(20)
    for k in (1, 2, 7, 20):
        smaller = fit(k)
        assert_array_equal(model.cut(k)[model.labels_], smaller.labels_)
        assert_array_equal(model.node_centers_[smaller.leaf_nodes_], smaller.cluster_centers_)
        assert_allclose(
            model.node_weights_[smaller.leaf_nodes_], np.bincount(smaller.labels_, weights)
        )
        assert model.node_inertias_[smaller.leaf_nodes_].sum() == pytest.approx(
            naive.inertia(X, smaller.cluster_centers_, smaller.labels_, weights)
        )
    with pytest.raises(ValueError, match="20 leaves"):
        model.cut(21)


@both_forms
def test_more_starts_give_a_better_split(form):
    X = form(blobs(600, 20, 12))
    one, many = (
        [fc.BisectingKMeans(2, n_init=n, random_state=s).fit(X) for s in range(8)] for n in (1, 25)
    )
    assert max(m.inertia_ for m in many) < np.mean([m.inertia_ for m in one])
    assert all(is_same_partition(m.labels_, m.predict(X)) for m in many)


def test_a_heavy_row_that_leaves_a_light_side():
    X, weights = column([1, 1, 5, 5, 100, 100]), [1e8] * 4 + [1e-40] * 2
    model = fc.BisectingKMeans(2, init=lambda X, k, random_state: [[0], [9]], tol=0)
    assert model.fit(X, sample_weight=weights).cluster_centers_.ravel().tolist() == [1, 5]


def test_an_edited_tree_is_refused():
    model = fc.BisectingKMeans(3, random_state=0).fit(blobs(30, 2, 3))
    model.node_children_[0] = 99
    with pytest.raises(ValueError, match="not one tree"):
        model.predict([[0, 0]])


@pytest.mark.parametrize(
    ("name", "value"), [("init", np.eye(2)), ("n_init", "auto"), ("bisecting_strategy", "best")]
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        fc.BisectingKMeans(2, **{name: value}).fit(np.eye(2))
