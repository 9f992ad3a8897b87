"""A sparse matrix times a tall one."""

from typing import Any

import numpy as np

from .._engine.jit import inline, signed, unsigned
from .._engine.memory import item_at, load, load_first, store_first
from .._engine.simd import fma, splat
from .._engine.sparse_rows import Csr, csr_arrays
from .._engine.sweep import Job, Sweep
from .._engine.tall import as_input, as_output

_NARROW, _WIDE = 4, 16
_TASK_ENTRIES, _COST_PER_ENTRY, _COST_PER_LANE = 8192, 40, 4


@inline
def _combine(M: Csr, i: int, terms: Any, column: int, sums: Any, is_whole: bool) -> None:
    factor, X, share, Y, out = terms
    rest = out.width - column
    for entry in range(M.starts[unsigned(i)], M.starts[unsigned(i + 1)]):
        at = signed(M.columns[unsigned(entry)]) * X.stride + column
        row = load(X.cells, at, sums) if is_whole else load_first(X.cells, at, rest, sums)
        sums = fma(row, item_at(M.values, entry), sums)
    sums *= factor
    if share:
        sums = fma(load_first(Y.cells, i * Y.stride + column, rest, sums), share, sums)
    store_first(out.cells, i * out.stride + column, rest, sums)


@Sweep
def _multiply(task: int, worker: int, M: Csr, task_rows: int, terms: Any) -> None:
    out = terms[-1]
    for i in range(task * task_rows, min(out.n_rows, (task + 1) * task_rows)):
        for column in range(0, out.width, _WIDE):
            if out.width - column == _NARROW:
                _combine(M, i, terms, column, splat(0.0, _NARROW), True)
            else:
                _combine(M, i, terms, column, splat(0.0, _WIDE), False)


def bind_product(
    M: Any,
    X: np.ndarray,
    out: np.ndarray,
    n_threads: int,
    factor: float = 1.0,
    plus: tuple[float, np.ndarray] | None = None,
) -> Job:
    """`out = factor * M @ X + plus[0] * plus[1]`, for a CSR `M`. Only `plus[1]` may be `out`."""
    n, source = M.shape[0], as_input(X)
    share, Y = (plus[0], as_input(plus[1])) if plus else (0.0, source)
    row_entries = M.nnz / n + 2
    task_rows = max(1, int(_TASK_ENTRIES / row_entries))
    cost = task_rows * row_entries * (_COST_PER_ENTRY + _COST_PER_LANE * X.shape[1])
    job = _multiply(csr_arrays(M), task_rows, (factor, source, share, Y, as_output(out)))
    return job.over(-(-n // task_rows), cost, n_threads)


def product(M: Any, X: np.ndarray, n_threads: int) -> np.ndarray:
    out = np.empty((M.shape[0], X.shape[1]))
    bind_product(M, X, out, n_threads)()
    return out
