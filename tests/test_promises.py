"""What every estimator promises. A new estimator joins `SUBJECTS` and inherits all of it."""

import functools
import pickle
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget, sweep

from .helpers import (
    blobs,
    column,
    failed_checks,
    finish,
    fitted_bits,
    is_same_partition,
    joint_log_densities,
    peak_bytes,
    run_script,
    some_rows,
    start_python,
)


class Subject(NamedTuple):
    make: Callable  # (k, **parameters) -> a seeded estimator.
    from_start: Callable  # (centres) -> an estimator with no randomness.
    exact_labels: Callable  # (model, X) -> what `predict` must return.
    objective: (
        Callable | None
    )  # (model, X, weights) -> the reported objective, and a recomputation.
    streams: dict | None  # The parameters of a fit that reads its rows in blocks, in linear time.
    most_rows: int  # For tests that need no more. The default fit may take quadratic time.
    centers: str = "cluster_centers_"
    size: str | None = "n_clusters"  # The parameter that sets the number of centres.
    assign: str | None = "predict"  # Gives each row's centre.
    matrix: str | None = "transform"  # Gives a column for each centre, or each class.
    most_memory: float = 1  # For 256 centres, as a multiple of a small input of 16 features.
    is_supervised: bool = False
    has_start: bool = True  # Otherwise `from_start` uses only their number, and nothing is random.
    has_centers: bool = True  # Otherwise it takes no weights, and `centers` is an embedding.
    has_tasks: bool = False

    def given(self, X):
        return {"only": X} if self.has_tasks else X

    def targets(self, X):
        """Two classes, cut across the first feature, whatever the rows' order and repeats."""
        if not self.is_supervised:
            return None
        first = np.asarray(np.asarray(X)[:, 0], np.float64)
        return first > (first.min() + first.max()) / 2

    def fit(self, model, X, **keywords):
        return model.fit(self.given(X), self.targets(X), **keywords if self.has_centers else {})

    def fitted(self, k, X, **parameters):
        return self.fit(self.make(k, **parameters), X)

    def labels(self, model, X):
        """Of the rows that the model was fitted to."""
        if self.assign == "transform":
            return model.embedding_
        return self.assigned(model, X) if self.is_supervised else self._own(model.labels_)

    def assigned(self, model, X):
        """With no such method, `X` must be the fitted rows."""
        return getattr(model, self.assign)(self.given(X)) if self.assign else model.labels_

    def centers_of(self, model):
        return self._own(getattr(model, self.centers))

    def agree(self, one, other):
        if self.assign == "transform":
            return np.allclose(one, other, rtol=0, atol=1e-3 * np.abs(one).max())
        return is_same_partition(one, other)

    def _own(self, attribute):
        return attribute[0] if self.has_tasks else attribute


def _seeded(estimator):
    return lambda k, **parameters: estimator(k, **{"random_state": 0} | parameters)


def _nearest(model, X):
    return naive.nearest(X, model.cluster_centers_)


def _inertia(model, X, weights):
    return model.inertia_, naive.inertia(X, model.cluster_centers_, model.labels_, weights)


def _by_descent(model, X):
    nodes = naive.descend(X, model.node_children_, model.node_centers_)
    return (nodes[:, None] == model.leaf_nodes_).argmax(axis=1)


def _mixture_from(means):
    (k, d), kind = means.shape, "full" if len(means) < 1000 else "diag"
    precisions = np.tile(np.eye(d), (k, 1, 1)) if kind == "full" else np.ones((k, d))
    start = {"weights_init": np.full(k, 1 / k), "means_init": means, "precisions_init": precisions}
    return fc.GaussianMixture(k, covariance_type=kind, **start)


