"""A metric applied to a call's data: the checks, the types, and the rows that the tile reads."""

import copy
import math
from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np

from .._base.arrays import describe_place
from .._base.inputs import Data, check_resolvable, check_same_features
from .._engine.budget import require_memory
from .._engine.frame import panel_type
from .._engine.metrics import UNION_SHIFT, Arc, Euclidean, Jaccard, SquaredEuclidean
from .._engine.rows import read_only
from .catalogue import Metric

# Outside these magnitudes, squared differences may leave the range of float32.
_FLOAT32_RANGE = (1e-10, 1e15)
_ANGLE_SLACK = 1 + 2.0**-22  # Lets in a pole or the date line that float32 rounded outwards.
_POWER_ERROR = 2.0**-40  # Of exp(p log x), where the argument of exp may reach 700.


def _check_angles(data: Data, half_turn: float) -> None:
    if data.rows.n_features != 2:
        raise ValueError(
            f"{data.name} must have 2 columns, latitude and longitude; got {data.rows.n_features}."
        )
    least, most = np.array([[-0.5, -1], [0.5, 2]]) * half_turn
    for X, _, start in data.rows.slabs():
        is_outside = (least * _ANGLE_SLACK > X) | (most * _ANGLE_SLACK < X)
        if is_outside.any():
            row, column = np.argwhere(is_outside)[0]
            unit = "radians" if half_turn == math.pi else "degrees"
            raise ValueError(
                f"{data.name} contains {X[row, column]:g} at "
                f"{describe_place(start + row, column, data.source)}, but a "
                f"{('latitude', 'longitude')[column]} in {unit} lies from {least[column]:g} to "
                f"{most[column]:g}. Latitude comes first; metric='haversine' takes radians and "
                "metric='great_circle' takes degrees."
            )


class Space:
    """Measures between the rows of one or two sets of data."""

    def __init__(self, metric: Metric, first: Data, second: Data, n_threads: int) -> None:
        d = first.rows.n_features
        check_same_features(first, second)
        self.metric, self.n_threads = metric, n_threads
        magnitude = max(first.magnitude, second.magnitude)
        self.tile = metric.tile(d, magnitude)
        self.result_type = np.result_type(first.rows.dtype, second.rows.dtype)
        self._largest = metric.largest(d, 2 * magnitude) if metric.largest else 0.0
        if metric.largest:
            check_resolvable(magnitude)
        if metric.half_turn:
            for data in {first: None, second: None}:
                _check_angles(data, metric.half_turn)
        if isinstance(self.tile, Jaccard) and d >> UNION_SHIFT:
            raise ValueError(
                f"metric='jaccard' takes fewer than 2**{UNION_SHIFT} features; got {d}."
            )

        self.magnitude = 1.0 if metric.embed else magnitude  # Of the points.
        self.point_type = np.dtype(np.float64) if metric.embed else self.result_type
        self.fits_float32 = (
            not metric.needs_float64
            and panel_type(d) is np.float32
            and (not self.magnitude or _FLOAT32_RANGE[0] <= self.magnitude <= _FLOAT32_RANGE[1])
        )
        self.panel_type = self.point_type if self.fits_float32 else np.dtype(np.float64)

    @property
    def is_euclidean(self) -> bool:
        """Whether the score is the squared Euclidean distance between points."""
        return isinstance(self.tile, SquaredEuclidean)

    def tile_error(self, width: int) -> tuple[float, float]:
        """How far the tile's scores may be from the exact ones: relatively, and by underflow."""
        info = np.finfo(self.panel_type)
        error = (width + 8) * max(float(info.eps), _POWER_ERROR)
        return error, float(info.smallest_normal)

    def distance_error(self, width: int) -> tuple[float, float]:
        """As `tile_error` for distances, also once stored as float32 if the points fit that."""
        floor = float(np.finfo(np.float32 if self.fits_float32 else np.float64).smallest_normal)
        is_root = isinstance(self.tile, Euclidean | Arc)
        # Arcs to the far side of a sphere have only half their digits.
        error = max(self.tile_error(width)[0], float(np.finfo(np.float32).eps))
        return error, math.sqrt(floor) if is_root else floor

    def pair_cost(self, width: int) -> float:
        """The cost of one distance in the tile, in multiply-adds."""
        return (width * self.tile.cost + 16) * self.panel_type.itemsize / 4

    def check_representable(self, dtype: np.dtype) -> None:
        if self._largest > float(np.finfo(dtype).max):
            raise ValueError(
                f"The data is too large: its distances may reach {self._largest:.2g}, which "
                f"overflows {dtype}. Rescale the data."
            )

    def embed(self, X: np.ndarray) -> np.ndarray:
        """The points that the tile reads for these rows."""
        if self.metric.embed:
            return read_only(self.metric.embed(X, self.n_threads))
        return read_only(X.astype(self.point_type, copy=False))

    def narrowed(self, data: Data) -> Self:
        """For unit rows: the space whose points are float32, and so not exact.

        Rows far from zero all point one way, so the points are taken about a typical one of `data`.
        """
        assert self.metric.embed is not None
        narrow, origin = copy.copy(self), np.array(self.embed(data.rows.typical_row()[None])[0])
        narrow.metric = self.metric._replace(embed=partial(self.metric.embed, origin=origin))
        return narrow

    def _is_in_place(self, data: Data) -> bool:
        return not self.metric.embed and data.rows.dtype == self.point_type

    def blocks(self, data: Data) -> Iterator[tuple[int, np.ndarray]]:
        """The points of `data` in blocks, each with its first row's number."""
        if self._is_in_place(data):
            return ((block.start, block.X) for block in data.rows.blocks())
        return ((start, self.embed(X)) for X, _, start in data.rows.slabs())

    def points(self, data: Data) -> np.ndarray:
        """All the points of `data`: its own rows if the tile can read those, or else a copy."""
        n, blocks = data.rows.n_rows, self.blocks(data)
        first = next(blocks)[1]
        if len(first) == n:
            return first
        require_memory(n * first[0].nbytes, f"A working copy of {data.name}")
        points = np.empty((n, first.shape[1]), first.dtype)
        points[: len(first)] = first
        for start, block in blocks:
            points[start : start + len(block)] = block
        return read_only(points)
