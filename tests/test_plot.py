import importlib
import io
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import normalize

import fastcluster_nb as fc
from fastcluster_nb import plot
from fastcluster_nb._plots.style import GREY, colours_of, paled

X, Y = load_iris(return_X_y=True)
PETALS = np.ascontiguousarray(X[:, 2:])
PRINCIPAL = PCA(2).fit(X)
COLOURS = colours_of(np.arange(3))
AWKWARD = ["$a_b^$", "Annual Income (k$)", "_first"]


@pytest.fixture
def ax(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    monkeypatch.delattr("matplotlib.pyplot", raising=False)
    return Figure(dpi=30).subplots()


def texts(artists):
    return [artist.get_text() for artist in artists]


def assert_dots(ax, places, colours):
    """In any order."""
    dots = ax.collections[0]
    found = np.column_stack([dots.get_offsets(), dots.get_facecolors()[:, :3]])
    gaps = cdist(found, np.column_stack([places, colours]))
    assert len(found) == len(places)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-6


def test_the_error_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "fastcluster_nb.plot")
    with pytest.raises(ImportError, match=r'pip install "fastcluster-nb\[plot\]"'):
        importlib.import_module("fastcluster_nb.plot")


def test_new_axes():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plot.clusters(None, PETALS, Y).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


def test_colours_are_distinct_and_never_grey():
    colours = colours_of(np.arange(300))
    assert len(np.unique(colours, axis=0)) == 300
    assert np.ptp(colours, axis=1).min() > 0.2
    assert_array_equal(colours_of(np.array([2, 200])), colours[[2, 200]])


def test_two_features(ax):
    model = fc.KMeans(3, random_state=0).fit(PETALS)
    assert plot.clusters(model, PETALS[:120], ax=ax) is ax
    assert_dots(ax, PETALS[:120], COLOURS[model.labels_[:120]])
    assert_array_equal(ax.collections[1].get_offsets(), model.cluster_centers_)
    assert texts(ax.texts) == ["0", "1", "2"]


def test_centres_that_coincide_share_a_label(ax):
    model = fc.KMeans(3, random_state=0).fit(PETALS)
    model.cluster_centers_[2] = model.cluster_centers_[0] + 0.01
    assert texts(plot.clusters(model, PETALS, model.labels_, ax=ax).texts) == ["0, 2", "1"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X + 1e7])
def test_principal_axes(ax, form):
    plot.clusters(None, form(X), Y, ax=ax)
    assert_dots(ax, PRINCIPAL.transform(X), COLOURS[Y])
    assert ax.get_ylabel() == "Principal axis 2 (5.3% of variance)"


def test_cosine_centres_lie_among_their_unit_rows(ax):
    model = fc.KMeans(3, metric="cosine", random_state=0).fit(X)
    places = PCA(2).fit_transform(normalize(X))
    assert_dots(plot.clusters(model, X, ax=ax), places, COLOURS[model.labels_])
    means = [places[model.labels_ == j].mean(axis=0) for j in range(3)]
    assert_allclose(ax.collections[1].get_offsets(), means)


def test_other_rows_get_their_own_labels(ax):
    model = fc.KMeans(3, random_state=0).fit(PETALS)
    assert_dots(plot.clusters(model, PETALS[::-1], ax=ax), PETALS, COLOURS[model.labels_])


@pytest.mark.parametrize("kind", [fc.KMedoids, fc.DensityPeaks])
def test_distances_are_drawn_to_scale(ax, kind):
    model = kind(3, metric="precomputed").fit(distances := cdist(PETALS, PETALS))
    dots, centers = (c.get_offsets() for c in plot.clusters(model, distances, ax=ax).collections)
    rows = model.medoid_indices_ if kind is fc.KMedoids else model.center_indices_
    assert_allclose(np.sort(cdist(centers, dots)), np.sort(distances[rows]), atol=1e-9)