def _in_two_classes(k):
    return {False: k - k // 2, True: max(1, k // 2)}


def _by_density(estimator, exact_labels, size="n_clusters", streams=None, **fixed):
    def make(k, random_state=None, max_iter=None, **parameters):
        return estimator(**fixed | ({size: k} if size else {}) | parameters)

    return Subject(
        make=make,
        from_start=lambda centers: make(len(centers)),
        exact_labels=exact_labels,
        objective=None,
        streams=streams,
        most_rows=2003,
        size=size,
        matrix=None,
        has_start=False,
    )


def _by_graph(estimator, assign, centers="embedding_", has_tasks=False, **fixed):
    def make(k, max_iter=None, **parameters):
        sized = {} if assign == "transform" else {"n_clusters": min(k, 20), "n_init": 2}
        return estimator(**sized | {"random_state": 0} | fixed | parameters)

    subject = _by_density(estimator, None, None)._replace(make=make, from_start=lambda _: make(2))
    return subject._replace(centers=centers, assign=assign, has_centers=False, has_tasks=has_tasks)


def _by_fitted_rows(model, X):
    return model.labels_[model._fitted.firsts[naive.nearest(X, model._fitted.X)]]


def _nearest_when_scaled(model, X):
    origin = model.cluster_centers_[0].astype(np.float64)
    return naive.nearest(*((A - origin) / model._units for A in (X, model.cluster_centers_)))


def only_if(holds):
    return pytest.mark.parametrize("name", [name for name in SUBJECTS if holds(SUBJECTS[name])])


SUBJECTS = {
    "KMeans": Subject(
        make=_seeded(fc.KMeans),
        from_start=lambda centers: fc.KMeans(len(centers), init=centers),
        exact_labels=_nearest,
        objective=_inertia,
        streams={"max_iter": 2},
        most_rows=10**6,
    ),
    "MiniBatchKMeans": Subject(
        make=_seeded(fc.MiniBatchKMeans),
        from_start=lambda centers: fc.MiniBatchKMeans(len(centers), init=centers, random_state=0),
        exact_labels=_nearest,
        objective=_inertia,
        streams={"max_iter": 1},
        most_rows=10**6,
    ),
    "BisectingKMeans": Subject(
        make=_seeded(fc.BisectingKMeans),
        from_start=lambda centers: fc.BisectingKMeans(len(centers), random_state=0),
        exact_labels=_by_descent,
        objective=_inertia,
        streams={"max_iter": 2},
        most_rows=10**6,
    ),
    "FuzzyCMeans": Subject(
        make=_seeded(fc.FuzzyCMeans),
        from_start=lambda centers: fc.FuzzyCMeans(len(centers), init=centers),
        exact_labels=_nearest,
        objective=lambda model, X, weights: (
            model.objective_,
            naive.fuzzy_objective(X, model.cluster_centers_, model.m, weights),
        ),
        streams={"max_iter": 2},
        most_rows=10**6,
    ),
    "KMedoids": Subject(
        make=_seeded(fc.KMedoids),
        from_start=lambda centers: fc.KMedoids(len(centers), init=centers),
        exact_labels=lambda model, X: naive.distances(X, model.cluster_centers_).argmin(axis=1),
        objective=lambda model, X, weights: (
            model.inertia_,
            weights @ naive.own_sq_distances(X, model.cluster_centers_, model.labels_) ** 0.5,
        ),
        streams={"method": "clara", "n_sampling": 600, "n_sampling_iter": 1},
        most_rows=5003,
    ),
    "GaussianMixture": Subject(
        make=_seeded(fc.GaussianMixture),
        from_start=_mixture_from,
        exact_labels=lambda model, X: joint_log_densities(model, X).argmax(axis=1),
        objective=lambda model, X, weights: (
            model.log_likelihood_,
            np.average(logsumexp(joint_log_densities(model, X), axis=1), weights=weights),
        ),
        streams={"max_iter": 2, "covariance_type": "diag"},
        most_rows=5003,
        most_memory=1.5,
        centers="means_",
        size="n_components",
        matrix="predict_proba",
    ),
    "LVQ": Subject(
        make=lambda k, **parameters: _seeded(fc.LVQ)(_in_two_classes(k), **parameters),
        from_start=lambda start: fc.LVQ(_in_two_classes(len(start)), init=start, random_state=0),
        exact_labels=lambda model, X: naive.nearest(X, model.prototypes_),
        objective=None,
        streams={"max_iter": 1},
        most_rows=10**6,
        most_memory=1.5,
        centers="prototypes_",
        size="prototypes_per_class",
        assign="apply",
        matrix="decision_function",
        is_supervised=True,
    ),
    "DensityPeaks": _by_density(fc.DensityPeaks, _by_fitted_rows),
    "SubtractiveClustering": _by_density(
        fc.SubtractiveClustering, _nearest_when_scaled, radius=0.1
    ),
    "MountainClustering": _by_density(
        fc.MountainClustering, _nearest_when_scaled, grid_size=4, beta=1000.0
    ),
    "MeanShift": _by_density(fc.MeanShift, _nearest, size=None, assign_labels="nearest"),
    "LocallyLinearEmbedding": _by_graph(fc.LocallyLinearEmbedding, "transform", n_neighbors=9),
    "LaplacianEigenmaps": _by_graph(fc.LaplacianEigenmaps, "transform"),
    "SpectralClustering": _by_graph(fc.SpectralClustering, None),
    "MultiTaskMultiViewClustering": _by_graph(
        fc.MultiTaskMultiViewClustering, "predict", "task_embeddings_", has_tasks=True
    ),
}
with_centers = only_if(lambda subject: subject.has_centers)
stopped_early = pytest.mark.filterwarnings("ignore:The medoids had not settled")
# Fuzzy centres meet where there are more of them than blobs.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*centres have met", "ignore:Best performing init", "ignore:Graph is not fully"
)
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.fixture(params=SUBJECTS)
def name(request):
    return request.param


