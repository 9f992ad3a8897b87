"""Taking the candidate of highest potential, lowering the potential about it, and repeating."""

import math
from typing import NamedTuple

import numpy as np

from ..._engine.jit import inline
from ..._engine.memory import aligned_zeros, item_at, load_wide, store
from ..._engine.simd import (
    Vec,
    convert,
    fma,
    greatest_lane,
    lane_numbers,
    least_lane,
    maximum,
    minimum,
    sqrt,
    where,
)
from ..._engine.sweep import Sweep
from ..._engine.vector_math import half_to_the
from ..cloud import padded
from ..walk import QUERIES, zeros

_TASK_PANELS = 256


class Bump(NamedTuple):
    """2 to the minus `rate` times a distance, or times its square."""

    rate: float
    is_gaussian: bool

    @classmethod
    def of(cls, natural_rate: float, is_gaussian: bool) -> Bump:
        return cls(min(natural_rate / math.log(2), 1e300), is_gaussian)


@inline
def height_of(bump: Bump, sq_distances: Vec) -> Vec:
    return half_to_the((sq_distances if bump.is_gaussian else sqrt(sq_distances)) * bump.rate)


class Acceptance(NamedTuple):
    """For a potential that is h of the first, at u radii from the nearest centre.

    It is a centre if h is above `accept`, or above `reject` with h + u at least 1. As h and u only
    fall, a candidate that fails once always will.
    """

    accept: float = 0.0
    reject: float = 0.0
    radius: float = 1.0


class Peaks(NamedTuple):
    indices: np.ndarray
    potentials: np.ndarray  # Each one's, when it was taken.
    sq_distances: np.ndarray  # From each candidate to its nearest.


@Sweep
def _lower(
    task: int,
    worker: int,
    panels: np.ndarray,
    peak: np.ndarray,
    bump: Bump,
    test: Acceptance,
    potentials: np.ndarray,
    nearest: np.ndarray,
    found: np.ndarray,
) -> None:
    """`peak` is the new centre's index and potential, and the first potential."""
    center, d = int(peak[0]), panels.shape[1]
    center_at = center // QUERIES * d * QUERIES + center % QUERIES
    best, indices = zeros(), zeros()
    for p in range(task * _TASK_PANELS, min((task + 1) * _TASK_PANELS, len(panels))):
        sq_distances, at = zeros(), p * QUERIES
        for f in range(d):
            gap = load_wide(panels, (p * d + f) * QUERIES) - item_at(
                panels, center_at + f * QUERIES
            )
            sq_distances = fma(gap, gap, sq_distances)
        left = maximum(load_wide(potentials, at) - height_of(bump, sq_distances) * peak[1], 0.0)
        least = minimum(sq_distances, load_wide(nearest, at))
        store(potentials, at, left)
        store(nearest, at, least)
        share = left / peak[2]
        lack = (1.0 - share) * test.radius
        passes = (share > test.accept) | ((share > test.reject) & (least >= lack * lack))
        is_better = passes & (left > best)
        best, indices = where(is_better, left, best), where(is_better, at, indices)
    indices += convert(lane_numbers(QUERIES), np.float64)
    found[task, 0] = greatest_lane(best)
    found[task, 1] = least_lane(where(best == found[task, 0], indices, np.inf))


def as_panels(points: np.ndarray) -> np.ndarray:
    """With shape (panels, features, lanes), and zeros after the last."""
    # The tile reads a panel's first feature, so points that have none get a constant one.
    points = points if points.shape[1] else np.zeros((len(points), 1))
    n, d = points.shape
    panels, whole = aligned_zeros((-(-n // QUERIES), d, QUERIES), np.float64), n // QUERIES
    panels[:whole] = points[: whole * QUERIES].reshape(whole, QUERIES, d).mT
    panels[whole:, :, : n % QUERIES] = points[whole * QUERIES :].T
    return panels


def peel(
    panels: np.ndarray,
    potentials: np.ndarray,
    removal: Bump,
    test: Acceptance,
    most: float,
    n_threads: int,
) -> Peaks:
    """At least one peak, and at most `most`. Ties go to the lowest index."""
    n, first, n_tasks = len(potentials), int(potentials.argmax()), -(-len(panels) // _TASK_PANELS)
    peak, found = np.array([first, potentials[first], potentials[first]]), np.empty((n_tasks, 2))
    nearest, taken = padded(np.inf, n), list[tuple[float, float]]()
    job = _lower(panels, peak, removal, test, padded(potentials, n, 0), nearest, found)
    job.over(n_tasks, n / n_tasks * (6 * panels.shape[1] + 80), n_threads)
    while not taken or (peak[1] > 0 and len(taken) < most):
        taken.append((peak[0], peak[1]))
        job()
        peak[1], peak[0] = found[found[:, 0].argmax()]
    indices, heights = np.array(taken).T
    return Peaks(indices.astype(np.int64), heights.copy(), nearest[:n])
