"""Every route against brute force, in float32 Euclidean distance."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import spans, sweep
from fastcluster_nb._neighbors import few, within

from ..helpers import blobs

RNG = np.random.default_rng(0)
HARD_DATA = {
    "blobs": blobs(1001, 9, 5),
    "grid": RNG.integers(12, size=(1500, 3)),
    "binary": RNG.integers(2, size=(700, 20)),
    "far from zero": 1e5 + blobs(900, 10, 3),
    "tight groups far apart": RNG.integers(2, size=(1200, 1)) * 1e4 + RNG.random((1200, 12)) / 10,
    "many scales": RNG.standard_normal((600, 8)) * 10.0 ** RNG.uniform(-25, 5, (600, 1)),
    "sorted": np.arange(1100.0)[::-1, None],
    "few distinct": RNG.integers(2, size=(1300, 2)),
    "all equal": np.ones((600, 8)),
    "a sphere": np.vstack(
        [np.zeros(8), (Z := RNG.standard_normal((800, 8))) / np.linalg.norm(Z, axis=1)[:, None]]
    ),
    "three rows": blobs(3, 2, 1),
}
every_route = pytest.mark.parametrize("route", ["SCAN", "TREE", "TRY_TREE"])
every_data = pytest.mark.parametrize("data", HARD_DATA)


def cases(data):
    """Rows, queries, and the matrix between them with infinity where a row is no neighbour."""
    X = HARD_DATA[data].astype(np.float32)
    D, others = naive.distances(X, X), np.vstack([X[::7], (X[1:150] + X[:-1][:149]) / 2])
    yield X, X, D
    yield X, None, D + np.diag(np.full(len(X), np.inf))
    yield X, others, naive.distances(others, X)


@every_route
@every_data
def test_nearest(route, data, take_route):
    take_route(route)
    for X, queries, D in cases(data):
        most = len(X) - (queries is None)
        distances, indices = naive.neighbors(D, most)
        for k in {min(k, most) for k in (1, 2, 15, 33, 257)} | {most}:
            found = fc.nearest_neighbors(X, queries, k)
            assert_array_equal(found[1], indices[:, :k])
            assert_array_equal(found[0], distances[:, :k].astype(np.float32), strict=True)


@every_route
@every_data
def test_radius(route, data, take_route, monkeypatch):
    monkeypatch.setattr(within, "_SMALL_CELLS", 0)  # So that full rows need a second search.
    take_route(route)
    for X, queries, D in cases(data):
        for radius in np.quantile(D[np.isfinite(D)], [0, 0.005, 0.2, 1], method="lower"):
            found, (rows, columns) = (
                fc.radius_neighbors(X, queries, radius),
                np.nonzero(radius >= D),
            )
            assert found.shape == D.shape
            assert_array_equal(found.tocoo().coords, (rows, columns))
            assert_array_equal(found.data, D[rows, columns].astype(np.float32), strict=True)


@every_route
def test_threads_change_nothing(route, take_route, monkeypatch):
    take_route(route)
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X = np.round(blobs(9000, 8, 5, np.float32))
    assert_array_equal(*(fc.nearest_neighbors(X, n_jobs=n) for n in (1, 4)))


@every_data
def test_few_queries(data, monkeypatch):
    monkeypatch.setattr(few, "_LEAST_ROWS", 1)
    X = HARD_DATA[data].astype(np.float32)
    queries = np.vstack([X[:2], X[-2:].mean(axis=0)])
    D = naive.distances(queries, X)
    distances, indices = naive.neighbors(D, 3)
    assert_array_equal(fc.nearest_neighbors(X, queries, 3)[1], indices)
    for radius in (0, distances[2, 2]):
        found = fc.radius_neighbors(X, queries, radius)
        assert found.shape == D.shape
        assert_array_equal(found.tocoo().coords, np.nonzero(radius >= D))


@pytest.mark.parametrize("data", ["binary", "tight groups far apart"])
def test_long_scans_are_cut_into_spans(data, take_route, monkeypatch):
    take_route("SCAN")
    monkeypatch.setattr(spans, "_MOST_TASK_COST", 1)
    for X, queries, D in cases(data):
        assert_array_equal(
            fc.nearest_neighbors(X, queries, 9, n_jobs=3)[1], naive.neighbors(D, 9)[1]
        )
