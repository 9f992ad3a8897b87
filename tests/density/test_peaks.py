"""Density peaks against the textbook, by every route."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._density import cloud, gaussians
from fastcluster_nb._density.peaks import cutoff
from fastcluster_nb._density.peaks.densities import KERNELS

from ..helpers import blobs, column, failed_checks, fitted_bits, is_same_partition, peak_bytes

every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def assert_matches_the_textbook(model, D):
    """Densities to rounding, and all that follows from the model's own exactly."""
    if model.cutoff is None and model.kernel != "knn":
        assert model.cutoff_ == naive.cutoff_distance(D, model.neighbor_fraction)
    expected = naive.densities(D, model.kernel, model.cutoff_, model.n_neighbors)
    assert_allclose(model.density_, expected, rtol=1e-11, atol=1e-300)
    delta, parent = naive.separations(D, model.density_)
    assert_array_equal(model.parent_, parent)
    assert_array_equal(model.delta_, delta)
    if model.n_clusters:
        assert_array_equal(
            model.center_indices_, naive.peak_centers(model.density_, delta, model.n_clusters)
        )
    assert_labels_follow(model, D)


def assert_labels_follow(model, D):
    labels = naive.peak_labels(D, model.density_, model.center_indices_)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.halo_, naive.halo(D, model.density_, labels, model.cutoff_))


def exact_distances(X, **metric):
    distances, indices = fc.nearest_neighbors(X, X, len(X), **metric)
    return np.take_along_axis(distances, indices.argsort(axis=1), axis=1)


def test_the_worked_case():
    model = fc.DensityPeaks(2, cutoff=1.5).fit(column([0, 1, 2.5, 10, 11]))
    assert_allclose(model.density_, [0.7034, 1.0091, 0.4301, 0.6412, 0.6412], atol=5e-5)
    assert model.delta_.tolist() == [1, 9, 1.5, 9, 1]
    assert model.parent_.tolist() == [1, -1, 1, 1, 3]
    assert model.cluster_centers_.ravel().tolist() == [1, 10]
    assert not model.halo_.any()


@every_kernel
def test_sizes_around_the_edges(kernel, route):
    for n, d in [(2, 1), (7, 2), (16, 3), (33, 1), (65, 5), (257, 2), (700, 7), (1111, 2)]:
        X = blobs(n, d, 4)
        assert_matches_the_textbook(fc.DensityPeaks(min(n, 5), kernel).fit(X), cdist(X, X))


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff"])
@pytest.mark.parametrize("step", [1, 0.1])
@pytest.mark.parametrize("fraction", [0, 0.02, 0.4, 1])
def test_ties_and_repeats_on_a_lattice(kernel, step, fraction, route):
    X = np.round(blobs(900, 2, 4) * 2) * step
    assert_matches_the_textbook(fc.DensityPeaks(6, kernel, None, fraction).fit(X), cdist(X, X))


@pytest.mark.parametrize(
    "metric", [pytest.param("manhattan", marks=pytest.mark.seldom), "great_circle", "jaccard"]
)
def test_other_metrics(metric):
    X = blobs(500, 2, 4) if metric != "jaccard" else blobs(500, 60, 4, spread=1) > 0
    model = fc.DensityPeaks(4, metric=metric).fit(X)
    assert_matches_the_textbook(model, exact_distances(X, metric=metric))
    assert_array_equal(model.predict(X), model.labels_)


@every_kernel
@pytest.mark.parametrize("order", "CF")
def test_a_precomputed_matrix(kernel, order):
    X = blobs(600, 3, 4)
    D = np.asarray(cdist(X, X), order=order)
    model = fc.DensityPeaks(4, kernel, metric="precomputed").fit(D)
    assert_matches_the_textbook(model, D)
    assert model.cluster_centers_ is None
    assert_array_equal(
        model.predict(cdist(X + 0.5, X)), fc.DensityPeaks(4, kernel).fit(X).predict(X + 0.5)
    )
    assert_labels_follow(model.select_centers(center_indices=[5, 3, 99], X=D), D)
    with pytest.raises(ValueError, match="needs it again"):
        model.select_centers(center_indices=[5])


def test_scikit_learns_checks_of_a_precomputed_matrix():
    failed = failed_checks(fc.DensityPeaks(3, metric="precomputed"))
    assert {name for name, _ in failed} <= {"check_clustering"}  # It passes rows, not distances.


