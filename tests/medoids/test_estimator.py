import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._base.progress import Progress
from fastcluster_nb._engine import budget, sweep
from fastcluster_nb._engine.team import Crew
from fastcluster_nb._medoids import loops, methods, tables

from ..helpers import blobs, column, fitted_bits, peak_bytes
from ..metric_data import for_metrics, rows_for

IRIS = load_iris().data
every_method = pytest.mark.parametrize("method", methods.METHODS)


def make(k, *arguments, **parameters):
    return fc.KMedoids(k, *arguments, **{"random_state": 0} | parameters)


# The rest have every kind of triangle inequality and of embedding.
@for_metrics(
    seldom=["sqeuclidean", "manhattan", "chebyshev", "hamming", "minkowski3", "minkowski40"]
)
def test_every_metric_ends_where_no_swap_gains(metric, options, monkeypatch):
    monkeypatch.setattr(tables, "MOST_STORED_BYTES", 0)
    X = rows_for(metric, 400, 9 if metric in ("hamming", "jaccard") else 3)
    model, D = make(12, metric, **options).fit(X), naive.distances(X, X, metric, **options)
    assert model.inertia_ == pytest.approx(naive.loss(D, model.medoid_indices_), rel=1e-9)
    assert naive.swap_changes(D, model.medoid_indices_).min() > -1e-9 * model.inertia_
    assert_array_equal(model.labels_, D[:, model.medoid_indices_].argmin(axis=1))
    assert_allclose(model.transform(X), D[:, model.medoid_indices_], 1e-9, 1e-12)


@for_metrics([("cosine", {}), ("great_circle", {}), ("jaccard", {})])
def test_predict_and_score_repeat_the_fit(metric, options):
    X, weights = rows_for(metric, 300, 6), np.linspace(0, 2, 300)
    model = make(7, metric).fit(X, sample_weight=weights)
    assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-14)


@every_method
@pytest.mark.parametrize("init", ["auto", "k-medoids++", "random", "build", "heuristic"])
def test_points_a_matrix_and_a_function_agree(method, init):
    X = blobs(120, 3, 4)
    D, parameters = naive.distances(X, X), {"method": method, "init": init}
    expected = make(5, **parameters).fit(X)
    for metric, given in [("precomputed", D), ("precomputed", D.T), (math.dist, X)]:
        model = make(5, metric, **parameters).fit(given)
        assert_array_equal(model.medoid_indices_, expected.medoid_indices_)
        assert_array_equal(model.predict(given[:50]), expected.labels_[:50])
        assert_allclose(model.transform(given[:50]), expected.transform(X[:50]))
        assert model.score(given) == pytest.approx(-expected.inertia_)
        assert (model.cluster_centers_ is None) == (metric == "precomputed")


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("method", ["fasterpam", "pam", "alternate"])
def test_a_matrix_need_not_be_symmetric(order, method):
    D, start = np.random.default_rng(0).random((77, 77)), np.arange(6)
    model = make(6, "precomputed", method, start).fit(np.asarray(D, order=order))
    assert_array_equal(model.medoid_indices_, getattr(naive, method)(D, start))
    assert_array_equal(model.labels_, model.predict(D))


@every_method
def test_medoids_are_distinct_rows(method):
    assert sorted(make(5, method=method).fit(column(range(5))).medoid_indices_) == [*range(5)]
    model = make(10, method=method, n_sampling=12).fit(IRIS)
    assert len(set(model.medoid_indices_)) == 10
    assert_array_equal(IRIS[model.medoid_indices_], model.cluster_centers_)
    assert_array_equal(model.labels_, model.predict(IRIS))
    with pytest.warns(ConvergenceWarning, match="distinct"):
        model = make(4, method=method).fit(column([1, 1, 1, 2, 2]))
    assert (len(set(model.medoid_indices_)), model.inertia_) == (4, 0)


