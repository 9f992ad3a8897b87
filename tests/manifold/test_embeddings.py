"""LLE and eigenmaps against dense eigensolvers, and on the graphs that trip those."""

import _thread
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import block_diag, subspace_angles
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.datasets import make_swiss_roll
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget, sweep
from fastcluster_nb._manifold.solving import choice, problems

from ..helpers import blobs, failed_checks, fitted_bits, peak_bytes

LLE, EIGENMAPS = fc.LocallyLinearEmbedding, fc.LaplacianEigenmaps
both = pytest.mark.parametrize("make", [LLE, EIGENMAPS])
ROLL, TURN = make_swiss_roll(700, random_state=0)
CLOUD = blobs(600, 30, 1)


def disconnected():
    return pytest.warns(UserWarning, match="Graph is not fully connected")


def angle(one, other):
    return subspace_angles(one, other).max()


@pytest.mark.parametrize(
    ("X", "solver"),
    [(CLOUD, "lobpcg"), *((X, s) for X in (ROLL, CLOUD) for s in ("auto", "arpack", "dense"))],
)
@pytest.mark.parametrize("count", [2, 7])
def test_lle_spans_the_dense_solution(X, solver, count):
    model = LLE(12, count, eigen_solver=solver).fit(X)
    values, vectors = naive.lle(X, 12, count)
    assert model.converged_
    assert angle(model.embedding_, vectors) < 1e-5
    assert_allclose(model.eigenvalues_, values, rtol=1e-4)
    assert model.reconstruction_error_ == pytest.approx(values.sum(), rel=1e-5)
    assert_allclose(model.embedding_.T @ model.embedding_, np.eye(count), atol=1e-9)
    assert_array_equal(model.embedding_.max(axis=0), np.abs(model.embedding_).max(axis=0))


@pytest.mark.parametrize("solver", [None, "lobpcg", "arpack", "dense"])
@pytest.mark.parametrize("X", [ROLL, CLOUD], ids=["roll", "cloud"])
@pytest.mark.parametrize("count", [1, 2, 17])
def test_eigenmaps_spans_the_dense_solution(X, solver, count):
    model, W = EIGENMAPS(count, 12, eigen_solver=solver).fit(X), naive.neighbour_graph(X, 11)
    values, vectors = naive.eigenmaps(W, count)
    assert_array_equal(model.affinity_matrix_.toarray(), W)
    assert angle(model.embedding_, vectors) < 1e-5
    assert_allclose(model.eigenvalues_, values, rtol=1e-8)
    assert_allclose(model.embedding_.T * W.sum(axis=1) @ model.embedding_, np.eye(count), atol=1e-9)


def test_they_are_scikit_learns():
    theirs = manifold.SpectralEmbedding(n_neighbors=12, random_state=0).fit_transform(ROLL)
    assert_allclose(EIGENMAPS(n_neighbors=12).fit_transform(ROLL), theirs, atol=1e-7)
    ours, theirs = LLE(12).fit(ROLL), manifold.LocallyLinearEmbedding(n_neighbors=12).fit(ROLL)
    signs = np.sign((ours.embedding_ * theirs.embedding_).sum(axis=0))
    assert_allclose(ours.transform(ROLL + 0.1), theirs.transform(ROLL + 0.1) * signs, atol=1e-6)


@pytest.mark.parametrize("gamma", [None, 0.2])
def test_heat_weights(gamma):
    distances, near = naive.nearest_others(ROLL, 9)
    W = naive.as_graph(near, np.exp(-(distances**2) * (gamma or distances[:, -1:] ** -2)))
    model = EIGENMAPS(2, 10, weights="heat", gamma=gamma, eigen_solver="lobpcg").fit(ROLL)
    assert angle(model.embedding_, naive.eigenmaps((W + W.T) / 2, 2)[1]) < 1e-5
    assert np.abs(model.transform([[1e3] * 3])).max() < 2 * np.abs(model.embedding_).max()


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, sparse.coo_array])
def test_a_precomputed_affinity(form):
    W = naive.as_graph(naive.nearest_others(ROLL, 9)[1], 1.0)
    model = EIGENMAPS(affinity="precomputed").fit(form(W + np.eye(len(W))))
    assert_allclose(model.embedding_, EIGENMAPS(2, 10).fit_transform(ROLL), atol=1e-7)
    assert_allclose(model.transform(form(W + W.T)), model.embedding_, atol=1e-7)
    W[3, 5] = -1
    with pytest.raises(ValueError, match="-1 at row 3, column 5"):
        model.fit(form(W))
    with pytest.raises(ValueError, match="square"):
        model.fit(form(W[:, 6:]))


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_an_unsorted_sparse_affinity_is_not_modified(dtype):
    near = naive.nearest_others(ROLL, 9)[1].astype(np.int32)
    values = np.tile(np.arange(9, 0, -1, dtype=dtype), len(near))
    W = sparse.csr_array((values, near.ravel(), np.arange(0, near.size + 1, 9, dtype=np.int32)))
    before = W.data.tobytes(), W.indices.tobytes()
    EIGENMAPS(affinity="precomputed").fit(W).transform(W)
    for affinity in ("precomputed", "precomputed_nearest_neighbors", "rbf"):
        fc.SpectralClustering(2, affinity=affinity, gamma=1e-3).fit(W)
    for scale in ("standardize", "cosine"):
        fc.MultiTaskMultiViewClustering(2, scale).fit({"links": W}).predict({"links": W})
    assert (W.data.tobytes(), W.indices.tobytes()) == before


