"""Which rows an epoch visits, and at what rate."""

import numpy as np

from .._engine.rows import Rows

SCHEDULES = "linear", "exponential", "invscaling", "constant"
_MOST_VISITS_PER_ROW, _FEW_VISITS = 16, 1 << 16
_LAST_EXPONENTIAL = 0.01
_STEPS_PER_PROTOTYPE = 100  # Until "invscaling" has fallen by a factor of √2.


def count_visits(rows: Rows) -> int:
    """As many as the weights add up to, within bounds that keep their scale from mattering much."""
    if not len(rows.weights):
        return rows.n_rows
    n_rows = int(np.count_nonzero(rows.weights))
    most = max(_MOST_VISITS_PER_ROW * n_rows, _FEW_VISITS)
    return min(max(round(rows.total_weight()), n_rows), most)


def list_visits(rows: Rows, phase: float = 0.5) -> np.ndarray:
    """Rows in rising order, each as often as its share of the weight, rounded up or down.

    Over phases from 0 to 1 the rounding is unbiased. Integer weights need none.
    """
    if not len(rows.weights):
        return np.arange(rows.n_rows)
    n_visits, ends = count_visits(rows), np.cumsum(rows.weights)
    ends = np.minimum(ends * (n_visits / ends[-1]) + phase, n_visits).astype(np.int64)
    return np.repeat(np.arange(rows.n_rows, dtype=np.uint32), np.diff(ends, prepend=0))


def decay(schedule: str, steps: np.ndarray, n_steps: int | None, n_prototypes: int) -> np.ndarray:
    """The share of the learning rate that is left at these steps. A stream has no `n_steps`."""
    if schedule == "constant":
        return np.ones(len(steps))
    if schedule == "invscaling" or n_steps is None:
        return 1 / np.sqrt(1 + steps / (_STEPS_PER_PROTOTYPE * n_prototypes))
    return 1 - steps / n_steps if schedule == "linear" else _LAST_EXPONENTIAL ** (steps / n_steps)
