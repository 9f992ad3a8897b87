"""The distances among a fit's rows, wherever they come from: points, a matrix or a function.

Entry (i, j) is the cost of serving row i from row j.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.inputs import Data
from .._distances.given import call_metric, most_distance
from .._distances.labelling import nearest_by_function, nearest_column, nearest_point
from .._distances.matrix import empty_matrix, store_distances
from .._distances.space import Space
from .._distances.sums import Groups, sum_columns, sum_distances
from .._engine.budget import can_cache
from .._engine.copies import first_copies
from .._engine.memory import round_up
from .._engine.rows import BLOCK_BYTES, read_only
from .._engine.stored import STRIP, as_stored
from .._engine.sweep import Job
from .._neighbors.copies import has_many_copies
from .pricing import Prices
from .state import Clustering
from .stored_pricing import (
    join_parts,
    make_held_strip,
    make_stored_pricing,
    prepare_stored,
    price_part,
    price_stored,
)
from .streaming import join_streamed, make_streamed_pricing, prepare_streamed, price_streamed
from .upkeep import MatrixSource, PointSource

MOST_STORED_BYTES = 1 << 30
# Per pair, in multiply-adds, as measured: to price from a matrix, to write one, and to price from
# the tile besides computing the distance.
_COST_TO_READ, _COST_TO_WRITE, _COST_TO_PRICE = 45, 100, 12
_STORED_TASK_PLACES = 2 * STRIP
# A streamed task takes many candidates, so that those within a cluster's reach fill its panels.
_MOST_STREAMED_PLACES, _STREAMED_TASK_BYTES = 1024, 1 << 19


class Pricing(NamedTuple):
    jobs: tuple[Job, ...]  # From PREPARE on.
    pair_cost: float
    most_task_places: int
    scratch: Any


class Table(ABC):
    n_rows: int
    n_threads: int

    def originals(self) -> np.ndarray:
        """Per row, the first row known to serve all others just as it does."""
        return np.arange(self.n_rows, dtype=np.int32)

    @abstractmethod
    def source(self) -> tuple[PointSource | MatrixSource, float]:
        """What gives exact distances to the sweeps, and the cost of one."""

    @abstractmethod
    def priced_type(self, n_passes: float) -> np.dtype:
        """The type of the distances that `pricing` would read."""

    @abstractmethod
    def pricing(
        self, clustering: Clustering, prices: Prices, n_passes: float, n_workers: int
    ) -> Pricing:
        """The jobs that price candidates, in the way that is quickest for so many passes."""

    @abstractmethod
    def among(self, rows: np.ndarray) -> Table:
        """The table of some of the rows."""

    @abstractmethod
    def nearest(self, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's exact distance to the nearest of these rows, and the first that has it."""

    @abstractmethod
    def totals(
        self, candidates: np.ndarray, members: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Per candidate, the cost of serving the sorted `members`. `weights` covers all rows."""


def _stored_pricing(
    source: MatrixSource,
    errors: tuple[float, float],
    clustering: Clustering,
    prices: Prices,
    n_workers: int,
) -> Pricing:
    scratch = make_stored_pricing(*source, *errors, clustering, n_workers)
    jobs = (sweep(scratch, clustering, prices) for sweep in (price_stored, price_part, join_parts))
    return Pricing(
        (prepare_stored(scratch, clustering), *jobs), _COST_TO_READ, _STORED_TASK_PLACES, scratch
    )


def _source_of(matrix: np.ndarray, most: float = math.inf) -> MatrixSource:
    return MatrixSource(as_stored(matrix, most), make_held_strip(matrix))


class PointTable(Table):
    def __init__(self, space: Space, data: Data) -> None:
        self._space, self._data = space, data
        self.n_rows, self.n_threads = data.rows.n_rows, space.n_threads

    @functools.cached_property
    def _points(self) -> np.ndarray:
        return self._space.points(self._data)

    def originals(self) -> np.ndarray:
        is_worthwhile = has_many_copies(self._points, self.n_rows)
        return first_copies(self._points) if is_worthwhile else super().originals()

    def source(self) -> tuple[PointSource, float]:
        space, points = self._space, self._points
        return PointSource(space.tile, points), 200 + 8 * points.shape[1] * space.tile.cost

    def _stored_type(self, n_passes: float) -> np.dtype | None:
        """The type in which to store the matrix, if it is small and would repay its writing."""
        space, (n, d) = self._space, self._points.shape
        dtype = np.dtype(np.float32 if space.fits_float32 else np.float64)
        pair_cost, n_bytes = space.pair_cost(d) + _COST_TO_PRICE, n * n * dtype.itemsize
        pays = n_passes * (pair_cost - _COST_TO_READ) > pair_cost + _COST_TO_WRITE
        return dtype if pays and n_bytes <= MOST_STORED_BYTES and can_cache(n_bytes) else None

    def priced_type(self, n_passes: float) -> np.dtype:
        stored_type = self._stored_type(n_passes)
        return self._space.panel_type if stored_type is None else stored_type

    def pricing(
        self, clustering: Clustering, prices: Prices, n_passes: float, n_workers: int
    ) -> Pricing:
        space, points, k = self._space, self._points, len(clustering.medoids)
        (n, d), dtype = points.shape, self._stored_type(n_passes)
        if dtype is not None:
            matrix = empty_matrix((n, n), dtype)
            store_distances(space.tile, points, points, matrix, space.panel_type, self.n_threads)
            return _stored_pricing(
                _source_of(matrix.T), space.distance_error(d), clustering, prices, n_workers
            )
        fitting = _STREAMED_TASK_BYTES // max(d * space.panel_type.itemsize, k // 4)
        places = round_up(max(1, min(fitting, _MOST_STREAMED_PLACES, n)), STRIP)
        scratch = make_streamed_pricing(space, points, k, places, n_workers)
        sweeps = price_streamed, price_streamed, join_streamed
        jobs = (
            prepare_streamed(scratch, clustering),
            *(s(scratch, clustering, prices) for s in sweeps),
        )
        return Pricing(jobs, space.pair_cost(d) + _COST_TO_PRICE, places, scratch)

    def among(self, rows: np.ndarray) -> Table:
        return PointTable(self._space, Data(self._data.array[rows], None, self.n_threads))

    def nearest(self, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return nearest_point(self._space, self._data.rows.take(medoids), self._data)

    def totals(
        self, candidates: np.ndarray, members: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        points, ends = self._points, np.array([len(members)])
        group = Groups(points, weights, members.astype(np.uint32), ends, np.ones(1), np.zeros(1))
        rows, labels = candidates.astype(np.uint32), np.zeros(len(candidates), np.uint32)
        origin = np.zeros(points.shape[1])
        return sum_distances(
            self._space.tile, points, rows, labels, origin, group, self.n_threads
        ).own


class MatrixTable(Table):
    def __init__(self, matrix: np.ndarray, n_threads: int) -> None:
        self._matrix, self.n_rows, self.n_threads = matrix, len(matrix), n_threads

    @functools.cached_property
    def _source(self) -> MatrixSource:
        return _source_of(self._matrix, most_distance(self._matrix.dtype))

    def source(self) -> tuple[MatrixSource, float]:
        return self._source, 200 if self._matrix.flags.c_contiguous else 30

    def priced_type(self, n_passes: float) -> np.dtype:
        return self._matrix.dtype

    def pricing(
        self, clustering: Clustering, prices: Prices, n_passes: float, n_workers: int
    ) -> Pricing:
        return _stored_pricing(self._source, (0.0, 0.0), clustering, prices, n_workers)

    def among(self, rows: np.ndarray) -> Table:
        return MatrixTable(self._matrix[np.ix_(rows, rows)], self.n_threads)

    def nearest(self, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return nearest_column(self._matrix, medoids)

    def totals(
        self, candidates: np.ndarray, members: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        labels, weights = np.zeros(len(members), np.uint32), weights[members]
        if len(members) == len(candidates) == self.n_rows:
            return sum_columns(self._matrix, labels, weights, 1, self.n_threads)[candidates, 0]
        parts = np.array_split(
            candidates, min(len(candidates), 1 + 8 * len(members) * len(candidates) // BLOCK_BYTES)
        )
        blocks = (self._matrix[np.ix_(members, part)] for part in parts)
        return np.concatenate(
            [sum_columns(block, labels, weights, 1, self.n_threads)[:, 0] for block in blocks]
        )


class FunctionTable(MatrixTable):
    """Calls the function for the whole matrix only once that is needed."""

    def __init__(self, function: Callable[..., Any], X: np.ndarray, n_threads: int) -> None:
        self._function, self._X, self.n_rows, self.n_threads = function, X, len(X), n_threads

    @functools.cached_property
    def _matrix(self) -> np.ndarray:  # type: ignore[override]
        out = empty_matrix((self.n_rows, self.n_rows), np.dtype(np.float64))
        return call_metric(self._function, self._X, self._X, out)

    def among(self, rows: np.ndarray) -> Table:
        return FunctionTable(self._function, read_only(self._X[rows]), self.n_threads)

    def nearest(self, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if "_matrix" in vars(self):
            return super().nearest(medoids)
        return nearest_by_function(self._function, read_only(self._X[medoids]), self._X)
