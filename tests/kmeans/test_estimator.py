import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, datasets
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc
from benchmarks import naive

from ..helpers import blobs, column, fitted_bits, some_rows
from . import hard_data


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("kind", hard_data.KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_walks_the_path_of_textbook_lloyd(kind, dtype):
    X = hard_data.make(kind, 2500, 6, dtype)
    start = some_rows(X, 60)
    for max_iter in (1, 2, 15):
        expected = naive.lloyd(X, start, max_iter)
        models = [
            fc.KMeans(60, init=start, max_iter=max_iter, tol=0, algorithm=a).fit(X)
            for a in ("auto", "lloyd", "elkan")
        ]
        assert_array_equal(models[0].labels_, expected.labels)
        assert_allclose(
            models[0].cluster_centers_, expected.centers, rtol=1e3 * np.finfo(dtype).eps
        )
        assert models[0].n_iter_ == expected.n_iter
        assert fitted_bits(models[0]) == fitted_bits(models[1]) == fitted_bits(models[2])


@settings(max_examples=300)
@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 80),
    st.integers(1, 4),
    st.integers(1, 12),
    st.sampled_from([0, 1e-2]),
)
def test_ties_copies_and_empty_clusters_fall_as_in_the_textbook(seed, n, d, k, tol):
    rng, k = np.random.default_rng(seed), min(k, n)
    X, start = rng.integers(4, size=(n, d)), rng.integers(-2, 6, size=(k, d))
    weights = np.append(rng.integers(3, size=n - 1), 1.0)
    expected = naive.lloyd(X, start, 50, tol, weights)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = fc.KMeans(k, init=start, tol=tol, algorithm="elkan").fit(X, sample_weight=weights)
        copies = np.repeat(X, weights.astype(int), axis=0)
        repeated = fc.KMeans(k, init=start, tol=tol).fit(copies) if len(copies) >= k else model
    assert model.converged_
    assert_array_equal(model.labels_, expected.labels)
    assert_array_equal(model.cluster_centers_, expected.centers)
    assert_array_equal(repeated.cluster_centers_, expected.centers)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"tol": 0},
        {"tol": 0.05},
        {"max_iter": 2},
        {"n_init": 4},
        {"init": "random"},
        {"algorithm": "elkan"},
    ],
    ids=str,
)
def test_gives_what_scikit_learn_gives(parameters):
    X = datasets.load_breast_cancer().data
    ours, theirs = (m.KMeans(9, random_state=1, **parameters).fit(X) for m in (fc, cluster))
    assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-3)
    assert ours.score(X, sample_weight=X[:, 0]) == pytest.approx(
        theirs.score(X, sample_weight=X[:, 0])
    )
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_repairs_an_empty_cluster_as_scikit_learn_does():
    X = blobs(500, 3, 4)
    start = np.vstack([X[:4], [[1e3] * 3]])
    ours, theirs = (m.KMeans(5, init=start, max_iter=1).fit(X) for m in (fc, cluster))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


def test_takes_every_parameter_of_scikit_learn():
    for name in ("KMeans", "kmeans_plusplus"):
        ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (fc, cluster))
        assert list(ours) == [*theirs, *["metric", "refine"] * (name == "KMeans"), "n_jobs"]
        assert {p for p in theirs if ours[p].default != theirs[p].default} <= {"algorithm"}


def test_restarts_keep_the_best_of_a_callables_starts():
    X, starts = blobs(600, 2, 12), []

    def init(data, k, random_state):
        assert_array_equal(data, X)
        starts.append(data[random_state.choice(len(data), k, replace=False)])
        return starts[-1]

    model = fc.KMeans(12, init=init, random_state=0).fit(X)
    inertias = [fc.KMeans(12, init=start).fit(X).inertia_ for start in starts]
    assert len(inertias) == 10
    assert model.inertia_ == min(inertias) < inertias[-1]
    assert_array_equal(model.labels_, model.predict(X))


def test_given_centres_run_once_and_are_not_changed():
    X = blobs(100, 2, 3)
    start = X[:3].copy()
    with pytest.warns(RuntimeWarning, match="n_init=5"):
        fc.KMeans(3, init=start, n_init=5).fit(X)
    assert_array_equal(start, X[:3])


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_given_generator_is_used_and_advanced(make):
    X, generator = blobs(300, 2, 30), make(0)
    first, second, again = (
        fc.KMeans(9, random_state=g, n_init=2).fit(X) for g in (generator, generator, make(0))
    )
    assert first.inertia_ == again.inertia_ != second.inertia_


