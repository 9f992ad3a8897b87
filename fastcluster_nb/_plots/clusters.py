"""`plot.clusters`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._base.inputs import Data, check_features
from .._base.labels import encode_labels, places_among
from .._base.parameters import check_n_jobs
from .._kmeans.base import MeansClusterer
from .._selection.sampling import NOISE, as_labels
from .._selection.scores import is_mixture, is_multiview, takes_features
from . import landmarks
from .dots import draw_dots
from .plane import Form, Plane, cells_per_row, choose_plane, sample_rows
from .style import (
    GREY,
    LITERAL,
    MOST_NAMED,
    add_key,
    axes_or_new,
    colours_of,
    name_rows,
    paled,
    shown,
)

_PART_CELLS, _PART_ROWS = 1 << 20, 1 << 17
_STRIP_HEIGHT = 0.6  # With one feature, each cluster's rows are scattered over a strip.


class _Colouring:
    """The rows' labels, read a part at a time."""

    def __init__(self, model: Any, labels: np.ndarray, parts: Sequence[slice]) -> None:
        self._labels = labels
        found = np.concatenate([self._encode(part)[0] for part in parts])
        self.names = encode_labels(found, "labels", len(found))[0]
        self.colours = colours_of(self.names)
        has_classes = model is not None and is_classifier(model)
        self._is_noise = np.array([name == NOISE and not has_classes for name in self.names])
        self.colours[self._is_noise] = GREY
        self.are_own = np.array_equal(labels, getattr(model, "labels_", ()))
        self._halo = getattr(model, "halo_", None) if self.are_own else None

    def _encode(self, part: slice) -> tuple[np.ndarray, np.ndarray]:
        return encode_labels(self._labels[part], "labels", len(self._labels[part]))

    def codes_of(self, part: slice) -> np.ndarray:
        names, codes = self._encode(part)
        return places_among(names, self.names)[codes]

    def colours_of(self, part: slice) -> np.ndarray:
        colours = self.colours.take(self.codes_of(part), axis=0)
        if self._halo is not None:
            colours[self._halo[part]] = paled(colours[self._halo[part]])
        return colours

    def key(self, has_centers: bool, has_strips: bool) -> list[tuple[Any, Any]]:
        """What numbered centres or named strips leave to explain."""
        entries: list[tuple[Any, Any]] = []
        is_explained = has_strips or (has_centers and self.are_own)
        if not is_explained and 1 < len(self.names) <= MOST_NAMED:
            entries += zip(self.names[~self._is_noise], self.colours[~self._is_noise], strict=True)
        entries += [("noise", GREY)] if self._is_noise.any() else []
        if self._halo is not None and self._halo.any():
            entries += [("core", self.colours[0]), ("halo", paled(self.colours[0]))]
        return entries


def _check_labels(model: Any, X: Any, labels: Any, n: int) -> np.ndarray:
    if labels is not None:
        return as_labels(labels, n)
    if model is None or is_multiview(model):
        raise ValueError("labels must be given, unless model is fitted to one table.")
    if hasattr(model, "predict"):
        return model.predict(X)
    return as_labels(model.labels_, n) if hasattr(model, "labels_") else np.zeros(n, np.int8)


def _check_table(model: Any, X: Any, feature_names: Any) -> tuple[Any, list[Any], str]:
    """What is drawn, the names of its columns, and what it is if not the features."""
    if hasattr(model, "embedding_") and not hasattr(model, "labels_"):
        return model.embedding_[:, :2], ["Embedding 1", "Embedding 2"], "embedding"
    is_fitted_to_x = model is not None and not is_multiview(model)
    is_matrix = is_fitted_to_x and not takes_features(model)
    if is_matrix and hasattr(model, "embedding_"):
        return model.embedding_, ["Eigenvector 1", "Eigenvector 2"], "embedding"
    n_threads = check_n_jobs(getattr(model, "n_jobs", None))
    data = Data(X, None, n_threads, is_reread=False, accepts_sparse=True)
    data.check_values()
    d = data.rows.n_features
    if is_fitted_to_x and (hasattr(X, "columns") or d != getattr(model, "n_features_in_", d)):
        check_features(model, X, data.array, reset=False)
    if feature_names is None:
        numbered = [f"Feature {column}" for column in range(d)]
        feature_names = getattr(X, "columns", getattr(model, "feature_names_in_", numbered))
    if len(feature_names) != d:
        raise ValueError(f"feature_names has {len(feature_names)} names for {d} features.")
    return data.array, list(feature_names), "distances" if is_matrix else ""


