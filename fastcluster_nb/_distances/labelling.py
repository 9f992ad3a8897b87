"""Each row's exact distance to the nearest of some others, and the first of those that has it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.inputs import Data
from .._engine.rows import BLOCK_BYTES
from .._neighbors.nearest import find_nearest
from .given import call_metric
from .space import Space

Nearest = tuple[np.ndarray, np.ndarray]


def _least_by_blocks(distances_of: Callable[[slice], np.ndarray], n_rows: int, k: int) -> Nearest:
    least, labels = np.empty(n_rows), np.empty(n_rows, np.int32)
    step = max(1, BLOCK_BYTES // (8 * k))
    for start in range(0, n_rows, step):
        part = slice(start, start + step)
        block = distances_of(part)
        labels[part] = block.argmin(axis=1)
        least[part] = block[np.arange(len(block)), labels[part]]
    return least, labels


def nearest_column(matrix: np.ndarray, columns: np.ndarray) -> Nearest:
    return _least_by_blocks(lambda part: matrix[part, columns], len(matrix), len(columns))


def nearest_by_function(
    function: Callable[..., Any], centers: np.ndarray, X: np.ndarray
) -> Nearest:
    def distances_of(part: slice) -> np.ndarray:
        return call_metric(function, X[part], centers, np.empty((len(X[part]), len(centers))))

    return _least_by_blocks(distances_of, len(X), len(centers))


def nearest_point(space: Space, centers: np.ndarray, data: Data) -> Nearest:
    distances, indices = find_nearest(space, space.embed(centers), data, 1, np.dtype(np.float64))
    return distances[:, 0], indices[:, 0].astype(np.int32)
