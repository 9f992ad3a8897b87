"""Which screen the search uses: bytes, float32 or float64, the coarsest that has not failed."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.frame import screen_cost
from .._engine.rows import Rows
from .._engine.screens import Screen, byte_saving, can_keep_bytes, exact_cost, first_screen
from .cohorts import can_afford_cohorts

_SIFTING = 1000  # Multiply-adds a row, to find the rivals among its byte scores.
_EXPECTED_RIVALS = 0.8  # Pairs a row that bytes leave to be measured singly.
_LEAST_SAVING = 0.2  # Of a full pass. Less does not make up for the data on which bytes fail.


class WastePrices(NamedTuple):
    """What each of these adds to a pass's waste: the work that a finer screen would have spared."""

    unresolved_row: int
    settled_pair: int
    screened_pair: int
    screened_row: int


class Patience(NamedTuple):
    """The waste at which a pass is abandoned. Starting again costs little during its first rows."""

    first_rows: int
    at_first: int
    later: int


class Ladder:
    def __init__(
        self,
        rows: Rows,
        origin: np.ndarray,
        k: int,
        n_threads: int,
        is_reread: bool,
        has_bounds: bool,
    ) -> None:
        self._rows, self._origin, self._k, self._n_threads = rows, origin, k, n_threads
        self._keeps_bytes, self._has_bounds = is_reread and can_keep_bytes(rows), has_bounds
        overhead = _SIFTING + _EXPECTED_RIVALS * exact_cost(rows.n_features)
        overhead += _LEAST_SAVING * screen_cost(k, rows.n_features)
        self._type = first_screen(rows, k, self._keeps_bytes, overhead)
        self._magnitude = math.nan

    def cover(self, magnitude: float) -> bool:
        """Have the screen take values of this size. Returns whether it is a new one."""
        rounded = math.ldexp(0.5, math.frexp(magnitude)[1])  # A frame depends on no more.
        is_new = rounded != self._magnitude
        if is_new:
            self._magnitude = rounded
            self._make_screen()
        return is_new

    def step_down(self) -> None:
        """Take the next finer screen. Its scale is the same, so bounds still hold."""
        self._type = np.float32 if self._type is np.int32 else np.float64
        self._make_screen()

    def _make_screen(self) -> None:
        rows, k, has_bytes = self._rows, self._k, self._type is np.int32
        n, d, n_kept = rows.n_rows, rows.n_features, rows.n_rows * self._keeps_bytes
        self.allows_cohorts = (
            has_bytes and n_kept > 0 and self._has_bounds and can_afford_cohorts(rows, k)
        )
        run = k * self.allows_cohorts
        self.screen = Screen(
            self._origin,
            self._magnitude,
            self._type,
            k,
            self._n_threads,
            n_kept,
            run,
            finds_nearest=True,
        )
        if has_bytes:
            (per_pair, per_row), whole = (
                byte_saving(d, self._keeps_bytes),
                int(n * screen_cost(k, d)),
            )
            self.prices = WastePrices(
                0, int(exact_cost(d)), -int(per_pair), _SIFTING - int(per_row)
            )
            self.patience = Patience(n // 6, whole // 100, whole // 2)
        elif self.screen.logs_scores and self._type is np.float32:
            self.prices = WastePrices(0, int(exact_cost(d)), -int(screen_cost(1, d)), 0)
            self.patience = Patience(0, 0, max(int(n * screen_cost(k, d)) // 8, 1 << 26))
        else:
            # Settling a row costs as much as screening 10 to 25, so float64 panels, at twice the
            # cost, win if float32 leaves more than this many unresolved. Small jobs never switch.
            self.prices = WastePrices(int(self._type is np.float32), 0, 0, 0)
            self.patience = Patience(0, 0, max(n // 24, (1 << 26) // (k * (d + 40))))
