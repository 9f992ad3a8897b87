"""Data that is read block by block gives the bits that it gives in memory."""

import threading

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from sklearn.base import clone

import fastcluster_nb as fc
from fastcluster_nb._base import supply
from fastcluster_nb._base.external import ExternalMatrix

from ..helpers import blobs, fitted_bits, peak_bytes, some_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.round(blobs(13_000, 3, 12, spread=2) * 50)
WEIGHTS = np.random.default_rng(0).random(len(X))
FITS = {
    "k-means": fc.KMeans(30, max_iter=5),
    "repair": fc.KMeans(12, init=np.repeat(some_rows(X, 6), 2, axis=0), max_iter=5),
    "cosine": fc.KMeans(6, metric="cosine", max_iter=5),
    "batches": fc.MiniBatchKMeans(12, batch_size=64, reassignment_ratio=0.7, max_iter=1),
    "fuzzy": fc.FuzzyCMeans(5, max_iter=5),
    "mixture": fc.GaussianMixture(4, max_iter=5),
}
QUERIES = "predict", "predict_proba", "transform", "score_samples", "decision_function"


class Slices:
    """The least that a source can offer. It records what is asked of it."""

    def __init__(self, array):
        self._array, self.shape, self.reads = array, array.shape, []

    def __getitem__(self, rows):
        self.reads.append(len(self._array[rows.start : rows.stop]))
        return self._array[rows.start : rows.stop].copy()


@pytest.fixture
def streamed(monkeypatch):
    """Nothing is cached, and a block is one chunk."""
    monkeypatch.setattr(supply, "BLOCK_BYTES", 1)
    monkeypatch.setattr(supply, "_BYTES_PER_THREAD", 1)
    monkeypatch.setattr(supply, "can_cache", lambda n_bytes: False)
    monkeypatch.setattr("fastcluster_nb._base.external._READ_BYTES", 1 << 17)


@pytest.fixture(params=["int16 map", "h5py", "zarr", "dask", "slices"])
def stored(request, tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.int16))
    with h5py.File(tmp_path / "X.h5", "w") as file:
        yield {
            "int16 map": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
            "h5py": lambda: file.create_dataset("X", data=X, chunks=(700, 2), compression="gzip"),
            "zarr": lambda: zarr.array(X, chunks=(5000, 3)),
            "dask": lambda: da.from_array(X, chunks=((10, 9000, 3990), 3)),
            "slices": lambda: Slices(X),
        }[request.param]()


@pytest.mark.usefixtures("streamed")
@pytest.mark.parametrize("model", FITS.values(), ids=FITS)
def test_fits_have_the_bits_of_memory(model, stored):
    model, weights = clone(model).set_params(random_state=0), WEIGHTS
    weights = weights if isinstance(stored, Slices) else None
    expected = fitted_bits(clone(model).fit(X, sample_weight=weights))
    assert fitted_bits(model.fit(stored, sample_weight=weights)) == expected


