"""Bounds that prove most rows cannot have changed cluster (Hamerly 2010), used as a filter.

All are float32 distances in the frame, not squares, and are always rounded to their safe side.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.exact import sq_distance
from .._engine.frame import LEAST_BOUND, ROUND_DOWN, ROUND_UP
from .._engine.jit import inline, kernel, signed, unsigned
from .._engine.memory import append_bits, load, low_bits, store
from .._engine.simd import Vec, bits, maximum, minimum, transpose, unrolled
from .._engine.target import MASK_LANES

# A drift table has a row per cluster: how far its own centre moved; the most that any other did;
# the most that any near one did; and the distance from its centre to the closest of the rest.
OWN, ANY_OTHER, NEAR, FAR_GAP, DRIFT_COLUMNS = 0, 1, 2, 3, 4
NO_DRIFT = np.empty((0, DRIFT_COLUMNS), np.float32)


class Bounds(NamedTuple):
    """Per row, padded to a multiple of MASK_LANES. All but `labels` may be empty."""

    labels: np.ndarray
    previous: np.ndarray  # The labels before this pass.
    upper: np.ndarray  # On the distance to the row's own centre.
    lower: np.ndarray  # Every other centre is further than its own by at least lower - upper.


@kernel
def measure_drift(old: np.ndarray, new: np.ndarray, scale: float, drift: np.ndarray) -> None:
    """Fill the drift table as if every centre were near every other."""
    largest = runner_up = 0.0
    for j in range(len(new)):
        drift[j, OWN] = math.sqrt(sq_distance(old, j, new, j)) * scale * ROUND_UP + LEAST_BOUND
        if drift[j, OWN] > largest:
            largest, runner_up = drift[j, OWN], largest
        elif drift[j, OWN] > runner_up:
            runner_up = drift[j, OWN]
    for j in range(len(new)):
        drift[j, ANY_OTHER] = drift[j, NEAR] = runner_up if drift[j, OWN] == largest else largest
        drift[j, FAR_GAP] = np.inf


@inline
def _drift_of_row(r: int, drift: np.ndarray, labels: np.ndarray, first: int) -> Vec:
    return load(drift, signed(labels[unsigned(first + r)]) * DRIFT_COLUMNS, DRIFT_COLUMNS)


@inline
def collect_unsettled(
    bounds: Bounds, drift: np.ndarray, start: int, stop: int, rows: np.ndarray
) -> int:
    """Loosen the bounds of rows start..stop, and list, from `start`, those that may have moved.

    Writes `bounds` and `rows`; returns the count.
    """
    count = 0
    for first in range(start, stop, MASK_LANES):
        moves = transpose(unrolled(MASK_LANES, _drift_of_row, (drift, bounds.labels, first)))
        upper = (load(bounds.upper, first, MASK_LANES) + moves[OWN]) * ROUND_UP
        lower = load(bounds.lower, first, MASK_LANES)
        # A near centre came closer by at most its drift; a far one is held off by its gap.
        local = minimum(lower - moves[NEAR], moves[FAR_GAP] - upper)
        lower = maximum(lower - moves[ANY_OTHER], local) * ROUND_DOWN
        store(bounds.upper, first, upper)
        store(bounds.lower, first, lower)
        # Equality is unsettled, so that ties resolve as they do in plain Lloyd.
        unsettled = bits(~(upper < lower)) & low_bits(stop - first)
        count = append_bits(rows, count, first - start, unsettled)
    return count