def _percentage(share: float) -> str:
    return "under 0.1%" if share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _name_axes(ax: Axes, plane: Plane, names: list[Any], kind: str) -> None:
    titles = [shown(name) for name in names[:2]]
    if plane.form == "distances":
        titles = [f"Axis {number} of classical scaling" for number in (1, 2)]
    elif plane.shares is not None:
        of = f" of the {kind}" if kind else " of the unit rows" if plane.form == "angles" else ""
        titles = [
            f"Principal axis {number}{of} ({_percentage(share)} of variance)"
            for number, share in enumerate(plane.shares, 1)
        ]
    for axis, title in zip((ax.xaxis, ax.yaxis), titles, strict=False):
        axis.set_label_text(title, **LITERAL)


def _draw_model(ax: Axes, model: Any, table: Any, plane: Plane, colouring: _Colouring) -> bool:
    """Returns whether there are centres that stand for clusters."""
    centers = landmarks.centers_among(model, table)
    are_directions = isinstance(model, MeansClusterer) and model.metric == "cosine"
    if centers is None or (are_directions and not colouring.are_own):
        return False
    places, has_strips = plane.project(centers), table.shape[1] == 1
    if are_directions:  # Unit centres lie far outside the projected rows.
        rows = sample_rows(table)
        places = landmarks.mean_places(plane.project(table[rows]), model.labels_[rows], len(places))
    names = getattr(model, "prototype_labels_", np.arange(len(centers)))
    codes = places_among(names, colouring.names)
    if has_strips:
        places[:, 1] = codes  # A centre with no rows is at -1, apart from the strips.
    if is_mixture(model):
        covariances = landmarks.projected_covariances(model, plane.axes)
        covariances[:, 1, 1] += has_strips * (_STRIP_HEIGHT / 3) ** 2
        landmarks.draw_ellipses(ax, places, covariances)
    if is_classifier(model):
        landmarks.draw_prototypes(ax, places, np.vstack([colouring.colours, np.ones(3)])[codes])
        return False
    landmarks.draw_centers(ax, places, names)
    return True


def clusters(
    model: Any,
    X: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows in their clusters' colours, with the model's centres.

    More than two features are projected on their principal axes, and more than 50,000 rows are
    binned into an image. Noise (-1) is grey, and the halo is pale. A mixture's ellipses are at two
    standard deviations.

    Parameters
    ----------
    model : fitted estimator, or None if `labels` is given
        For LLE and eigenmaps, `embedding_` is drawn in place of `X`.
    X : array or sparse matrix of shape (n_samples, n_features)
    labels : array of shape (n_samples,), optional
        Numbers or strings. By default `predict(X)`, or `labels_` if the model cannot predict.
    feature_names : sequence of length n_features, optional
        By default those of `X` or of the model.
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> fc.plot.clusters(fc.KMeans(3).fit(X), X, ax=Figure().subplots()).get_xlabel()
    'Principal axis 1 (92.5% of variance)'
    """
    if model is not None:
        check_is_fitted(model)
    table, names, kind = _check_table(model, X, feature_names)
    n, d = table.shape
    step = min(_PART_ROWS, 1 + _PART_CELLS // cells_per_row(table))
    parts = [slice(start, start + step) for start in range(0, n, step)]
    colouring = _Colouring(model, _check_labels(model, X, labels, n), parts)
    is_angular = kind == "" and getattr(model, "metric", None) == "cosine"
    form: Form = "distances" if kind == "distances" else "angles" if is_angular else "features"
    plane = choose_plane(table, form)

    def places_of(part: slice) -> np.ndarray:
        places = plane.project(table[part])
        if d == 1:
            jitter = np.random.RandomState(part.start).uniform(-0.5, 0.5, len(places))
            places[:, 1] = colouring.codes_of(part) + _STRIP_HEIGHT * jitter
        return places

    ax = axes_or_new(ax)
    draw_dots(ax, n, parts, places_of, colouring.colours_of)
    has_centers = _draw_model(ax, model, table, plane, colouring)
    _name_axes(ax, plane, names, kind)
    if d == 1:
        name_rows(ax, np.arange(len(colouring.names)), colouring.names)
    if entries := colouring.key(has_centers, has_strips=d == 1):
        add_key(ax, entries)
    return ax
