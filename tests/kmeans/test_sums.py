"""Running means against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._engine.memory import round_up
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.target import MASK_LANES
from fastcluster_nb._kmeans.sums import Averager

fractions = np.frompyfunc(Fraction, 1, 1)


def padded(labels):
    return np.resize(np.asarray(labels, np.uint32), round_up(len(labels), MASK_LANES))


def exact_means(X, weights, labels, k):
    X, weights = fractions(X.astype(float)), fractions(weights)
    return np.array(
        [weights[labels == j] @ X[labels == j] / weights[labels == j].sum() for j in range(k)],
        float,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("n", "d"), [(31, 1), (33, 7), (64, 8), (65, 9), (4097, 2)])
def test_means_stay_correctly_rounded(n, d, dtype, is_weighted):
    rng, k = np.random.default_rng(0), 3
    X = (1e4 + rng.standard_normal((n, d))).astype(dtype)
    weights = rng.lognormal(0, 3, n) if is_weighted else np.ones(n)
    averager = Averager(ArrayRows(X, weights if is_weighted else None), k, 1)
    labels = np.arange(n) % k
    means = averager.rebuild(np.zeros((k, d)), padded(labels))
    for _ in range(20):
        previous, labels = labels, np.where(rng.random(n) < 0.2, rng.integers(k, size=n), labels)
        means = averager.update(means.centers, means.sums, padded(labels), padded(previous))
    assert_array_equal(means.centers, exact_means(X, weights, labels, k))


@pytest.mark.parametrize(
    ("values", "weights"),
    [
        ([0.1, 0.7, 3e90, 7e60, 1e30], [1.0] * 5),
        ([0.1, 0.7, 0.3, 0.9, 0.6], [1e-40, 3e-40, 1e40, 3e20, 0.7]),
    ],
)
def test_heavy_rows_leave_no_trace(values, weights):
    X, weights = np.array(values)[:, None], np.array(weights)
    before, after = np.zeros(5, int), np.array([0, 0, 1, 1, 1])
    averager = Averager(ArrayRows(X, weights), 2, 1)
    means = averager.rebuild(np.array([[0.0], [5.0]]), padded(before))
    assert (means.n_empty, means.centers[1, 0]) == (1, 5)
    means = averager.update(means.centers, means.sums, padded(after), padded(before))
    assert_array_equal(means.centers, exact_means(X, weights, after, 2))
