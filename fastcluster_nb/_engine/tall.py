"""Products of tall float64 matrices, in parallel and with the same bits at any thread count.

Operands may be runs of columns of wider C-ordered arrays. The jobs can be run again after their
operands have changed in place.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .jit import inline, signed
from .memory import item_at, load_first, store_first
from .rows import read_only
from .simd import Vec, fma, repeated, splat, unrolled
from .sweep import Job, Sweep
from .target import PANEL_BYTES

_LANES, _DEPTH = PANEL_BYTES // 8, 4
_RUN = 128  # Rows that stay in the cache while all their products are taken.
_PIECE_ROWS, _MOST_PIECES, _MOST_SUMS, _BAND = 1024, 256, 1 << 22, 16
_COST_PER_CELL = 20


class Tall(NamedTuple):
    """Entry (i, j) is `cells[i * stride + j]`."""

    cells: np.ndarray
    stride: int
    n_rows: int
    width: int


def as_output(matrix: np.ndarray) -> Tall:
    n, width = matrix.shape
    assert matrix.dtype == np.float64
    if matrix.flags.c_contiguous:
        return Tall(matrix.reshape(-1), width, n, width)
    assert matrix.strides[1] == 8 or width == 1
    stride = matrix.strides[0] // 8
    return Tall(as_strided(matrix, ((n - 1) * stride + width,), (8,)), stride, n, width)


def as_input(matrix: np.ndarray) -> Tall:
    """It is a copy if the columns are not adjacent."""
    if matrix.strides[1] != 8 or matrix.strides[0] < 0:
        matrix = np.ascontiguousarray(matrix)
    cells, *shape = as_output(matrix)
    return Tall(read_only(cells), *shape)


@inline
def _add_product(
    r: int, sums: Any, cells: np.ndarray, at: int, apart: int, last: int, row: Vec
) -> Vec:
    return fma(row, item_at(cells, at + min(r, last) * apart), sums[r])


@inline
def _tile(
    cells: np.ndarray, at: int, steps: tuple[int, int], last: int, B: Tall, place: Any
) -> Any:
    """For r to `last`, the sum over t of `cells[at + (r, t) · steps] * B[first + t, column:]`."""
    first, count, column = place
    sums = unrolled(_DEPTH, repeated, (splat(0.0, _LANES),))
    for t in range(count):
        row = load_first(B.cells, (first + t) * B.stride + column, B.width - column, _LANES)
        sums = unrolled(_DEPTH, _add_product, (sums, cells, at + t * steps[1], steps[0], last, row))
    return sums


@Sweep
def _times(task: int, worker: int, A: Tall, B: Tall, out: Tall) -> None:
    stop = min(A.n_rows, (task + 1) * _RUN)
    for column in range(0, B.width, _LANES):
        for i in range(task * _RUN, stop, _DEPTH):
            count, place = min(_DEPTH, stop - i), (signed(0), A.width, column)
            sums = _tile(A.cells, i * A.stride, (A.stride, 1), count - 1, B, place)
            for r in range(count):
                store_first(out.cells, (i + r) * out.stride + column, B.width - column, sums[r])


@Sweep
def _cross(task: int, worker: int, A: Tall, B: Tall, sums: np.ndarray) -> None:
    band, piece = divmod(task, len(sums))
    start, stop = A.n_rows * piece // len(sums), A.n_rows * (piece + 1) // len(sums)
    for first in range(start, stop, _RUN):
        for column in range(0, B.width, _LANES):
            for f in range(band * _BAND, min(A.width, (band + 1) * _BAND), _DEPTH):
                count, place = min(_DEPTH, A.width - f), (first, min(_RUN, stop - first), column)
                tile = _tile(A.cells, first * A.stride + f, (1, A.stride), count - 1, B, place)
                for r in range(count):
                    at, rest = (piece * A.width + f + r) * B.width + column, B.width - column
                    store_first(sums, at, rest, load_first(sums, at, rest, _LANES) + tile[r])


def bind_times(A: np.ndarray, B: np.ndarray, out: np.ndarray, n_threads: int) -> Job:
    """`out = A @ B`. Each row of it depends on that of `A` alone."""
    (n, p), q = A.shape, B.shape[1]
    cost = _RUN * (2 * p * max(q, _LANES) + _COST_PER_CELL * (p + q))
    return _times(as_input(A), as_input(B), as_output(out)).over(-(-n // _RUN), cost, n_threads)


def times(A: np.ndarray, B: np.ndarray, n_threads: int) -> np.ndarray:
    out = np.empty((len(A), B.shape[1]))
    bind_times(A, B, out, n_threads)()
    return out


class Cross:
    """Calling it gives `A.T @ B`."""

    def __init__(self, A: np.ndarray, B: np.ndarray, n_threads: int) -> None:
        (n, p), q = A.shape, B.shape[1]
        n_pieces = max(1, min(n // _PIECE_ROWS, _MOST_PIECES, _MOST_SUMS // (p * q)))
        self._sums = np.empty((n_pieces, p, q))
        cost = n / n_pieces * (2 * min(p, _BAND) * max(q, _LANES) + _COST_PER_CELL * q)
        job = _cross(as_input(A), as_input(B), self._sums)
        self._job = job.over(n_pieces * -(-p // _BAND), cost, n_threads)

    def __call__(self) -> np.ndarray:
        self._sums.fill(0)
        self._job()
        return self._sums.sum(axis=0)


def cross(A: np.ndarray, B: np.ndarray, n_threads: int) -> np.ndarray:
    return Cross(A, B, n_threads)()
