"""Mean shift and its bandwidth, beside scikit-learn's and the textbook's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn import cluster

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._density.shift.thinning import thin_out

from ..helpers import blobs, column, failed_checks, fitted_bits, is_same_partition


def test_it_takes_scikit_learns_parameters():
    added = {"kernel": "flat", "assign_labels": "auto", "verbose": 0}
    assert fc.MeanShift().get_params() == cluster.MeanShift().get_params() | added


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"bandwidth": 1.5, "max_iter": 0},
        {"bandwidth": 1.5, "bin_seeding": True, "cluster_all": False},
        {"bandwidth": 2, "bin_seeding": True, "min_bin_freq": 9},
        {"bandwidth": 2, "seeds": [[0, 0], [3, 1], [90, 90]]},
    ],
    ids=str,
)
def test_it_finds_scikit_learns_modes(parameters, route):
    X = blobs(200, 2, 5)
    ours, theirs = (
        fc.MeanShift(assign_labels="nearest", **parameters),
        cluster.MeanShift(**parameters),
    )
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X), strict=True)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
@pytest.mark.parametrize(("n", "d", "bandwidth"), [(33, 1, 1), (600, 2, 1.5), (300, 9, 4)])
def test_rows_join_the_modes_that_they_climb_to(kernel, n, d, bandwidth, route):
    X = blobs(n, d, 5)
    model = fc.MeanShift(bandwidth=bandwidth, kernel=kernel).fit(X)
    modes, ends = naive.mean_shift(X, X, bandwidth, kernel)
    assert_allclose(model.cluster_centers_, modes, atol=1e-9)
    assert_array_equal(model.labels_, naive.nearest(ends, modes))
    assert_array_equal(model.predict(X[::-3]), model.labels_[::-3])
    assert model.converged_


def test_a_row_at_exactly_the_bandwidth_counts(route):
    X = np.round(blobs(500, 2, 3) * 2)
    model = fc.MeanShift(bandwidth=5, max_iter=0, seeds=X[:1]).fit(X)
    assert_allclose(
        model.cluster_centers_[0], X[np.square(X - X[0]).sum(axis=1) <= 25].mean(axis=0)
    )


def test_the_row_between_two_modes_joins_the_farther_that_it_climbs_to():
    X = column([0] * 20 + [1] * 10 + [2] * 5 + [3] * 2 + [4] + [6.5] * 10)
    for rule, expected in ("auto", 0.57), ("nearest", 6.5):
        model = fc.MeanShift(bandwidth=1.6, assign_labels=rule).fit(X)
        assert model.cluster_centers_[model.labels_[37], 0] == pytest.approx(expected, abs=0.01)
    binned = fc.MeanShift(bandwidth=1.6, bin_seeding=True, assign_labels="climb").fit(X)
    assert binned.labels_[37] == binned.labels_[0] == binned.predict([[4]])[0]


def test_an_orphan_is_one_in_predict_too():
    X = column([0, 0.1, 0.2, 50])
    model = fc.MeanShift(bandwidth=1, seeds=[[0]], cluster_all=False).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 0, -1]


def test_repeated_rows_get_a_positive_bandwidth():
    model = fc.MeanShift(bin_seeding=True).fit(column([107] * 3 + [108] * 3 + [109] * 2))
    assert (model.bandwidth_, len(model.cluster_centers_)) == (0.5, 3)


@pytest.mark.parametrize("means", [(-1, 1), (0, 2)])
def test_bins_in_many_features_miss_no_cluster(means):
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(0, 0.3, (100, 200)) + np.array(means)[y, None]
    assert is_same_partition(fc.MeanShift(bin_seeding=True).fit(X).labels_, y)


def test_bins_far_from_zero():
    X = blobs(300, 2, 3, spread=10)
    plain, far = (fc.MeanShift(bandwidth=2, bin_seeding=True).fit(X + shift) for shift in (0, 2e9))
    assert_array_equal(far.labels_, plain.labels_)


@pytest.mark.parametrize(
    "parameters", [{}, {"bin_seeding": True, "min_bin_freq": 5}, {"kernel": "gaussian"}]
)
def test_integer_weights_are_repeats(parameters):
    X, counts = blobs(300, 2, 4), np.random.default_rng(0).integers(4, size=300)
    weighted = fc.MeanShift(**parameters).fit(X, sample_weight=counts)
    repeated = fc.MeanShift(**parameters).fit(X.repeat(counts, axis=0))
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_array_equal(weighted.labels_, repeated.predict(X))


def test_climbing_has_the_same_bits_at_any_thread_count():
    X = blobs(9000, 2, 9)
    assert fitted_bits(fc.MeanShift(bandwidth=1, n_jobs=1).fit(X)) == fitted_bits(
        fc.MeanShift(bandwidth=1, n_jobs=3).fit(X)
    )


def test_scikit_learns_checks_with_climbing():
    assert failed_checks(fc.MeanShift(), checks_weights=True) == []


@pytest.mark.parametrize("radius", [0.01, 1, 3])
def test_thinning_keeps_what_no_earlier_kept_point_covers(radius, route):
    X, kept = np.round(blobs(700, 2, 4) * 4), []
    for i, x in enumerate(X):
        if not kept or np.linalg.norm(X[kept] - x, axis=1).min() > radius:
            kept.append(i)
    assert thin_out(X, radius, 1).tolist() == kept


@pytest.mark.parametrize("quantile", [0.01, 0.3, 1])
@pytest.mark.parametrize(("n", "d"), [(211, 1), (1500, 2), (500, 20)])
def test_the_bandwidth_is_scikit_learns(quantile, n, d, route):
    X = np.round(blobs(n, d, 4), 2)
    for sample in {}, {"n_samples": 205, "random_state": 3}:
        expected = cluster.estimate_bandwidth(X, quantile=quantile, **sample)
        assert fc.estimate_bandwidth(X, quantile=quantile, **sample) == pytest.approx(
            expected, 1e-9
        )


def test_the_bandwidth_of_many_rows_is_bracketed_rightly():
    X = np.vstack([blobs(20_000, 2, 9), [[1e9, 0]]])
    expected = KDTree(X).query(X, [100])[0].mean()
    assert fc.estimate_bandwidth(X, quantile=0.005) == pytest.approx(expected, 1e-12)
    assert fc.estimate_bandwidth(X, n_samples=1) == 0


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"bandwidth": 0}, "bandwidth"),
        ({"kernel": "cutoff"}, "kernel"),
        ({"assign_labels": "far"}, "assign_labels"),
        ({"seeds": [[0]]}, "seeds has shape"),
        ({"seeds": [[99, 99]], "bandwidth": 1}, "No point was within bandwidth=1"),
        ({"bin_seeding": True, "min_bin_freq": 99}, "No bin"),
        ({"max_iter": -1}, "max_iter"),
        ({"cluster_all": 0}, "cluster_all"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        fc.MeanShift(**parameters).fit(blobs(20, 2, 2))


def test_repeats_count_as_rows_of_a_bin():
    model = fc.MeanShift(bandwidth=1, bin_seeding=True).fit([[0.4], [0.4], [1.45]])
    assert model.cluster_centers_.ravel() == pytest.approx([0.75])


def test_predict_keeps_to_the_fit():
    X = blobs(300, 2, 4)
    model = fc.MeanShift(bandwidth=1.5).fit(X).set_params(cluster_all=False)
    assert_array_equal(model.predict(X), model.labels_)
