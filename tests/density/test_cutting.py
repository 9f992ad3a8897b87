"""Subtractive and mountain clustering, and the start that the first gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import fastcluster_nb as fc
from benchmarks import naive

from ..helpers import blobs, column, fitted_bits, peak_bytes


class TestSubtractive:
    def test_the_worked_case(self):
        model = fc.SubtractiveClustering().fit(column([0, 1, 2.5, 10, 11]))
        assert_allclose(model.potentials_, [2.3137, 2.6188, 2.1809, 1.8768, 1.8762], atol=5e-5)
        assert model.cluster_centers_.ravel().tolist() == [1, 11]
        assert model.center_potentials_[1] / model.center_potentials_[0] == pytest.approx(
            0.7162, abs=5e-5
        )
        assert_allclose(model.sigmas_, [0.5 * 11 / 8**0.5])

    @pytest.mark.parametrize(("n", "d"), [(17, 1), (300, 2), (4200, 2), (500, 3), (333, 12)])
    @pytest.mark.parametrize(
        ("radius", "squash", "accept", "reject"),
        [(0.5, 1.25, 0.5, 0.15), (0.15, 1.5, 0.2, 0.2), (0.3, 0.6, 0.95, 0.05)],
    )
    def test_it_matches_the_textbook(self, n, d, radius, squash, accept, reject, route):
        X, radii = blobs(n, d, 5) * np.arange(1, d + 1), radius * np.linspace(1, 1.3, d)
        settings = {"squash_factor": squash, "accept_ratio": accept, "reject_ratio": reject}
        model = fc.SubtractiveClustering(None, radii, **settings).fit(X)
        centers, potentials = naive.subtractive(X, radii, squash, accept, reject)
        assert_allclose(model.potentials_, potentials, rtol=1e-11)
        if d < 12 or radius == 0.5:  # Lone rows tie to the last bits.
            assert_array_equal(model.center_indices_, centers)
        U = naive.unit_cube(X) / radii
        assert_array_equal(model.labels_, naive.nearest(U, U[model.center_indices_]))

    def test_a_count_overrides_the_ratios_until_no_potential_is_left(self):
        X = blobs(300, 2, 3)
        expected = naive.subtractive(X, 0.2, accept=0, reject=0)[0]
        assert_array_equal(fc.SubtractiveClustering(6, 0.2).fit(X).center_indices_, expected[:6])
        with pytest.warns(ConvergenceWarning, match="radius is too large"):
            assert_array_equal(fc.SubtractiveClustering(299, 0.2).fit(X).center_indices_, expected)

    def test_given_bounds_clip_the_rows(self):
        X, bounds = blobs(300, 2, 3), np.array([[-2.0, -3], [2, 1]])
        model = fc.SubtractiveClustering(bounds=bounds).fit(X)
        clipped = fc.SubtractiveClustering().fit(X.clip(*bounds))
        assert_array_equal(model.cluster_centers_, clipped.cluster_centers_)

    def test_a_constant_feature_has_matlabs_width(self):
        model = fc.SubtractiveClustering().fit([[0, 9], [1, 9]])
        assert_allclose(model.sigmas_[1], 0.5 * 2e-4 * 10 / 8**0.5)

    @pytest.mark.parametrize("k", [3, None])
    def test_the_search_for_a_radius_is_the_textbooks(self, k):
        X = load_iris().data
        U, ratios = naive.unit_cube(X), {"accept": 0, "reject": 0} if k else {}
        radii = np.sqrt(8 * U.var(axis=0).sum()) * 2 ** (-np.arange(24) / 4)
        found = [naive.subtractive(X, r, most=k or 21, **ratios)[0] for r in radii]
        model = fc.SubtractiveClustering(k, "auto").fit(X)
        rung = np.abs(radii - model.radius_).argmin()
        assert_array_equal(model.center_indices_, found[rung])
        if k:
            errors = [
                naive.sq_distances(U, U[c]).min(1).sum() if len(c) == k else np.inf for c in found
            ]
            assert rung == np.argmin(errors)
            assert adjusted_rand_score(load_iris().target, model.labels_) > 0.7
        else:
            assert len(found[rung - 1]) == len(found[rung]) == len(found[rung + 1]) >= 2

    def test_the_search_finds_clusters_of_uneven_sizes(self):
        y = np.repeat([0, 1, 2], [300, 60, 30])
        X = blobs(390, 2, 1) + 15 * np.eye(3, 2)[y]
        assert adjusted_rand_score(y, fc.SubtractiveClustering(3, "auto").fit_predict(X)) == 1


class TestMountain:
    @pytest.mark.parametrize("sizes", [[10], [10, 10], [3, 17, 5], [2] * 9, [70, 70]], ids=str)
    @pytest.mark.parametrize(
        ("kernel", "metric"), [("exponential", "euclidean"), ("gaussian", "sqeuclidean")]
    )
    def test_it_matches_the_textbook(self, sizes, kernel, metric):
        X = blobs(1100, len(sizes), 5)
        model = fc.MountainClustering(None, sizes, alpha=9, beta=7, kernel=kernel).fit(X)
        centers, heights = naive.mountain(X, sizes, 9, 7, metric=metric)
        assert_allclose(model.potentials_, heights, rtol=1e-11)
        assert_allclose(model.cluster_centers_, centers, atol=1e-12)
        assert_array_equal(model.nodes_[heights.argmax()], model.cluster_centers_[0])

    def test_a_grid_that_is_too_large_is_refused(self):
        with pytest.raises(
            ValueError, match=r"784 features make 10\^784.0 nodes.*SubtractiveClustering"
        ):
            fc.MountainClustering().fit(blobs(5, 784, 2))

    def test_a_memmap_is_not_copied(self, tmp_path):
        X, model = (
            np.asfortranarray(blobs(3_000_000, 5, 3, np.float32)),
            fc.MountainClustering(2, 2),
        )
        np.save(tmp_path / "X.npy", X)
        mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
        assert peak_bytes(lambda: model.fit(mapped)) < X.nbytes * 0.6
        assert fitted_bits(model) == fitted_bits(fc.MountainClustering(2, 2).fit(X))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fc.SubtractiveClustering(radius=0), "radius"),
        (fc.SubtractiveClustering(radius=[1, -1]), "radius"),
        (fc.SubtractiveClustering(radius=[1]), r"expected \(2,\)"),
        (fc.SubtractiveClustering(squash_factor=0), "squash_factor"),
        (fc.SubtractiveClustering(accept_ratio=0.1), "reject_ratio <= accept_ratio"),
        (fc.SubtractiveClustering(bounds=[[0, 1], [1, 1]]), "no width in column 1"),
        (fc.MountainClustering(grid_size=1), "grid_size"),
        (fc.MountainClustering(grid_size=[3]), "grid_size has shape"),
        (fc.MountainClustering(alpha=0), "alpha"),
        (fc.MountainClustering(alpha=1e9, bounds=[[-99, -99], [99, 99]]), "no row reaches"),
        (fc.MountainClustering(threshold=2), "threshold"),
        (fc.MountainClustering(kernel="flat"), "kernel"),
    ],
)
def test_bad_parameters_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(blobs(20, 2, 2))


STARTED = [
    lambda k: fc.KMeans(k, init="subtractive"),
    lambda k: fc.FuzzyCMeans(k, init="subtractive"),
    lambda k: fc.GaussianMixture(k, init_params="subtractive"),
]


class TestStart:
    @pytest.mark.parametrize("make", STARTED)
    @pytest.mark.parametrize("n", [900, 12_000])
    def test_it_finds_the_clusters_with_no_seed(self, make, n):
        y = np.arange(n) % 9
        X = blobs(n, 2, 1) + 15 * np.column_stack([y % 3, y // 3])
        assert fitted_bits(model := make(9).fit(X)) == fitted_bits(make(9).fit(X))
        assert adjusted_rand_score(y, model.labels_) == 1

    def test_it_is_the_estimators_centres(self):
        X = load_iris().data
        start = fc.SubtractiveClustering(4, "auto").fit(X).cluster_centers_
        named, given = (
            fc.KMeans(4, init=init, max_iter=1).fit(X) for init in ("subtractive", start)
        )
        assert fitted_bits(named) == fitted_bits(given)

    def test_when_the_peaks_run_out_other_rows_serve(self):
        assert fc.KMeans(300, init="subtractive").fit(blobs(300, 1, 2)).inertia_ == 0

    def test_sparse_rows_are_refused(self):
        with pytest.raises(ValueError, match="dense"):
            fc.KMeans(2, init="subtractive").fit(sparse.eye_array(4))