def test_one_feature(ax):
    model = fc.KMeans(3, random_state=0).fit(PETALS[:, :1])
    plot.clusters(model, PETALS[:, :1], ax=ax)
    found = np.asarray(ax.collections[0].get_offsets())
    assert_array_equal(model.predict(found[:, :1]), found[:, 1].round())
    assert_array_equal(ax.collections[1].get_offsets(), np.c_[model.cluster_centers_, :3])


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_ellipses(ax, kind):
    model = fc.GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert len(plot.clusters(model, X, ax=ax).patches) == 3
    assert_allclose([e.center for e in ax.patches], PRINCIPAL.transform(model.means_))
    for j, ellipse in enumerate(ax.patches):
        own = model.covariances_ if kind == "tied" else model.covariances_[j]
        full = own if own.ndim == 2 else own * np.eye(4)
        cos, sin = np.cos(np.radians(ellipse.angle)), np.sin(np.radians(ellipse.angle))
        root = np.array([[cos, -sin], [sin, cos]]) * [ellipse.width / 4, ellipse.height / 4]
        expected = PRINCIPAL.components_ @ full @ PRINCIPAL.components_.T
        assert_allclose(root @ root.T, expected, atol=1e-9)


def test_noise_is_grey_and_the_halo_pale(ax):
    plot.clusters(None, PETALS, Y - 1, ax=ax)
    assert_dots(ax, PETALS, np.array([GREY, *COLOURS])[Y])
    assert texts(ax.get_legend().texts) == ["0", "1", "noise"]
    ax.clear()
    model = fc.DensityPeaks(3, cutoff=0.4).fit(PETALS)
    plot.clusters(model, PETALS, ax=ax)
    own = COLOURS[model.labels_]
    assert_dots(ax, PETALS, np.where(model.halo_[:, None], paled(own), own))
    assert texts(ax.get_legend().texts) == ["core", "halo"]


def test_names_stay_text(ax):
    frame, classes = pd.DataFrame(PETALS, columns=AWKWARD[:2]), np.array(AWKWARD)[Y]
    model = fc.LVQ(random_state=0).fit(frame, classes)
    plot.clusters(model, frame, ax=ax)
    assert [ax.get_xlabel(), ax.get_ylabel()] == AWKWARD[:2]
    assert texts(ax.get_legend().texts) == AWKWARD
    assert_array_equal(ax.collections[1].get_offsets(), model.prototypes_)
    assert_array_equal(ax.collections[1].get_facecolors()[:, :3], COLOURS)
    other = plot.silhouette(frame, classes, ax=ax.figure.add_subplot())
    assert texts(other.get_yticklabels()) == AWKWARD
    ax.figure.savefig(io.BytesIO())


def test_embeddings(ax):
    model = fc.LaplacianEigenmaps(n_neighbors=40).fit(X)
    assert_dots(plot.clusters(model, X, Y, ax=ax), model.embedding_, COLOURS[Y])


def test_many_rows_are_binned_in_bounded_memory(ax):
    labels = np.arange(2_000_000) % 2
    rows = np.array([[0.0, 5.0], [10.0, 25.0]])[labels]
    tracemalloc.start()
    plot.clusters(None, rows, labels, ax=ax)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes * 0.75
    pixels, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    y, x = np.nonzero(pixels[:, :, 3])
    assert_allclose(pixels[y, x, :3], COLOURS[:2])
    assert_allclose(left + x / len(pixels) * (right - left), [0, 10], atol=0.1)
    assert_allclose(bottom + y / len(pixels) * (top - bottom), [5, 25], atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (60_000, 3)])
def test_equal_rows(ax, shape):
    plot.clusters(None, np.ones(shape), np.zeros(shape[0]), ax=ax)
    assert np.isfinite(ax.axis()).all()


def test_decision_graph(ax):
    model = fc.DensityPeaks(3).fit(X).select_centers(2)
    graph = np.column_stack([model.density_, model.delta_])
    others, centers = (dots.get_offsets() for dots in plot.decision_graph(model, ax=ax).collections)
    assert_array_equal(centers, graph[model.center_indices_])
    gaps = cdist(graph / graph.max(axis=0), np.vstack([others, centers]) / graph.max(axis=0))
    assert gaps.min(axis=1).max() < 0.004
    assert {int(text) for text in texts(ax.texts[:2])} == set(model.center_indices_)
    for text in ax.texts:
        assert_array_equal(text.xy, graph[int(text.get_text())])


