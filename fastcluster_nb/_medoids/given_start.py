"""From the user's `init` array to distinct rows."""

from typing import Any

import numpy as np

from .._base.inputs import Data, check_centers
from .._distances.catalogue import METRICS, Metric
from .._distances.space import Space
from .._neighbors.nearest import find_nearest


def _check_row_numbers(rows: np.ndarray, k: int, n_rows: int) -> np.ndarray:
    if rows.shape != (k,) or rows.dtype.kind not in "iu":
        raise ValueError(
            f"init must hold n_clusters={k} integer row numbers or, unless the metric is "
            f"precomputed, that many points; got shape {rows.shape} and type {rows.dtype}."
        )
    if outside := [row for row in (rows.min(), rows.max()) if not 0 <= row < n_rows]:
        raise ValueError(f"init names row {outside[0]}, but X has rows 0 to {n_rows - 1}.")
    values, counts = np.unique(rows, return_counts=True)
    if len(values) < k:
        raise ValueError(f"init names row {values[counts.argmax()]} more than once.")
    return rows.astype(np.int64)


def _nearest_distinct_rows(
    centers: np.ndarray, data: Data, metric: Metric, n_threads: int
) -> np.ndarray:
    """Each centre takes its nearest row. Of several that want one, the later ones look further."""
    if np.array_equal(centers, narrow := centers.astype(data.rows.dtype)):
        centers = narrow  # Spares a float64 copy of the data.
    space = Space(metric, data, Data(centers, None, n_threads, name="init"), n_threads)
    points, rows, taken = space.points(data), np.full(len(centers), -1), set()
    n_choices = 1
    while len(left := np.flatnonzero(rows < 0)):
        queries = Data(centers[left], None, n_threads)
        choices = find_nearest(space, points, queries, n_choices, np.dtype(np.float64))[1]
        for slot, own in zip(left, choices.tolist(), strict=True):
            rows[slot] = row = next((row for row in own if row not in taken), -1)
            taken.add(row)
        n_choices = min(4 * n_choices, len(centers))
    return rows


def check_given_start(
    init: Any, k: int, n_rows: int, data: Data | None, metric: Any, n_threads: int
) -> np.ndarray:
    """`data` is None for a precomputed matrix."""
    try:
        array = np.asarray(init)
    except ValueError as error:
        raise ValueError(f"Invalid init: {error}") from error
    if data is None or array.ndim != 2:
        return _check_row_numbers(array, k, n_rows)
    metric = metric if isinstance(metric, Metric) else METRICS["euclidean"]
    return _nearest_distinct_rows(check_centers(init, "init", k, data), data, metric, n_threads)
