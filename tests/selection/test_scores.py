import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import load_iris

import fastcluster_nb as fc
from fastcluster_nb._base.inputs import Data
from fastcluster_nb._kmeans.points import points_to_fit
from fastcluster_nb._selection import sampling
from fastcluster_nb._selection.dispersion import measure_dispersion
from fastcluster_nb._selection.sampling import fixed_sample, sample_widths
from fastcluster_nb._selection.scores import count_parameter, objective_of, sampled_silhouette

X, Y = load_iris(return_X_y=True)
REPEATS = np.arange(len(X)) % 4


def dispersion(X, labels, weights=None):
    data = Data(X, weights, 2, accepts_sparse=True)
    return measure_dispersion(points_to_fit(data, "euclidean", 2), labels)


def expected_dispersion(X, labels):
    return pytest.approx(
        (metrics.calinski_harabasz_score(X, labels), metrics.davies_bouldin_score(X, labels))
    )


def test_objectives():
    means, fuzzy, mixture = (
        kind(3, random_state=0).fit(X) for kind in (fc.KMeans, fc.FuzzyCMeans, fc.GaussianMixture)
    )
    assert objective_of(means) == ("inertia", means.inertia_)
    assert objective_of(fuzzy) == ("objective", fuzzy.objective_)
    assert objective_of(mixture) == ("log_likelihood", mixture.score(X))
    assert objective_of(fc.DensityPeaks(3).fit(X)) is None


def test_count_parameters():
    assert count_parameter(fc.SpectralClustering()) == "n_clusters"
    assert count_parameter(fc.GaussianMixture()) == "n_components"
    for kind in fc.LVQ, fc.MeanShift, fc.LocallyLinearEmbedding, fc.LaplacianEigenmaps:
        assert count_parameter(kind()) is None


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_dispersion(form):
    assert dispersion(form(X), 2 * Y) == expected_dispersion(X, Y)
    repeated = X.repeat(REPEATS, axis=0), Y.repeat(REPEATS)
    assert dispersion(form(X), Y, REPEATS) == expected_dispersion(*repeated)
    assert dispersion(form(X), Y, Y > 0) == expected_dispersion(X[50:], Y[50:])


def test_dispersion_far_from_zero_and_undefined():
    assert dispersion(X + 1e8, Y) == expected_dispersion(X, Y)
    assert np.isnan([dispersion(X, 0 * Y), dispersion(X[:3], np.arange(3))]).all()
    assert dispersion(Y[:, None] * 1.0, Y) == (np.inf, 0)


@pytest.mark.parametrize(
    ("form", "metric"),
    [(np.asarray, "euclidean"), (sparse.csr_array, "euclidean"), (sparse.coo_array, "cosine")],
)
def test_small_silhouettes_are_exact(form, metric):
    model = fc.KMeans(metric=metric)
    expected = metrics.silhouette_score(X, Y, metric=metric)
    assert sampled_silhouette(model, form(X), Y) == pytest.approx(expected)
    expected = metrics.silhouette_score(X.repeat(REPEATS, 0), Y.repeat(REPEATS), metric=metric)
    assert sampled_silhouette(model, form(X), Y, sample_weight=REPEATS) == pytest.approx(expected)


def test_noise_is_left_out_unless_it_is_a_class():
    expected = pytest.approx(metrics.silhouette_score(X[50:], Y[50:]))
    assert sampled_silhouette(fc.MeanShift(), X, Y - 1) == expected
    assert sampled_silhouette(fc.KMedoids(metric="precomputed"), cdist(X, X), Y - 1) == expected
    for classes in Y - 1, np.array(["a", "b", "c"])[Y]:
        found = sampled_silhouette(fc.LVQ(), X, classes)
        assert found == pytest.approx(metrics.silhouette_score(X, Y))


def test_silhouette_in_scaled_features():
    model = fc.SubtractiveClustering(3).fit(X)
    expected = metrics.silhouette_score(X / np.ptp(X, axis=0), model.labels_)
    assert sampled_silhouette(model, X, model.labels_) == pytest.approx(expected)


def test_undefined_silhouettes():
    for labels in 0 * Y, 0 * Y - 1, np.minimum(Y - 1, 0), np.arange(len(X)):
        assert sampled_silhouette(fc.KMeans(), X, labels) is None
    matrix = cdist(X, X) + 1
    assert sampled_silhouette(fc.SpectralClustering(affinity="precomputed"), matrix, Y) is None
    assert sampled_silhouette(fc.KMedoids(metric="precomputed"), matrix, Y) is None
    assert sampled_silhouette(fc.MultiTaskMultiViewClustering(3), [{"a": X}], [Y]) is None


def test_the_sample_is_fixed_and_spread():
    rows = fixed_sample(10**10, 1000)
    assert_array_equal(rows // 10**7, np.arange(1000))
    assert 400 < np.count_nonzero(rows % 2) < 600
    for labels in Y, Y // 2:
        assert_array_equal(sample_widths(X, labels, sample_size=20).rows, fixed_sample(150, 20))


@pytest.mark.parametrize("pool", [15_000, 1 << 20])
def test_sampled_silhouettes_are_nearly_unbiased(monkeypatch, pool):
    monkeypatch.setattr(sampling, "_POOL_ROWS", pool)
    rows = np.random.default_rng(0).random((20_000, 4))
    labels = fc.KMeans(30, random_state=0).fit_predict(rows)
    widths = sample_widths(rows, labels, sample_size=300)
    exact = sampling.Silhouettes(rows, labels, "euclidean", None, None, None).widths(widths.rows)
    assert 0 < abs(widths.mean() - exact.mean()) < 0.003
