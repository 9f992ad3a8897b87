"""Packing rows into a panel: feature-major, one row per lane, as the tile reads them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .jit import inline
from .memory import aligned_empty, load_first, prefetch, round_up, store
from .simd import Vec, convert, transpose, unrolled
from .target import CACHE_LINE, LANES, PANEL_BYTES

_SIDE = 4  # Packing moves LANES rows by this many features at a time.
# Longer rows start the hardware's own prefetcher.
_PREFETCHED_BYTES = 8 * CACHE_LINE


def panel_lanes(dtype: DTypeLike) -> int:
    return PANEL_BYTES // np.dtype(dtype).itemsize


def make_panels(n_workers: int, n_features: int, dtype: DTypeLike) -> np.ndarray:
    """A panel for each worker, with its features padded to whole squares."""
    return aligned_empty((n_workers, round_up(n_features, _SIDE), panel_lanes(dtype)), dtype)


@inline
def _row_offset(r: int, rows: np.ndarray, lane: int, d: int) -> int:
    return np.int64(rows[np.uint64(min(lane + r, len(rows) - 1))]) * d


@inline
def _load_row(
    r: int, X: np.ndarray, offsets: Any, f: int, shift: Vec, scale: float, panel: np.ndarray
) -> Vec:
    x = load_first(X, offsets[r] + f, X.shape[1] - f, _SIDE)
    return convert((convert(x, shift) - shift) * scale, panel.dtype)


@inline
def _store_feature(r: int, panel: np.ndarray, at: int, square: Any) -> int:
    store(panel, at + r * panel.shape[1], square[r])
    return r


@inline
def pack(
    panel: np.ndarray, X: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float
) -> None:
    """Set `panel[f, lane] = (X[rows[lane], f] - origin[f]) * scale`, worked in the type of `origin`.

    Lanes beyond the end of `rows`, which is not empty, repeat its last row.
    """
    d, lanes = X.shape[1], panel.shape[1]
    for lane in range(0, lanes, LANES):
        offsets = unrolled(LANES, _row_offset, (rows, lane, d))
        for f in range(0, d, _SIDE):
            shift = load_first(origin, f, d - f, _SIDE)
            square = transpose(unrolled(LANES, _load_row, (X, offsets, f, shift, scale, panel)))
            unrolled(_SIDE, _store_feature, (panel, f * lanes + lane, square))


@inline
def prefetch_row(X: np.ndarray, row: int) -> None:
    """Start fetching a row that will be needed soon."""
    d = X.shape[1]
    for f in range(0, min(d, _PREFETCHED_BYTES // X.itemsize), CACHE_LINE // X.itemsize):
        prefetch(X, row * d + f)
    prefetch(X, row * d + d - 1)
