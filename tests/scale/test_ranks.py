"""Fits over shares of the rows, against the same fits over all."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import fastcluster_nb as fc
from fastcluster_nb._engine.node import NodeShare

from ..helpers import blobs, fitted_bits, some_rows
from ..shares import on_ranks, on_spans

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = blobs(9000, 3, 12, spread=3)
X[100] = 0
WEIGHTS = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) >= 50)
CUTS = [0, 50, 6000, 6000]  # Two shares are empty, and one has no weight.
PER_ROW = "labels_", "density_", "delta_", "parent_", "halo_", "potentials_"
ITERATIVE = {
    "k-means++": fc.KMeans(12, n_init=2),
    "random": fc.KMeans(12, init="random", n_init=1, refine=True),
    "repair": fc.KMeans(12, init=np.repeat(some_rows(X, 6), 2, axis=0)),
    "subtractive": fc.KMeans(5, init="subtractive"),
    "cosine": fc.KMeans(7, metric="cosine"),
    "many": fc.KMeans(300, max_iter=3),
    "fuzzy": fc.FuzzyCMeans(6, max_iter=20),
    "fuzzier": fc.FuzzyCMeans(6, m=1.5, max_iter=20),
    "full": fc.GaussianMixture(5),
    "tied": fc.GaussianMixture(5, covariance_type="tied", init_params="random_from_data"),
    "diag": fc.GaussianMixture(5, covariance_type="diag", init_params="random", max_iter=5),
}
QUADRATIC = {
    "gaussian": fc.DensityPeaks(5),
    "cutoff": fc.DensityPeaks(5, "cutoff"),
    "knn": fc.DensityPeaks(5, "knn"),
    "subtractive": fc.SubtractiveClustering(),
    "auto radius": fc.SubtractiveClustering(radius="auto"),
}


def fit_shares(model, data, weights, cuts):
    def work(ranks, own):
        own_weights = None if weights is None else weights[own]
        threaded = clone(model).set_params(n_jobs=1 + ranks.rank % 2)
        return threaded.fit(data[own], sample_weight=own_weights, comm=ranks)

    return on_spans(work, len(data), cuts)


def shared_bits(model):
    return {name: bits for name, bits in fitted_bits(model).items() if name not in PER_ROW}


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("model", ITERATIVE.values(), ids=ITERATIVE)
def test_iterative_fits_agree_with_one_process(model, weights):
    whole = clone(model).set_params(random_state=0).fit(X, sample_weight=weights)
    shares = fit_shares(whole, X, weights, CUTS)
    assert_array_equal(np.concatenate([share.labels_ for share in shares]), whole.labels_)
    assert all(shared_bits(share) == shared_bits(shares[0]) for share in shares)
    for name in shared_bits(whole):
        assert_allclose(getattr(shares[0], name), getattr(whole, name), 1e-9, 1e-9, err_msg=name)


@pytest.mark.parametrize(("d", "is_weighted"), [(2, False), (5, True), (30, False)])
@pytest.mark.parametrize("model", QUADRATIC.values(), ids=QUADRATIC)
def test_quadratic_fits_have_the_bits_of_one_process(model, d, is_weighted):
    data, weights = blobs(1500, d, 5), WEIGHTS[:1500] if is_weighted else None
    data[-1], data[-2] = data[60], 40  # A copy on another rank, and an outlier.
    whole = clone(model).fit(data, sample_weight=weights)
    shares = fit_shares(model, data, weights, [0, 700])
    assert all(shared_bits(share) == shared_bits(whole) for share in shares)
    for name in set(PER_ROW) & set(vars(whole)):
        assert_array_equal(np.concatenate([getattr(s, name) for s in shares]), getattr(whole, name))
    assert_array_equal(shares[2].predict(data[:99] + 0.1), whole.predict(data[:99] + 0.1))


def test_a_share_of_density_peaks_chooses_other_centres_alone():
    share = fit_shares(fc.DensityPeaks(3), X[:900], None, [500])[1].select_centers(7)
    whole = fc.DensityPeaks(7).fit(X[:900])
    assert_array_equal(share.labels_, whole.labels_[500:])
    assert_array_equal(share.predict(X[900:999]), whole.predict(X[900:999]))


def test_without_a_seed_all_ranks_draw_the_same():
    first, second = fit_shares(fc.KMeans(12, max_iter=1), X, None, [4000])
    assert shared_bits(first) == shared_bits(second)


@pytest.mark.parametrize("name", ["k-means++", "fuzzy", "full"])
def test_traffic_per_iteration_does_not_depend_on_the_rows(name):
    start = {"init_params": "random_from_data"} if name == "full" else {"init": some_rows(X, 6)}
    count = "n_components" if name == "full" else "n_clusters"
    model = type(ITERATIVE[name])(**{count: 6}, **start, tol=0, random_state=0)

    def bytes_sent(n, n_iter):
        def work(ranks, own):
            fitted = clone(model).set_params(max_iter=n_iter).fit(X[own], comm=ranks)
            assert fitted.n_iter_ == n_iter
            return ranks.bytes_sent

        return on_spans(work, n, [n // 2])[0]

    assert 0 < bytes_sent(900, 4) - bytes_sent(900, 3) == bytes_sent(9000, 4) - bytes_sent(9000, 3)


def test_shares_of_other_types_and_forms_work_in_float64():
    whole = np.round(X * 8)
    parts = [whole[:4000].astype(np.float32), [], whole[4000:].astype(np.int16)]
    models = on_ranks(lambda r: fc.KMeans(4, random_state=0).fit(parts[r.rank], comm=r), 3)
    expected = fc.KMeans(4, random_state=0).fit(whole).cluster_centers_
    for model in models:
        assert_array_equal(model.cluster_centers_, expected, strict=True)


FRAME = pd.DataFrame(X[:9], columns=list("abc"))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda r, comm: fc.KMeans(2 + r).fit(X, comm=comm), "differ in n_clusters"),
        (lambda r, comm: fc.DensityPeaks(2 + r).fit(X, comm=comm), "differ in n_clusters"),
        (lambda r, comm: fc.KMeans(2).fit(X[:, r:], comm=comm), "the number of features"),
        (lambda r, comm: fc.KMeans(2).fit(FRAME.iloc[:, :: 1 - 2 * r], comm=comm), "the columns"),
        (lambda r, comm: fc.KMeans(2).fit(X, None, [None, WEIGHTS][r], comm=comm), "weights"),
        (lambda r, comm: fc.KMeans(2).fit(X, None, 0 * WEIGHTS, comm=comm), "zero"),
        (lambda r, comm: fc.KMeans(2).fit(X[:0], comm=comm), "no rows on any rank"),
        (lambda r, comm: fc.KMeans(5).fit(X[:2], comm=comm), "n_samples=4"),
        (lambda r, comm: fc.KMeans(init=some_rows).fit(X, comm=comm), "cannot be a function"),
        (lambda r, comm: fc.DensityPeaks(metric="precomputed").fit(X, comm=comm), "not split"),
        (lambda r, comm: fc.KMeans().fit(X, comm="world"), "mpi4py intracommunicator"),
    ],
)
def test_what_ranks_cannot_share_is_refused(fit, message):
    with pytest.raises(ValueError, match=message):
        on_ranks(lambda ranks: fit(ranks.rank, ranks), 2)


@pytest.mark.parametrize(
    ("everyone", "expected"),
    [([range(8)] * 4, 2), ([range(4), range(4, 8)], 4), ([range(2)] * 3, 1)],
    ids=["unbound", "bound", "oversubscribed"],
)
def test_ranks_on_a_node_split_the_cpus_that_they_have_in_common(everyone, expected):
    assert NodeShare.among(everyone[0], everyone) == (len(everyone), expected)