@every_method
def test_a_row_of_no_weight_may_be_a_medoid(method):
    X = [[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0], [99, 99]]
    model = make(1, method=method).fit(X, sample_weight=[1, 1, 1, 1, 0, 0])
    assert (model.medoid_indices_.tolist(), model.inertia_) == ([4], 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_weights_of_any_range(dtype):
    X, weights = column([0, 10, 11, 13, 500], dtype), [1e40, 1e-40, 1e-40, 1e-40, 0]
    assert make(2, init=[4, 3]).fit(X, sample_weight=weights).medoid_indices_.tolist() in (
        [0, 2],
        [2, 0],
    )


@pytest.mark.parametrize("scale", [1e-42, 1e36])
def test_a_float32_matrix_at_the_ends_of_its_range(scale):
    X = blobs(200, 2, 5)
    D = (naive.distances(X, X) * scale).astype(np.float32)
    model = make(4, "precomputed", init=np.arange(4)).fit(D)
    assert_array_equal(model.medoid_indices_, naive.fasterpam(D.astype(float), np.arange(4)))


def test_restarts_find_the_optimum():
    D = np.random.default_rng(0).integers(1, 100, (24, 24))
    optimum = min(naive.loss(D, list(rows)) for rows in itertools.combinations(range(24), 4))
    assert max(make(4, "precomputed", random_state=s).fit(D).inertia_ for s in range(9)) > optimum
    for init in ("auto", "random"):
        assert make(4, "precomputed", init=init, n_init=50).fit(D).inertia_ == optimum


def test_clara_calls_a_function_far_fewer_times_than_there_are_pairs():
    X, calls = blobs(3000, 2, 3), itertools.count()
    model = make(3, lambda x, y: (next(calls), math.dist(x, y))[1], "clara").fit(X)
    assert next(calls) < 100_000
    assert model.inertia_ < 1.03 * make(3).fit(X).inertia_


@every_method
def test_threads_change_no_bit(method, monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X = np.round(blobs(2500, 3, 9, np.float32) * 4)
    for metric, given in [("euclidean", X), ("precomputed", fc.pairwise_distances(X))]:
        first, second = (make(12, metric, method, n_jobs=n).fit(given) for n in (1, 4))
        assert_array_equal(first.medoid_indices_, second.medoid_indices_)
        assert first.inertia_ == second.inertia_


@pytest.fixture
def searches(monkeypatch):
    made, search = [], methods.Search
    monkeypatch.setattr(methods, "Search", lambda *a: made.append(search(*a)) or made[-1])
    return made


def test_many_rows_need_no_matrix_and_most_pairs_are_skipped(searches):
    n = 50_000  # Its square does not fit 32 bits.
    X, model = blobs(n, 2, 60, np.float32, spread=100), make(60)
    assert peak_bytes(lambda: model.fit(X)) < 300 * n
    assert model.converged_
    assert_array_equal(model.labels_, naive.nearest(X, model.cluster_centers_))
    counters = searches[-1].counters
    assert searches[-1].pricing.scratch.tally.sum() < 0.15 * n * counters[loops.VISITED]
    assert counters[loops.CONFIRMED] < 0.02 * n


def test_medoids_do_not_creep_along_sorted_rows(searches):
    make(3).fit(column(np.arange(20_000) ** 1.1, np.float32))
    assert searches[-1].counters[loops.SWAPS] < 300


def test_points_as_a_start_take_their_nearest_distinct_rows():
    model = make(3, init=[[4.9], [5.0], [0.2]], max_iter=0).fit(column([0, 4, 5, 9]))
    assert (model.medoid_indices_.tolist(), model.n_iter_, model.converged_) == (
        [2, 1, 0],
        0,
        False,
    )


@every_method
def test_an_unfinished_fit_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not make(8, method=method, init="heuristic", max_iter=1).fit(IRIS).converged_


def test_a_fixed_start_is_run_once():
    with pytest.warns(RuntimeWarning, match="one run instead of n_init=4"):
        model = make(3, init="build", n_init=4).fit(IRIS)
    assert fitted_bits(model) == fitted_bits(make(3, init="build").fit(IRIS))


def test_cross_validation_cuts_a_matrix_both_ways():
    scores = cross_val_score(make(3, "precomputed"), fc.pairwise_distances(IRIS), cv=3)
    assert_allclose(scores, cross_val_score(make(3), IRIS, cv=3))


def test_progress(capsys):
    make(3, method="pam", n_init=2, verbose=1).fit(IRIS)
    with Progress(1) as progress:
        progress.begin("passes", 300)
        progress.reach(1.234)
    out, err = capsys.readouterr()
    assert not out
    assert all(text in err for text in ("build", "run 2/2", "inertia", "1.23/300"))


def test_a_function_whose_matrix_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"needs 20\.0 GB"):
        make(3, math.dist).fit(np.zeros((50_000, 1)))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [(np.nan, "NaN"), (np.inf, "infinity"), (-2, "the negative distance -2"), (1e250, "too large")],
)
def test_a_bad_entry_is_located(order, value, cause):
    D = np.ones((700, 700), order=order)
    D[699, 432] = value
    with pytest.raises(ValueError, match=f"{cause}.* at row 699, column 432"):
        make(2, "precomputed").fit(D)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"metric": "precomputed"}, r"square matrix; got shape \(150, 4\)"),
        ({"metric": "mahalanobis"}, "metric must be a callable, 'precomputed' or one of"),
        ({"method": "fastpam"}, "method must be one of"),
        ({"init": "k-means++"}, "init must be an array or one of"),
        ({"init": [0, 1]}, "n_clusters=3 integer row numbers"),
        ({"init": [0.0, 1.0, 2.0]}, "type float64"),
        ({"init": [0, 1, 150]}, "names row 150, but"),
        ({"init": [0, 1, -1]}, "names row -1, but"),
        ({"init": [0, 7, 7]}, "row 7 more than once"),
        ({"init": np.zeros((3, 2))}, r"init has shape \(3, 2\)"),
        ({"n_init": 0}, "n_init must be"),
        ({"max_iter": -1}, "max_iter must be"),
        ({"n_sampling": 2}, "n_sampling must be None or an integer of at least 3"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        make(3, **parameters).fit(IRIS)


@pytest.mark.parametrize("method", ["fasterpam", "pam"])
def test_copies_that_tie_are_decided_once(method, searches, monkeypatch):
    X, calls, run = np.eye(20, dtype=np.float32)[np.arange(4000) % 20], itertools.count(), Crew.run
    monkeypatch.setattr(Crew, "run", lambda *a: (next(calls), run(*a)))
    assert make(5, method=method).fit(X).inertia_ == pytest.approx(3000 * math.sqrt(2))
    assert next(calls) + searches[-1].counters[loops.CONFIRMED] < 200


def test_copies_do_not_change_the_steps():
    rng = np.random.default_rng(0)
    X, weights = blobs(90, 3, 5)[rng.integers(90, size=900)], rng.random(900)
    start, D = (
        np.unique(X, axis=0, return_index=True)[1][:7],
        naive.distances(X, X) * weights[:, None],
    )
    for method in ("fasterpam", "pam"):
        model = make(7, method=method, init=start).fit(X, sample_weight=weights)
        assert_array_equal(model.medoid_indices_, getattr(naive, method)(D, start))


def test_points_as_a_start_are_matched_by_the_metric():
    model = make(2, "cosine", init=[[100, 0], [0, 100]], max_iter=0)
    assert model.fit([[1, 0], [0, 1], [50, 40], [40, 50]]).medoid_indices_.tolist() == [0, 1]
