"""Fits that are stopped at any step, and resumed."""

import contextlib
import itertools
import os
import signal

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import fastcluster_nb as fc
from fastcluster_nb._base import saving
from fastcluster_nb._kmeans.lloyd import Lloyd
from fastcluster_nb._models import checkpoints

from ..helpers import blobs, fitted_bits, some_rows
from ..shares import on_spans

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = blobs(9000, 3, 12, spread=2)
WEIGHTS = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) % 7 > 0)
CLASSES = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
FITS = {
    "restarts": (fc.KMeans(9, n_init=2, max_iter=6), X, {}),
    "weights": (fc.KMeans(9, max_iter=6), X, {"sample_weight": WEIGHTS}),
    "repair": (fc.KMeans(10, init=np.repeat(some_rows(X, 5), 2, axis=0), max_iter=6), X, {}),
    "refined": (fc.KMeans(9, init="random", n_init=1, refine=True, max_iter=6), X, {}),
    "cosine": (fc.KMeans(9, metric="cosine", max_iter=6), X, {}),
    "sparse": (fc.KMeans(9, max_iter=6), sparse.csr_array(X * (X > 0)), {}),
    "batches": (fc.MiniBatchKMeans(9, n_init=2, reassignment_ratio=0.6, max_iter=3), X, {}),
    "cosine batches": (fc.MiniBatchKMeans(5, metric="cosine", max_iter=2), X, {}),
    "fuzzy": (fc.FuzzyCMeans(6, max_iter=6), X, {}),
    "mixture": (fc.GaussianMixture(4, n_init=2, max_iter=4), X, {}),
    "tied": (fc.GaussianMixture(4, covariance_type="tied", init_params="random", n_init=2), X, {}),
    "lvq": (fc.LVQ(2, max_iter=4), X, {"y": CLASSES}),
    "gmlvq": (fc.LVQ(rule="gmlvq", max_iter=4), X, {"y": CLASSES}),
}


class KilledError(BaseException):
    pass


@contextlib.contextmanager
def killed_after(n_saves):
    """Nothing is written after so many saves, as if the process had been killed."""
    count = itertools.count()

    def write(checkpoint, path):
        if next(count) >= n_saves:
            raise KilledError
        checkpoints.write_checkpoint(checkpoint, path)

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(KilledError):
        patch.setattr(saving, "write_checkpoint", write)
        yield


def fit_a_step_at_a_time(model, data, path, **keywords):
    for n_lives in range(1, 500):
        with killed_after(2):  # The first save only tries the path.
            return clone(model).fit(data, checkpoint=path, checkpoint_every=0, **keywords), n_lives
    raise AssertionError("The fit makes no progress.")


@pytest.mark.parametrize(("model", "data", "keywords"), FITS.values(), ids=FITS)
def test_a_fit_killed_after_every_step_ends_with_the_same_bits(model, data, keywords, tmp_path):
    model, path = clone(model).set_params(random_state=0), tmp_path / "fit.ckpt"
    resumed, n_lives = fit_a_step_at_a_time(model, data, path, **keywords)
    assert n_lives > 4
    assert fitted_bits(resumed) == fitted_bits(model.fit(data, **keywords))
    assert path.stat().st_size < 3 * len(X)  # It holds nothing per row.


def test_a_fit_without_a_seed_keeps_the_one_it_drew(tmp_path):
    path = tmp_path / "fit.ckpt"
    resumed, _ = fit_a_step_at_a_time(fc.KMeans(9, max_iter=3), X, path)
    seeded = fc.KMeans(9, max_iter=3, random_state=checkpoints.read_checkpoint(path).seed)
    assert fitted_bits(resumed) == fitted_bits(seeded.fit(X))


def test_a_finished_fit_takes_no_further_step(tmp_path, monkeypatch):
    first = fc.KMeans(9).fit(X, checkpoint=tmp_path / "fit.ckpt")
    monkeypatch.delattr(Lloyd, "step")
    again = fc.KMeans(9, n_jobs=1).fit(X.astype(">f8"), checkpoint=tmp_path / "fit.ckpt")
    assert fitted_bits(again) == fitted_bits(first)


