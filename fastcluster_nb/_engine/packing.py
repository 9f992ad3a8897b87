"""Packing rows into a panel: feature-major, one row per lane, as the tile reads them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .jit import inline, signed
from .memory import (
    aligned_empty,
    item_bytes,
    lanes_of,
    load,
    load_first,
    prefetch,
    round_up,
    spill,
    store,
    store_first,
)
from .simd import Vec, convert, transpose, unrolled
from .target import CACHE_LINE, DOUBLE_LANES, LANES, PANEL_BYTES

_NARROW = 4  # Packing moves squares of side LANES, or a strip this wide if no more is left.
# Longer rows start the hardware's own prefetcher.
_PREFETCHED_LINES = 8


def panel_lanes(dtype: DTypeLike) -> int:
    return PANEL_BYTES // np.dtype(dtype).itemsize


def make_panels(n_workers: int, n_features: int, dtype: DTypeLike) -> np.ndarray:
    """A panel for each worker, with its features padded to whole squares."""
    return aligned_empty((n_workers, round_up(n_features, LANES), panel_lanes(dtype)), dtype)


def make_panel_groups(
    n_workers: int, n_panels: int, n_features: int, dtype: DTypeLike
) -> np.ndarray:
    """As `make_panels`, with `n_panels` for each worker."""
    panels = make_panels(n_workers * n_panels, n_features, dtype)
    return panels.reshape(n_workers, n_panels, *panels.shape[1:])


@inline
def _row_offset(r: int, rows: np.ndarray, d: int) -> int:
    return signed(rows[r]) * d


@inline
def _load_row(
    r: int, X: np.ndarray, offsets: Any, f: int, shift: Vec, scale: float, panel: np.ndarray
) -> Vec:
    x = load_first(X, offsets[r] + f, X.shape[1] - f, shift)
    return convert((convert(x, shift) - shift) * scale, panel.dtype)


@inline
def _store_feature(r: int, panel: np.ndarray, at: int, features: Any) -> int:
    store(panel, at + r * lanes_of(panel), features[r])
    return r


@inline
def pack(
    panel: np.ndarray, X: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float
) -> None:
    """Set `panel[f, lane] = (X[rows[lane], f] - origin[f]) * scale`, in the type of `origin`.

    `rows` is unsigned. Lanes beyond its end take row 0.
    """
    d, lanes = X.shape[1], lanes_of(panel)
    for lane in range(0, lanes, LANES):
        group = spill(load_first(rows, lane, len(rows) - lane, LANES))
        offsets, f = unrolled(LANES, _row_offset, (group, d)), 0
        while d - f > _NARROW:
            shift = load_first(origin, f, d - f, LANES)
            square = transpose(unrolled(LANES, _load_row, (X, offsets, f, shift, scale, panel)))
            unrolled(LANES, _store_feature, (panel, f * lanes + lane, square))
            f += LANES
        if f < d:
            rest = load_first(origin, f, d - f, _NARROW)
            strip = transpose(unrolled(LANES, _load_row, (X, offsets, f, rest, scale, panel)))
            unrolled(_NARROW, _store_feature, (panel, f * lanes + lane, strip))


@inline
def pack_group(panels: np.ndarray, X: np.ndarray, rows: np.ndarray, origin: np.ndarray) -> None:
    """Pack `X[rows] - origin` into as many of the panels as that takes."""
    lanes = lanes_of(panels)
    for first in range(0, len(rows), lanes):
        pack(panels[first // lanes], X, rows[first : first + lanes], origin, 1.0)


@inline
def _load_column(r: int, table: np.ndarray, first: int, column: int) -> Vec:
    return load(table, min(first + r, len(table) - 1) * table.shape[1] + column, DOUBLE_LANES)


@inline
def _store_row(r: int, out: np.ndarray, row: int, first: int, square: Any) -> int:
    if row + r < len(out):
        store_first(out, (row + r) * out.shape[1] + first, out.shape[1] - first, square[r])
    return r


@inline
def unpack(out: np.ndarray, table: np.ndarray, column: int) -> None:
    """Set `out[lane, j] = table[j, column + lane]`, from float64, for at most a panel's rows."""
    for row in range(0, len(out), DOUBLE_LANES):
        for first in range(0, len(table), DOUBLE_LANES):
            square = transpose(unrolled(DOUBLE_LANES, _load_column, (table, first, column + row)))
            unrolled(DOUBLE_LANES, _store_row, (out, row, first, square))


@inline
def prefetch_row(X: np.ndarray, row: int, most_lines: int = _PREFETCHED_LINES) -> None:
    """Start fetching a row that will be needed soon."""
    d, line = X.shape[1], CACHE_LINE // item_bytes(X)
    f = min(d, most_lines * line) - 1
    while f > 0:
        prefetch(X, row * d + f)
        f -= line
    prefetch(X, row * d)


@inline
def prefetch_rows(X: np.ndarray, rows: np.ndarray) -> None:
    if X.shape[1] * item_bytes(X) > CACHE_LINE // 4:  # Narrower rows share lines with others.
        for p in range(len(rows)):
            prefetch_row(X, signed(rows[p]))
