import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import load_iris

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._base.randomness import draw_sample
from fastcluster_nb._distances import silhouette
from fastcluster_nb._engine import spans, sweep

from ..helpers import blobs, column, peak_bytes
from ..metric_data import for_metrics, rows_for

routes = pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "precomputed"])


def given(X, metric):
    return naive.distances(X, X) if metric == "precomputed" else X


@for_metrics(seldom=["chebyshev", "hamming", "minkowski3", "minkowski40"])
def test_agrees_with_the_definition(metric, options):
    X, labels = rows_for(metric, 601, 9), np.random.default_rng(0).geometric(0.5, 601)
    expected = naive.silhouettes(naive.distances(X, X, metric, **options), labels)
    assert_allclose(
        fc.silhouette_samples(X, labels, metric=metric, **options), expected, atol=1e-12
    )


@routes
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_agrees_with_scikit_learn(metric, dtype):
    X, labels = load_iris(return_X_y=True)
    X = given(X, metric).astype(dtype)
    found = fc.silhouette_samples(X, labels, metric=metric)
    assert found.dtype == dtype
    assert_allclose(
        found, metrics.silhouette_samples(X.astype(float), labels, metric=metric), atol=1e-6
    )
    assert fc.silhouette_score(X, labels, metric=metric) == pytest.approx(found.mean())


def test_far_from_zero():
    X = 1.7e9 + column([0, 1, 10, 11])
    assert fc.silhouette_score(X, [0, 0, 1, 1]) == pytest.approx(0.89975, abs=1e-5)
    squared = fc.silhouette_samples(X, [0, 0, 1, 1], metric="sqeuclidean")
    assert_allclose(squared, 1 - 2 / np.array([221, 181, 181, 221]), 1e-14)


def test_a_lone_row_scores_zero():
    assert_allclose(fc.silhouette_samples(column([0, 0.1, 1]), [0, 0, 1]), [0.9, 8 / 9, 0])


@routes
def test_equal_rows_score_zero(metric):
    X = given(np.repeat([[0.1, 0.7], [5, 1]], [20, 30], axis=0), metric)
    found = fc.silhouette_samples(X, np.repeat([0, 1, 2], [7, 13, 30]), metric=metric)
    assert found.tolist() == [0] * 20 + [1] * 30


@routes
def test_a_sample_is_measured_against_all_rows(metric):
    X, labels = given(blobs(1000, 3, 2), metric), np.repeat([0, 1], [998, 2])
    rows = draw_sample(np.ones(1000), 20, np.random.RandomState(3))[0]
    every = fc.silhouette_samples(X, labels, metric=metric)
    for size, expected in [(20, every[rows].mean()), (5000, every.mean())]:
        found = fc.silhouette_score(X, labels, metric=metric, sample_size=size, random_state=3)
        assert found == pytest.approx(expected, rel=1e-12)


def test_samples_of_weighted_rows_have_unbiased_sums():
    weights, generator = np.array([0, 0.1, 1, 1, 2, 5, 300]), np.random.RandomState(0)
    draws = [np.bincount(*draw_sample(weights, 4, generator), 7) for _ in range(20_000)]
    assert_allclose(np.mean(draws, axis=0), weights, rtol=0.1)


@routes
def test_integer_weights_equal_repeated_rows(metric):
    rng = np.random.default_rng(0)
    X, labels, counts = blobs(90, 3, 4), rng.integers(4, size=90), rng.integers(4, size=90)
    labels[:3], counts[:3] = [7, 8, 9], [0, 1, 3]
    repeated = given(X.repeat(counts, axis=0), metric), labels.repeat(counts)
    options = {"metric": metric, "sample_weight": counts}
    widths = fc.silhouette_samples(given(X, metric), labels, **options)
    assert widths[0] == 0
    assert_allclose(
        widths.repeat(counts), fc.silhouette_samples(*repeated, metric=metric), atol=1e-13
    )
    score = fc.silhouette_score(given(X, metric), labels, **options)
    assert score == pytest.approx(fc.silhouette_score(*repeated, metric=metric))


def test_equal_weights_below_one_change_nothing():
    X, labels = load_iris(return_X_y=True)
    assert_allclose(
        fc.silhouette_samples(X, labels, sample_weight=1 / 150), fc.silhouette_samples(X, labels)
    )


