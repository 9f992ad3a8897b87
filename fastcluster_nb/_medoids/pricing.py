"""Pricing all k swaps of a candidate in one pass over the rows (Schubert and Rousseeuw 2021).

Let a row of weight w lie at distances n and f from its two nearest medoids, and at d from the
candidate. Whichever medoid leaves, the row *gains* w max(n - d, 0). If its own leaves, it also
*loses* w min(max(d - n, 0), f - n). So the best swap changes the objective by the least loss of a
cluster less the gain. A price is a bound below on that change: a filter, whose finds are confirmed
exactly.
"""

from typing import NamedTuple

import numpy as np

from .._engine.jit import inline, unsigned
from .._engine.simd import Vec, convert, fma, maximum, minimum
from .state import FIRST_PLACE, GAP, NEAR, STOP_PLACE, TASK_PLACES, WEIGHT, Clustering

# A swap counts only if it gains more than this share of its gain and loss, which is their rounding.
LEAST_IMPROVEMENT = 2.0**-42


class Prices(NamedTuple):
    # The order in which rows are candidates. Each strip of it is a strip of rows, in any order.
    visits: np.ndarray
    bounds: np.ndarray  # Per place in that order.


@inline
def add_row(
    clustering: Clustering, i: int, distances: Vec, minus_gain: Vec, loss: Vec
) -> tuple[Vec, Vec]:
    """Add row i to the sums of a vector of candidates."""
    terms = clustering.terms[unsigned(i)]
    excess = convert(distances, loss) - terms[NEAR]
    lost = minimum(maximum(excess, 0.0), terms[GAP])
    return fma(minimum(excess, 0.0), terms[WEIGHT], minus_gain), fma(lost, terms[WEIGHT], loss)


@inline
def sum_error(clustering: Clustering, run: int) -> tuple[float, float]:
    """How far off the sums may be, if `run` rows at most are added in the type of the terms.

    Relatively, and by underflow.
    """
    info, n = np.finfo(clustering.terms.dtype), len(clustering.terms)
    return (run + 8) * info.eps / 2 + n * 2.0**-52, np.float64(info.tiny) * info.eps * n


@inline
def task_places(clustering: Clustering, task: int) -> tuple[int, int]:
    orders = clustering.orders
    first = orders[FIRST_PLACE] + task * orders[TASK_PLACES]
    return first, min(first + orders[TASK_PLACES], orders[STOP_PLACE])
