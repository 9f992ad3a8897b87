"""Measuring rows against fitted centres."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.inputs import Data
from .._distances.catalogue import METRICS
from .._distances.matrix import empty_matrix
from .._distances.pairwise import measure_pairs
from .._engine.exact import NEARLY_SQUARE
from .._engine.jit import kernel
from .._engine.rows import BLOCK_BYTES, ArrayRows, Rows
from .._engine.sparse_rows import SparseRows
from .assignment import assign_once
from .inertia import inertia, own_sq_distances
from .points import Points
from .sparse.distances import measure_all
from .sphere import are_zero, unit_centers, unit_entries, unit_vectors

# Gives the uint32 labels of some points in another way than by the nearest centre.
Router = Callable[[Points], np.ndarray]


class Answer(NamedTuple):
    labels: np.ndarray  # int32.
    inertia: float  # NaN unless it was asked for.


def _label(points: Points, centers: np.ndarray, route: Router | None) -> tuple[np.ndarray, Any]:
    """The labels, and the centres as `inertia` takes them."""
    if route:
        return route(points), centers
    assignment = points.assignment(len(centers))
    assignment.start(centers)
    return assignment.labels[: points.rows.n_rows], assignment.targets


def nearest_centers(points: Points, centers: np.ndarray) -> np.ndarray:
    return _label(points, centers, None)[0]


def _unit_parts(data: Data, n_threads: int) -> Iterator[tuple[slice, Points]]:
    """The rows scaled to length 1 in float64, which defines their cosine, a few at a time."""
    data.check_values()
    rows = data.rows
    if isinstance(rows, SparseRows):
        yield slice(None), Points(unit_entries(rows, np.float64, n_threads), 1.0, n_threads, True)
        return
    for X, _, start in rows.slabs(max(1024 * n_threads * rows.n_features, BLOCK_BYTES // 8)):
        units = unit_vectors(X, np.float64, n_threads)
        yield slice(start, start + len(units)), Points(ArrayRows(units), 1.0, n_threads, True)


def _settle_square_rows(
    rows: Rows, centers: np.ndarray, suspects: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Relabel by dot products, and return their distances.

    Rows with no feature in common with several centres must tie exactly, but chords carry the
    rounding of the lengths.
    """
    distances, step = np.empty(len(suspects)), 1 + BLOCK_BYTES // (8 * len(centers))
    for first in range(0, len(suspects), step):
        part = suspects[first : first + step]
        if isinstance(rows, SparseRows):
            cosines = rows.matrix[part] @ centers.T
        else:
            cosines = np.einsum("if,jf->ij", rows.take(part), centers)  # BLAS bits vary by thread.
        labels[part], distances[first : first + step] = cosines.argmax(1), 1 - cosines.max(1)
    return distances


def _answer_by_angle(
    data: Data, centers: np.ndarray, n_threads: int, route: Router | None, distances: np.ndarray
) -> np.ndarray:
    labels = np.empty(data.rows.n_rows, np.uint32)
    centers = unit_centers(centers, "cluster_centers_", n_threads)
    for span, points in _unit_parts(data, n_threads):
        own, targets = _label(points, centers, route)
        found = np.minimum(own_sq_distances(points.rows, targets, n_threads, own) / 2, 2)
        if route is None and len(square := np.flatnonzero(np.abs(found - 1) < NEARLY_SQUARE)):
            found[square] = _settle_square_rows(points.rows, centers, square, own)
        if (np.abs(found - 0.5) < NEARLY_SQUARE).any():  # Where a zero row would come out.
            is_zero = are_zero(points.rows, n_threads)
            own[is_zero], found[is_zero] = 0, 1
        labels[span], distances[span] = own, found
    return labels


def centers_to_query(published: Any, rows: Rows) -> np.ndarray:
    """In float64, but for sparse rows: copying their wide centres would outlast a small query."""
    is_kept = isinstance(rows, SparseRows) and getattr(published, "dtype", None) == np.float32
    return np.require(published, np.float32 if is_kept else np.float64, ["C", "A", "W", "E"])


class Query(NamedTuple):
    data: Data
    centers: np.ndarray  # From `centers_to_query`.
    metric: str
    n_threads: int
    route: Router | None = None

    def answer(self, wants_inertia: bool = False, distances: np.ndarray | None = None) -> Answer:
        """Each row's cluster. Its distance from that centre goes to `distances`, if given."""
        data, centers, metric, n_threads, route = self
        rows, total = data.rows, np.nan
        if metric == "cosine":
            distances = np.empty(rows.n_rows) if distances is None else distances
            labels = _answer_by_angle(data, centers, n_threads, route, distances)
            total = np.sum(distances * rows.weights if len(rows.weights) else distances)
            return Answer(labels.view(np.int32), float(rows.total(np.array([total]))))
        if route is None and not isinstance(rows, SparseRows):
            labels, targets = assign_once(data, centers, n_threads).labels[: rows.n_rows], centers
        else:
            labels, targets = _label(Points(rows, data.magnitude, n_threads), centers, route)
        if distances is not None:
            total = inertia(rows, targets, n_threads, labels, distances)
            np.sqrt(distances, out=distances)
        elif wants_inertia:
            total = inertia(rows, targets, n_threads, labels)
        return Answer(labels.view(np.int32), total)

    def central_members(self) -> np.ndarray:
        distances, k = np.empty(self.data.rows.n_rows), len(self.centers)
        members = np.full(k, -1)
        _find_least(self.answer(distances=distances).labels, distances, members)
        return members

    def matrix(self, center_type: np.dtype) -> np.ndarray:
        """The distance from each row to each centre."""
        data, centers, metric, n_threads, _ = self
        rows = data.rows
        if not isinstance(rows, SparseRows):
            others = Data(
                centers.astype(center_type, copy=False), None, n_threads, name="cluster_centers_"
            )
            return measure_pairs(METRICS[metric], data, others, None, n_threads)
        out = empty_matrix((rows.n_rows, len(centers)), np.result_type(rows.dtype, center_type))
        if metric == "euclidean":
            measure_all(rows, data.magnitude, centers, out, True, n_threads)
            return out
        data.check_values()
        rows = unit_entries(rows, np.float64, n_threads)
        measure_all(
            rows, 1.0, unit_centers(centers, "cluster_centers_", n_threads), out, False, n_threads
        )
        np.minimum(np.multiply(out, 0.5, out=out), 2, out=out)
        out[are_zero(rows, n_threads)] = 1
        return out


@kernel
def _find_least(labels: np.ndarray, distances: np.ndarray, members: np.ndarray) -> None:
    for i in range(len(labels)):
        best = members[labels[i]]
        if best < 0 or distances[i] < distances[best]:
            members[labels[i]] = i
