import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._distances.catalogue import Triangle, check_named_metric
from fastcluster_nb._engine import budget, sweep

from ..helpers import blobs, peak_bytes
from ..metric_data import for_metrics, rows_for


@for_metrics()
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 3e-6)])
def test_agrees_with_the_definition(metric, options, dtype, tolerance):
    for (n, m), d in itertools.product([(1, 1), (9, 33), (257, 31), (5, 1100)], [2, 17, 49]):
        X, Y = rows_for(metric, n, d, dtype), rows_for(metric, m, d, dtype, seed=1)
        D = fc.pairwise_distances(X, Y, metric, **options)
        assert D.dtype == dtype
        assert_allclose(D, naive.distances(X, Y, metric, **options), tolerance, tolerance / 10)


@for_metrics()
@pytest.mark.parametrize(("n", "d"), [(70, 3), (777, 50)])  # The second is mirrored.
def test_self_distances_are_symmetric_with_a_zero_diagonal(metric, options, n, d):
    X = rows_for(metric, n, d)
    D = fc.pairwise_distances(X, metric=metric, **options)
    assert_array_equal(D, D.T)
    assert not D.diagonal().any()
    assert_array_equal(D, fc.pairwise_distances(X, X.copy(), metric, **options))


@for_metrics()
def test_the_triangle_inequality_is_as_declared(metric, options):
    D = fc.pairwise_distances(rows_for(metric, 60, 3), metric=metric, **options)

    def obeys(M):
        return bool((M[:, None] <= M[:, :, None] + M + 1e-9).all())

    triangle = check_named_metric(metric, options.get("p")).triangle
    assert obeys(D) == (triangle is Triangle.DISTANCE)
    assert triangle is Triangle.NOTHING or obeys(np.sqrt(D))


@for_metrics()
def test_the_oracle_agrees_with_the_established_libraries(metric, options):
    X = rows_for(metric, 20, 30)
    if metric in ("haversine", "great_circle"):
        scale = 1 if metric == "haversine" else 6371.0088
        expected = scale * haversine_distances(X if metric == "haversine" else np.radians(X))
    else:
        rows = X != 0 if metric == "jaccard" else X
        expected = cdist(rows, rows, metric.replace("manhattan", "cityblock"), **options)
    assert_allclose(naive.distances(X, X, metric, **options), expected, 1e-12, 1e-14)


@pytest.mark.parametrize(("dtype", "value"), [(np.float64, 1e8), (np.float32, 1e4)])
@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "l1", "l2", "cityblock", "minkowski"]
)
def test_close_pairs_far_from_zero(dtype, value, metric):
    X = np.array([[value], [value + 1]], dtype)
    assert fc.pairwise_distances(X[:1], X, metric).tolist() == [[0, 1]]


def test_close_directions_keep_their_digits_in_float32():
    X = (1e4 + np.random.default_rng(0).standard_normal((40, 9))).astype(np.float32)
    assert_allclose(
        fc.pairwise_distances(X, metric="cosine"), naive.distances(X, X, "cosine"), 1e-4, 1e-15
    )


def test_places_a_centimetre_apart_and_on_opposite_sides():
    D = fc.pairwise_distances(
        [[0, 179.99999995], [90, 0]], [[0, -179.99999995], [-90, 350]], "great_circle"
    )
    assert_allclose(D.diagonal(), np.radians([1e-7, 180]) * 6371.0088, 1e-6)


@pytest.mark.parametrize("p", [1.5, 7, 300, 1e6, math.inf])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_powers_neither_overflow_nor_underflow(p, scale):
    D = fc.pairwise_distances(
        [[0, 0]], np.array([[1, 1], [1e-12, 0], [0, 0]]) * scale, "minkowski", p=p
    )
    assert_allclose(D[0], np.array([2 ** (1 / p), 1e-12, 0]) * scale, 1e-12)


@pytest.mark.parametrize("scale", [1e-25, 1e17])
def test_float32_at_the_ends_of_its_range(scale):
    X = np.array([[0, 0], [3, 4]], np.float32) * np.float32(scale)
    assert fc.pairwise_distances(X)[0, 1] == pytest.approx(5 * scale, rel=1e-6, abs=0)


def test_rows_with_no_direction_or_no_members():
    X = [[0, 0, 0], [0, 0, 0], [0.1, 0.1, 0.1], [1e-200, 2e-200, 3e-200], [1, 2, 3]]
    assert_allclose(fc.pairwise_distances(X, metric="cosine")[0], [0, 0, 1, 1, 1])
    assert_allclose(fc.pairwise_distances(X, metric="correlation")[4], [1, 1, 1, 0, 0], atol=1e-15)
    assert fc.pairwise_distances(X, metric="jaccard")[0].tolist() == [0, 0, 1, 1, 1]


