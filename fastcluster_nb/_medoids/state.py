"""What a search for medoids knows of each row, and how its sweeps are told what to do."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.jit import inline
from .._engine.memory import aligned_empty, round_up, unshared_rows
from .._engine.stored import STRIP

# The sweeps that compiled loops launch.
MEASURE, RELABEL, PREPARE, PRICE, PRICE_PART, JOIN_PARTS = range(6)
# Their orders: the row to measure; the slot that it has just taken, or -1 to sum its swaps; the
# first place in the visiting order to price; the number of places to price in each task; the end of
# those places; and the number of tasks that share the rows for one strip, or 0.
CANDIDATE, SLOT, FIRST_PLACE, TASK_PLACES, STOP_PLACE, N_PARTS = range(6)
_LEAST_CHUNK_ROWS = 512
NEAR, GAP, WEIGHT = range(3)  # Of the terms. The gap is from the nearest medoid to the second.
NO_MEDOID = np.iinfo(np.int32).max


class Clustering(NamedTuple):
    """Medoids, and each row's exact distances to the nearest. Rows are padded to whole strips."""

    medoids: np.ndarray  # Per slot, a row, or -1 while it is empty.
    is_medoid: np.ndarray
    weights: np.ndarray  # Not padded.
    nearest: np.ndarray  # The slots of the nearest and the second nearest medoid.
    second: np.ndarray
    near: np.ndarray  # The distances to those two, infinite if there are none.
    far: np.ndarray
    beyond: np.ndarray  # A bound below on the distance to every other medoid.
    column: np.ndarray  # The distances to the candidate.
    orders: np.ndarray
    terms: np.ndarray  # Per row, what pricing reads, together and in the type of its sums.
    is_changed: (
        np.ndarray
    )  # Per slot, set when its rows or their terms change. Pricing may reset it.
    chunk_rows: int  # A task of the sweeps over rows. It depends on the shape alone, as sums must.
    chunk_sums: np.ndarray  # Per chunk, for the candidate: each slot's loss, and then the gain.


def make_clustering(weights: np.ndarray, k: int, sum_type: np.dtype) -> Clustering:
    padded = (round_up(len(weights), STRIP),)
    nearest, second = (aligned_empty(padded, np.int32) for _ in range(2))
    near, far, beyond, column = (aligned_empty(padded, np.float64) for _ in range(4))
    medoids, is_medoid = np.empty(k, np.int64), np.empty(padded, bool)
    terms = aligned_empty((len(weights), 4), sum_type)
    terms[:, WEIGHT] = weights
    orders = unshared_rows(1, N_PARTS + 1, np.int64)[0]
    chunk_rows = round_up(max(_LEAST_CHUNK_ROWS, 8 * k, math.isqrt(len(weights) * k)), STRIP)
    sums = unshared_rows(-(-len(weights) // chunk_rows), k + 1, np.float64)
    return Clustering(
        medoids,
        is_medoid,
        weights,
        nearest,
        second,
        near,
        far,
        beyond,
        column,
        orders,
        terms,
        unshared_rows(1, k, bool)[0, :k],
        chunk_rows,
        sums,
    )


@inline
def chunk_of(clustering: Clustering, task: int) -> tuple[int, int]:
    start = task * clustering.chunk_rows
    return start, min(start + clustering.chunk_rows, len(clustering.weights))


def clear(clustering: Clustering) -> None:
    """Remove all medoids."""
    n = len(clustering.weights)
    clustering.medoids.fill(-1)
    clustering.is_medoid.fill(False)
    clustering.is_changed.fill(True)
    clustering.nearest.fill(NO_MEDOID)
    clustering.second.fill(NO_MEDOID)
    clustering.column.fill(0)
    for distances in (clustering.near, clustering.far, clustering.beyond):
        distances[:n], distances[n:] = np.inf, 0  # No candidate is nearer to the padding.
