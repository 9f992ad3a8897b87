"""The float screen for wide rows, which remembers its scores.

The margin grows with the width, so many wide rows are left in doubt, but between two or three picks
only. Keeping every score costs little beside so many features, and spares measuring the others.
"""

from typing import Any, NamedTuple

import numpy as np

from .endings import TwoLeast, begin_two_least
from .frame import (
    Frame,
    Targets,
    bound_distances,
    pack_framed,
    prefetch_framed,
    score_limit,
)
from .jit import signed, unsigned
from .memory import aligned_empty, lanes_of, store, unshared_rows
from .metrics import Expansion
from .packing import panel_lanes
from .simd import Vec, convert, minimum, splat, sum_lanes
from .tile import scan, update

LEAST_FEATURES_TO_LOG = 128
_SQ_NORMS, _LIMITS, _FIRST_SCORES = 0, 1, 2  # The rows of a log.


class _LogScores(NamedTuple):
    log: np.ndarray

    def update(self, state: Any, j: int, scores: Vec) -> Any:
        store(self.log, (_FIRST_SCORES + signed(j)) * lanes_of(self.log), scores)
        return update(TwoLeast(), state, j, scores)


class LoggingFrame(NamedTuple):
    """As `Frame`, for a search. The arrays have a first axis for workers until one is seated."""

    frame: Frame
    scale: float
    log: np.ndarray
    found: np.ndarray

    def seat(self, worker: int, start: int) -> LoggingFrame:
        return LoggingFrame(self.frame, self.scale, self.log[worker], self.found[worker])

    def pack(self, panel: np.ndarray, X: np.ndarray, rows: np.ndarray) -> Vec:
        return pack_framed(self.frame, panel, X, rows)

    def prefetch(self, X: np.ndarray, rows: np.ndarray) -> None:
        prefetch_framed(self.frame, X, rows)

    def screen(
        self, targets: Targets, panel: np.ndarray, sq_norms: Vec, picks: np.ndarray
    ) -> tuple[Vec, Vec, Vec, int]:
        metric, state, error = (
            Expansion(targets.half_sq_norms),
            begin_two_least(sq_norms),
            self.frame.error,
        )
        least, index, runner_up = scan(
            metric, _LogScores(self.log), state, panel, targets.framed, picks
        )
        upper, lower = bound_distances(error, sq_norms, least, runner_up)
        reach = convert(upper, sq_norms)
        store(self.log, _SQ_NORMS * lanes_of(panel), sq_norms)
        store(self.log, _LIMITS * lanes_of(panel), score_limit(error, sq_norms, reach * reach))
        return index, upper, lower, 0

    def rivals(self, lane: int, picks: np.ndarray) -> tuple[np.ndarray, np.float32]:
        log, count = self.log, 0
        sq_norm = splat(log[_SQ_NORMS, lane], 1)
        rest = sq_norm + np.inf
        for j in picks:
            score = log[_FIRST_SCORES + signed(j), lane]
            if score > log[_LIMITS, lane]:
                rest = minimum(splat(score, 1), rest)
            else:
                self.found[unsigned(count)] = j
                count += 1
        return self.found[:count], sum_lanes(
            bound_distances(self.frame.error, sq_norm, rest, rest)[1]
        )


def make_logging_frame(frame: Frame, dtype: Any, n_targets: int, n_workers: int) -> LoggingFrame:
    log = aligned_empty((n_workers, _FIRST_SCORES + n_targets, panel_lanes(dtype)), dtype)
    return LoggingFrame(frame, frame.scale, log, unshared_rows(n_workers, n_targets, np.uint32))
