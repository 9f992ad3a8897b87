import pickle

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine.sliced_rows import SlicedRows

from ..helpers import blobs, column, fitted_bits, some_rows

X = blobs(6000, 5, 12)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"init": "random"},
        {"init": some_rows(X, 20), "reassignment_ratio": 0.3},
        {"batch_size": 150, "max_no_improvement": 3},
        {"tol": 0.01, "max_no_improvement": None},
        {"max_iter": 2, "max_no_improvement": None, "init_size": 10**6, "n_init": 2},
    ],
)
@pytest.mark.filterwarnings("ignore:Number of distinct")
def test_a_seed_gives_what_it_gives_in_scikit_learn(parameters):
    ours, theirs = (
        module.MiniBatchKMeans(20, random_state=4, **parameters).fit(X)
        for module in (fc, sklearn.cluster)
    )
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.converged_ == ("max_iter" not in parameters)
    assert set(theirs.get_params()) <= set(ours.get_params())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_partial_fit_keeps_running_means(form):
    batches, start = np.split(X, [1000, 1001, 1040, 4000]), some_rows(X, 9)
    model = fc.MiniBatchKMeans(9, init=start, reassignment_ratio=0)
    for batch in batches:
        model = pickle.loads(pickle.dumps(model.partial_fit(form(batch))))
        assert_array_equal(model.labels_, naive.nearest(batch, model.cluster_centers_))
        assert model.inertia_ == pytest.approx(-model.score(batch))
    assert_allclose(model.cluster_centers_, naive.minibatch(batches, start), atol=1e-12)
    assert model.n_steps_ == 5


def test_a_batch_that_is_streamed(tmp_path):
    whole, weights = blobs(300_000, 5, 12), np.arange(300_000) % 3
    np.save(tmp_path / "X.npy", np.asfortranarray(whole))
    streamed, held = (
        fc.MiniBatchKMeans(9, init=X[:9]).partial_fit(X).partial_fit(batch, sample_weight=weights)
        for batch in (np.load(tmp_path / "X.npy", mmap_mode="r"), whole)
    )
    assert_allclose(streamed.cluster_centers_, held.cluster_centers_, atol=1e-11)


def test_partial_fit_goes_on_from_a_fit_and_from_edited_centres():
    model = fc.MiniBatchKMeans(1, max_iter=2, batch_size=5, random_state=0).fit(column([1] * 5))
    assert model.partial_fit(column([12])).cluster_centers_.tolist() == [[2]]
    model.cluster_centers_[:] = 0
    assert model.partial_fit(column([12])).cluster_centers_.tolist() == [[1]]
    assert model.n_steps_ == 4


def test_partial_fit_goes_on_from_given_centres_and_under_another_metric():
    model = fc.MiniBatchKMeans(3, random_state=0)
    model.cluster_centers_, model.n_features_in_ = X[:3], 5
    assert_allclose(model.partial_fit(X).cluster_centers_, naive.minibatch([X], X[:3]))
    model.set_params(metric="cosine").partial_fit(X[:1])
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)


def test_equal_weights_draw_as_none_do():
    model = fc.MiniBatchKMeans(9, random_state=0)
    assert fitted_bits(model.fit(X)) == fitted_bits(model.fit(X, sample_weight=np.ones(len(X))))


def test_small_steps_are_not_lost_to_float32():
    model = fc.MiniBatchKMeans(1).partial_fit(column([1000], np.float32), sample_weight=[1e5])
    for _ in range(100):
        model.partial_fit(column([1001], np.float32))
    assert model.cluster_centers_[0, 0] == np.float32(1000 + 100 / (1e5 + 100))


def test_a_bad_batch_leaves_the_model_as_it_was():
    model = fc.MiniBatchKMeans(3, random_state=0).partial_fit(X)
    before = pickle.dumps(model)
    for batch, cause in [(X * np.nan, "NaN"), (X[:, :2], "features")]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(batch)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_rows_of_no_weight_are_never_centres(method):
    weights = np.arange(6000) % 100 == 0
    data = np.where(weights[:, None], X, 1e6)
    model = fc.MiniBatchKMeans(10, reassignment_ratio=0.9, random_state=0, compute_labels=False)
    assert getattr(model, method)(data, sample_weight=weights).cluster_centers_.max() < 100


def test_rows_are_drawn_by_weight():
    model = fc.MiniBatchKMeans(1, random_state=0, batch_size=2000)
    model.fit(column([0, 1] * 1000), sample_weight=[1, 9] * 1000)
    assert model.cluster_centers_[0, 0] == pytest.approx(0.9, abs=0.01)


def test_a_starved_centre_moves_onto_a_row():
    model = fc.MiniBatchKMeans(2, init=[[0], [1e6]], random_state=0).fit(column([0, 10] * 50))
    assert model.cluster_centers_.max() <= 10


def test_a_centre_never_moves_onto_another():
    model = fc.MiniBatchKMeans(40, random_state=0).fit(X[:40])  # A batch misses many of the rows.
    assert model.inertia_ == 0


def test_a_moved_centre_gets_a_count_even_if_others_could_not_move():
    start = np.vstack([X[:25], 1e3 + X[:15]])
    model = fc.MiniBatchKMeans(40, init=start, random_state=0).partial_fit(X[:40])
    has_moved = model.cluster_centers_[25:, 0] < 500
    assert 0 < has_moved.sum() < 15
    assert model._learned.counts[25:][has_moved].all()


def test_a_step_reads_only_its_batch(monkeypatch):
    passes, blocks = [], SlicedRows.blocks
    monkeypatch.setattr(
        SlicedRows, "blocks", lambda self: passes.append(self.n_rows) or blocks(self)
    )
    model = fc.MiniBatchKMeans(5, max_iter=1, max_no_improvement=None, random_state=0)
    model.fit(np.asfortranarray(blobs(300_000, 5, 12)))
    assert model.n_steps_ == 292
    assert len(passes) == 3  # To check the values, to label, and for the inertia.


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_without_labels_the_inertia_is_an_estimate(metric):
    model = fc.MiniBatchKMeans(12, metric=metric, random_state=0).fit(X)
    exact, labels = model.inertia_, model.labels_
    assert_array_equal(model.set_params(compute_labels=False).fit_predict(X), labels)
    assert "labels_" not in fitted_bits(model)
    assert model.inertia_ == pytest.approx(exact, rel=0.1)


def test_a_small_init_size_is_raised():
    with pytest.warns(RuntimeWarning, match="init_size=2 .* using 36"):
        fc.MiniBatchKMeans(12, init_size=2, random_state=0).fit(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("init_size", 1.5),
        ("max_no_improvement", -1),
        ("reassignment_ratio", -1),
        ("compute_labels", "yes"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bad_parameters_are_named(name, value, method):
    with pytest.raises(ValueError, match=name):
        getattr(fc.MiniBatchKMeans(**{name: value}), method)(X)