@pytest.fixture
def subject(name):
    return SUBJECTS[name]


def test_every_estimator_is_a_subject():
    public = {name: getattr(fc, name) for name in fc.__all__}
    assert set(SUBJECTS) == {
        n for n, v in public.items() if isinstance(v, type) and issubclass(v, BaseEstimator)
    }


class TestExact:
    @both_types
    @with_centers
    def test_rows_on_and_beside_the_boundaries(self, subject, dtype):
        rng = np.random.default_rng(0)
        model = subject.fitted(20, blobs(2000, 7, 20, dtype) + 100)
        ends = rng.choice(subject.centers_of(model), (2, 20_000))
        nudge = rng.integers(-2, 3, (20_000, 7)) * 100 * np.finfo(dtype).eps
        X = (ends.mean(axis=0) + nudge).astype(dtype)
        assert_array_equal(subject.assigned(model, X), subject.exact_labels(model, X))

    @only_if(lambda subject: subject.has_start)
    def test_ties_go_to_the_lowest_index(self, subject):
        centers = column([4, 2, 0, 6])
        model = subject.from_start(centers)
        model = subject.fit(
            model.set_params(max_iter=0) if subject.is_supervised else model, centers
        )
        X, expected = column([1, 3, 5]), [1, 0, 0]
        if hasattr(model, "node_centers_"):  # It takes no start, and ties are between children.
            X = model.node_centers_[1:].reshape(-1, 2).mean(axis=1, keepdims=True)
            expected = subject.exact_labels(model, X).tolist()
        assert subject.assigned(model, X).tolist() == expected


