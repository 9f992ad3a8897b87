"""Equal rows as one point of their joint weight, so that they get equal results at no cost."""

from typing import NamedTuple

import numpy as np

from .._engine.copies import first_copies


class Distinct(NamedTuple):
    """Points are in the order of their first rows of positive weight. Other rows have none."""

    firsts: np.ndarray  # Per point, that row.
    weights: np.ndarray  # Per point.
    points_of_rows: np.ndarray  # Per row, or -1 for no weight.
    unit: float  # What one row counts for: 1, or the mean weight if that is less.


def unit_weight(weights: np.ndarray) -> float:
    return min(1.0, float(weights[weights > 0].mean())) if len(weights) else 1.0


def find_distinct(X: np.ndarray, weights: np.ndarray) -> Distinct:
    """`weights` is empty if every one is 1."""
    kept = np.flatnonzero(weights) if len(weights) else np.arange(len(X))
    firsts = first_copies((X if len(kept) == len(X) else X[kept]) + X.dtype.type(0))  # Not -0.
    is_first = firsts == np.arange(len(kept))
    points_of_rows = np.full(len(X), -1)
    points_of_rows[kept] = points = (np.cumsum(is_first) - 1)[firsts]
    totals = np.bincount(points, weights[kept] if len(weights) else None).astype(np.float64)
    return Distinct(kept[is_first], totals, points_of_rows, unit_weight(weights))
