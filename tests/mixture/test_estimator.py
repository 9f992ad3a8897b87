"""`GaussianMixture` beside scikit-learn's, and what it adds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from threadpoolctl import threadpool_info

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget
from fastcluster_nb._mixture.starts import METHODS

from ..helpers import blobs, fitted_bits
from .cases import TYPES, assert_close, every_type, fixed_steps, matrices, may_not_converge

PARAMETERS = "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"
X = blobs(1500, 4, 5, spread=2)


def both(**parameters):
    return (module.GaussianMixture(**parameters) for module in (fc, mixture))


def assert_same_model(ours, theirs):
    for name in (*PARAMETERS, "lower_bound_"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-9)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)


def test_it_takes_scikit_learns_parameters():
    ours, theirs = (model.get_params() for model in both())
    assert ours == theirs | {"reg_covar": "auto", "n_jobs": None}


@every_type
@may_not_converge
def test_the_same_start_gives_scikit_learns_model_and_answers(kind):
    ours, theirs = (model.fit(X) for model in both(**fixed_steps(X, 6, kind, 25)))
    assert_same_model(ours, theirs)
    new = blobs(300, 4, 5, seed=1)
    assert_array_equal(ours.predict(new), theirs.predict(new), strict=True)
    for method in ("predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new), 1e-8, 1e-300)


@pytest.mark.parametrize(
    ("kind", "method"),
    [(t, m) for t in TYPES for m in METHODS[:4] if t != "tied" or m in ("kmeans", "random")],
)
def test_the_same_seed_gives_scikit_learns_restarts(kind, method):
    settings = {"covariance_type": kind, "init_params": method, "reg_covar": 1e-5}
    models = both(n_components=7, n_init=3, random_state=0, **settings)
    assert_same_model(*(model.fit(X) for model in models))


@pytest.mark.parametrize("part", ["weights_init", "means_init", "precisions_init"])
def test_one_given_part_replaces_that_of_the_start(part):
    given = {part: fixed_steps(X, 3, "full", 0)[part]}
    assert_same_model(
        *(m.fit(X) for m in both(n_components=3, reg_covar=0, random_state=0, **given))
    )


@every_type
def test_no_steps_leave_the_start(kind):
    start = fixed_steps(X, 3, kind, 0)
    model = fc.GaussianMixture(**start).fit(X)
    assert (model.n_iter_, model.converged_, model.lower_bound_) == (0, False, -np.inf)
    assert_array_equal(model.means_, start["means_init"])
    assert not np.shares_memory(model.weights_, start["weights_init"])
    assert_allclose(model.precisions_, start["precisions_init"])
    assert_allclose(matrices(model) @ matrices(model, "precisions_"), [np.eye(4)] * 3, atol=1e-12)


@may_not_converge
def test_a_warm_start_goes_on_as_in_scikit_learn():
    settings = {"reg_covar": 1e-6, "max_iter": 2, "n_init": 2, "warm_start": True}
    ours, theirs = both(n_components=6, random_state=0, **settings)
    for _ in range(15):
        assert_same_model(ours.fit(X), theirs.fit(X))
    assert ours.converged_
    with pytest.raises(ValueError, match="n_components is 2, but the fit to go on from has 6"):
        ours.set_params(n_components=2).fit(X)


def test_running_out_of_steps_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge in max_iter=1"):
        fc.GaussianMixture(3, max_iter=1).fit(X)


@every_type
@may_not_converge
def test_weights_are_repeats_and_their_scale_does_not_matter(kind):
    counts, start = np.random.default_rng(0).integers(4, size=len(X)), fixed_steps(X, 3, kind, 5)
    many = np.repeat(X, counts, axis=0)
    repeated = fc.GaussianMixture(**start).fit(many)
    for scale in (1e-30, 1e30, 1):
        weighted = fc.GaussianMixture(**start).fit(X, sample_weight=counts * scale)
        assert_same_model(weighted, repeated)
    for method in ("score", "bic", "aic"):
        expected = getattr(repeated, method)(many)
        assert getattr(weighted, method)(X, sample_weight=counts) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_rows_of_no_weight_take_no_part_in_a_start(method):
    model = fc.GaussianMixture(2, init_params=method, max_iter=0, random_state=0)
    model.fit(np.vstack([X + 1e9, X]), sample_weight=np.repeat([0, 1], len(X)))
    assert np.abs(model.means_).max() < 20


@every_type
def test_samples_have_the_models_moments(kind):
    ours = fc.GaussianMixture(3, covariance_type=kind, random_state=0).fit(X * [1, 2, 3, 4])
    rows, components = ours.sample(200_000)
    assert (np.diff(components) >= 0).all()
    found = naive.maximise(rows, np.eye(3)[components], "full", 0)
    for sampled, expected in zip(found, (ours.weights_, ours.means_, matrices(ours)), strict=True):
        assert_close(sampled, expected, 0.02)
    assert_array_equal(ours.set_params(n_jobs=1).sample(200_000)[0], rows)
    assert len(np.unique(rows[:, 0])) == len(rows)


def test_a_model_put_together_by_hand_answers_as_in_scikit_learn():
    source, models = fc.GaussianMixture(3, random_state=0).fit(X), list(both(n_components=3))
    for model in models:
        model.weights_, model.means_ = source.weights_, source.means_
        model.precisions_cholesky_ = np.linalg.cholesky(source.precisions_)  # The lower triangle.
    assert_allclose(*(model.score_samples(X) for model in models))
    assert_allclose(models[0].partial_fit(X).means_, source.means_, atol=0.1)


def test_the_limit_on_blas_threads_is_lifted_afterwards():
    fc.GaussianMixture(2).fit(X)
    before = threadpool_info()
    fc.GaussianMixture(2).fit(X).sample()
    assert threadpool_info() == before


def test_progress_goes_to_stderr(capsys):
    fc.GaussianMixture(2, n_init=2, verbose=1).fit(X)
    out, err = capsys.readouterr()
    assert (out, "EM 2/2" in err, "log-likelihood" in err) == ("", True, True)


class TestPartialFit:
    @every_type
    @may_not_converge
    def test_steps_are_those_of_stepwise_em(self, kind):
        model = fc.GaussianMixture(**fixed_steps(X, 3, kind, 0)).fit(X)
        shares = np.empty((0, 3))
        for t, batch in enumerate(np.split(X, 5), 1):
            rate = t**-0.6
            shares = np.vstack([shares * (1 - rate), model.predict_proba(batch) * rate])
            expected = naive.maximise(X[: len(shares)], shares, kind, 1e-6)
            model.partial_fit(batch)
            found = model.weights_, model.means_, matrices(model)
            for ours, theirs in zip(found, expected, strict=True):
                assert_close(ours, theirs, 1e-10)
            assert_array_equal(model.labels_, model.predict(batch))
        assert model.n_iter_ == 5

    @every_type
    @pytest.mark.parametrize("batch_rows", [1, 200])
    def test_a_stream_far_from_zero_comes_near_the_whole_fit(self, kind, batch_rows):
        rows = blobs(1200 if batch_rows == 1 else 10_000, 3, 3) + 1e8
        whole = fc.GaussianMixture(3, covariance_type=kind, random_state=0).fit(rows)
        model = fc.GaussianMixture(3, covariance_type=kind, random_state=0).partial_fit(rows[:200])
        for first in range(200, len(rows), batch_rows):
            model.partial_fit(rows[first : first + batch_rows])
        assert model.score(rows) > whole.score(rows) - 0.02

    @pytest.mark.parametrize("batch_rows", [4, 10, 32])
    def test_small_first_batches_starve_no_component(self, batch_rows):
        rows, model = blobs(1600, 5, 4), fc.GaussianMixture(4, random_state=0)
        for batch in np.split(rows, 1600 // batch_rows):
            model.partial_fit(batch)
        assert (
            model.score(rows) > fc.GaussianMixture(4, random_state=0).fit(rows).score(rows) - 0.05
        )

    def test_edited_attributes_are_a_new_start(self):
        model = fc.GaussianMixture(3, random_state=0).fit(X).set_params(n_components=2)
        model.weights_, model.means_ = np.full(2, 0.5), model.means_[:2] + 100
        model.precisions_cholesky_ = model.precisions_cholesky_[:2]
        assert model.partial_fit(X[:200] + 100).means_.min() > 90

    def test_a_small_batch_does_not_undo_a_fit(self):
        model = fc.GaussianMixture(5, random_state=0).fit(X)
        assert model.log_likelihood_ - model.partial_fit(X[:2]).score(X) < 1e-3

    def test_a_bad_batch_leaves_the_model_as_it_was(self):
        model = fc.GaussianMixture(2, random_state=0).partial_fit(X)
        before = fitted_bits(model)
        for bad, cause in (X[:, :2], "features"), (X * np.nan, "NaN"):
            with pytest.raises(ValueError, match=cause):
                model.partial_fit(bad)
        with pytest.raises(ValueError, match="shape"):
            model.set_params(covariance_type="diag").partial_fit(X)
        assert fitted_bits(model) == before


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 2000}, "n_samples=1500"),
        ({"covariance_type": "round"}, "covariance_type"),
        ({"tol": -1}, "tol"),
        ({"reg_covar": None}, "reg_covar must be 'auto' or"),
        ({"max_iter": -1}, "max_iter"),
        ({"n_init": 0}, "n_init"),
        ({"init_params": "best"}, "init_params"),
        ({"warm_start": "yes"}, "warm_start"),
        ({"verbose_interval": 0}, "verbose_interval"),
        ({"random_state": "a"}, "random_state"),
        ({"weights_init": [0.5, 0.6]}, "normalized.*sum is 1.1"),
        ({"weights_init": [1.0]}, r"weights_init has shape \(1,\); expected \(2,\)"),
        ({"means_init": np.zeros((2, 3))}, r"means_init has shape \(2, 3\)"),
        ({"precisions_init": np.eye(4)}, r"expected \(2, 4, 4\)"),
        ({"precisions_init": [np.eye(4), np.tri(4)]}, "symmetric"),
        ({"precisions_init": [np.eye(4), np.ones((4, 4))]}, r"init\[1\] is not positive definite"),
        ({"precisions_init": [1, np.nan], "covariance_type": "spherical"}, r"finite at \[1\]"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "not positive"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        fc.GaussianMixture(**{"n_components": 2} | parameters).fit(X)


def test_bad_requests_are_refused(monkeypatch):
    with pytest.raises(NotFittedError):
        fc.GaussianMixture().sample()
    model = fc.GaussianMixture().fit(X)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample(0)
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="sample"):
        model.sample(10**8)
    with pytest.raises(MemoryError, match="1 full components of 9,000 features"):
        model.fit(np.zeros((2, 9000)))
