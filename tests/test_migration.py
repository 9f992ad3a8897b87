"""Calls that work in scikit-learn work here, and give the same answers."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist, minkowski
from sklearn import datasets, manifold, metrics

import fastcluster_nb as fc

LLE = fc.LocallyLinearEmbedding
ROLL = datasets.make_swiss_roll(400, noise=0.05, random_state=0)[0]
WORDS = sparse.random_array((60, 30), density=0.1, format="csr", rng=0)
TOPICS = np.arange(60) % 3
other_methods = pytest.mark.parametrize("method", ["modified", "ltsa", "hessian"])


def angle(one, other):
    return linalg.subspace_angles(one, other).max()


@pytest.mark.parametrize("make", [fc.KMeans, fc.MiniBatchKMeans])
def test_a_filter_for_the_warning_of_given_centres_still_matches(make):
    with pytest.warns(RuntimeWarning, match="^Explicit initial center position passed"):
        make(2, init=ROLL[:2], n_init=3).fit(ROLL)


class TestSilhouette:
    @pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.dok_array])
    @pytest.mark.parametrize("metric", ["l2", "sqeuclidean", "cosine", "l1", "chebyshev"])
    def test_sparse_rows_score_as_dense_ones(self, form, metric):
        X, weights = form(WORDS.multiply(np.arange(60)[:, None] > 5)), np.arange(60) % 4
        dense = X.toarray()
        found = fc.silhouette_samples(X, TOPICS, metric=metric, sample_weight=weights)
        expected = fc.silhouette_samples(dense, TOPICS, metric=metric, sample_weight=weights)
        np.testing.assert_allclose(found, expected, atol=1e-12)
        np.testing.assert_array_equal(X.toarray(), dense)

    @pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
    def test_wide_rows_stay_sparse(self, metric):
        parts = WORDS.data, WORDS.indices.astype(np.int64), WORDS.indptr.astype(np.int64)
        wide = sparse.csr_array(parts, shape=(60, 10**6)).astype(np.float32)
        found = fc.silhouette_samples(wide, TOPICS, metric=metric)
        expected = fc.silhouette_samples(WORDS.toarray(), TOPICS, metric=metric)
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, atol=1e-6)

    def test_sparse_rows_far_from_zero_lose_no_digits(self):
        far = sparse.hstack([WORDS, np.full((60, 1), 1.7e9)])
        expected = metrics.silhouette_score(WORDS, TOPICS)
        assert fc.silhouette_score(far, TOPICS) == pytest.approx(expected)

    def test_mostly_filled_rows_give_the_bits_of_dense_ones(self):
        X = ROLL[:60].astype(np.float32)
        assert fc.silhouette_score(sparse.coo_array(X), TOPICS) == fc.silhouette_score(X, TOPICS)

    def test_a_sparse_matrix_of_distances(self):
        matrix = sparse.csr_array(cdist(ROLL[:60], ROLL[:60]))
        found = fc.silhouette_score(matrix, TOPICS, metric="precomputed")
        assert found == pytest.approx(metrics.silhouette_score(ROLL[:60], TOPICS))

    def test_a_bad_sparse_entry_is_named(self):
        with pytest.raises(ValueError, match="NaN at row 1, column 1"):
            fc.silhouette_score(sparse.csr_array(np.diag([0, np.nan, 0])), [0, 0, 1])

    def test_keywords_reach_a_function(self):
        arguments = {"X": ROLL[:60], "labels": TOPICS, "metric": minkowski, "p": 3, "w": [1, 2, 5]}
        expected = metrics.silhouette_score(**arguments)
        assert fc.silhouette_score(**arguments) == pytest.approx(expected)
        with pytest.raises(TypeError, match="unexpected keyword argument 'w'"):
            fc.silhouette_samples(**arguments | {"metric": "minkowski"})


class TestLle:
    @other_methods
    @pytest.mark.parametrize("solver", ["dense", "auto", "lobpcg"])
    @pytest.mark.parametrize("width", [3, 20])
    def test_methods_match(self, method, solver, width):
        X = np.hstack([ROLL, np.random.default_rng(0).normal(0, 0.05, (400, width - 3))])
        ours = LLE(12, method=method, eigen_solver=solver).fit(X)
        theirs = manifold.LocallyLinearEmbedding(n_neighbors=12, method=method)
        theirs.set_params(eigen_solver="dense").fit(X)
        assert angle(ours.embedding_, theirs.embedding_) < 1e-4
        assert ours.reconstruction_error_ == pytest.approx(theirs.reconstruction_error_, rel=1e-4)
        assert angle(ours.transform(X[:50] + 0.01), theirs.transform(X[:50] + 0.01)) < 1e-3

    @pytest.mark.parametrize("method", ["ltsa", "hessian"])
    def test_a_plane_is_recovered_with_an_outlier_and_repeats(self, method):
        plane = np.vstack([np.random.default_rng(0).random((400, 2)), [[1.5, 1.5]]])
        found = LLE(10, method=method).fit_transform(np.vstack([plane, plane]) @ ROLL[:2])
        assert angle(found[:401], plane - plane.mean(axis=0)) < 1e-6

    @other_methods
    def test_parts_are_embedded_one_by_one(self, method):
        with pytest.warns(UserWarning, match="2 parts"):
            both = LLE(12, method=method).fit_transform(np.vstack([ROLL, ROLL + 1000]))[:400]
        assert angle(both - both.mean(axis=0), LLE(12, method=method).fit_transform(ROLL)) < 1e-5

    @other_methods
    def test_too_few_neighbours_or_features_are_refused(self, method):
        with pytest.raises(ValueError, match="n_neighbors must be at least"):
            LLE(1, method=method).fit(ROLL)
        with pytest.raises(ValueError, match="exceeds n_features=3"):
            LLE(20, 4, method=method).fit(ROLL)
