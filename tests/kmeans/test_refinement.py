import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import sweep
from fastcluster_nb._engine.rows import ArrayRows

from ..helpers import blobs, column, fitted_bits, is_same_partition, some_rows
from ..shares import on_shares
from . import hard_data, test_restarts


def grid_of_blobs(side, rows_each=40):
    truth = np.arange(side**2).repeat(rows_each)
    noise = np.random.default_rng(0).normal(0, 0.1, (len(truth), 2))
    return np.column_stack(divmod(truth, side)) + noise, truth


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_every_blob_is_found_where_plain_runs_miss_some(init):
    X, truth = grid_of_blobs(9)
    for refine, expected in [(True, {10}), (False, range(6))]:
        models = (
            fc.KMeans(81, init=init, n_init=1, refine=refine, random_state=s) for s in range(10)
        )
        assert sum(is_same_partition(m.fit_predict(X), truth) for m in models) in expected


def test_the_published_optima_of_iris_are_near():
    optima = {2: 152.348, 3: 78.851, 4: 57.228, 5: 46.446, 6: 39.040, 7: 34.298, 8: 29.989}
    X = load_iris().data
    gaps = [
        fc.KMeans(k, refine=True, random_state=0).fit(X).inertia_ / v - 1 for k, v in optima.items()
    ]
    assert -1e-4 < min(gaps) <= np.mean(gaps) < 0.005


@pytest.mark.parametrize("kind", hard_data.KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_is_consistent_and_never_worse(kind, metric):
    X, weights = hard_data.make(kind, 700, 5, np.float64), np.arange(700) % 4
    plain, refined = (
        fc.KMeans(12, metric=metric, refine=refine, random_state=0).fit(X, sample_weight=weights)
        for refine in (False, True)
    )
    assert refined.inertia_ <= plain.inertia_ * (1 + 1e-9)
    assert_array_equal(refined.labels_, refined.predict(X))
    assert refined.inertia_ == pytest.approx(-refined.score(X, sample_weight=weights), rel=1e-12)


def test_it_ends_at_a_fixed_point_of_lloyd():
    X = blobs(1500, 3, 10)
    model = fc.KMeans(25, refine=True, tol=0, random_state=0).fit(X)
    assert model.converged_
    assert_allclose(naive.lloyd(X, model.cluster_centers_, 1).centers, model.cluster_centers_)


def test_weights_equal_repeats_and_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X, counts = blobs(5000, 3, 30), np.arange(5000) % 3
    one, three = (
        fc.KMeans(30, init=some_rows(X, 30), refine=True, random_state=0, n_jobs=n) for n in (1, 3)
    )
    assert fitted_bits(one.fit(X, sample_weight=counts)) == fitted_bits(
        three.fit(X, sample_weight=counts)
    )
    assert_array_equal(one.labels_.repeat(counts), three.fit_predict(X.repeat(counts, axis=0)))


def test_nothing_to_refine():
    assert fc.KMeans(1, refine=True).fit(column([1, 3])).inertia_ == 2
    assert fc.KMeans(3, refine=True).fit(column([1, 3, 9])).inertia_ == 0
    assert fc.KMeans(3, refine=True).fit(column([1, 2, 9, 20])).inertia_ == 0.5
    with pytest.warns(ConvergenceWarning):
        assert fc.KMeans(3, refine=True).fit(column([1, 1, 9])).inertia_ == 0


def test_it_runs_on_shares():
    def make_fit(rows):
        return test_restarts.make_fit(rows, "random", 2, refines=True)

    whole = test_restarts.run(make_fit(ArrayRows(test_restarts.X)))
    shares = on_shares(
        lambda rows: test_restarts.run(make_fit(rows))[1], test_restarts.X, [0, 9000]
    )
    assert_array_equal(np.concatenate(shares), whole[1])


def test_a_model_pickled_before_metric_and_refine_existed_still_works():
    model = fc.KMeans(2, random_state=0).fit(column([0, 1, 9]))
    del model.metric, model.refine
    opened = pickle.loads(pickle.dumps(model))
    assert_array_equal(opened.predict(column([0, 1, 9])), model.labels_)
    assert opened.get_params() == fc.KMeans(2, random_state=0).get_params()