@pytest.mark.parametrize("sample", [[], [0.0] * 999, [1e9] * 999, np.linspace(0, 1, 999)], ids=len)
@pytest.mark.parametrize("room", [4, 1 << 21])
@pytest.mark.parametrize("fraction", [0, 0.02, 0.9])
def test_the_cutoff_is_exact_whatever_the_sample(sample, room, fraction, monkeypatch):
    monkeypatch.setattr(cutoff, "_sample_scores", lambda *_: np.array(sample))
    monkeypatch.setattr(cutoff, "_KEPT_PAIRS", room)
    X = blobs(400, 2, 3)
    found = fc.DensityPeaks(2, "cutoff", neighbor_fraction=fraction).fit(X).cutoff_
    assert found == naive.cutoff_distance(cdist(X, X), fraction)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_grid_gives_the_sums_of_the_pairs(d, monkeypatch):
    X = (
        np.vstack([blobs(1000, d, 3, spread=2), np.full((1, d), 20 / d**0.5), np.full((1, d), -25)])
        + 1e6
    )
    monkeypatch.setattr(
        gaussians, "grid_shape", lambda *a, plan=gaussians.grid_shape: plan(*a[:3], 1e9)
    )
    monkeypatch.setattr(gaussians, "_sum_pairs", lambda *_: pytest.fail("took the pairs"))
    model, *others = (fc.DensityPeaks(3, cutoff=0.8, n_jobs=n).fit(X) for n in (1, 3))
    assert_matches_the_textbook(model, cdist(X, X))
    assert 0 < model.density_[-2] < 1e-30
    assert fitted_bits(others[0]) == fitted_bits(model)


@every_kernel
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_integer_weights_are_repeats(kernel, metric):
    X, counts = blobs(400, 2, 4), np.random.default_rng(0).integers(4, size=400)
    given = cdist(X, X) if metric == "precomputed" else X
    weighted = fc.DensityPeaks(None, kernel, metric=metric).fit(given, sample_weight=counts)
    repeated = fc.DensityPeaks(None, kernel).fit(X.repeat(counts, axis=0))
    assert weighted.cutoff_ == repeated.cutoff_
    for name in ("density_", "labels_", "halo_"):
        assert_allclose(getattr(weighted, name).repeat(counts), getattr(repeated, name), rtol=1e-11)
    assert_array_equal(weighted.predict(given), weighted.labels_)
    assert not weighted.density_[counts == 0].any()


@every_kernel
def test_equal_small_weights_change_nothing(kernel):
    X = blobs(500, 2, 4)
    plain, light = (fc.DensityPeaks(4, kernel).fit(X, sample_weight=w) for w in (None, 2.0**-20))
    assert light.cutoff_ == plain.cutoff_
    assert_array_equal(light.parent_, plain.parent_)