@pytest.mark.parametrize("solver", [None, "lobpcg", "arpack", "dense"])
def test_a_well_filled_affinity_with_a_part_apart(solver):
    W = np.exp(-naive.sq_distances(*[np.vstack([ROLL, ROLL[:40] / 9 + 50])] * 2) / 30)
    with disconnected():
        model = EIGENMAPS(3, affinity="precomputed", eigen_solver=solver).fit(W)
    np.fill_diagonal(W, 0)
    main = model.embedding_[:700]
    main = main - np.average(main, axis=0, weights=W[:700].sum(axis=1))
    assert angle(main, naive.eigenmaps(W[:700, :700], 3)[1]) < 1e-5
    assert_allclose(model.transform(W[:700]), model.embedding_[:700], atol=1e-7)


def test_scikit_learns_checks_of_a_precomputed_affinity():
    failed = {name for name, _ in failed_checks(EIGENMAPS(affinity="precomputed"))}
    # The fit ignores the diagonal, but `transform` cannot tell that it is one.
    assert failed <= {"check_transformer_general", "check_transformer_data_not_an_array"}


@pytest.mark.parametrize("solver", ["lobpcg", "arpack"])
def test_both_of_two_equal_eigenvalues_are_found(solver):
    turn = np.arange(1000) * 2 * np.pi / 1000
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    assert angle(EIGENMAPS(2, 9, eigen_solver=solver).fit_transform(circle), circle) < 1e-5


@pytest.mark.parametrize("solver", ["auto", "arpack", "lobpcg"])
def test_no_copy_of_a_fourfold_eigenvalue_is_missed(solver):
    turns = np.indices((20, 20)).reshape(2, -1).T * np.pi / 10
    torus = np.column_stack([np.cos(turns), np.sin(turns)])
    for model in (EIGENMAPS(4, 5, eigen_solver=solver), LLE(8, 4, eigen_solver=solver)):
        assert angle(model.fit_transform(torus), torus) < 1e-4


@pytest.mark.parametrize("side", [7, 8, 10, 12])
def test_a_cube_keeps_its_three_axes(side):
    W = fc.radius_neighbors(np.indices((side,) * 3).reshape(3, -1).T)
    assert np.ptp(EIGENMAPS(3, affinity="precomputed").fit(W).eigenvalues_) < 1e-10


def test_a_broad_kernel_is_stretched_in_full():
    W = np.exp(-naive.sq_distances(CLOUD, CLOUD) / 30) - np.eye(len(CLOUD))
    model = EIGENMAPS(affinity="precomputed").fit(W)
    assert model.eigenvalues_.min() > 0.8
    assert_allclose(model.transform(W), model.embedding_, atol=1e-6)


@pytest.mark.parametrize("link", [1e-4, 1e-9])
def test_clusters_that_are_barely_linked(link):
    W = block_diag(*(naive.neighbour_graph(blobs(150, 3, 1, seed=s), 8) for s in range(3)))
    W = W + link * np.eye(450, k=150) + link * np.eye(450, k=-150)
    model = EIGENMAPS(4, affinity="precomputed", eigen_solver="lobpcg").fit(W)
    assert angle(model.embedding_, naive.eigenmaps(W, 4)[1]) < 1e-4


@both
def test_new_rows_land_among_their_neighbours(make):
    X, turn = make_swiss_roll(3000, random_state=1)
    model = make(n_neighbors=12).fit(X[:2000])
    assert abs(spearmanr(model.transform(X[2000:])[:, 0], turn[2000:]).statistic) > 0.97
    assert_array_equal(model.transform(X[:2000]), model.embedding_)


@both
def test_neither_of_two_clouds_collapses(make):
    clouds = blobs(50, 3, 1), blobs(50, 3, 1, seed=1) + 100
    with disconnected():
        model = make(n_neighbors=8).fit(np.vstack(clouds))
    Y = model.embedding_
    assert model.part_labels_.tolist() in ([0] * 50 + [1] * 50, [1] * 50 + [0] * 50)
    for X, own in zip(clouds, (Y[:50], Y[50:]), strict=True):
        alone = make(n_neighbors=8).fit_transform(X)
        assert_allclose(own - own.mean(axis=0), (alone - alone.mean(axis=0)) / 2, atol=1e-8)
        assert np.abs(model.transform(X + 1e-3) - own).max() < np.ptp(own)
    assert Y[:50, 0].max() < Y[50:, 0].min() or Y[50:, 0].max() < Y[:50, 0].min()