@pytest.mark.parametrize("n_labels", [3, 100])
def test_a_matrix_in_either_order_or_a_function(n_labels, monkeypatch):
    monkeypatch.setattr(silhouette, "BLOCK_BYTES", 1)
    X, labels = blobs(150, 2, 3), np.arange(150) % n_labels
    D = naive.distances(X, X) * (1 + np.tri(150))  # Row i's distances are those of row i.
    for matrix in (D, np.asfortranarray(D)):
        assert_allclose(
            fc.silhouette_samples(matrix, labels, metric="precomputed"),
            naive.silhouettes(D, labels),
        )
    by_function = fc.silhouette_samples(X, labels, metric=lambda x, y: np.hypot(*(x - y)))
    assert_allclose(by_function, fc.silhouette_samples(X, labels), atol=1e-14)


@routes
def test_blocks_and_threads_change_no_bit(metric, monkeypatch):
    X, labels = given(blobs(900, 5, 3), metric), np.arange(900) % 7
    whole = fc.silhouette_samples(X, labels, metric=metric, n_jobs=1)
    monkeypatch.setattr("fastcluster_nb._engine.rows.BLOCK_BYTES", 4000)
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    assert_array_equal(fc.silhouette_samples(X, labels, metric=metric, n_jobs=3), whole)


@pytest.mark.parametrize(("metric", "n"), [("euclidean", 50_000), ("cosine", 1_000_000)])
def test_memory_is_linear(metric, n):
    X, labels = blobs(n, 2, 3, np.float32), np.arange(n) % 500
    assert peak_bytes(lambda: fc.silhouette_score(X, labels, metric=metric)) < 200 * n


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "b", "a", "a"],
        [-1, -1, 10**12, 10**12],
        [0.5, 0.5, 2, 2],
        [[1], [1], [0], [0]],
        pd.Categorical(list("xxyy")),
        [True, True, False, False],
    ],
)
def test_labels_of_any_kind(labels):
    assert fc.silhouette_score(column([0, 1, 10, 11]), labels) == pytest.approx(0.89975, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [0, 0, 0]}, "Number of labels is 1"),
        ({"labels": [0, 1, 2]}, "Number of labels is 3"),
        ({"sample_weight": [1, 1, 0]}, "with positive weight is 1"),
        ({"labels": [0, 1]}, r"expected \(3,\)"),
        ({"labels": [0, np.nan, 1]}, "missing value at row 1"),
        ({"labels": ["a", np.nan, "b"]}, "missing value at row 1"),
        ({"labels": ["a", "a", None]}, "missing value at row 2"),
        ({"labels": pd.array(["a", pd.NA, "b"])}, "missing value at row 1"),
        ({"labels": ["1", "1", 1]}, "all numbers or all strings"),
        ({"sample_size": 0}, "sample_size must be"),
        ({"X": column([0, np.nan, 1]), "metric": "cosine"}, "NaN at row 1"),
        ({"metric": "precomputed"}, r"square matrix; got shape \(3, 1\)"),
        ({"X": np.ones((3, 3)), "metric": "precomputed"}, "zero diagonal"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.silhouette_score(**{"X": column([0, 1, 2]), "labels": [0, 0, 1]} | arguments)


@routes
def test_a_far_majority_costs_the_other_clusters_no_digits(metric):
    X, labels = (
        np.array([[9, 0], [9, 1], [9, 10], [9, 11], *[[-1e20, -1e20]] * 5]),
        [0, 0, 1, 1, *[2] * 5],
    )
    D = naive.distances(X, X, metric.replace("precomputed", "euclidean"))
    assert_allclose(
        fc.silhouette_samples(given(X, metric), labels, metric=metric), naive.silhouettes(D, labels)
    )


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", 9.5 / 10.5), ("sqeuclidean", 109.5 / 110.5)]
)
@pytest.mark.parametrize("light", [1e-17, 1e-60])
def test_a_row_that_outweighs_its_cluster(metric, expected, light):
    X, weights = column([1.1, 0.1, 10.1, 11.1]), [light, 0.5, 0.5, 0.5]
    found = fc.silhouette_samples(X, [0, 0, 1, 1], metric=metric, sample_weight=weights)
    assert found[1] == pytest.approx(expected, rel=1e-12)


def test_long_tasks_are_cut_into_spans(monkeypatch):
    X, labels = blobs(1300, 5, 3), np.repeat([0, 1, 2, 3], [256, 700, 1, 343])
    whole = fc.silhouette_samples(X, labels)
    monkeypatch.setattr(spans, "_MOST_TASK_COST", 1)
    assert_array_equal(fc.silhouette_samples(X, labels, n_jobs=3), whole)