def test_reports_whether_it_converged():
    X = blobs(1000, 2, 1)
    assert fc.KMeans(9, random_state=0).fit(X).converged_
    stopped = fc.KMeans(9, max_iter=2, random_state=0).fit(X)
    assert (stopped.converged_, stopped.n_iter_) == (False, 2)


def test_progress_goes_to_stderr_only_if_asked(capsys):
    X = blobs(100, 2, 3)
    fc.KMeans(3).fit(X)
    assert capsys.readouterr() == ("", "")
    model = fc.KMeans(3, n_init=2, verbose=1).fit(X)
    out, err = capsys.readouterr()
    assert not out
    assert all(text in err for text in ("seeding", "run 2/2", f"inertia {model.inertia_:.6g}"))


@pytest.mark.parametrize("fit_type", [np.float32, np.float64])
@pytest.mark.parametrize("query_type", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e17])
def test_queries_of_any_type_and_size(fit_type, query_type, unit):
    model = fc.KMeans(5, random_state=0).fit((blobs(200, 40, 5) * unit).astype(fit_type))
    X = (blobs(300, 40, 9, seed=1) * unit).astype(query_type)
    X[7], X[8] = 1e18, 0  # Far outside what the centres suggest.
    sq_dists = naive.sq_distances(X, model.cluster_centers_)
    assert_array_equal(model.predict(X), sq_dists.argmin(axis=1))
    assert model.score(X) == pytest.approx(-sq_dists.min(axis=1).sum(), rel=1e-12)
    assert_allclose(model.transform(X), np.sqrt(sq_dists), rtol=1e-6)
    assert model.transform(X).dtype == np.result_type(fit_type, query_type)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("n_clusters", value) for value in (0, 2.0, "2", None, True, 11)),
        *(
            ("init", value)
            for value in ("best", None, 3, [[1.0]], [[1, 2], [np.nan, 2]], [1, 2], {})
        ),
        ("init", lambda X, k, random_state: X[:1]),
        ("init", lambda X, k, random_state: X[:k] + np.inf),
        *(("n_init", value) for value in (0, "many", 1.5)),
        *(("max_iter", value) for value in (0, 1.5, None)),
        *(("tol", value) for value in (-1, np.nan, np.inf, "0", 10**400)),
        *(("random_state", value) for value in (-1, 2**32, 0.5)),
        *(("n_jobs", value) for value in (0, 1.5, "2")),
        ("verbose", -1),
        ("copy_x", "yes"),
        ("algorithm", "full"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        fc.KMeans(2).set_params(**{name: value}).fit(blobs(10, 2, 2))


class TestInputsThatTripOtherLibraries:
    def test_far_from_zero(self):
        X = 1.7e9 + column([0, 1, 10, 11])
        model = fc.KMeans(2, random_state=0).fit(X)
        assert model.inertia_ == 1
        assert_array_equal(model.labels_, model.predict(X))

    @pytest.mark.parametrize("X", [column([1e8, 1e8 + 1]), column([1e4, 1e4 + 1], np.float32)])
    def test_close_pairs_far_from_zero(self, X):
        assert_array_equal(fc.KMeans(2, init=X).fit_transform(X), [[0, 1], [1, 0]])

    def test_start_with_equal_centres(self):
        X = column([2, 5, 4, 2])
        model = fc.KMeans(3, init=column([4, 3, 4])).fit(X)
        assert model.inertia_ == 0
        assert_array_equal(model.labels_, model.predict(X))

    @pytest.mark.parametrize("init", ["k-means++", "random"])
    def test_more_clusters_than_distinct_rows(self, init):
        with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)"):
            model = fc.KMeans(6, init=init).fit(column([0.1, 0.1, 1, 2, 3, 4]), sample_weight=0.3)
        assert (model.inertia_, model.converged_) == (0, True)

    @pytest.mark.parametrize("seed", range(5))
    def test_weights_far_apart(self, seed):
        X, weights = column([1, 1, 5, 5, 100, 100]), [1e8] * 4 + [1e-8] * 2
        model = fc.KMeans(2, random_state=seed).fit(X, sample_weight=weights)
        assert_allclose(np.sort(model.cluster_centers_[:, 0]), [1, 5])

    @pytest.mark.parametrize("seed", range(5))
    def test_a_small_distant_cluster(self, seed):
        X = np.random.default_rng(0).standard_normal((50_010, 1))
        X[-10:] += 1000
        assert fc.KMeans(2, random_state=seed).fit(X).cluster_centers_.max() == pytest.approx(
            1000, abs=2
        )

    def test_millions_of_copies_in_float32(self):
        model = fc.KMeans(1).fit(np.full((3_000_000, 1), 100.1, np.float32))
        assert (model.cluster_centers_[0, 0], model.inertia_) == (np.float32(100.1), 0)