@both
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_repeated_rows_are_as_the_distinct_ones(make):
    distinct, repeated = (make(n_neighbors=5).fit(ROLL[:50].repeat(n, axis=0)) for n in (1, 6))
    assert_array_equal(repeated.embedding_, distinct.embedding_.repeat(6, axis=0))


def test_groups_with_no_neighbour_outside_give_lle_no_null_vectors():
    knots = [ROLL[row] + 0.3 * blobs(11, 3, 1, spread=0, seed=row) / 10 for row in (0, 1, 2)]
    X = np.vstack([ROLL, *knots])
    assert naive.lle(X, 10, 2)[0].max() < 1e-20
    model = LLE(10).fit(X)
    assert model.eigenvalues_.min() > 1e-14
    assert max(abs(spearmanr(y, TURN).statistic) for y in model.embedding_[:700].T) > 0.8


@both
def test_parts_too_small_for_the_components(make):
    X = np.array([[0.0], [1], [10], [11], [12.5], [30], [31]])
    with disconnected():
        Y = make(n_components=3, n_neighbors=1 + (make is EIGENMAPS)).fit_transform(X)
    assert len(np.unique(Y, axis=0)) == 7


@both
@pytest.mark.parametrize(
    ("X", "parameters", "cause"),
    [
        ([[1.0, 2]], {}, "n_samples=1"),
        (np.ones((30, 2)), {}, "All rows of X are equal"),
        (ROLL[:9], {"n_neighbors": 10}, "n_neighbors=10"),
        (ROLL, {"n_components": 0}, "n_components"),
        (ROLL, {"eigen_solver": "qr"}, "eigen_solver"),
        (sparse.csr_array(ROLL), {}, "sparse"),
    ],
)
def test_bad_requests_are_named(make, X, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        make(**parameters).fit(X)


def test_lle_names_a_ridge_that_is_too_small_and_other_methods():
    with pytest.raises(ValueError, match="reg=0 is too small"):
        LLE(12, reg=0).fit(ROLL)
    with pytest.raises(ValueError, match="method"):
        LLE(method="isomap").fit(ROLL)
    assert angle(LLE(12, reg=0).fit_transform(CLOUD), naive.lle(CLOUD, 12, 2, 0)[1]) < 1e-5


class TestSolvers:
    @both
    def test_a_graph_with_no_small_cut_is_not_factorised(self, make, monkeypatch):
        monkeypatch.setattr(problems, "splu", lambda *_, **__: pytest.fail("factorised"))
        assert make(n_neighbors=12).fit(blobs(5000, 30, 1)).converged_

    def test_lle_of_a_thin_manifold_is_not_iterated(self, monkeypatch):
        monkeypatch.delattr(choice, "Lobpcg")
        assert LLE(12).fit(make_swiss_roll(5000, random_state=0)[0]).converged_

    def test_the_steps_and_the_memory_per_row_do_not_grow(self):
        X, model = make_swiss_roll(60_000, random_state=0)[0], EIGENMAPS(2, 12)
        assert peak_bytes(lambda: model.fit(X)) < 2000 * len(X)
        assert model.n_iter_ < 30

    def test_a_solver_that_stops_early_says_so(self):
        with pytest.warns(ConvergenceWarning, match="eigenvectors"):
            assert not LLE(12, eigen_solver="lobpcg", max_iter=1).fit(ROLL).converged_

    @pytest.mark.parametrize("solver", ["dense", "arpack"])
    def test_what_cannot_fit_is_refused(self, solver, monkeypatch):
        monkeypatch.setattr(budget, "memory_limit", lambda: 5 * 10**7)
        with pytest.raises(MemoryError, match="6,000 rows needs"):
            EIGENMAPS(eigen_solver=solver).fit(blobs(6000, 30, 1))

    @both
    def test_threads_change_no_bit(self, make, monkeypatch):
        monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
        X = blobs(2500, 30, 1)
        one, three = (make(n_neighbors=15, eigen_solver="lobpcg", n_jobs=n) for n in (1, 3))
        assert fitted_bits(one.fit(X)) == fitted_bits(three.fit(X))

    def test_ctrl_c_does_not_wait_for_the_factorisation(self, monkeypatch):
        is_over, has_returned = threading.Event(), []

        def endless(*_, **__):
            _thread.interrupt_main()
            has_returned.append(is_over.wait(60))
            raise MemoryError

        monkeypatch.setattr(problems, "splu", endless)
        with pytest.raises(KeyboardInterrupt):
            LLE(12).fit(make_swiss_roll(2000, random_state=0)[0])
        assert not has_returned
        is_over.set()