class TestConsistent:
    @both_types
    @stopped_early
    @pytest.mark.parametrize("max_iter", [1, 300])
    @only_if(lambda subject: subject.objective)
    def test_labels_and_objective(self, subject, dtype, max_iter):
        X, weights = blobs(9000, 5, 10, dtype) + 1000, np.random.default_rng(0).random(9000)
        model = subject.make(30, max_iter=max_iter).fit(X, sample_weight=weights)
        assert_array_equal(model.labels_, model.predict(X))
        reported, recomputed = subject.objective(model, X, weights)
        assert reported == pytest.approx(recomputed, rel=1e-12)

    @with_centers
    def test_integer_weights_equal_repeated_rows(self, subject, name):
        # A row of no weight may be a medoid, and would move the cut between the classes.
        least = name in ("KMedoids", "LVQ")
        X, counts = blobs(500, 3, 4), np.random.default_rng(0).integers(least, 4, size=500)
        start = some_rows(X, 9)
        fit = "partial_fit" if name == "MiniBatchKMeans" else "fit"  # Its `fit` draws rows.
        many = np.repeat(X, counts, axis=0)
        weighted = getattr(subject.from_start(start), fit)(
            X, subject.targets(X), sample_weight=counts
        )
        repeated = getattr(subject.from_start(start), fit)(many, subject.targets(many))
        labels = subject.labels(weighted, X)
        assert_array_equal(np.repeat(labels, counts), subject.labels(repeated, many))
        assert_allclose(subject.centers_of(weighted), subject.centers_of(repeated), rtol=1e-12)

    def test_a_failed_fit_leaves_the_model_as_it_was(self, subject):
        model = subject.fitted(3, blobs(50, 2, 3))
        before = fitted_bits(model)
        with pytest.raises(ValueError, match="NaN"):
            subject.fit(model, np.full((50, 4), np.nan))
        assert fitted_bits(model) == before


class TestRepeatable:
    @pytest.mark.parametrize(
        ("d", "k", "dtype"),
        [
            *((3, k, dtype) for k in (5, 150) for dtype in (np.float32, np.float64)),
            (70, 150, np.float32),
            pytest.param(70, 150, np.float64, marks=pytest.mark.seldom),
        ],
    )
    def test_same_bits_at_any_thread_count(self, subject, name, dtype, d, k, monkeypatch):
        d, k = (min(d, 6), min(k, 20)) if name == "MountainClustering" else (d, k)
        monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)  # So that every sweep is shared out.
        n_rows = min(20_011, subject.most_rows)
        X, weights = blobs(n_rows, d, 40, dtype), np.random.default_rng(0).random(n_rows)
        models = [
            subject.fit(subject.make(k, n_jobs=n, max_iter=6), X, sample_weight=weights)
            for n in (1, 2, 3, 4)
        ]
        assert all(fitted_bits(model) == fitted_bits(models[0]) for model in models)

    def test_global_random_state_is_untouched(self, subject):
        before = pickle.dumps(np.random.get_state())  # noqa: NPY002
        subject.fitted(5, blobs(100, 2, 5), random_state=None)
        assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


class TestWellConditioned:
    @pytest.mark.parametrize(
        ("dtype", "shift", "scale"),
        [
            (np.float64, 1e9, 1),
            (np.float32, 1e4, 1),
            *((t, 0, s) for t in (np.float32, np.float64) for s in (1e-5, 1e5)),
        ],
    )
    def test_partition_survives_shift_and_scale(self, subject, dtype, shift, scale, name):
        X = blobs(3000, 4, 6)
        if shift or subject.has_centers:  # On a lattice, scaling would break neighbours' ties.
            X = np.round(X * 256) / 256  # So that the shift is exact.
        both = [data.astype(dtype) for data in (X, X * scale + shift)]
        plain, moved = (subject.labels(subject.fitted(12, data), data) for data in both)
        # Online steps amplify rounding, and so move a boundary a little. The mountain's centres are
        # not rows, and their own rounding decides for rows that lie on a boundary.
        if subject.is_supervised or (name, dtype) == ("MountainClustering", np.float32):
            assert np.mean(plain == moved) > 0.995
        else:
            assert subject.agree(plain, moved)


@pytest.fixture(scope="module")
def saved_rows(tmp_path_factory):
    """Gives the path of some large rows in a type and an order, such as "f4 C"."""

    @functools.cache
    def save(form):
        path = tmp_path_factory.mktemp("rows") / "X.npy"
        np.save(path, np.asarray(blobs(100_000, 256, 3, np.float32), *form.split()))
        return path

    return save