@every_kernel
@pytest.mark.parametrize("n_neighbors", [3, 30])
def test_five_rows_ten_times_each(kernel, n_neighbors):
    X = blobs(5, 2, 5).repeat(10, axis=0)
    model = fc.DensityPeaks(5, kernel, n_neighbors=n_neighbors).fit(X)
    assert model.cutoff_ > 0
    assert np.isfinite(model.density_).all()
    assert is_same_partition(model.labels_, np.arange(50) // 10)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)"):
        model.select_centers(6)


FOUR = make_blobs(2000, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)


@every_kernel
@pytest.mark.parametrize("step", [1, 0.5])
def test_rounded_rows_are_not_each_a_cluster(kernel, step):
    assert fc.DensityPeaks(kernel=kernel).fit(np.round(FOUR[0] / step) * step).n_clusters_ == 4


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_one_much_repeated_row_does_not_collapse_the_cutoff(metric):
    X = np.vstack([FOUR[0][:1000], FOUR[0][:1].repeat(200, axis=0)])
    model = fc.DensityPeaks(4, metric=metric).fit(X if metric == "euclidean" else cdist(X, X))
    assert model.cutoff_ == naive.cutoff_distance(cdist(X, X)) > 0.3
    assert is_same_partition(model.labels_[:1000], FOUR[1][:1000])


def test_predict_keeps_to_the_fit():
    X, weights = column([0, 1, 5, 9, 10, 9.5]), [1, 1, 0, 1, 1, 1]
    model = fc.DensityPeaks(2, "cutoff", 1.5).fit(X, sample_weight=weights)
    assert_array_equal(model.set_params(metric="cosine").predict(X), model.labels_)


def test_equal_products_go_to_the_denser_row():
    model = fc.DensityPeaks(4, "cutoff", 8).fit(column([6, 13, 13, 23, 27, 28, 30, 32, 33, 39]))
    assert sorted(model.center_indices_) == [0, 1, 3, 4]


class TestSelection:
    X = blobs(800, 2, 6)

    @pytest.mark.parametrize(
        "choice",
        [
            {},
            {"n_clusters": 1},
            {"n_clusters": 90},
            {"min_density": 5, "min_delta": 1},
            {"min_delta": 1e9},
            {"n_clusters": 3, "min_density": 25},
            {"center_indices": [700, 3, 41, 500]},
        ],
        ids=str,
    )
    def test_choosing_again_equals_a_fit_and_walks_no_pairs(self, choice, monkeypatch):
        model, expected = fc.DensityPeaks(4).fit(self.X), fc.DensityPeaks(**choice).fit(self.X)
        monkeypatch.delattr(cloud.Cloud, "run")
        assert fitted_bits(model.select_centers(**choice)) == fitted_bits(expected)
        assert_labels_follow(model, cdist(self.X, self.X))
        assert_array_equal(model.predict(self.X), model.labels_)

    def test_thresholds_are_strict(self):
        model = fc.DensityPeaks(kernel="cutoff", min_density=10, min_delta=1).fit(self.X)
        assert_array_equal(
            np.sort(model.center_indices_),
            np.flatnonzero((model.density_ > 10) & (model.delta_ > 1)),
        )

    @every_kernel
    @pytest.mark.parametrize(("k", "d"), [(2, 2), (9, 2), (16, 4), (5, 30)])
    def test_clear_clusters_are_counted(self, kernel, k, d):
        centers = 12 * np.column_stack([np.arange(k) % 3, np.arange(k) // 3, np.zeros((k, d - 2))])
        X, y = make_blobs(150 * k, centers=centers, random_state=0)
        assert is_same_partition(fc.DensityPeaks(kernel=kernel).fit(X).labels_, y)


@every_kernel
def test_more_rows_than_32_bits_count_pairs_of_in_linear_memory(kernel):
    side = np.arange(260.0)
    X, model = (
        np.dstack(np.meshgrid(side, side)).reshape(-1, 2),
        fc.DensityPeaks(2, kernel, n_jobs=2),
    )
    assert peak_bytes(lambda: model.fit(X)) < 1200 * len(X)
    if kernel != "knn":
        ways = np.where(side > 0, 2, 1) * (260 - side)  # To lay out each offset along a side.
        squares, counts = (
            np.add.outer(side**2, side**2).ravel()[1:],
            np.outer(ways, ways).ravel()[1:] / 2,
        )
        order = np.argsort(squares)
        at = np.searchsorted(np.cumsum(counts[order]), round(0.02 * counts.sum()))
        assert model.cutoff_ == np.sqrt(squares[order[at]])


def test_progress_goes_to_stderr(capsys):
    fc.DensityPeaks(verbose=1).fit(load_iris().data)
    out, err = capsys.readouterr()
    assert out == ""
    assert all(stage in err for stage in ("cutoff", "density", "delta", "halo"))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"kernel": "flat"}, "kernel"),
        ({"cutoff": 0}, "cutoff"),
        ({"neighbor_fraction": 2}, "neighbor_fraction"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"min_delta": -1}, "min_delta"),
        ({"metric": max}, "metric"),
        ({"metric": "precomputed"}, "square"),
        ({"center_indices": [4]}, "rows from 0 to 3"),
        ({"center_indices": [0.5]}, "rows from 0 to 3"),
        ({"center_indices": [0, 3]}, "distinct rows"),
        ({"center_indices": [0], "n_clusters": 1}, "cannot be given with"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        fc.DensityPeaks(**parameters).fit(column([0, 1, 5, 0]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(np.triu, "symmetric"), (lambda D: np.exp(-D), "similarities"), (np.negative, "negative")],
)
def test_a_matrix_that_is_not_of_distances_is_refused(spoil, cause):
    X = blobs(100, 2, 2)
    with pytest.raises(ValueError, match=cause):
        fc.DensityPeaks(metric="precomputed").fit(spoil(cdist(X, X)))
