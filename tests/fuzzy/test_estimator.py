import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import pieces
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows
from fastcluster_nb._fuzzy.descent import FuzzyPasses, FuzzyState

from ..helpers import blobs, column, is_same_partition, peak_bytes, some_rows
from ..shares import on_shares


@pytest.mark.parametrize("m", [2, 1.3, 4])
def test_passes_match_the_textbook_at_sizes_around_the_edges(m):
    for n, k, d in itertools.product([1, 15, 65, 1100], [1, 4, 5, 9], [1, 8, 17]):
        X, weights, start = blobs(n, d, 5), np.linspace(0.1, 2, n), blobs(k, d, 5, seed=1)
        passes, found = FuzzyPasses(ArrayRows(X, weights), k, m, 2), np.empty((n, k))
        quality, expected = passes.assess(start, found), naive.memberships(X, start, m)
        assert_allclose(found, expected, rtol=1e-12)
        assert quality.objective == pytest.approx(
            naive.fuzzy_objective(X, start, m, weights), rel=1e-12
        )
        squares = np.average((expected**2).sum(axis=1), weights=weights)
        assert quality.partition_coefficient == pytest.approx(squares, rel=1e-12)
        moved = passes.step(FuzzyState(start), 0).centers
        assert_allclose(moved, naive.fuzzy_c_means(X, start, m, 1, weights), atol=1e-12)


def test_iris_reaches_its_known_optimum():
    X = load_iris().data
    model = fc.FuzzyCMeans(3, tol=1e-12, random_state=0).fit(X)
    assert model.converged_
    assert model.objective_ == pytest.approx(60.5057, abs=1e-4) == -model.score(X)
    assert model.partition_coefficient_ == pytest.approx(0.7834, abs=1e-4)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.labels_)


@pytest.mark.parametrize("seed", range(5))
def test_many_blobs_are_found_with_the_defaults(seed):
    X, truth = make_blobs(1000, 8, centers=25, cluster_std=0.5, random_state=seed)
    assert is_same_partition(fc.FuzzyCMeans(25, random_state=seed).fit_predict(X), truth)


@pytest.mark.parametrize("m", [1 + 1e-12, 1.001, 50, 2000, 1e6])
def test_a_step_is_right_where_the_powers_underflow(m):
    X, start = blobs(300, 3, 4), np.vstack([blobs(5, 3, 4, seed=1), [[99, 99, 99]]])
    logs = -np.log(naive.sq_distances(X, start)) / (m - 1)
    logs -= logs.max(axis=1, keepdims=True)
    pulls = special.softmax(m * special.log_softmax(logs, axis=1), axis=0)
    found = FuzzyPasses(ArrayRows(X), 6, m, 1).step(FuzzyState(start), 0).centers
    assert_allclose(found, pulls.T @ X, atol=1e-7)


def test_it_warns_when_all_centres_meet():
    X = blobs(500, 60, 4, spread=0.3)
    with pytest.warns(ConvergenceWarning, match="met at the mean"):
        fc.FuzzyCMeans(4, random_state=0).fit(X)
    assert fc.FuzzyCMeans(4, 1.05, random_state=0).fit(X).partition_coefficient_ > 0.5


def test_a_large_m_is_not_mistaken_for_centres_that_have_met():
    X, truth = make_blobs(2000, 5, centers=6, random_state=0)
    assert is_same_partition(fc.FuzzyCMeans(6, 100, random_state=0).fit_predict(X), truth)


@pytest.mark.parametrize("m", [10, 20])
def test_centres_that_are_still_leaving_their_rows_have_not_converged(m):
    X = make_blobs(2000, 5, centers=6, random_state=0)[0]
    default, long = (fc.FuzzyCMeans(6, m, X[:6], tol=tol).fit(X) for tol in (1e-6, 0))
    assert default.objective_ == pytest.approx(long.objective_, rel=1e-3, abs=0)


def test_m_near_1_is_k_means():
    X = blobs(500, 3, 6)
    fuzzy = fc.FuzzyCMeans(6, 1 + 1e-9, some_rows(X, 6), tol=0).fit(X)
    assert_allclose(fuzzy.cluster_centers_, naive.lloyd(X, fuzzy.init).centers, atol=1e-12)
    assert fuzzy.partition_coefficient_ == 1


def test_a_large_m_does_not_pin_the_centres_to_rows():
    X = blobs(2000, 5, 4, spread=20)
    model = fc.FuzzyCMeans(4, 3, random_state=0).fit(X)
    assert model.transform(X).min() > 0.05


@pytest.mark.parametrize("m", [2, 1.5])
def test_rows_on_centres(m):
    with pytest.warns(match="distinct"):
        model = fc.FuzzyCMeans(4, m, column([0, 5, 5, 9])).fit(column([0, 0, 5, 5]))
    assert model.cluster_centers_.ravel().tolist() == [0, 5, 5, 9]
    assert model.predict_proba(column([0, 5])).tolist() == [[1, 0, 0, 0], [0, 0.5, 0.5, 0]]
    assert (model.objective_, model.partition_coefficient_) == (0, 0.75)


@pytest.mark.parametrize("m", [2, 1.5])
def test_blocks_rounds_and_shares_agree(m, monkeypatch):
    X, weights = blobs(21_000, 3, 9), np.arange(21_000) % 3.0

    def step(rows):
        return FuzzyPasses(rows, 700, m, 2).step(FuzzyState(some_rows(X, 700)), 0).centers

    whole = step(ArrayRows(X, weights))
    assert_array_equal(step(SlicedRows(X, X.dtype, weights, block_bytes=1)), whole)
    for share in on_shares(step, X, [0, 10, 9000], weights):
        assert_allclose(share, whole, atol=1e-12)
    monkeypatch.setattr(pieces, "COST_PER_CALL", 1)
    assert_array_equal(step(ArrayRows(X, weights)), whole)


def test_float32_stays_float32_and_only_memberships_take_rows_times_clusters():
    X = blobs(30_000, 4, 9, np.float32)
    model = fc.FuzzyCMeans(300, init=X[:300], max_iter=2)
    assert peak_bytes(lambda: model.fit(X).score(X)) < 30_000 * 300 / 2
    memberships = model.predict_proba(X[:99])
    assert memberships.dtype == np.float32
    assert_allclose(memberships.sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("m", [1, 0.5, -2, np.inf, np.nan, "2", True, None])
def test_m_must_be_above_1(m):
    with pytest.raises(ValueError, match="m must be a finite number above 1"):
        fc.FuzzyCMeans(2, m).fit(np.eye(2))


def test_sparse_rows_and_bad_values_are_refused():
    with pytest.raises(ValueError, match="sparse"):
        fc.FuzzyCMeans(2).fit(sparse.eye_array(2))
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        fc.FuzzyCMeans(2).fit(np.eye(2)).predict_proba([[0, np.nan]])