def test_a_function_is_called_once_for_each_pair():
    X, calls = blobs(10, 3, 2), []

    def manhattan(x, y):
        calls.append(x.flags.writeable)
        return np.abs(x - y).sum()

    assert_allclose(fc.pairwise_distances(X, metric=manhattan), naive.distances(X, X, "manhattan"))
    assert calls == [False] * 55
    assert_allclose(
        fc.pairwise_distances(X, X[:2], manhattan), naive.distances(X, X[:2], "manhattan")
    )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_out_may_be_a_memmap(tmp_path, order, dtype):
    X, Y = blobs(300, 5, 3, np.float32), blobs(70, 5, 3, np.float32, seed=1)
    out = np.lib.format.open_memmap(tmp_path / "D.npy", "w+", dtype, (300, 70), order == "F")
    assert fc.pairwise_distances(X, Y, out=out) is out
    out.flush()
    assert_allclose(np.load(tmp_path / "D.npy"), naive.distances(X, Y), 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_blocks_and_threads_change_no_bit(metric, monkeypatch):
    X, Y = blobs(3000, 20, 3, np.float32), blobs(50, 20, 3, seed=1)
    whole = fc.pairwise_distances(X, Y, metric, n_jobs=1)
    monkeypatch.setattr("fastcluster_nb._engine.rows.BLOCK_BYTES", 20_000)
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    assert_array_equal(fc.pairwise_distances(X, Y, metric, n_jobs=3), whole)
    assert_array_equal(fc.pairwise_distances(Y, X, metric, n_jobs=3), whole.T)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_memmap_is_not_copied(tmp_path, metric):
    np.save(tmp_path / "X.npy", np.ones((200_000, 256), np.int16))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert peak_bytes(lambda: fc.pairwise_distances(X[:2], X, metric)) < X.nbytes / 2


def test_a_matrix_that_cannot_fit_is_refused_unless_it_has_a_home(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**5)
    X = blobs(600, 50, 3)
    with pytest.raises(MemoryError, match=r"shape \(600, 600\)"):
        fc.pairwise_distances(X)
    assert_allclose(fc.pairwise_distances(X, out=np.empty((600, 600))), naive.distances(X, X))


ROWS = np.zeros((2, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "mahalanobis"}, "metric must be a callable or one of 'euclidean'"),
        ({"p": 3}, "applies only to metric='minkowski'"),
        ({"metric": "minkowski", "p": 0}, "p must be"),
        ({"metric": "minkowski", "p": math.nan}, "p must be"),
        ({"Y": [[1, 2, 3]]}, "X has 2 features, but Y has 3"),
        ({"Y": [[1, math.nan]]}, "Y contains NaN at row 0, column 1"),
        ({"Y": [[1, math.inf]], "metric": math.dist}, "Y contains infinity at row 0, column 1"),
        ({"Y": [[0, 0], [48.9, 2.4]], "metric": "haversine"}, "48.9 at row 1, column 0.*radians"),
        ({"Y": [[139.7, 35.7]], "metric": "great_circle"}, "latitude in degrees lies from -90 to"),
        (
            {"Y": [[0, -181]], "metric": "great_circle"},
            "longitude in degrees lies from -180 to 360",
        ),
        ({"X": [[0, 0, 0]], "metric": "haversine"}, "must have 2 columns"),
        ({"X": np.full((1, 9), 1e19, np.float32), "metric": "sqeuclidean"}, "overflows float32"),
        ({"metric": lambda x, y: -1}, "returned -1"),
        ({"metric": lambda x, y: math.nan}, "returned nan"),
        ({"metric": lambda x, y: x - y}, "returned array"),
        ({"metric": lambda x, y: None}, "returned None"),
        ({"out": np.empty((2, 3))}, r"expected \(2, 2\)"),
        ({"out": np.empty((2, 2), int)}, "float32 or float64"),
        ({"out": np.empty((2, 4))[:, ::2]}, "contiguous"),
        ({"out": np.broadcast_to(0.0, (2, 2))}, "read-only"),
        ({"out": ROWS}, "overlaps the input"),
        (
            {
                "X": pd.DataFrame(ROWS, columns=["a", "b"]),
                "Y": pd.DataFrame(ROWS, columns=["b", "a"]),
            },
            "different orders",
        ),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.pairwise_distances(**{"X": ROWS} | arguments)


def test_one_place_under_two_names():
    X, Y = [[10, 180], [10, 0], [10, 270], [90, 5]], [[10, -180], [10, 360], [10, -90], [90, 77]]
    assert not fc.pairwise_distances(X, Y, "great_circle").diagonal().any()
