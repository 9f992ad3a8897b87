"""The steps of EM against the textbook, by every path."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import fastcluster_nb as fc
from fastcluster_nb._base.progress import Progress
from fastcluster_nb._engine import sweep
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows
from fastcluster_nb._kmeans.points import Points
from fastcluster_nb._mixture import passes
from fastcluster_nb._mixture.em import EmSettings, best_ascent
from fastcluster_nb._mixture.gaussians import Form
from fastcluster_nb._mixture.maximisation import Maximiser
from fastcluster_nb._mixture.starts import METHODS, MixtureStart

from ..helpers import blobs, fitted_bits, joint_log_densities, peak_bytes
from ..shares import on_shares
from .cases import (
    assert_close,
    assert_matches_the_textbook,
    every_type,
    fixed_steps,
    matrices,
    may_not_converge,
)

pytestmark = may_not_converge
EDGES = [(1, 1, 5), (2, 3, 63), (3, 9, 257), (7, 4, 1025), (8, 5, 300), (9, 2, 511), (16, 8, 700)]
EDGES += [(17, 3, 600), (33, 2, 900), (50, 17, 3001)]


def check_sizes_around_the_edges(kind, monkeypatch):
    for most_listed in (0.0, 2.0):  # Every component from the panels, and every one by a list.
        monkeypatch.setattr(passes, "_most_listed", lambda *_, share=most_listed: share)
        for d, k, n in EDGES:
            X, weights = blobs(n, d, 3, spread=1), np.random.default_rng(0).random(n)
            weights[1::7] = 0
            model = fc.GaussianMixture(**fixed_steps(X, k, kind, 2, reg_covar=0.01))
            assert_matches_the_textbook(model, X, weights)
            joint = joint_log_densities(model, X)
            assert_array_equal(model.predict(X), joint.argmax(axis=1))
            assert_allclose(model.score_samples(X), logsumexp(joint, axis=1), rtol=1e-11)
            assert_allclose(model.predict_proba(X), softmax(joint, axis=1), rtol=1e-9, atol=1e-300)


def test_full_matrices_at_sizes_around_the_edges(monkeypatch):
    check_sizes_around_the_edges("full", monkeypatch)


@pytest.mark.parametrize("kind", ["tied", "diag", "spherical"])
def test_other_types_at_sizes_around_the_edges(kind, monkeypatch):
    check_sizes_around_the_edges(kind, monkeypatch)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_float32_rows_are_summed_in_float64(kind):
    X = blobs(20_000, 5, 3, np.float32) + 1000
    model = fc.GaussianMixture(**fixed_steps(X, 3, kind, 5))
    assert_matches_the_textbook(model, X, tolerance=1e-7)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert getattr(model, name).dtype == np.float32
    assert model.predict_proba(X).dtype == model.score_samples(X).dtype == np.float32


@every_type
def test_the_likelihood_never_falls_without_a_regulariser(kind):
    X = blobs(3000, 6, 5, spread=1.5) + 1e6
    bounds = fc.GaussianMixture(**fixed_steps(X, 7, kind, 150, reg_covar=0)).fit(X).lower_bounds_
    assert np.diff(bounds).min() > -1e-12
    assert bounds[-1] > bounds[0] + 0.5


@every_type
def test_means_that_move_far_keep_their_variances(kind):
    X = blobs(500, 3, 1)
    start = fixed_steps(X, 1, kind, 1, means_init=np.full((1, 3), 1e9))
    assert_matches_the_textbook(fc.GaussianMixture(**start), X)


def test_a_component_that_loses_nearly_all_its_weight_is_still_measured():
    X = blobs(2000, 1, 1, spread=0)
    start = fixed_steps(X, 2, "full", 1, means_init=np.array([[0.0], [13.0]]))
    model = fc.GaussianMixture(**start)
    assert_matches_the_textbook(model, X)
    assert model.weights_[1] < 1e-15


def test_tied_components_far_apart_match_the_textbook():
    X = blobs(900, 20, 3, spread=1e7)
    means = fc.KMeans(3, random_state=0).fit(X).cluster_centers_
    start = fixed_steps(X, 3, "tied", 3, means_init=means, precisions_init=np.eye(20))
    model = fc.GaussianMixture(**start).fit(X)
    gaps = X - means[model.labels_]
    assert_close(matrices(model)[0], gaps.T @ gaps / 900 + 1e-6 * np.eye(20), 1e-8)


@every_type
def test_an_ordinary_step_is_one_pass(kind, monkeypatch):
    calls, add_up = [], passes.MixturePasses.add_up
    monkeypatch.setattr(passes.MixturePasses, "add_up", lambda *a: calls.append(0) or add_up(*a))
    X = blobs(2000, 5, 4)
    fc.GaussianMixture(**fixed_steps(X, 4, kind, 10)).fit(X)
    assert len(calls) == 10 + (kind == "tied")  # Which takes the spread of all rows once.


@pytest.mark.parametrize("kind", ["tied", "diag"])
def test_same_bits_at_any_thread_count(kind, monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    X = blobs(9001, 70, 5, spread=0.3)
    fits = [fc.GaussianMixture(**fixed_steps(X, 6, kind, 4), n_jobs=n).fit(X) for n in (1, 2, 3)]
    assert fitted_bits(fits[0]) == fitted_bits(fits[1]) == fitted_bits(fits[2])


@pytest.mark.parametrize("method", METHODS)
def test_no_start_holds_rows_times_components(method):
    X = blobs(100_000, 2, 3)
    model = fc.GaussianMixture(200, max_iter=1, init_params=method, random_state=0, n_jobs=2)
    assert peak_bytes(lambda: model.fit(X)) < 8 * 100_000 * 200 / 6


def fit(rows, kind, method):
    maximiser = Maximiser(rows, Form(kind, 4, rows.n_features), None, 1)
    settings = EmSettings(MixtureStart(method, None, None, None), 2, 4, 0.0, 0)
    return best_ascent(Points(rows, 100.0, 1), maximiser, settings, Progress())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["full", "tied"])
def test_every_supplier_gives_the_same_fit(kind, method):
    X = blobs(13_001, 3, 4, spread=2)

    def run(rows):
        return fit(rows, kind, method).estimate.covariances

    expected = run(ArrayRows(X))
    assert_array_equal(run(SlicedRows(X, X.dtype, block_bytes=1)), expected)
    for found in on_shares(run, X, [3000, 3000, 9000]):
        assert_close(found, expected, 1e-9)