class TestLean:
    @both_types
    def test_type_is_kept_and_input_is_not_modified(self, subject, dtype):
        X, weights = blobs(300, 3, 3, dtype), np.linspace(1, 2, 300)
        before = X.tobytes(), weights.tobytes()
        assert (
            subject.centers_of(subject.fit(subject.make(3), X, sample_weight=weights)).dtype
            == dtype
        )
        assert (X.tobytes(), weights.tobytes()) == before
        assert X.flags.writeable

    @pytest.mark.parametrize(
        ("name", "form"),
        [
            *((n, form) for form in ("f4 C", "i2 F") for n in SUBJECTS if SUBJECTS[n].streams),
            ("KMeans", "f4 F"),  # Each conversion alone. All estimators share the supplier.
            ("KMeans", "i2 C"),
        ],
    )
    def test_a_memmap_is_not_copied(self, subject, saved_rows, form):
        X, mapped = np.load(saved_rows(form)), np.load(saved_rows(form), mmap_mode="r")
        model = subject.make(3, **subject.streams)
        assert peak_bytes(lambda: subject.fit(model, mapped).predict(mapped)) < X.nbytes / 2
        assert fitted_bits(model) == fitted_bits(subject.fit(clone(model), X))

    @only_if(lambda subject: subject.streams)
    def test_memory_does_not_grow_with_rows_times_clusters(self, subject):
        X = blobs(100_000, 16, 30, np.float32)
        peak = peak_bytes(lambda: subject.fitted(256, X, n_jobs=2, **subject.streams))
        assert peak < subject.most_memory * X.nbytes

    @only_if(lambda subject: subject.matrix)
    def test_a_request_that_cannot_fit_is_refused(self, subject, monkeypatch):
        model = subject.make(500).set_params(**{subject.size: 1 if subject.is_supervised else 500})
        model.fit(blobs(500, 1, 3), np.arange(500))
        monkeypatch.setattr(budget, "memory_limit", lambda: 10**9)
        with pytest.raises(MemoryError, match=r"needs 4\.0 GB"):
            getattr(model, subject.matrix)(np.zeros((10**6, 1)))


def _read_only(X):
    X = X.copy()
    X.setflags(write=False)
    return X


def _unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "longdouble": lambda X: X.astype(np.longdouble),
    "object": lambda X: X.astype(object),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "read-only": _read_only,
    "unaligned": _unaligned,
    "masked": np.ma.masked_invalid,
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32"}),
}


class TestTolerant:
    @pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
    def test_any_form_of_the_same_numbers(self, subject, form):
        X = np.round(blobs(200, 3, 4) + 50)
        model = subject.fitted(4, form(X))
        assert fitted_bits(model) == fitted_bits(subject.fitted(4, X))
        assert_array_equal(subject.assigned(model, form(X)), subject.labels(model, X))

    @with_centers
    def test_one_row(self, subject):
        assert subject.centers_of(subject.fitted(1, [[3.0, 4.0]])).tolist() == [[3, 4]]
        too_few = pytest.raises(ValueError, match="n_samples=1") if subject.size else nullcontext()
        with pytest.warns(UserWarning, match="fewer rows") if subject.is_supervised else too_few:
            subject.fitted(4, [[3.0, 4.0]])

    def test_constant_columns_change_nothing(self, subject):
        X = blobs(300, 2, 4)
        both = X, np.column_stack([X, np.zeros(300), np.full(300, 1e30)])
        assert subject.agree(*(subject.labels(subject.fitted(4, data), data) for data in both))

    @pytest.mark.parametrize("value", [0.0, 0.1])
    @with_centers
    def test_all_rows_equal(self, subject, value):
        X = np.full((100, 2), value)
        warns = pytest.warns(ConvergenceWarning, match="distinct")
        with nullcontext() if subject.is_supervised or not subject.size else warns:
            model = subject.fitted(3, X)
        assert (subject.centers_of(model) == value).all()
        assert_array_equal(subject.assigned(model, X), subject.labels(model, X))

    @pytest.mark.parametrize(
        ("dtype", "value", "cause"),
        [
            (np.float64, np.nan, "NaN"),
            (np.float32, np.nan, "NaN"),
            (np.float64, -np.inf, "infinity"),
            (np.float64, 1e160, "overflow"),
            (np.float32, -1e20, "overflow"),
        ],
    )
    @pytest.mark.parametrize(("n", "row"), [(3, 2), (9000, 0), (9000, 8999)])
    def test_bad_values_are_located(self, subject, dtype, value, cause, n, row):
        X = blobs(n, 3, 2, dtype)
        model = subject.fitted(2, X if subject.has_centers else blobs(50, 3, 2))
        y, X[row, 1] = subject.targets(X), value
        X, query = subject.given(X), "predict" if subject.has_centers else subject.assign or "fit"
        for method in ("fit", query, *((subject.matrix, "score") if subject.matrix else ())):
            with pytest.raises(ValueError, match=f"row {row}, column 1") as raised:
                getattr(model, method)(*(X, y) if method in ("fit", "score") else (X,))
            assert cause in str(raised.value)


