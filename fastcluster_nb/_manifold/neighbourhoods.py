"""Each distinct row's nearest others. Copies would fill one another's lists, so they are merged."""

from typing import Any, NamedTuple

import numpy as np

from .._base.distinct import find_distinct
from .._base.inputs import Data
from .._distances.catalogue import check_named_metric
from .._distances.space import Space
from .._engine.rows import NO_WEIGHTS, read_only
from .._neighbors.nearest import Answer, find_nearest

_FLOAT64 = np.dtype(np.float64)


class Landmarks(NamedTuple):
    """The distinct rows of a fit, among which new rows are placed."""

    X: np.ndarray
    metric: str
    p: float | None
    n_neighbors: int

    def nearest(self, query: Data, n_threads: int) -> Answer:
        fitted = Data(self.X, None, n_threads, name="the fitted X")
        space = Space(check_named_metric(self.metric, self.p), query, fitted, n_threads)
        return find_nearest(space, space.points(fitted), query, max(1, self.n_neighbors), _FLOAT64)


class Neighbourhoods(NamedTuple):
    landmarks: Landmarks
    firsts: np.ndarray  # Per distinct row, its first copy.
    points_of_rows: np.ndarray
    distances: np.ndarray
    indices: np.ndarray


def find_neighbourhoods(
    data: Data, k: int, n_threads: int, metric: Any = "euclidean", p: Any = None
) -> Neighbourhoods:
    """Of `k` others each, or of all if there are fewer."""
    space = Space(check_named_metric(metric, p), data, data, n_threads)
    space.check_representable(_FLOAT64)
    points = space.points(data)
    firsts, _, points_of_rows, _ = find_distinct(points, NO_WEIGHTS)
    landmarks = Landmarks(data.rows.take(firsts), metric, p, min(k, len(firsts) - 1))
    points = read_only(points.take(firsts, axis=0) if space.metric.embed else landmarks.X)
    found = np.empty((len(firsts), 0)), np.empty((len(firsts), 0), np.int64)
    if landmarks.n_neighbors:
        found = find_nearest(space, points, None, landmarks.n_neighbors, _FLOAT64, skips_own=True)
    return Neighbourhoods(landmarks, firsts, points_of_rows, *found)


def check_n_neighbors(k: int, counts_own: bool, n_rows: int) -> int:
    """The number of other rows."""
    if k + (not counts_own) > n_rows:
        bound = "at most" if counts_own else "below"
        raise ValueError(f"n_neighbors={k} must be {bound} n_samples={n_rows}.")
    return k - counts_own
