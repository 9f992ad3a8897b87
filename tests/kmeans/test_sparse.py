"""Sparse rows give what the same rows give dense, and never become dense."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget, sweep

from ..helpers import fitted_bits, peak_bytes, some_rows

ESTIMATORS = [fc.KMeans, fc.MiniBatchKMeans, fc.BisectingKMeans]


def scattered(n, d, per_row):
    rng = np.random.default_rng(0)
    places = np.arange(n).repeat(per_row), rng.integers(d, size=n * per_row)
    return sparse.csr_array((rng.random(n * per_row), places), shape=(n, d))


def documents(n, d, dtype=np.float64, seed=0):
    """Dense, but mostly zeros: each of 8 topics favours its own features. Some rows are empty."""
    rng = np.random.default_rng(seed)
    chances = np.where(rng.random((8, d)) < 0.15, 0.4, 0.02)[rng.integers(8, size=n)]
    X = (rng.random((n, d)) < chances) * rng.lognormal(size=(n, d))
    X[::97] = 0
    return X.astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
@pytest.mark.parametrize(("d", "k"), [(1, 2), (7, 1), (8, 5), (150, 33), (65, 70)])
def test_lloyd_takes_the_same_steps(dtype, algorithm, d, k):
    X = documents(900, d, dtype)
    for weights in (None, np.random.default_rng(0).random(900) * (np.arange(900) % 5 > 0)):
        model = fc.KMeans(k, init=some_rows(X, k), algorithm=algorithm, tol=0)
        dense = vars(model.fit(X, sample_weight=weights)).copy()
        model.fit(sparse.csr_array(X), sample_weight=weights)
        assert_array_equal(model.labels_, dense["labels_"])
        assert_allclose(model.cluster_centers_, dense["cluster_centers_"], rtol=0, atol=1e-28)
        assert model.cluster_centers_.dtype == dtype
        assert model.n_iter_ == dense["n_iter_"]
        assert model.inertia_ == pytest.approx(dense["inertia_"], rel=1e-13)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_method_agrees_with_dense_input(estimator, metric):
    X, weights = documents(700, 90), np.arange(700) % 3
    X[:, 0] = X.any(axis=1)  # Rows square to several centres tie, and rounding would decide.
    matrix = sparse.csr_array(X)
    model = estimator(12, metric=metric, random_state=0).fit(matrix, sample_weight=weights)
    assert_array_equal(model.labels_, model.predict(X))
    assert_array_equal(model.labels_, clone(model).fit_predict(X, sample_weight=weights))
    assert model.inertia_ == pytest.approx(
        weights @ model.center_distances(X) ** (1 if metric == "cosine" else 2), rel=1e-12
    )
    for method in ("predict", "transform", "score", "center_distances", "central_members"):
        for part in (slice(None), slice(1, 2)):  # One row is measured without the table.
            found, expected = (getattr(model, method)(rows[part]) for rows in (matrix, X))
            assert_allclose(found, expected, rtol=1e-10, atol=1e-15)


def test_seeds_and_refinement_agree_with_dense_input():
    X = documents(600, 50)
    found, expected = (
        fc.kmeans_plusplus(rows, 20, random_state=3) for rows in (sparse.csr_array(X), X)
    )
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1], expected[1])
    model = fc.KMeans(9, refine=True, random_state=0)
    assert_array_equal(model.fit_predict(sparse.csr_array(X)), model.fit_predict(X))


def _shuffled(X):
    matrix, rng = sparse.csr_array(X), np.random.default_rng(0)
    order = np.lexsort((rng.random(matrix.nnz), matrix.tocoo().row))
    return sparse.csr_array((matrix.data[order], matrix.indices[order], matrix.indptr), X.shape)


def _in_halves(X):
    matrix = sparse.csr_array(X)
    parts = matrix.data.repeat(2) / 2, matrix.indices.repeat(2), 2 * matrix.indptr
    return sparse.csr_array(parts, X.shape)


def _with_long_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def _with_stored_zeros(X):
    matrix = sparse.csr_array(X + 1)
    matrix.data -= 1
    return matrix


FORMS = [
    sparse.csr_matrix,
    sparse.csc_array,
    sparse.coo_matrix,
    sparse.lil_array,
    sparse.dok_array,
    lambda X: sparse.csr_array(X.astype(np.uint8)),
    _shuffled,
    _in_halves,
    _with_long_indices,
    _with_stored_zeros,
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_any_form_of_the_same_matrix(form, metric):
    X = np.ceil(documents(300, 40))
    matrix, model = form(X), fc.KMeans(6, metric=metric, random_state=0)
    before = matrix.copy()
    assert fitted_bits(model.fit(matrix)) == fitted_bits(model.fit(sparse.csr_array(X)))
    if matrix.format == "csr":
        assert_array_equal(matrix.indices, before.indices)
        assert_array_equal(matrix.data, before.data)


@pytest.mark.parametrize("offset", [1.7e9, 1e30])
def test_a_column_far_from_zero_changes_nothing(offset):
    X = documents(400, 30)
    wider = np.column_stack([np.full(400, offset), X])
    plain, moved = (fc.KMeans(7, random_state=0).fit(sparse.csr_array(rows)) for rows in (X, wider))
    assert_array_equal(moved.labels_, plain.labels_)
    assert moved.inertia_ == pytest.approx(plain.inertia_, rel=1e-12)
    assert_allclose(moved.transform(sparse.csr_array(wider)), plain.transform(X), rtol=1e-10)


def test_ties_go_to_the_lowest_index():
    X = np.random.default_rng(0).integers(2, size=(500, 12)).astype(float)
    centers = np.unique(X, axis=0)[::9]
    model = fc.KMeans(len(centers), init=centers).fit(centers)
    assert_array_equal(model.predict(sparse.csr_array(X)), naive.nearest(X, centers))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_too_few_distinct_rows(estimator, n_distinct):
    X = sparse.csr_array(np.tile(documents(n_distinct, 30), (20, 1)))
    with pytest.warns(ConvergenceWarning, match=rf"distinct clusters \({n_distinct}\)"):
        assert estimator(5, random_state=0).fit(X).inertia_ == 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_wide_matrix_is_never_dense_and_threads_change_no_bit(estimator, metric, monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X = scattered(9000, 20_000, 20)
    one, three = (estimator(3, metric=metric, max_iter=2, random_state=0, n_jobs=n) for n in (1, 3))
    assert peak_bytes(lambda: three.fit(X).predict(X)) < 8 * 9000 * 20_000 / 50
    assert fitted_bits(one.fit(X)) == fitted_bits(three)


@pytest.mark.parametrize("fill", [0.0, 1.0])
def test_a_frame_of_sparse_columns(fill):
    X = np.ceil(documents(200, 9))
    frame = pd.DataFrame(X).add_prefix("word").astype(pd.SparseDtype(float, fill))
    for model in (fc.KMeans(4, random_state=0), fc.FuzzyCMeans(4, 1.1, random_state=0)):
        assert_array_equal(model.fit_predict(X), model.fit(frame).predict(frame))
        assert model.feature_names_in_[0] == "word0"


def test_repeated_entries_add_up_as_in_scipy():
    X = sparse.csr_array(([True, True], [0, 0], [0, 2]), shape=(1, 2))
    assert_array_equal(fc.KMeans(1).fit(X).cluster_centers_, X.toarray())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wide_centres_are_copied_as_seldom_as_stated(dtype):
    X = scattered(300, 1 << 16, 13).astype(dtype)
    one_copy, model = 8 * 20 * X.shape[1], fc.MiniBatchKMeans(20, random_state=0, n_jobs=2)
    model.set_params(reassignment_ratio=0)
    assert peak_bytes(lambda: model.partial_fit(X)) < 2 * one_copy
    assert peak_bytes(lambda: model.predict(X[:1])) < 0.1 * one_copy
    options = {"metric": "cosine", "max_iter": 2, "random_state": 0, "n_jobs": 2}
    for model in [
        *(make(20, **options) for make in ESTIMATORS),
        fc.KMeans(20, refine=True, **options),
    ]:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            assert peak_bytes(partial(model.fit, X)) < model._center_copies * one_copy


def test_edited_centres_must_be_finite():
    X = sparse.csr_array(documents(50, 9))
    model = fc.KMeans(3).fit(X)
    model.cluster_centers_[1, 4] = np.nan
    for method in (model.predict, model.transform):
        with pytest.raises(ValueError, match="finite"):
            method(X)


def test_sparse_rows_as_the_start_and_for_a_callable():
    X = sparse.csr_array(documents(200, 20))
    given, called = (
        fc.KMeans(3, init=init, n_init=1).fit(X)
        for init in (X[1:4], lambda X, k, random_state: X[1 : 1 + k])
    )
    assert fitted_bits(given) == fitted_bits(called)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "overflow")]
)
def test_bad_values_are_located(metric, value, cause):
    X = documents(200, 20)
    model = fc.KMeans(3, metric=metric).fit(X)
    X[98, 13] = value
    for method in (model.fit, model.predict, model.transform):
        with pytest.raises(ValueError, match="row 98, column 13") as raised:
            method(sparse.csr_array(X))
        assert cause in str(raised.value)


@pytest.mark.parametrize(("array", "value"), [("indices", 20), ("indices", -1), ("indptr", 10**6)])
def test_a_malformed_matrix_is_refused(array, value):
    X = sparse.csr_array(documents(200, 20))
    getattr(X, array)[5] = value
    with pytest.raises(ValueError, match="malformed"):
        fc.KMeans(3).fit(X)


def test_centres_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="100 centres of 1,000,000 features"):
        fc.KMeans(100).fit(sparse.eye_array(200, 10**6))
