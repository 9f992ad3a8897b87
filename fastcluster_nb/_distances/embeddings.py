"""Rewriting rows so that a metric becomes one that the tile can accumulate."""

import math

import numpy as np

from .._engine.jit import inline
from .._engine.memory import load_first, store_first
from .._engine.metrics import WORD_BASE, WORD_BITS
from .._engine.packing import prefetch_row
from .._engine.rows import read_only
from .._engine.simd import (
    Vec,
    convert,
    greatest_lane,
    lane_numbers,
    maximum,
    splat,
    sum_lanes,
    where,
)
from .._engine.sweep import Sweep

_TASK_CELLS, _ROWS_AHEAD = 1 << 14, 4
_LANES = 8  # Fixed, so that sums round alike on every CPU.


@inline
def _piece(X: np.ndarray, i: int, f: int, shift: float, scale: float, mean: float) -> Vec:
    """Some features of `(X[i] - shift) / scale - mean`, and zeros beyond its end."""
    d = X.shape[1]
    x = convert(load_first(X, i * d + f, d - f, _LANES), np.float64)
    return where(lane_numbers(_LANES) < d - f, (x - shift) / scale - mean, 0.0)


@Sweep
def _normalise(
    task: int,
    worker: int,
    X: np.ndarray,
    task_rows: int,
    is_centred: bool,
    origin: np.ndarray,
    out: np.ndarray,
) -> None:
    d = X.shape[1]
    for i in range(task * task_rows, min(len(X), (task + 1) * task_rows)):
        prefetch_row(X, i + _ROWS_AHEAD)
        # Taking away a value of the row's own makes a constant row exactly zero.
        shift = np.float64(X[i, 0]) if is_centred else 0.0
        largest = sums = squares = splat(0.0, _LANES)
        for f in range(0, d, _LANES):
            largest = maximum(abs(_piece(X, i, f, shift, 1.0, 0.0)), largest)
        # Scaled, no square overflows or underflows, and exact multiples of a row have the same
        # bits.
        is_zero = greatest_lane(largest) == 0
        scale = 1.0 if is_zero else greatest_lane(largest)
        for f in range(0, d if is_centred else 0, _LANES):
            sums += _piece(X, i, f, shift, scale, 0.0)
        mean = sum_lanes(sums) / d if is_centred else 0.0
        for f in range(0, d, _LANES):
            x = _piece(X, i, f, shift, scale, mean)
            squares += x * x
        factor = 0.0 if is_zero else 1 / math.sqrt(sum_lanes(squares))
        for f in range(0, d, _LANES):
            x = _piece(X, i, f, shift, scale, mean) * factor - load_first(origin, f, d - f, _LANES)
            store_first(out, i * out.shape[1] + f, d - f, x)
        if out.shape[1] > d:
            out[i, d] = is_zero - origin[d]


def normalise(
    X: np.ndarray,
    out: np.ndarray,
    n_threads: int,
    is_centred: bool = False,
    origin: np.ndarray | None = None,
) -> None:
    """Write `unit_rows` to `out`, which may leave out the last feature."""
    (n, d), task_rows = X.shape, max(1, _TASK_CELLS // X.shape[1])
    origin = np.zeros(d + 1) if origin is None else origin
    job = _normalise(read_only(X), task_rows, is_centred, origin, out)
    job.over(-(-n // task_rows), task_rows * (1000 + 60 * d), n_threads)()


def unit_rows(
    X: np.ndarray, n_threads: int, is_centred: bool = False, origin: np.ndarray | None = None
) -> np.ndarray:
    """Rows of length 1. A last feature is 1 for zero rows, which sets them square to all others.

    With an `origin` among such rows, the result is their differences from it, rounded to float32.
    """
    out = np.empty((len(X), X.shape[1] + 1), np.float64 if origin is None else np.float32)
    normalise(X, out, n_threads, is_centred, origin)
    return out


@Sweep
def _wrap(task: int, worker: int, X: np.ndarray, half_turn: float, out: np.ndarray) -> None:
    to_radians = math.pi / half_turn
    for i in range(task * _TASK_CELLS, min(len(X), (task + 1) * _TASK_CELLS)):
        # A place with several coordinates, as a pole has, must still get one point.
        longitude = X[i, 1] - 2 * half_turn if X[i, 1] >= half_turn else np.float64(X[i, 1])
        latitude, longitude = X[i, 0] * to_radians, longitude * to_radians
        ring = 0.0 if 2 * abs(X[i, 0]) == half_turn else math.cos(latitude)
        out[i, 0], out[i, 1] = ring * math.cos(longitude), ring * math.sin(longitude)
        out[i, 2] = math.sin(latitude)


def on_sphere(X: np.ndarray, n_threads: int, half_turn: float) -> np.ndarray:
    """The unit vectors of latitudes and longitudes."""
    out = np.empty((len(X), 3))
    job = _wrap(read_only(X), half_turn, out)
    job.over(-(-len(X) // _TASK_CELLS), 3000 * _TASK_CELLS, n_threads)()
    return out


def as_sets(X: np.ndarray, n_threads: int) -> np.ndarray:
    """Which features are not zero, as the words that `Jaccard` reads."""
    n, d = X.shape
    n_words, word_bytes = -(-d // WORD_BITS), WORD_BITS // 8
    packed = np.zeros((n, n_words * word_bytes), np.uint8)
    packed[:, : -(-d // 8)] = np.packbits(X != 0, axis=1)
    words = np.zeros((n, n_words, 8), np.uint8)
    words[:, :, :word_bytes] = packed.reshape(n, n_words, word_bytes)
    return words.view("<i8")[:, :, 0] + WORD_BASE