@pytest.mark.usefixtures("streamed")
@pytest.mark.parametrize(
    "model",
    [
        *[FITS[name] for name in ("k-means", "cosine", "batches", "fuzzy", "mixture")],
        fc.BisectingKMeans(4),
        fc.KMedoids(3),
        fc.LVQ(),
        fc.LVQ(rule="gmlvq"),
        fc.DensityPeaks(3),
        fc.SubtractiveClustering(),
        fc.MountainClustering(),
        fc.MeanShift(),
        fc.LocallyLinearEmbedding(n_neighbors=12),
        fc.LaplacianEigenmaps(),
        fc.SpectralClustering(3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_estimator_takes_a_source_and_queries_it_in_blocks(model):
    model = clone(model).set_params(**{"random_state": 0} if hasattr(model, "random_state") else {})
    expected = fitted_bits(model.fit(X[:300], X[:300, 0] > 0))
    assert fitted_bits(model.fit(Slices(X[:300]), X[:300, 0] > 0)) == expected
    for query in (getattr(model, name) for name in QUERIES if hasattr(model, name)):
        assert_array_equal(query(source := Slices(X)), query(X), strict=True)
        assert max(source.reads) < len(X) / 2


@pytest.mark.usefixtures("streamed")
def test_a_step_of_lloyd_and_a_late_seed_each_take_one_pass():
    def n_passes(model):
        model.fit(source := Slices(X))
        return source.reads.count(len(X) % 4096)  # The last block.

    steps = [n_passes(fc.KMeans(9, init=X[:9], max_iter=n)) for n in (2, 7)]
    seeds = [n_passes(fc.KMeans(k, max_iter=1, random_state=0)) for k in (30, 40)]
    assert (steps[1] - steps[0], seeds[1] - seeds[0]) == (5, 10)


@pytest.mark.usefixtures("streamed")
def test_many_batches_share_a_visit_to_the_source():
    model = fc.MiniBatchKMeans(12, batch_size=32, reassignment_ratio=0.7, max_no_improvement=None)
    model.set_params(max_iter=2, random_state=0).fit(source := Slices(X))
    assert model.n_steps_ > 800
    assert len(source.reads) < 100


@pytest.mark.usefixtures("streamed")
def test_the_next_block_is_read_by_another_thread():
    class Watched(Slices):
        def __getitem__(self, rows):
            threads.add(threading.current_thread())
            return super().__getitem__(rows)

    threads = set()
    fc.KMeans(2, max_iter=1).fit(Watched(X))
    assert threads - {threading.current_thread()}


def test_memory_stays_below_the_data(monkeypatch):
    data = blobs(60_000, 100, 4)
    monkeypatch.setenv("FASTCLUSTER_NB_MEMORY", "48M")
    for model in (fc.KMeans(4), fc.GaussianMixture(2, covariance_type="diag", max_iter=2)):
        model.set_params(n_jobs=2)
        assert peak_bytes(lambda model=model: model.fit(Slices(data))) < data.nbytes / 3


def test_a_source_that_fits_is_read_once():
    fc.KMeans(9).fit(source := Slices(X))
    assert sum(source.reads) <= len(X) + 1


@pytest.mark.usefixtures("streamed")
def test_rows_by_number_and_slices_across_stored_chunks():
    matrix, rng = ExternalMatrix(zarr.array(X, chunks=(777, 3)), "X"), np.random.default_rng(0)
    for key in [rng.integers(len(X), size=size) for size in (0, 1, 5, 3000)]:
        assert_array_equal(matrix[key], X[key])
    for key in [slice(0, 10), slice(10, 900), slice(5, 20), slice(12_990, 14_000), slice(3, 3)]:
        assert_array_equal(matrix[key], X[key])


@pytest.mark.usefixtures("streamed")
def test_bad_sources_are_refused_with_the_cause():
    spoilt, short = X.copy(), Slices(X)
    spoilt[9000, 2], short.shape = np.nan, (14_000, 3)
    lazy = da.from_array(X)
    for source, cause in [
        (Slices(spoilt), "NaN at row 9000, column 2"),
        (short, "was it changed"),
        (lazy[lazy[:, 0] > 0], "compute_chunk_sizes"),
        (da.ma.masked_greater(lazy, 0), "NaN at row 1"),
        (Slices(X[:, 0]), "rows and columns"),
        (Slices(X + 1j), "[Cc]omplex"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fc.KMeans(2).fit(source)


@pytest.mark.usefixtures("streamed")
def test_an_error_in_reading_reaches_the_caller():
    class Failing(Slices):
        def __getitem__(self, rows):
            if len(self.reads) > 50:
                raise OSError("the disk is gone")
            return super().__getitem__(rows)

    with pytest.raises(OSError, match="the disk is gone"):
        fc.KMeans(20).fit(Failing(X))