# A process takes seconds to start, so each of these scripts goes through all the subjects.
GUEST = """
import os, sys
from tests.helpers import blobs
X = blobs(10_000, 8, 20)
def work(seed=0):
    from tests.test_promises import SUBJECTS
    parts = {name: X[: subject.most_rows // 2] for name, subject in SUBJECTS.items()}
    return {
        name: subject.labels(subject.fitted(20, parts[name], n_jobs=2), parts[name]).tobytes()
        for name, subject in SUBJECTS.items()
    }
def differing(first, *others):
    return [name for name in first if any(other[name] != first[name] for other in others)]
"""


class TestGoodGuest:
    @posix_only
    @pytest.mark.parametrize("layer", ["default", "workqueue"])
    def test_threads_forks_and_joblib(self, layer):
        script = """
import concurrent.futures, multiprocessing, joblib
results = [work()]
with concurrent.futures.ThreadPoolExecutor(3) as threads:
    results += threads.map(work, range(3))
with multiprocessing.get_context("fork").Pool(2) as pool:
    results += pool.map_async(work, range(2)).get(120)
results += joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2))
print(len(results), differing(*results))
"""
        assert run_script(GUEST + script, NUMBA_THREADING_LAYER=layer) == "8 []"

    @pytest.mark.skipif(sys.platform != "linux", reason="GNU OpenMP")
    def test_first_imported_in_a_child_of_a_numba_program(self):
        script = """
import multiprocessing, numba
numba.njit(parallel=True)(lambda X: X.sum())(X)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(differing(pool.apply_async(work).get(300), work()))
"""
        assert run_script(GUEST + script) == "[]"

    @posix_only
    def test_a_fork_while_another_thread_compiles(self):
        script = """
import multiprocessing, threading, time
import tests.test_promises
from numba.core.compiler_lock import global_compiler_lock
compiling = threading.Event()
def compile_slowly():
    with global_compiler_lock:
        compiling.set()
        time.sleep(1)
threading.Thread(target=compile_slowly).start()
compiling.wait()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(differing(pool.apply_async(work).get(300), work()))
"""
        assert run_script(GUEST + script) == "[]"

    @pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"])
    def test_a_share_of_one_cpu_starts_no_pool(self, subject, monkeypatch, variable):
        monkeypatch.delenv("FASTCLUSTER_NB_THREADS", raising=False)
        monkeypatch.setenv(variable, "1")
        monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
        monkeypatch.setattr(sweep, "run_in_pool", lambda *_: pytest.fail("used the pool"))
        X = blobs(30_000, 8, 20)[: subject.most_rows]
        assert len(subject.labels(subject.fitted(20, X), X)) == len(X)

    @posix_only
    def test_ctrl_c_ends_a_long_fit(self):
        script = """
import numpy as np, signal
from tests.test_promises import SUBJECTS
signal.signal(signal.SIGINT, signal.default_int_handler)
work()
X = np.random.default_rng(0).random((2_000_000, 8))
for name, subject in SUBJECTS.items():
    model = subject.from_start(X[:500_000])
    try:
        print(name, flush=True)
        while True:  # Bisecting takes only seconds.
            subject.fit(model, X)
    except KeyboardInterrupt:
        pass
"""
        process = start_python("-c", GUEST + script)
        lines = ThreadPoolExecutor(1)
        try:
            line = process.stdout.readline()
            for name in SUBJECTS:
                assert line == f"{name}\n"
                time.sleep(1)
                process.send_signal(signal.SIGINT)
                # One pass takes minutes, so this shows that it is cut short, at any machine's
                # speed.
                line = lines.submit(process.stdout.readline).result(timeout=30)
        finally:
            process.kill()
            finish(process)
            lines.shutdown()

    def test_nothing_heavy_happens_at_import(self):
        script = f"""
            import sys, fastcluster_nb as fc
            print("numba" in sys.modules, "sklearn" in sys.modules)
            from numba.core import event
            with event.install_recorder("numba:compile") as compiles:
                for name in {list(SUBJECTS)}:
                    getattr(fc, name)()
            print(len(compiles.buffer))
        """
        assert run_script(script, FASTCLUSTER_NB_CACHE=0).split() == ["False", "False", "0"]


