"""Each fast path equals its naive baseline on small, awkward inputs.

Only Euclidean distance is used, in types that the rest of the suite compiles. Where rounding may
break a tie either way, a test asks that each choice be a best one, or draws rows that do not tie.
"""

from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._density import cloud
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._fuzzy.descent import FuzzyPasses, FuzzyState
from fastcluster_nb._kmeans.assignment import PruningTrial, Strategy
from fastcluster_nb._manifold.reconstruction import reconstruction_weights
from fastcluster_nb._medoids import tables as medoid_tables
from fastcluster_nb._neighbors import index

from .density.test_peaks import assert_matches_the_textbook
from .kmeans.test_assignment import check_walk
from .kmeans.test_bisecting import extremes
from .lvq import test_rules as lvq
from .mixture import cases as mixture

pytestmark = pytest.mark.filterwarnings(
    "ignore:Number of distinct", "ignore:Best performing init", "ignore:Graph is not fully"
)
one_of = st.sampled_from
SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 97, 129]
WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 17]


class Table(NamedTuple):
    X: np.ndarray
    offset: float
    counts: np.ndarray  # Whole weights, of which some are zero but not all.
    rng: np.random.Generator

    @property
    def near_zero(self):
        """The rows less the offset, exactly. The baselines lose digits far from zero."""
        return self.X.astype(np.float64) - self.offset

    @property
    def distinct(self):
        return self.X[np.sort(np.unique(self.X, axis=0, return_index=True)[1])]

    def some_rows(self, k):
        return self.X[self.rng.integers(len(self.X), size=k)].astype(np.float64)