def test_ranks_resume_together(tmp_path):
    def fit(**keywords):
        def work(ranks, own):
            return fc.KMeans(9, random_state=0, max_iter=9).fit(X[own], comm=ranks, **keywords)

        return list(map(fitted_bits, on_spans(work, len(X), [0, 5000])))

    for n_saves in (4, 9):
        with killed_after(n_saves):
            fit(checkpoint=tmp_path / "fit.ckpt", checkpoint_every=0)
            raise AssertionError("It was not killed.")
    assert fit(checkpoint=tmp_path / "fit.ckpt") == fit()
    with pytest.raises(ValueError, match="differs in the number of ranks: it had 3"):
        fc.KMeans(9, random_state=0, max_iter=9).fit(X, checkpoint=tmp_path / "fit.ckpt")


ALTERED = X.copy()
ALTERED[7777, 1] = np.nextafter(ALTERED[7777, 1], 0)


@pytest.mark.parametrize(
    ("model", "data", "weights", "cause"),
    [
        (fc.KMeans(4), X, None, "n_clusters: it had 3, and this has 4"),
        (fc.KMeans(3, random_state=1), X, None, "random_state"),
        (fc.FuzzyCMeans(3), X, None, "the estimator"),
        (fc.KMeans(3), X[1:], None, "the shape of the data"),
        (fc.KMeans(3), ALTERED, None, "the data"),
        (fc.KMeans(3), X, WEIGHTS, "the weights"),
    ],
)
def test_a_checkpoint_of_another_fit_is_refused_and_kept(model, data, weights, cause, tmp_path):
    fc.KMeans(3).fit(X, checkpoint=(path := tmp_path / "fit.ckpt"))
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"differs in {cause}"):
        model.fit(data, sample_weight=weights, checkpoint=path)
    assert path.read_bytes() == before


def test_another_function_of_the_same_name_is_refused(tmp_path):
    def fit(init):
        fc.KMeans(3, init=init, n_init=1).fit(X, checkpoint=tmp_path / "fit.ckpt")

    fit(lambda X, k, random_state: X[:k] + 1)
    fit(lambda X, k, random_state: X[:k] + 1)
    with pytest.raises(ValueError, match="differs in init"):
        fit(lambda X, k, random_state: X[:k] + 1.5)


def test_other_classes_and_another_warm_start_are_refused(tmp_path):
    fc.LVQ(max_iter=1).fit(X, CLASSES, checkpoint=tmp_path / "a")
    with pytest.raises(ValueError, match="differs in the classes"):
        fc.LVQ(max_iter=1).fit(X, CLASSES[::-1], checkpoint=tmp_path / "a")
    model = fc.GaussianMixture(3, warm_start=True, max_iter=2).fit(X)
    model.fit(X, checkpoint=tmp_path / "b")
    with pytest.raises(ValueError, match="differs in the warm start"):
        model.fit(X, checkpoint=tmp_path / "b")


def test_a_file_that_is_no_checkpoint_is_never_overwritten(tmp_path):
    (tmp_path / "notes").write_text("precious")
    fc.save(fc.KMeans(2).fit(X), tmp_path / "model.npz")
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(ValueError, match="checkpoint"):
            fc.KMeans(2).fit(X, checkpoint=path)
        assert path.read_bytes() == before


def test_a_bad_path_or_interval_fails_before_any_step(tmp_path, monkeypatch):
    monkeypatch.delattr(Lloyd, "step")
    with pytest.raises(OSError, match="missing"):
        fc.KMeans(2).fit(X, checkpoint=tmp_path / "missing" / "fit.ckpt")
    with pytest.raises(ValueError, match="checkpoint must be"):
        fc.KMeans(2).fit(X, checkpoint=True)
    with pytest.raises(ValueError, match="checkpoint_every"):
        fc.KMeans(2).fit(X, checkpoint=tmp_path / "fit.ckpt", checkpoint_every=-1)


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="needs POSIX signals")
def test_sigusr1_saves_and_goes_on_and_sigterm_saves_and_exits(tmp_path, monkeypatch):
    path, step, seen = tmp_path / "fit.ckpt", Lloyd.step, []

    def signalled_step(self, state):
        if number := {2: signal.SIGUSR1, 5: signal.SIGTERM}.get(state.n_iter):
            try:
                signal.raise_signal(number)
            finally:
                seen.append(checkpoints.read_checkpoint(path).entries[-1][0].n_iter)
        return step(self, state)

    monkeypatch.setattr(Lloyd, "step", signalled_step)
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"):
        fc.KMeans(9, random_state=0).fit(X, checkpoint=os.fspath(path))
    assert seen == [2, 5]
    assert signal.getsignal(signal.SIGTERM) == before
