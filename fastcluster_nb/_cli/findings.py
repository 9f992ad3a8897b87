"""What a fitted model says of the rows of one table, and of its clusters."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from .._base.labels import places_among
from .._selection.scores import centers_of, count_parameter, is_mixture, takes_features
from .reading import Part

_SLAB_CELLS = 1 << 22


class Findings(NamedTuple):
    model: Any
    scaler: Any
    part: Part
    labels: np.ndarray | None
    embedding: np.ndarray | None = None
    is_fitted: bool = True  # Whether these are the rows that the model was fitted to.

    def cluster_sizes(self) -> np.ndarray:
        """Noise is not counted."""
        assert self.labels is not None
        if is_classifier(self.model):
            return np.bincount(self.class_codes(), minlength=len(self.model.classes_))
        centers = centers_of(self.model)
        count = getattr(self.model, count_parameter(self.model) or "n_clusters_", None)
        if centers is not None or not isinstance(count, int):
            count = 0 if centers is None else len(centers)
        slabs = np.array_split(self.labels, 1 + len(self.labels) // _SLAB_CELLS)
        length = 1 + max(count, int(self.labels.max()) + 1)
        return np.sum([np.bincount(slab + 1, minlength=length)[1:] for slab in slabs], axis=0)

    def class_codes(self) -> np.ndarray:
        present, codes = np.unique(np.asarray(self.labels), return_inverse=True)
        return places_among(present, self.model.classes_)[codes]


class Clusters(NamedTuple):
    sizes: np.ndarray
    central_rows: np.ndarray  # -1 for an empty cluster.
    centers: np.ndarray | None  # In the input's units. None for a precomputed matrix.


def _slabs(X: Any, width: int = 1) -> list[slice]:
    step = max(1, _SLAB_CELLS // max(width, X.shape[1]))
    return [slice(start, start + step) for start in range(0, X.shape[0], step)]


def _by_slabs(function: Callable[[Any, slice], np.ndarray], X: Any, width: int) -> np.ndarray:
    """A value for each row, where the work makes `width` numbers of each."""
    return np.concatenate([function(X[slab], slab) for slab in _slabs(X, width)])


def _own_entries(method: Callable[[Any], np.ndarray], X: Any, own: Any, width: int) -> np.ndarray:
    def pick(rows: Any, slab: slice) -> np.ndarray:
        return np.take_along_axis(method(rows), own[slab, None], axis=1)[:, 0]

    return _by_slabs(pick, X, width)


def _distances_to(centers: np.ndarray, X: Any, labels: np.ndarray) -> np.ndarray:
    centers = centers.astype(np.float64)
    distances = _by_slabs(lambda rows, s: np.linalg.norm(rows - centers[labels[s]], axis=1), X, 1)
    return np.where(labels < 0, np.nan, distances)


def _means(X: Any, labels: np.ndarray, k: int) -> np.ndarray:
    shares = 1 / np.bincount(labels, minlength=k)[labels]
    mixing = sparse.csc_array((shares, labels, np.arange(len(labels) + 1)), (k, len(labels)))
    if sparse.issparse(X):
        return (mixing @ X).toarray()
    return sum((mixing[:, slab] @ X[slab] for slab in _slabs(X)), np.zeros((k, X.shape[1])))


def row_scores(findings: Findings) -> dict[str, np.ndarray]:
    model, X, labels = findings.model, findings.part.X, findings.labels
    assert labels is not None
    if is_classifier(model):
        margins = _by_slabs(
            lambda rows, _: (
                np.abs(m) if (m := model.decision_function(rows)).ndim == 1 else m.max(1)
            ),
            X,
            len(model.prototypes_),
        )
        return {"prototype": model.apply(X), "margin": margins}
    if hasattr(model, "halo_") and findings.is_fitted:
        return {"density": model.density_, "delta": model.delta_, "halo": model.halo_}
    scores, k = {}, len(findings.cluster_sizes())
    if hasattr(model, "center_distances"):
        scores["distance"] = model.center_distances(X)
    elif hasattr(model, "medoid_indices_"):
        scores["distance"] = _own_entries(model.transform, X, labels, k)
    elif getattr(model, "cluster_centers_", None) is not None and not hasattr(model, "halo_"):
        scores["distance"] = _distances_to(model.cluster_centers_, X, labels)
    if hasattr(model, "predict_proba"):
        scores["probability"] = _own_entries(model.predict_proba, X, labels, k)
    if is_mixture(model):
        scores["log_density"] = model.score_samples(X)
    if hasattr(model, "radius_") and findings.is_fitted:
        scores["potential"] = model.potentials_
    return scores


def _least_in_each(values: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    rows = np.flatnonzero(labels >= 0)
    least, first = np.full(k, np.inf), np.full(k, len(labels))
    np.minimum.at(least, labels[rows], values[rows])
    rows = rows[values[rows] == least[labels[rows]]]
    np.minimum.at(first, labels[rows], rows)
    return np.where(first < len(labels), first, -1)


def _central_rows(findings: Findings, labels: np.ndarray, k: int) -> np.ndarray:
    model, X = findings.model, findings.part.X
    if hasattr(model, "central_members"):
        return model.central_members(X)
    if is_mixture(model):  # The density under a row's own component falls with its distance.
        scores = row_scores(findings)
        return _least_in_each(-scores["log_density"] - np.log(scores["probability"]), labels, k)
    centers = centers_of(model)
    if centers is None:
        X, centers = model.embedding_, _means(model.embedding_, labels, k)
    return _least_in_each(_distances_to(centers, X, labels), labels, k)


def describe_clusters(findings: Findings) -> Clusters:
    """Of LVQ, the prototypes."""
    model, scaler, original = findings.model, findings.scaler, findings.part.dataset.X
    labels, sizes = np.asarray(findings.labels), findings.cluster_sizes()
    if is_classifier(model):
        labels = model.apply(findings.part.X)
        sizes = np.bincount(labels, minlength=len(model.prototypes_))
    rows = getattr(model, "medoid_indices_", getattr(model, "center_indices_", None))
    if rows is not None:
        return Clusters(sizes, rows, np.asarray(original[rows]) if takes_features(model) else None)
    centers = centers_of(model)
    if not takes_features(model):
        centers = None
    elif centers is None or (scaler and getattr(model, "metric", None) == "cosine"):
        centers = _means(original, labels, len(sizes))
    elif scaler:
        centers = scaler.inverse_transform(centers)
    return Clusters(sizes, _central_rows(findings, labels, len(sizes)), centers)
