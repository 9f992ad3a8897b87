"""Every way of pricing takes the steps of the textbook methods."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._medoids import tables

from ..helpers import blobs

RNG = np.random.default_rng(0)
HARD_DATA = {
    "blobs": blobs(333, 5, 6),
    "far from zero": 1e5 + blobs(200, 3, 4),
    "an outlier": np.vstack([blobs(150, 2, 3), [[1e4, 0]]]),
    "sorted": np.sort(RNG.random((130, 2)) * (1, 0.01), axis=0),
    "copies": blobs(40, 4, 3).repeat(RNG.integers(1, 9, 40), axis=0),
}


@pytest.fixture(params=["streamed", "stored", "C", "F"])
def fit(request, monkeypatch):
    """Fits float32 rows by one of the ways, and gives the medoids and the exact matrix."""
    monkeypatch.setattr(tables, "MOST_STORED_BYTES", 10**9 * (request.param == "stored"))
    monkeypatch.setattr(tables, "_COST_TO_READ", -1000)

    def fit(X, k, weights, **parameters):
        X = X.astype(np.float32)
        D, metric = naive.distances(X, X), "euclidean"
        if request.param in "CF":
            X, metric = D.astype(np.float32, order=request.param), "precomputed"
            D = X.astype(np.float64)
        model = fc.KMedoids(k, metric, **parameters).fit(X, sample_weight=weights)
        assert_array_equal(model.labels_, D[:, model.medoid_indices_].argmin(axis=1))
        return model.medoid_indices_, D * weights[:, None]

    return fit


def distinct_start(X, k):
    return np.unique(X, axis=0, return_index=True)[1][:k]


@pytest.mark.parametrize("data", HARD_DATA)
@pytest.mark.parametrize("method", ["fasterpam", "pam", "alternate"])
def test_takes_the_textbook_steps(fit, data, method):
    X = HARD_DATA[data]
    weights = np.random.default_rng(1).random(len(X))
    for k in (1, 2, 11):
        start = distinct_start(X, k)
        medoids, D = fit(X, k, weights, method=method, init=start)
        assert_array_equal(medoids, getattr(naive, method)(D, start))


@pytest.mark.parametrize("data", HARD_DATA)
def test_build_is_greedy(fit, data):
    weights = np.random.default_rng(1).random(len(HARD_DATA[data]))
    medoids, D = fit(HARD_DATA[data], 9, weights, init="build", max_iter=0)
    assert_array_equal(medoids, naive.build(D, 9))


@pytest.mark.parametrize("seed", range(12))
def test_no_swap_improves_the_result(fit, seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(40, 300), rng.integers(1, 20)
    X = np.round(blobs(n, d, 5, seed=seed) * rng.choice([3, 1000]))
    weights = rng.choice([0, 1, 1, 1, 50, 1e-4], n)
    medoids, D = fit(X, int(rng.integers(1, 16)), weights, random_state=seed)
    assert naive.swap_changes(D, medoids).min() >= -1e-12 * naive.loss(D, medoids)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_iter": 1, "init": np.arange(40)},
        {"max_iter": 0},
        {"init": "heuristic"},
        *({"method": m} for m in ("pam", "alternate", "clara")),
    ],
)
def test_a_bad_entry_is_found_wherever_it_is(order, parameters):
    rng, X = np.random.default_rng(0), blobs(333, 2, 3)
    clean, model = (
        naive.distances(X, X),
        fc.KMedoids(40, "precomputed", random_state=0, **parameters),
    )
    places = [(0, 0), (332, 332), (332, 0), (0, 332), *rng.integers(333, size=(40, 2))]
    for (row, column), value in zip(places, [np.nan, np.inf, -np.inf, -1e-30] * 11, strict=True):
        D = clean.astype(np.float32, order=order)
        D[row, column] = value
        with pytest.raises(ValueError, match=rf"at row {row}, column {column}\."):
            model.fit(D)
