import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import budget
from fastcluster_nb._neighbors import index
from fastcluster_nb._neighbors.collectors import MET, WASTED

from ..helpers import blobs, column
from ..metric_data import for_metrics, rows_for


@for_metrics(seldom=["sqeuclidean", "minkowski3"])
def test_every_metric(metric, options, take_route):
    take_route("TREE")
    X, queries = rows_for(metric, 900, 11), rows_for(metric, 50, 11, seed=1)
    distances, indices = naive.neighbors(naive.distances(queries, X, metric, **options), 20)
    found = fc.nearest_neighbors(X, queries, 20, metric, **options)
    assert_array_equal(found[1], indices)
    assert_allclose(found[0], distances, 1e-10, 1e-14)


@for_metrics([("cosine", {}), ("great_circle", {}), ("jaccard", {})])
def test_the_radius_is_in_the_metrics_unit_and_is_included(metric, options):
    X = rows_for(metric, 300, 11)
    distances = fc.nearest_neighbors(X, X, 300, metric)[0]
    for radius in (0, distances[5, 9], 1e300):
        counts = np.diff(fc.radius_neighbors(X, X, radius, metric).indptr)
        assert_array_equal(counts, (distances <= radius).sum(axis=1))


def test_rows_with_nothing_in_common_tie_under_cosine():
    X = np.hstack([np.zeros((40, 1)), blobs(40, 5, 2)])
    X[17] = 0
    distances, indices = fc.nearest_neighbors(X, [[3, 0, 0, 0, 0, 0]], 40, "cosine")
    assert (set(distances[0]), indices[0].tolist()) == ({1}, [*range(40)])


def test_exact_multiples_are_duplicates_under_cosine():
    X = np.random.default_rng(0).integers(1, 1000, (50, 7))
    assert fc.radius_neighbors(X, X * 3, 0, "cosine").indices.tolist() == [*range(50)]


@pytest.mark.parametrize("d", [3, 30])
def test_queries_in_blocks_and_of_another_type(d, monkeypatch):
    monkeypatch.setattr("fastcluster_nb._engine.rows.BLOCK_BYTES", 10_000)
    X, queries = blobs(5000, d, 4), blobs(3000, d, 4, np.float32)
    distances, indices = KDTree(X).query(queries, 4)
    assert_array_equal(fc.nearest_neighbors(X, queries, 4)[1], indices)
    radius = np.median(distances[:, 3])
    found = fc.radius_neighbors(X, queries, radius)
    assert_array_equal(
        np.diff(found.indptr), KDTree(X).query_ball_point(queries, radius, return_length=True)
    )


@pytest.fixture
def work(monkeypatch):
    """Gives, summed over the searches so far, the rows measured in vain and met in a tree."""
    rooms, make_room = [], index.make_room
    monkeypatch.setattr(index, "make_room", lambda *a: rooms.append(make_room(*a)) or rooms[-1])
    return lambda: sum(room[2][:, [WASTED, MET]].sum(axis=0) for room in rooms)


@pytest.mark.parametrize("d", [2, 24])
def test_a_tree_meets_few_rows_on_a_plane(d, work):
    rng = np.random.default_rng(0)
    X = (rng.random((60_000, 2)) @ rng.standard_normal((2, d))).astype(np.float32)
    assert_array_equal(fc.nearest_neighbors(X, X, 5)[1][::100], KDTree(X).query(X[::100], 5)[1])
    assert 0 < work()[1] < 100 * len(X)


@pytest.mark.parametrize("d", [3, 100])
def test_copies_are_not_measured_one_by_one(d, work):
    X = blobs(20_000, d, 3, np.float32)
    X[::2] = X[0]
    assert fc.nearest_neighbors(X, None, 3)[1][[0, 4, 18_000]].tolist() == [
        [2, 4, 6],
        [0, 2, 6],
        [0, 2, 4],
    ]
    assert work()[0] < len(X)


def test_a_coarse_sieve_is_soon_given_up(work, take_route):
    take_route("SCAN")
    rng = np.random.default_rng(0)
    fc.nearest_neighbors(rng.integers(2, size=(8000, 1)) * 1e6 + rng.random((8000, 12)))
    assert work()[0] < 8000**2 / 16


def test_an_answer_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setenv("FASTCLUSTER_NB_MEMORY", "10M")
    X = blobs(3000, 2, 1)
    with pytest.raises(MemoryError, match="2,000 neighbours of 3,000 rows"):
        fc.nearest_neighbors(X, n_neighbors=2000)
    with pytest.raises(MemoryError, match="8,997,000 neighbours"):
        fc.radius_neighbors(X, radius=100)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (fc.nearest_neighbors, {"n_neighbors": 3}, "only 2 rows besides the query itself"),
        (fc.nearest_neighbors, {"n_neighbors": 4, "queries": [[0]]}, r"only 3 rows\."),
        (fc.nearest_neighbors, {"n_neighbors": 0}, "n_neighbors must be"),
        (fc.nearest_neighbors, {"metric": "precomputed"}, "metric must be one of"),
        (fc.radius_neighbors, {"radius": -1}, "radius must be"),
        (fc.radius_neighbors, {"queries": [[0, 1]]}, "X has 1 features, but queries has 2"),
        (fc.radius_neighbors, {"queries": [[0], [np.nan]]}, "queries contains NaN at row 1"),
    ],
)
def test_refusals(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(column([0, 1, 2]), **arguments)


def test_a_hopeless_radius_is_refused_before_all_is_counted(monkeypatch, work):
    monkeypatch.setattr(budget, "memory_limit", lambda: 10**8)
    X = blobs(20_000, 2, 1)
    with pytest.raises(MemoryError, match="over"):
        fc.radius_neighbors(X, radius=100)
    assert work()[1] < 50 * len(X)
    assert fc.radius_neighbors(X, X, 0.05).nnz == KDTree(X).count_neighbors(KDTree(X), 0.05)