class TestNative:
    def test_pickles_and_clones(self, subject):
        X = blobs(200, 3, 4)
        model = subject.fitted(4, X)
        copy = pickle.loads(pickle.dumps(model))
        assert_array_equal(subject.assigned(copy, X), subject.labels(model, X))
        assert fitted_bits(subject.fit(clone(model), X)) == fitted_bits(model)

    @with_centers
    def test_pipeline_and_grid_search(self, subject, name):
        frame = pd.DataFrame(blobs(300, 2, 4), columns=["x", "y"])
        pipeline = make_pipeline(StandardScaler(), subject.make(2)).set_output(transform="pandas")
        parameter, y = (
            f"{name.lower()}__{subject.size or 'bandwidth'}",
            (frame.x // 3 % 2).astype(int),
        )
        scoring = None if subject.matrix else lambda model, X, y: len(set(model.predict(X)))
        search = GridSearchCV(
            pipeline, {parameter: [1, 4]}, cv=2, scoring=scoring, error_score="raise"
        )
        assert search.fit(frame, y).best_params_ == {parameter: 4 if subject.size else 1}
        assert list(search.best_estimator_[-1].feature_names_in_) == ["x", "y"]
        if subject.matrix == "transform":
            assert list(search.transform(frame).columns) == [f"{name.lower()}{i}" for i in range(4)]

    @only_if(lambda subject: subject.assign == "transform")
    def test_an_embedding_in_a_grid_search(self, subject, name):
        frame = pd.DataFrame(blobs(300, 2, 1), columns=["x", "y"])
        pipeline = make_pipeline(subject.make(2), fc.LVQ(4, random_state=0))
        parameter = f"{name.lower()}__n_components"
        search = GridSearchCV(pipeline, {parameter: [1, 2]}, cv=2, error_score="raise")
        assert search.fit(frame, frame.x > frame.x.median()).best_params_ == {parameter: 2}
        embedder = search.best_estimator_[0].set_output(transform="pandas")
        assert list(embedder.transform(frame).columns) == [f"{name.lower()}{i}" for i in range(2)]

    @only_if(lambda subject: not subject.has_tasks)
    def test_scikit_learns_checks(self, subject, name):
        model = subject.make(3).set_params(**{subject.size: 3} if subject.size else {})
        if (
            name == "MountainClustering"
        ):  # The check of weights has 30 features, too many for a grid.
            assert failed_checks(model.set_params(beta=5.4)) == []
        elif (
            name == "SubtractiveClustering"
        ):  # With less reach all tie, and the rows' order decides.
            assert failed_checks(model.set_params(radius=1.5), checks_weights=True) == []
        else:
            assert failed_checks(model, checks_weights=not subject.has_start) == []