def test_centres_that_are_close_all_get_their_numbers(ax):
    rows = np.array([[0], [1], [2], [10], [11], [12], [20], [21], [22], [99]])
    model = fc.DensityPeaks(3, cutoff=1.5).fit(rows)
    plot.decision_graph(model, row_numbers=100 + np.arange(10), ax=ax)
    assert set(texts(ax.texts[:3])) == {"101", "104", "107"}


def test_silhouette(ax):
    expected = silhouette_samples(X, Y)
    assert len(plot.silhouette(X, Y, ax=ax).patches) == 3
    for j, steps in enumerate(ax.patches):
        assert_allclose(steps.get_data().values, np.sort(expected[j == Y])[::-1])
    assert ax.lines[0].get_xdata()[0] == pytest.approx(expected.mean())
    plot.silhouette(X.repeat(20, axis=0), Y.repeat(20), ax=ax)
    assert ax.get_title().endswith("2,000 of 3,000 rows")


def test_k_curves(ax):
    selection = fc.select_k(fc.GaussianMixture(random_state=0), X, range(1, 5))
    plot.k_curves(selection, ax=ax)
    boldest, bic = max(ax.lines, key=lambda line: line.get_linewidth()), selection.scores["bic"]
    assert (len(ax.lines), boldest.get_label()) == (5, "BIC: 574 to 830, lower is better")
    assert_allclose(boldest.get_xydata(), np.c_[1:5, (bic - bic.min()) / np.ptp(bic)])
    assert ax.collections[-1].get_segments()[0][0, 0] == selection.best_k == 2


@pytest.mark.parametrize(
    ("model", "record", "count"),
    [
        (fc.KMeans(3, tol=0, refine=True, random_state=0), "sq_shifts_", "n_iter_"),
        (fc.FuzzyCMeans(3), "sq_shifts_", "n_iter_"),
        (fc.MiniBatchKMeans(3), "batch_inertias_", "n_steps_"),
        (fc.GaussianMixture(3, random_state=0), "lower_bounds_", "n_iter_"),
        (fc.LVQ(), "sq_moves_", "n_iter_"),
    ],
)
def test_convergence(ax, model, record, count):
    steps, values = plot.convergence(model.fit(X, Y), ax=ax).lines[0].get_data()
    assert_array_equal(steps, 1 + np.arange(getattr(model, count)))
    assert_array_equal(values, getattr(model, record))
    assert ax.get_ylim()[0] <= values.min() <= values.max() <= ax.get_ylim()[1]


@pytest.mark.parametrize(
    ("kind", "rows"), [(fc.KMeans, [0, 1, 2]), (fc.KMeans, [0, 0, 2]), (fc.FuzzyCMeans, [0, 1, 2])]
)
def test_the_record_holds_the_moves(kind, rows):
    models = [kind(3, init=X[rows], max_iter=n_iter).fit(X) for n_iter in (1, 2, 3)]
    moves = np.diff([X[rows], *(model.cluster_centers_ for model in models)], axis=0)
    assert_allclose(models[-1].sq_shifts_, np.square(moves).sum(axis=(1, 2)))


def test_refusals(ax):
    model = fc.DensityPeaks(3).fit(X)
    for message, draw in {
        "no record": lambda: plot.convergence(model, ax=ax),
        "Only DensityPeaks": lambda: plot.decision_graph(fc.KMeans(), ax=ax),
        "had 150 rows": lambda: plot.decision_graph(model, row_numbers=[1], ax=ax),
        "labels must be given": lambda: plot.clusters(None, X, ax=ax),
        "labels has shape": lambda: plot.clusters(None, X, Y[1:], ax=ax),
        "2 features": lambda: plot.clusters(model, PETALS, ax=ax),
        "1 names for 4": lambda: plot.clusters(model, X, feature_names=["a"], ax=ax),
        "NaN at row 0": lambda: plot.clusters(model, X * np.nan, ax=ax),
        "two clusters": lambda: plot.silhouette(X, 0 * Y, ax=ax),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        plot.clusters(fc.KMeans(), X, ax=ax)
