"""Starts and comparisons that the mixture's tests share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import naive
from benchmarks.mixture import given_start

TYPES = ["full", "tied", "diag", "spherical"]
every_type = pytest.mark.parametrize("kind", TYPES)
may_not_converge = pytest.mark.filterwarnings("ignore:Best performing initialization did not")


def fixed_steps(X, k, kind, n_iter, **parameters):
    """Parameters for so many steps from some rows, for this package or for scikit-learn."""
    return given_start(X, k, kind) | {"max_iter": n_iter, "tol": 0, "reg_covar": 1e-6} | parameters


def matrices(model, name="covariances_"):
    return naive.as_matrices(getattr(model, name), model.covariance_type, *model.means_.shape)


def variances(model):
    return matrices(model).diagonal(axis1=1, axis2=2)


def assert_close(actual, expected, tolerance):
    """Relative to the largest entry, since some cancel to nothing."""
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_matches_the_textbook(model, X, sample_weight=None, tolerance=1e-9):
    kind, shape = model.covariance_type, model.means_init.shape
    covariances = np.linalg.inv(naive.as_matrices(model.precisions_init, kind, *shape))
    start = model.weights_init, model.means_init.astype(np.float64), covariances
    expected, bounds = naive.em(X, start, kind, model.max_iter, model.reg_covar, sample_weight)
    model.fit(X, sample_weight=sample_weight)
    for ours, theirs in zip((model.weights_, model.means_, matrices(model)), expected, strict=True):
        assert_close(ours, theirs, tolerance)
    assert_allclose(model.lower_bounds_, bounds, rtol=1e-9)
