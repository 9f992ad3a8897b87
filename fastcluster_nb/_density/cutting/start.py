"""Subtractive clustering as a start for other methods."""

import numpy as np

from ..._base.distinct import find_distinct
from ..._base.progress import Progress
from ..._engine.rows import ArrayRows, Rows
from ..._engine.sparse_rows import SparseRows
from .scaling import UnitCube
from .subtraction import Cutting, Subtraction

_MOST_ROWS, _ROWS_PER_CENTER = 10_000, 10
_GOLDEN = (5**0.5 - 1) / 2


def _representatives(rows: Rows, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Few rows stand for themselves. Of many, a fixed sample is drawn by weight, in no period."""
    size = max(_MOST_ROWS, _ROWS_PER_CENTER * k)
    if rows.n_total <= size:
        return rows.fetch(np.arange(rows.n_total)), rows.ranks.gather(rows.masses())
    quantiles = (np.arange(size) + np.arange(size) ** 2 * _GOLDEN % 1) / size
    return rows.fetch(rows.draw(rows.masses(), quantiles)), np.ones(size)


def subtractive_centers(rows: Rows, k: int, n_threads: int, progress: Progress) -> np.ndarray:
    """k rows in float64: the peaks and, if those run out, each time the row farthest from them."""
    if isinstance(rows, SparseRows):
        raise ValueError("The 'subtractive' start needs dense rows.")
    X, weights = _representatives(rows, k)
    placed = UnitCube.around(ArrayRows(X, weights)).place(X)
    firsts, weights, *_ = find_distinct(placed, weights)
    points = placed[firsts]
    peaks = Subtraction(points, weights, Cutting(k), n_threads, progress).search()[1]
    chosen, sq_distances = peaks.indices.tolist(), peaks.sq_distances
    while len(chosen) < k:
        chosen.append(int(sq_distances.argmax()))
        sq_distances = np.minimum(sq_distances, np.square(points - points[chosen[-1]]).sum(axis=1))
    return X[firsts[chosen]]
