"""The rows that a model was fitted to, as the points of its decision graph."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import check_weights
from ..._base.distinct import find_distinct, unit_weight
from ..._base.inputs import Data
from ..._base.progress import Progress
from ..._distances.catalogue import Metric
from ..._distances.given import Precomputed
from ..._distances.labelling import Nearest, nearest_column, nearest_point
from ..._distances.space import Space
from ..._engine.ranks import Ranks
from ..cloud import Cloud

_SYMMETRY_SAMPLE = 64


class Fitted(NamedTuple):
    firsts: np.ndarray  # Per point, its row. Those of no weight, unless in a matrix, come last.
    points_of_rows: np.ndarray
    heavy: np.ndarray  # The points of positive weight.
    X: np.ndarray | None  # Their rows, or None for a matrix.

    def nearest(
        self, metric: Metric | None, query: Any, among: np.ndarray, n_threads: int
    ) -> Nearest:
        """The distance to the first nearest of some points, and its place among them."""
        if metric is None:
            return nearest_column(query.matrix, among)
        assert self.X is not None
        rows = Data(
            self.X if among is self.heavy else self.X[among], None, n_threads, name="fitted"
        )
        return nearest_point(Space(metric, query, rows, n_threads), rows.as_floats(), query)


class Prepared(NamedTuple):
    fitted: Fitted
    cloud: Cloud
    unit: float


def prepare_rows(
    metric: Metric, data: Data, n_threads: int, progress: Progress, ranks: Ranks
) -> Prepared:
    space = Space(metric, data, data, n_threads)
    space.check_representable(np.dtype(np.float64))
    points = space.points(data)
    heavy_rows, weights, points_of_rows, unit = find_distinct(points, data.rows.weights)
    weightless, n_heavy = np.flatnonzero(points_of_rows < 0), len(heavy_rows)
    points_of_rows[weightless] = n_heavy + np.arange(len(weightless))
    firsts, weights = (
        np.append(heavy_rows, weightless),
        np.append(weights, np.zeros(len(weightless))),
    )
    points = points.take(firsts, axis=0)
    cloud = Cloud.of_points(
        space.tile, points, weights, n_threads, progress, metric.has_boxes, ranks
    )
    fitted = Fitted(firsts, points_of_rows, np.arange(n_heavy), data.rows.take(heavy_rows))
    return Prepared(fitted, cloud, unit)


def _check_is_distances(matrix: np.ndarray) -> None:
    """On a sample, which finds one triangle or a matrix of similarities, and costs nothing."""
    rows = np.unique(np.linspace(0, len(matrix) - 1, _SYMMETRY_SAMPLE).astype(np.int64))
    sample = matrix[np.ix_(rows, rows)].astype(np.float64)
    if (gaps := np.abs(sample - sample.T)).max() > 1e-2 * sample.max():
        i, j = rows[list(np.unravel_index(gaps.argmax(), gaps.shape))]
        raise ValueError(
            f"X must be symmetric, but X[{i}, {j}] is {matrix[i, j]:g} and X[{j}, {i}] is "
            f"{matrix[j, i]:g}."
        )
    if len(rows) > 1 and sample.diagonal().mean() > sample.mean():
        raise ValueError("X has a large diagonal, so it holds similarities and not distances.")


def prepare_matrix(
    given: Precomputed, sample_weight: Any, n_threads: int, progress: Progress
) -> Prepared:
    given.check_values()
    _check_is_distances(matrix := given.matrix)
    rows, weights = np.arange(len(matrix)), check_weights(sample_weight, len(matrix))
    weights = np.ones(len(rows)) if weights is None else weights
    cloud = Cloud.of_matrix(
        matrix if matrix.flags.c_contiguous else matrix.T, weights, n_threads, progress
    )
    return Prepared(Fitted(rows, rows, np.flatnonzero(weights), None), cloud, unit_weight(weights))
