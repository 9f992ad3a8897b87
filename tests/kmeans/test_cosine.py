"""Spherical k-means, and the distances and members that all metrics report."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive

from ..helpers import blobs, fitted_bits, peak_bytes, some_rows

every_estimator = pytest.mark.parametrize(
    "estimator", [fc.KMeans, fc.MiniBatchKMeans, fc.BisectingKMeans]
)
both_forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


@both_forms
def test_the_steps_are_those_of_the_textbook(form):
    X, weights = blobs(800, 6, 12), np.random.default_rng(0).random(800)
    model = fc.KMeans(9, metric="cosine", init=some_rows(X, 9), max_iter=7, tol=0)
    expected = naive.spherical(X, model.init, 7, weights)
    assert_array_equal(model.fit(form(X), sample_weight=weights).labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-14)
    assert model.set_params(max_iter=300).fit(form(X)).converged_


@every_estimator
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_length_of_a_row_does_not_matter(estimator, dtype):
    X = blobs(900, 5, 8, dtype)
    scaled = X * (2.0 ** np.random.default_rng(0).integers(-60, 50, (900, 1))).astype(dtype)
    model = estimator(8, metric="cosine", random_state=0)
    assert fitted_bits(model.fit(X)) == fitted_bits(model.fit(scaled))
    assert model.cluster_centers_.dtype == dtype
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, rtol=4 * np.finfo(dtype).eps)
    assert_array_equal(model.predict(scaled), model.labels_)
    cosines = naive.unit(X) @ naive.unit(model.cluster_centers_).T
    assert model.inertia_ == pytest.approx(
        np.sum(1 - cosines[np.arange(900), model.labels_]), rel=1e-11
    )
    assert_allclose(model.transform(X), 1 - cosines, atol=1e-6)


def test_float32_rows_beside_a_boundary_follow_the_float64_cosine():
    rng = np.random.default_rng(0)
    model = fc.KMeans(10, metric="cosine", random_state=0).fit(blobs(500, 7, 10, np.float32))
    centers = naive.unit(model.cluster_centers_)
    X = (
        centers[rng.integers(10, size=(2, 20_000))].sum(axis=0) * (1 + rng.random((20_000, 1)))
    ).astype(np.float32)
    assert_array_equal(model.predict(X), (naive.unit(X) @ centers.T).argmax(axis=1))


@every_estimator
@both_forms
def test_zero_rows_are_in_cluster_0_at_distance_1_and_move_nothing(estimator, form):
    X = np.array([[0, 0], [0, 3], [0, 0], [2, 0], [0, 1], [5, 0.0]])
    model = estimator(2, metric="cosine", random_state=0).fit(form(X))
    assert sorted(model.cluster_centers_.tolist()) == [[0, 1], [1, 0]]
    assert model.labels_[[0, 2]].tolist() == [0, 0]
    assert model.center_distances(form(X)).tolist() == [1, 0, 1, 0, 0, 0]
    assert model.transform(form(X))[0].tolist() == [1, 1]
    assert model.inertia_ == 2


@both_forms
def test_rows_that_share_no_feature_with_any_centre_tie(form):
    rng = np.random.default_rng(0)
    centers, X = np.zeros((30, 20)), np.zeros((200, 20))
    centers[:, :10], X[:, 10:] = rng.random((30, 10)), rng.random((200, 10))
    model = fc.KMeans(30, metric="cosine", init=centers).fit(centers)
    assert not model.predict(form(X)).any()
    assert (model.center_distances(form(X)) == 1).all()


@every_estimator
def test_rows_that_cancel_leave_a_unit_centre(estimator):
    model = estimator(1, metric="cosine", random_state=0).fit([[2.0, 0], [-1, 0]])
    assert np.abs(model.cluster_centers_).tolist() == [[1, 0]]
    assert model.inertia_ == 2


@pytest.mark.parametrize("estimator", [fc.KMeans, fc.BisectingKMeans])
def test_too_few_directions_end_at_once(estimator):
    X = np.tile(blobs(3, 9, 3, np.float32), (30, 1))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = estimator(5, metric="cosine", random_state=0).fit(X)
    assert model.converged_
    assert model.n_iter_ < 5


@both_forms
def test_rounding_noise_in_float32_directions_is_not_split(form):
    X = np.vstack([np.outer(np.linspace(1, 9, 50), v) for v in ([1, 2, 3], [3, 1, 1])])
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = fc.BisectingKMeans(4, metric="cosine", random_state=0).fit(
            form(X.astype(np.float32))
        )
    assert_array_equal(model.node_weights_[model.leaf_nodes_], np.bincount(model.labels_, None, 4))


def test_what_has_no_direction_is_refused():
    with pytest.raises(ValueError, match="no direction"):
        fc.KMeans(2, metric="cosine").fit(np.zeros((5, 3)))
    with pytest.raises(ValueError, match="Row 1 of init is zero"):
        fc.KMeans(2, metric="cosine", init=[[1, 0], [0, 0]]).fit(np.eye(2))
    with pytest.raises(ValueError, match="metric must be one of"):
        fc.KMeans(2, metric="manhattan").fit(np.eye(2))


@every_estimator
def test_a_memmap_is_normalised_block_by_block(estimator, tmp_path):
    X = blobs(100_000, 256, 3, np.float32)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = estimator(3, metric="cosine", max_iter=1, random_state=0, n_jobs=2)
    assert peak_bytes(lambda: model.fit(mapped)) < X.nbytes / 2
    assert fitted_bits(model) == fitted_bits(model.fit(X))


@every_estimator
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_own_distances_and_central_members(estimator, metric):
    X = np.tile(blobs(400, 4, 6) + 1, (2, 1))  # The first of two copies must be chosen.
    model = estimator(7, metric=metric, random_state=0).fit(X)
    own = naive.distances(X, model.cluster_centers_, metric)[np.arange(800), model.labels_]
    assert_allclose(model.center_distances(X), own, rtol=1e-9)
    expected = [np.where(model.labels_ == j, own, np.inf).argmin() for j in range(7)]
    assert model.central_members(X).tolist() == expected
    assert sorted(model.central_members(X[:1])) == [-1] * 6 + [0]


def test_own_distances_need_no_array_of_rows_by_clusters():
    X = blobs(50_000, 4, 6)
    model = fc.KMeans(500, init=X[:500], max_iter=1).fit(X)
    assert peak_bytes(lambda: (model.center_distances(X), model.central_members(X))) < 50 * len(X)
