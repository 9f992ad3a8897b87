"""Between Arrow and NumPy, by way of buffers: `pa.array` and `pa.scalar` would import pandas."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

_BLOCK_CELLS = 1 << 16  # A block is transposed within the L2 cache.
_FEWEST_BLOCK_ROWS = 256  # Spreads the cost that each column of a block has.
_RELEASE_BYTES = 1 << 24


def from_numpy(values: np.ndarray) -> pa.Array:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _transposed(batch: pa.RecordBatch) -> np.ndarray:
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=True))


def to_numpy(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A column as floats, with NaN for null."""
    column = values.cast(pa.from_numpy_dtype(dtype), safe=False)
    batches = pa.Table.from_arrays([column], [""]).to_batches()
    return np.concatenate([np.empty(0, dtype), *(_transposed(b)[:, 0] for b in batches if len(b))])


def move_into(X: np.ndarray, places: list[int], columns: list[Any]) -> None:
    """Write float columns to X[:, places], with NaN for null, and empty the list.

    Blocks are freed as they are written, while the pages of a new X are only then touched, so the
    data is not held twice if nothing else refers to the columns.
    """
    table = pa.Table.from_arrays(columns, [""] * len(columns))
    batches = table.to_batches(max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // len(columns)))
    starts = np.cumsum([0, *map(len, batches)]).tolist()
    blocks = deque(block for block in zip(starts, batches, strict=False) if len(block[1]))
    del table, batches, columns[:]
    where = slice(None) if len(places) == X.shape[1] else places

    def write_next(_: int) -> None:
        start, batch = blocks.popleft()
        X[start : start + len(batch), where] = _transposed(batch)

    per_round = max(pa.cpu_count(), len(blocks) * _RELEASE_BYTES // X.nbytes)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while blocks:
            list(pool.map(write_next, range(min(per_round, len(blocks)))))
            if X.nbytes > _RELEASE_BYTES:
                pa.default_memory_pool().release_unused()
