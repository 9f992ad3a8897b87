"""The default regulariser, and data on which covariances go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import fastcluster_nb as fc
from fastcluster_nb._mixture.starts import METHODS

from ..helpers import blobs, column, is_same_partition
from .cases import assert_close, every_type, fixed_steps, may_not_converge, variances


def fit(X, k, kind="full", **parameters):
    return fc.GaussianMixture(k, covariance_type=kind, random_state=0, **parameters).fit(X)


def noise(n, d):
    return np.random.default_rng(0).standard_normal((n, d))


def test_two_lone_rows_have_just_the_regulariser():
    model = fit(column([9999, 0], np.float32), 2, "diag", reg_covar=0.1)
    assert_array_equal(model.covariances_, np.float32([[0.1], [0.1]]))


@every_type
@pytest.mark.parametrize("offsets", [[1e8], [0, 1e8], [1e8, 2e8], [0, 1e11]])
def test_unit_clusters_far_from_zero_and_each_other(kind, offsets):
    X = noise(4000, 3) + np.resize(offsets, 4000)[:, None]
    assert_allclose(variances(fit(X, len(offsets), kind)), 1, rtol=0.1)


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_a_tight_cluster_is_not_swamped_by_a_broad_one(kind):
    X = np.vstack([noise(1000, 2) * 1e-3, noise(1000, 2) * 100 + 1e4])
    assert_allclose(np.sort(variances(fit(X, 2, kind)), axis=0), [[1e-6] * 2, [1e4] * 2], rtol=0.1)


@pytest.mark.parametrize(("kind", "dtype"), [("full", "f4"), ("full", "f8"), ("tied", "f8")])
@pytest.mark.parametrize("reg_covar", ["auto", 1e-6])
def test_collinear_columns_fit(kind, dtype, reg_covar):
    X = (noise(1000, 1) * 1000 * [1, 2, 3, 1]).astype(dtype)
    model = fit(X, 3, kind, reg_covar=reg_covar)
    assert_array_equal(model.predict(X), model.labels_)
    assert np.linalg.matrix_rank(model.sample(50)[0], 30) == 1


@every_type
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-5, 1e-100, 1e100])
def test_the_scale_of_the_data_does_not_matter(kind, method, scale):
    X = blobs(400, 2, 2, spread=10)
    plain, scaled = (fit(data, 2, kind, init_params=method) for data in (X, X * scale))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert_allclose(variances(scaled), variances(plain) * scale**2, rtol=1e-6)


@may_not_converge
@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_each_feature_has_its_own_units(kind):
    X, units = blobs(600, 3, 3), np.array([1e-9, 1, 1e9])
    plain, scaled = (
        fc.GaussianMixture(**fixed_steps(data, 3, kind, 20, reg_covar="auto")).fit(data)
        for data in (X, X * units)
    )
    assert_allclose(variances(scaled), variances(plain) * units**2, rtol=1e-8)


@every_type
def test_on_ordinary_data_it_is_as_slight_as_scikit_learns(kind):
    X = load_iris().data
    assert_close(fit(X, 3, kind).covariances_, fit(X, 3, kind, reg_covar=1e-6).covariances_, 1e-4)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
@pytest.mark.parametrize("constant", [0.0, 1e-30, 0.1, 1e30])
@may_not_converge
def test_a_constant_feature_tells_nothing_apart_wherever_the_means_start(kind, constant):
    X = blobs(500, 2, 3, spread=2)
    wider = np.column_stack([X, np.full(500, constant)])
    start = fixed_steps(np.column_stack([X, np.ones(500)]), 3, kind, 8, reg_covar="auto")
    start["means_init"][:, 2] = 1.5 * constant + 0.7 if constant < 1 else constant
    model = fc.GaussianMixture(**start).fit(wider)
    plain = fc.GaussianMixture(**fixed_steps(X, 3, kind, 8, reg_covar="auto")).fit(X)
    assert (model.means_[:, 2] == constant).all()
    assert_allclose(model.predict_proba(wider + np.eye(3)[2]), plain.predict_proba(X), atol=1e-7)


@every_type
def test_repeated_rows_give_a_finite_model(kind):
    X = np.repeat(noise(4, 3), 30, axis=0)
    assert is_same_partition(fit(X, 4, kind).labels_, np.arange(120) // 30)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(4\)"):
        model = fit(X, 6, kind)
    assert is_same_partition(model.predict(X + 1e-3), np.arange(120) // 30)


def test_a_lone_row_gains_no_more_by_collapsing_than_in_scikit_learn():
    model = fit(np.vstack([noise(500, 2), [[50, 50]]]), 2)
    assert_allclose(variances(model).min(axis=0), 1e-6, rtol=0.2)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_discrete_features_converge(kind):
    model = fit(load_digits().data, 10, kind)
    assert model.converged_
    assert model.log_likelihood_ > model.lower_bounds_[0]


@every_type
def test_an_explicit_zero_that_leaves_a_singular_covariance_is_named(kind):
    with pytest.raises(ValueError, match=r'ill-defined.*reg_covar=0.0.*Use reg_covar="auto"'):
        fit(column([1, 1, 5, 5]), 2, kind, reg_covar=0)


def test_parameters_beyond_float32_stay_float64():
    X = (blobs(300, 2, 2, spread=10) * 1e-25).astype(np.float32)
    model = fit(X, 2)
    assert model.precisions_.dtype == np.float64
    assert_allclose(variances(model), 1e-50, rtol=0.3)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "score_samples", "score"])
def test_a_row_whose_likelihood_overflows_is_named(method):
    model = fit(blobs(100, 2, 2) * 1e-100, 2)
    with pytest.raises(ValueError, match=r"Row 1 of X .* overflows"):
        getattr(model, method)([[0, 0], [1e100, -1e100]])


@pytest.mark.parametrize("d", [3, 10, 50])
def test_collinear_features_favour_no_component(d):
    X, y = make_blobs(1000, 2, centers=[[0, 0], [0, 5]], cluster_std=[0.4, 1.5], random_state=0)
    assert adjusted_rand_score(y, fit(X @ noise(2, d), 2).labels_) > 0.97


@pytest.mark.parametrize("d", [3, 17])
def test_collinear_features_converge_as_the_one_behind_them_does(d):
    x = noise(2000, 1) * 1000
    model = fit(x * np.arange(1, d + 1), 5)
    assert model.n_iter_ == fit(x, 5).n_iter_
    assert np.diff(model.lower_bounds_).min() > 0


@pytest.mark.parametrize(("kind", "least"), [("full", 0.55), ("diag", 0.3)])
def test_discrete_features_cluster_well_at_any_scale_of_the_weights(kind, least):
    X, y = load_digits(return_X_y=True)
    model = fit(X, 10, kind)
    assert adjusted_rand_score(y, model.labels_) > least
    assert_array_equal(clone(model).fit_predict(X, sample_weight=2.0**-20), model.labels_)


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", [87, 246])
def test_components_that_die_among_repeated_rows(seed):
    generator = np.random.RandomState(seed)
    X = generator.randn(3, 9)[generator.randint(3, size=65)]
    assert fc.GaussianMixture(9, init_params="random", random_state=seed).fit(X).converged_


@every_type
def test_a_fill_value_swamps_nothing(kind):
    model = fit(np.vstack([noise(1000, 2), np.full((3, 2), 1e36)]), 2, kind)
    assert_allclose(variances(model)[model.labels_[0]], 1, rtol=0.1)


def test_rounding_the_means_to_float32_costs_little():
    model = fit((noise(17, 1) * np.ones(8) + np.linspace(1e5, 1e6, 8)).astype(np.float32), 3)
    assert model.log_likelihood_ > model.lower_bound_ - 1
