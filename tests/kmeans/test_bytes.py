"""The byte screen and the cohorts change no label, even where they are kept on against all odds."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import screens
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows
from fastcluster_nb._engine.target import BYTE_DOT, choose_byte_dot, choose_target
from fastcluster_nb._kmeans import assignment as module
from fastcluster_nb._kmeans import ladder, potential
from fastcluster_nb._kmeans.assignment import Assignment, Strategy
from fastcluster_nb._kmeans.ladder import Patience
from fastcluster_nb._kmeans.lloyd import Descent, Lloyd
from fastcluster_nb._kmeans.points import Points

from ..helpers import blobs, fitted_bits, peak_bytes, some_rows
from . import hard_data
from .test_assignment import check_walk, lloyd_path

needs_bytes = pytest.mark.skipif(BYTE_DOT is None, reason="this CPU has no byte dot product")
TYPES = [np.float32, np.float64]


@pytest.fixture
def only_bytes(monkeypatch):
    for user in (ladder, potential):
        monkeypatch.setattr(user, "first_screen", lambda *_: np.int32)
        monkeypatch.setattr(user, "exact_cost", lambda d: 0)
        monkeypatch.setattr(user, "byte_saving", lambda d, is_kept: (1, 0))
    monkeypatch.setattr(ladder, "Patience", lambda *_: Patience(0, 2**62, 2**62))


def set_cohorts(monkeypatch, are_used):
    monkeypatch.setattr(ladder, "can_afford_cohorts", lambda *_: are_used)
    monkeypatch.setattr(module, "are_worth_forming", lambda *_: True)
    monkeypatch.setattr(module, "have_served", lambda *_: False)


def embeddings(n, d=100, dtype=np.float32):
    """Overlapping clusters, on which one bound a row proves little."""
    return blobs(n, d, 300, dtype, spread=0.6)


@needs_bytes
@pytest.mark.usefixtures("only_bytes")
class TestForced:
    @pytest.mark.parametrize("has_cohorts", [False, True])
    def test_sizes_around_the_edges(self, monkeypatch, has_cohorts):
        set_cohorts(monkeypatch, has_cohorts)
        for n, k, d in itertools.product([1, 31, 33, 300], [1, 2, 5, 31, 65, 290], [1, 4, 7, 67]):
            if k <= n:
                X = blobs(n, d, 5, np.float32)
                assert check_walk(X, lloyd_path(X, k, 4), Strategy.BOUNDS)._screen.has_bytes

    @pytest.mark.parametrize("kind", hard_data.KINDS)
    @pytest.mark.parametrize("dtype", TYPES)
    @pytest.mark.parametrize("d", [3, 41])
    def test_hard_data(self, monkeypatch, kind, dtype, d):
        monkeypatch.setattr(module.PruningTrial, "is_due", lambda self: True)
        X = hard_data.make(kind, 1000, d, dtype)
        path = lloyd_path(X, 40, 6)
        jump = path[-1].copy()
        jump[[3, 20, 21]] = X[[0, 1, 1]]
        for has_cohorts, strategy in [(True, Strategy.BOUNDS), *((False, s) for s in Strategy)]:
            set_cohorts(monkeypatch, has_cohorts)
            assignment = check_walk(X, [*path, jump, jump, path[0]], strategy)
            assert assignment._screen.has_bytes
            assert (assignment._cohorts is not None) == has_cohorts

    def test_rounding_errors_that_all_point_one_way(self):
        # Each coordinate lies just short of a rounding boundary, on the side of one centre.
        rng = np.random.default_rng(0)
        signs = rng.choice([-1.0, 1.0], (3000, 64))
        centers = np.vstack([signs[:50] * 60.499, signs[:50] * 59.501])
        X = signs[rng.integers(50, size=3000)] * (59 + rng.choice([0.501, 1.499], (3000, 1)))
        X[:, 0] = centers[:, 0] = 127
        check_walk(np.vstack([np.zeros((4000, 64)), X]), [centers], Strategy.BOUNDS)

    def test_cohorts_hand_back_to_the_rows_own_bounds(self, monkeypatch):
        set_cohorts(monkeypatch, True)
        verdicts = itertools.cycle([False, True])
        monkeypatch.setattr(module, "have_served", lambda *_: next(verdicts))
        monkeypatch.setattr(module, "_COHORT_REST", 2)
        X = embeddings(1500, 20)
        check_walk(X, lloyd_path(X, 40, 14), Strategy.NEIGHBOURS)

    @pytest.mark.parametrize("is_reread", [False, True])
    def test_streamed_rows(self, is_reread):
        X = embeddings(3000)
        rows = SlicedRows(X, X.dtype, block_bytes=1)
        assignment = Assignment(rows, 30, 10.0, Strategy.BOUNDS, 2, is_reread)
        for step, centers in enumerate(lloyd_path(X, 30, 3)):
            (assignment.follow if step else assignment.start)(centers)
            assert_array_equal(assignment.public_labels(), naive.nearest(X, centers))

    @pytest.mark.parametrize("kind", hard_data.KINDS)
    def test_seeding(self, monkeypatch, kind):
        X = hard_data.make(kind, 1000, 41, np.float32)
        with_bytes = fc.kmeans_plusplus(X, 40, random_state=0)[1]
        monkeypatch.setattr(potential, "first_screen", lambda *_: np.float32)
        assert_array_equal(with_bytes, fc.kmeans_plusplus(X, 40, random_state=0)[1])

    @pytest.mark.parametrize("value", [np.nan, np.inf, 1e25])
    def test_predict_names_a_bad_value(self, value):
        X = embeddings(500)
        model = fc.KMeans(5, init=X[:5], max_iter=1).fit(X)
        X[317, 99] = value
        with pytest.raises(ValueError, match="row 317, column 99"):
            model.predict(X)


@needs_bytes
@pytest.mark.parametrize("kind", ["blobs", "uniform", "ties", "offset", "heavy tails", "far apart"])
def test_a_whole_fit_is_the_same_without_the_instructions(monkeypatch, kind):
    X = hard_data.make(kind, 4000, 96, np.float32)
    assert screens.first_screen(ArrayRows(X), 200, True, 4000) is np.int32
    with_bytes = fc.KMeans(200, random_state=0).fit(X)
    monkeypatch.setattr(screens, "BYTE_DOT", None)
    assert fitted_bits(with_bytes) == fitted_bits(fc.KMeans(200, random_state=0).fit(X))


@needs_bytes
def test_cohorts_save_work_where_the_rows_own_bounds_do_not(monkeypatch):
    def count_pairs():
        rows = ArrayRows(embeddings(30_000) * np.geomspace(1, 0.05, 100, dtype=np.float32))
        lloyd = Lloyd(Points(rows, 10.0, 2), 256, "auto", 0)
        state = Descent(rows.fetch(np.arange(256)))
        for _ in range(15):
            state = lloyd.step(state)
        return lloyd.assignment.pairs_screened

    with_cohorts = count_pairs()
    monkeypatch.setattr(ladder, "can_afford_cohorts", lambda *_: False)
    assert with_cohorts < 0.75 * count_pairs()


@needs_bytes
def test_bytes_give_way_where_they_leave_too_many_rivals():
    X = embeddings(3000)
    assert check_walk(X, lloyd_path(X, 200, 2), Strategy.BOUNDS)._screen.has_bytes
    X[:, 0] = np.arange(3000) % 2 * 300
    assert not check_walk(X, lloyd_path(X, 200, 2), Strategy.BOUNDS)._screen.has_bytes


def test_65536_centres_are_not_copied_for_each_block():
    X = embeddings(70_000, 32)
    model = fc.KMeans(65_536, init=some_rows(X, 65_536), max_iter=1, n_jobs=2)
    assert peak_bytes(lambda: model.fit(X)) < 16 * 8 * model.init.size
    assert_array_equal(model.labels_[:60], naive.nearest(X[:60], model.cluster_centers_))


@pytest.mark.parametrize(
    ("triple", "features", "instruction"),
    [
        ("x86_64-linux", "+avx2,+avx512f,+avx512vnni", "vpdpbusd.512"),
        ("x86_64-linux", "+avx2,+avx512f,-avx512vnni", None),
        ("x86_64-linux", "+avx2,-avx512f,+avxvnni", "vpdpbusd.256"),
        ("x86_64-linux", "+avx2,-avxvnni", None),
        ("aarch64-linux", "+neon,+dotprod", "sdot.v4i32.v16i8"),
        ("aarch64-linux", "+neon", None),
    ],
)
def test_the_instruction_follows_the_cpus_features(triple, features, instruction):
    found = choose_byte_dot(choose_target(triple, features), features)
    assert found.name.endswith(instruction) if instruction else found is None
