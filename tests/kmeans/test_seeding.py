import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._kmeans.seeding import random_rows

from ..helpers import blobs, column
from . import hard_data


@pytest.mark.parametrize("kind", hard_data.KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chooses_the_rows_that_naive_seeding_does(kind, dtype):
    X = hard_data.make(kind, 4200, 5, dtype)
    centers, indices = fc.kmeans_plusplus(X, 25, random_state=3)
    assert_array_equal(indices, naive.plusplus(X, 25, seed=3))
    assert_array_equal(centers, X[indices], strict=True)


@pytest.mark.parametrize("n", [31, 32, 33, 63, 64, 65, 4097])
@pytest.mark.parametrize("n_trials", [1, 5, 9, 70])
def test_weights_and_trials(n, n_trials):
    X, weights = blobs(n, 17, 6), np.random.default_rng(0).integers(3, size=n) * 0.3
    indices = fc.kmeans_plusplus(
        X, 6, sample_weight=weights, n_local_trials=n_trials, random_state=0
    )[1]
    assert_array_equal(indices, naive.plusplus(X, 6, 0, weights, n_trials))
    assert (weights[indices] > 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_seed_means_what_it_does_in_scikit_learn(seed):
    X = blobs(3000, 6, 10)
    ours, theirs = (m.kmeans_plusplus(X, 20, random_state=seed)[1] for m in (fc, cluster))
    assert_array_equal(ours, theirs)


def test_random_rows_are_drawn_as_numpy_would():
    weights = np.random.default_rng(0).random(50) ** 4
    drawn = random_rows(ArrayRows(np.zeros((50, 1)), weights), 30, np.random.RandomState(0))
    assert_array_equal(
        drawn, np.random.RandomState(0).choice(50, 30, False, weights / weights.sum())
    )


def test_every_distinct_row_is_used_before_any_copy():
    X = column([1e9] * 50 + [1e9 + 1e-3, 5])
    centers, indices = fc.kmeans_plusplus(X, 5, random_state=0)
    assert len(set(centers[:3, 0])) == 3
    assert len(set(indices)) == 5


def test_rows_of_no_weight_are_never_chosen():
    indices = fc.kmeans_plusplus(column(range(5)), 4, sample_weight=[0, 1, 0, 1, 0])[1]
    assert set(indices) == {1, 3}


@pytest.mark.parametrize(
    "bad", [{"n_local_trials": 0}, {"x_squared_norms": [1.0]}, {"random_state": "a"}, {"n_jobs": 0}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        fc.kmeans_plusplus(column(range(5)), 2, **bad)
