"""Choosing a screen, and holding its frame, targets and panels."""

from typing import Any

import numpy as np

from .budget import can_cache
from .byte_frame import (
    BYTE_LANES,
    N_NOTES,
    ByteFrame,
    ByteRows,
    ByteTargets,
    Log,
    quantise_targets,
)
from .frame import make_frame, make_targets, panel_type, screen_cost, set_targets
from .logging_frame import LEAST_FEATURES_TO_LOG, make_logging_frame
from .memory import aligned_empty, aligned_zeros, round_up, unshared_rows
from .packing import make_panels
from .quantise import N_FACTS, WIDEST_FOR_BYTES, count_words
from .rows import Rows
from .target import BYTE_DOT

# A smaller job would never repay compiling a second screen.
_LEAST_CELLS_FOR_BYTES = 1 << 17
_RUN = 256  # Picks scored at a time, so that their scores stay in the L1 cache.


def byte_cost(n_features: int) -> int:
    """The multiply-adds that a pair takes with bytes."""
    return count_words(n_features) + 11


def byte_saving(n_features: int, is_kept: bool) -> tuple[float, float]:
    """The multiply-adds that bytes save for each pair screened, and for each row packed."""
    per_pair = screen_cost(1, n_features) - byte_cost(n_features)
    return per_pair, (12 * n_features - 400 if is_kept else -12 * n_features - 1000)


def exact_cost(n_features: int) -> float:
    """The multiply-adds that one exact distance is worth."""
    return 8 * n_features + 2000


def can_keep_bytes(rows: Rows) -> bool:
    return can_cache(4 * rows.n_rows * (count_words(rows.n_features) + N_FACTS))


def first_screen(rows: Rows, n_targets: int, is_kept: bool, overhead: float) -> type:
    """The fastest type of panel, if what bytes leave in doubt costs `overhead` a row."""
    d = rows.n_features
    if BYTE_DOT is None or d > WIDEST_FOR_BYTES or rows.n_rows * d < _LEAST_CELLS_FOR_BYTES:
        return panel_type(d)
    per_pair, per_row = byte_saving(d, is_kept)
    return np.int32 if n_targets * per_pair + per_row > overhead else panel_type(d)


class Screen:
    """Screens rows against `n_targets` points at a time. Panels of int32 hold bytes."""

    def __init__(
        self,
        origin: np.ndarray,
        magnitude: float,
        dtype: Any,
        n_targets: int,
        n_workers: int,
        n_kept: int = 0,
        run: int = 0,
        finds_nearest: bool = False,
    ) -> None:
        """If the rows will not change, bytes are kept for `n_kept` of them, which is all.

        The scores of up to `run` picks can be read after a byte screen.
        """
        d, self.has_bytes = len(origin), dtype is np.int32
        real = np.float32 if self.has_bytes else dtype
        self.frame = make_frame(origin, magnitude, real)
        self.targets = make_targets((n_targets, d), real)
        self.panels = make_panels(n_workers, count_words(d) if self.has_bytes else d, dtype)
        self.logs_scores = finds_nearest and not self.has_bytes and d >= LEAST_FEATURES_TO_LOG
        if self.logs_scores:
            self._logging = make_logging_frame(self.frame, dtype, n_targets, n_workers)
        if self.has_bytes:
            self._bytes = self._make_bytes(n_workers, n_kept, run or min(n_targets, _RUN))

    def aim(self, points: np.ndarray) -> None:
        set_targets(self.targets, self.frame, points)
        if self.has_bytes:
            framed = self.targets.framed
            quantise_targets(framed, np.zeros(framed.shape[1], np.float32), self._bytes.targets)

    def frame_from(self, start: int) -> Any:
        """The frame for a kernel, whose rows are numbered from `start`."""
        if not self.has_bytes:
            return self._logging if self.logs_scores else self.frame
        if not (start and self._bytes.is_kept):
            return self._bytes
        return self._bytes._replace(rows=ByteRows(*(table[start:] for table in self._bytes.rows)))

    def _make_bytes(self, n_workers: int, n_kept: int, run: int) -> ByteFrame:
        k, d = self.targets.exact.shape

        def make_rows(n: int) -> ByteRows:
            facts = aligned_zeros((n, N_FACTS), np.float32)
            return ByteRows(aligned_empty((n, count_words(d)), np.int32), facts)

        # Only the start of a log is ever touched, and so backed by memory, but for freak orders.
        length = round_up(k + 2, 32)
        logs = Log(
            aligned_empty((n_workers, length, BYTE_LANES), np.float32),
            *(aligned_empty((n_workers, length), t) for t in (np.uint32, np.int32, np.uint32)),
        )
        return ByteFrame(
            *self.frame,
            make_rows(n_kept or n_workers * BYTE_LANES),
            n_kept > 0,
            ByteTargets(make_rows(k), np.empty(k, np.float32), np.empty(2, np.float32)),
            np.zeros(count_words(d), np.int32),
            unshared_rows(n_workers, BYTE_LANES, np.uint32),
            aligned_empty((n_workers, N_NOTES, BYTE_LANES), np.float32),
            aligned_empty((n_workers, round_up(run, 32), BYTE_LANES), np.float32),
            logs,
        )