@st.composite
def tables(draw, dtype=np.float64, least_rows=1, widths=WIDTHS, may_tie=True):
    n, d = draw(one_of([n for n in SIZES if n >= least_rows])), draw(one_of(widths))
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    if may_tie and draw(st.booleans()):
        X = rng.integers(draw(one_of([2, 4, 12])), size=(n, d)).astype(np.float64)
    else:
        X = rng.standard_normal((n, d)) + 4 * rng.integers(3, size=(n, 1))
    if draw(st.booleans()):
        X = X[rng.integers(1 + n // 2, size=n)]
    if d > 1 and draw(st.booleans()):
        X[:, -1] = 3
    offset = draw(one_of([0, 1e4 if dtype == np.float32 else 1e9]))
    counts = rng.integers(4, size=n) if draw(st.booleans()) else np.ones(n, int)
    counts[rng.integers(n)] = 1
    return Table((X + offset).astype(dtype), offset, counts, rng)


def rounding(table):
    """What a coordinate may lose to the offset and to sums."""
    return 1e-11 + 4 * np.spacing(table.offset)


def by_tree(is_tree):
    return patch.object(cloud, "suits_a_tree", lambda *_: is_tree)


@given(tables() | tables(np.float32), st.integers(1, 40), one_of(Strategy))
def test_kmeans_strategies_follow_any_moves_of_the_centres(table, k, strategy):
    k = min(k, len(table.X))
    on_rows, others = table.some_rows(k), table.some_rows(k)
    one_moved = np.vstack([others[:1], on_rows[1:]])
    path = [on_rows, on_rows + 2.0**-10, one_moved, one_moved, (on_rows + others) / 2, on_rows]
    with patch.object(PruningTrial, "is_due", lambda _: True):
        check_walk(table.X, path, strategy)


@given(tables(), st.integers(1, 17))
def test_a_mini_batch_step(table, k):
    start = table.some_rows(min(k, len(table.X)))
    model = fc.MiniBatchKMeans(len(start), init=start, reassignment_ratio=0)
    model.partial_fit(table.X, sample_weight=table.counts)
    batch = table.near_zero.repeat(table.counts, axis=0)
    expected = naive.minibatch([batch], start - table.offset)
    assert_allclose(model.cluster_centers_ - table.offset, expected, 0, rounding(table))
    assert_array_equal(model.labels_, naive.nearest(table.X, model.cluster_centers_))


@given(tables(may_tie=False), st.integers(1, 9))
def test_bisecting_grows_the_textbooks_tree(table, k):
    k = min(k, len(table.distinct))
    model = fc.BisectingKMeans(k, init=extremes, tol=0).fit(table.X)
    expected = naive.bisect(table.near_zero, k, extremes)
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_ - table.offset, expected.centers, 0, rounding(table))


@given(tables() | tables(np.float32), st.integers(1, 17))
def test_bisecting_labels_by_descent(table, k):
    model = fc.BisectingKMeans(min(k, np.count_nonzero(table.counts)), random_state=0)
    model.fit(table.X, sample_weight=table.counts)
    leaves = naive.descend(table.X, model.node_children_, model.node_centers_)
    assert_array_equal(model.leaf_nodes_[model.labels_], leaves)


@given(tables(), st.integers(1, 9), one_of([2, 1.3, 4]))
def test_a_fuzzy_step(table, k, m):
    X, start, weights = table.near_zero, table.some_rows(k), table.counts.astype(np.float64)
    passes, found = FuzzyPasses(ArrayRows(table.X, weights), k, m, 1), np.empty((len(X), k))
    objective = passes.assess(start, found).objective
    assert_allclose(found, naive.memberships(table.X, start, m), rtol=1e-11)
    assert objective == pytest.approx(naive.fuzzy_objective(table.X, start, m, weights), rel=1e-11)
    with np.errstate(invalid="ignore"):
        expected = naive.fuzzy_c_means(X, start - table.offset, m, 1, weights)
    expected = np.where(np.isnan(expected), start - table.offset, expected)  # If nothing pulls.
    moved = passes.step(FuzzyState(start), 0).centers
    assert_allclose(moved - table.offset, expected, 0, rounding(table))


@given(tables(least_rows=2), st.integers(1, 5), one_of(mixture.TYPES))
def test_a_step_of_em(table, k, kind):
    k, d = min(k, np.count_nonzero(table.counts)), table.X.shape[1]
    weights, means = np.full(k, 1 / k), table.some_rows(k)
    precisions = {"full": [np.eye(d)] * k, "tied": np.eye(d), "diag": np.ones((k, d))}
    model = fc.GaussianMixture(k, covariance_type=kind, max_iter=1, tol=0, reg_covar=0.01)
    model.set_params(weights_init=weights, means_init=means)
    model.set_params(precisions_init=np.array(precisions.get(kind, np.ones(k))) / 64)
    model.fit(table.X, sample_weight=table.counts)
    start = weights, means - table.offset, np.tile(64 * np.eye(d), (k, 1, 1))
    expected, bounds = naive.em(table.near_zero, start, kind, 1, 0.01, table.counts)
    assert_allclose(model.lower_bounds_, bounds, rtol=1e-11)
    assert_allclose(model.weights_, expected[0], atol=1e-11)
    assert_allclose(model.means_ - table.offset, expected[1], 0, rounding(table))
    mixture.assert_close(mixture.matrices(model), expected[2], 1e-9)


@given(tables(np.float32), st.integers(1, 9), one_of(["fasterpam", "pam"]), st.booleans())
def test_no_swap_improves_the_medoids(table, k, method, is_stored):
    model = fc.KMedoids(min(k, len(table.X)), method=method, random_state=0)
    storing = {"MOST_STORED_BYTES": 10**9 * is_stored, "_COST_TO_READ": -1000}
    with patch.multiple(medoid_tables, **storing):
        medoids = model.fit(table.X, sample_weight=table.counts).medoid_indices_
    D = naive.distances(table.X, table.X)
    assert_array_equal(model.labels_, D[:, medoids].argmin(axis=1))
    D *= table.counts[:, None]
    assert model.inertia_ == pytest.approx(naive.loss(D, medoids), rel=1e-12)
    assert naive.swap_changes(D, medoids).min() >= -1e-12 * model.inertia_


@given(tables(least_rows=3), st.integers(1, 6), one_of(["lvq1", "lvq3", "glvq"]))
@pytest.mark.filterwarnings("ignore:.*fewer rows than prototypes")
def test_a_pass_of_lvq(table, per_class, rule):
    X, y = table.near_zero, table.rng.permutation(len(table.X)) % 3
    start = table.some_rows(3 * per_class)
    start += table.rng.standard_normal(start.shape)
    model = lvq.make(rule, start).fit(table.X, y)
    classes, rates = np.arange(3).repeat(per_class), [lvq.RATE] * len(X)
    *_, (expected, _) = lvq.textbook(rule, X, y, start - table.offset, classes, rates)
    assert_allclose(model.prototypes_ - table.offset, expected, 0, len(X) * rounding(table))
    assert_array_equal(model.apply(table.X), naive.nearest(table.X, model.prototypes_))


@given(
    tables(least_rows=2),
    st.integers(1, 5),
    one_of(["gaussian", "cutoff"]),
    one_of([0, 0.02, 0.4, 1]),
    st.booleans(),
)
def test_density_peaks(table, k, kernel, fraction, is_tree):
    assume(len(table.distinct) > 1)
    with by_tree(is_tree):
        model = fc.DensityPeaks(1, kernel, None, fraction).fit(table.X)
        # Among rows that score zero, the baseline would take a copy of a centre.
        k = min(k, np.count_nonzero(model.density_ * model.delta_) or 1)
        model.set_params(n_clusters=k).fit(table.X)
    assert_matches_the_textbook(model, naive.distances(table.X, table.X))


def assert_cuts_the_highest(heights, peaks, bumps, least_share):
    """Each peak is the highest of what its forerunners left, until none is high enough."""
    left, slack = heights, 1e-9 * heights.max()
    for peak, bump in zip(peaks, bumps, strict=True):
        assert left[peak] >= max(left.max(), least_share * heights.max()) - slack
        left = np.maximum(0, left - left[peak] * bump)
    assert left.max() <= least_share * heights.max() + slack


@given(tables(), one_of([0.15, 0.5, 2]), st.booleans())
def test_subtractive_clustering(table, radius, is_tree):
    with by_tree(is_tree):
        model = fc.SubtractiveClustering(None, radius, accept_ratio=0.15).fit(table.X)
    potentials, peaks = naive.subtractive(table.X, radius, most=1)[1], model.center_indices_
    assert_allclose(model.potentials_, potentials, rtol=1e-10)
    U = naive.unit_cube(table.X) / radius
    bumps = np.exp(-4 * naive.sq_distances(U[peaks], U) / 1.25**2)
    assert_cuts_the_highest(potentials, peaks, bumps, 0.15)


@given(tables(least_rows=2, widths=[1, 2, 3]), st.integers(2, 7))
def test_mountain_clustering(table, size):
    X = table.X[:, np.ptp(table.X, axis=0) > 0]  # The baseline gives a constant feature nodes too.
    assume(X.size)
    model = fc.MountainClustering(None, size).fit(X)
    heights = naive.mountain(X, [size] * X.shape[1], most=1)[1]
    assert_allclose(model.potentials_, heights, rtol=1e-10)
    peaks = naive.nearest(model.cluster_centers_, model.nodes_)
    nodes = np.indices([size] * X.shape[1]).reshape(X.shape[1], -1).T / (size - 1)
    bumps = np.exp(-5.4 * naive.distances(nodes[peaks], nodes))
    assert_cuts_the_highest(heights, peaks, bumps, 0.15)


@given(tables(), one_of([0.7, 1.9, 4.3]), one_of(["flat", "gaussian"]), st.booleans())
def test_a_seed_of_mean_shift_climbs(table, bandwidth, kernel, is_tree):
    bandwidth *= np.pi / 3  # So that no row of a lattice lies at just that distance from a mean.
    seed = table.X[[table.counts.argmax()]]
    with by_tree(is_tree):
        model = fc.MeanShift(bandwidth=bandwidth, kernel=kernel, seeds=seed)
        model.fit(table.X, sample_weight=table.counts)
    X = table.near_zero.repeat(table.counts, axis=0)
    expected = naive.climb(X, seed[0] - table.offset, bandwidth, kernel)[0]
    assert_allclose(model.cluster_centers_ - table.offset, [expected], 0, 100 * rounding(table))


@given(tables(np.float32, least_rows=2), st.integers(1, 40), one_of(index.Route), st.booleans())
def test_neighbours(table, k, route, has_queries):
    X, queries = table.X, None
    D = naive.distances(X, X) + np.diag(np.full(len(X), np.inf))
    if has_queries:
        queries = ((table.some_rows(19) + table.some_rows(19)) / 2).astype(np.float32)
        D = naive.distances(queries, X)
    distances, indices = naive.neighbors(D, min(k, len(X) - 1))
    radius = distances[0, -1]
    with patch.object(index, "choose_route", lambda *_: route):
        nearest = fc.nearest_neighbors(X, queries, indices.shape[1])
        within = fc.radius_neighbors(X, queries, radius)
    assert_array_equal(nearest[1], indices)
    assert_array_equal(nearest[0], distances.astype(np.float32))
    assert_array_equal(within.tocoo().coords, np.nonzero(radius >= D))


@given(tables(least_rows=3), st.integers(2, 20), one_of(["euclidean", "sqeuclidean"]))
def test_silhouettes(table, k, metric):
    labels, counts = table.rng.integers(k, size=len(table.X)), table.counts
    assume(1 < len(set(labels[counts > 0])) < np.count_nonzero(counts))
    found = fc.silhouette_samples(table.X, labels, metric=metric, sample_weight=counts)
    X = table.X.repeat(counts, axis=0)
    expected = naive.silhouettes(naive.distances(X, X, metric), labels.repeat(counts))
    assert_allclose(found.repeat(counts), expected, atol=1e-11)


@given(tables(least_rows=7), st.integers(2, 17))
def test_the_graphs_of_eigenmaps_and_lle(table, k):
    X = table.distinct
    assume(len(X) > 3)
    k = min(k, len(X) - 2)
    model = fc.LaplacianEigenmaps(1, k + 1, eigen_solver="dense").fit(X)
    assert_array_equal(model.affinity_matrix_.toarray(), naive.neighbour_graph(X, k))
    near = naive.nearest_others(table.X, k)[1]  # With copies, whose Gram matrices are singular.
    assert_allclose(
        reconstruction_weights(table.X, table.X, near, 1e-3, 1),
        naive.lle_weights(table.X, table.X, near, 1e-3),
        atol=1e-9,
    )
