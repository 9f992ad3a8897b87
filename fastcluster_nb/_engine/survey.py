"""The one pass that every input gets: its largest magnitude, or that it is not finite."""

import numpy as np

from .memory import load_first, prefetch_stream
from .rows import Rows
from .simd import full_like, greatest_lane, maximum, sum_lanes
from .sweep import Sweep
from .target import MASK_LANES

_COST_PER_CELL = 20  # Bound by memory.


@Sweep
def _survey(task: int, worker: int, X: np.ndarray, chunk_rows: int, magnitudes: np.ndarray) -> None:
    start = task * chunk_rows * X.shape[1]
    stop = min(start + chunk_rows * X.shape[1], X.size)
    largest = poison = full_like(load_first(X, 0, 0, MASK_LANES), 0.0)
    for at in range(start, stop, MASK_LANES):
        prefetch_stream(X, at)
        x = load_first(X, at, stop - at, MASK_LANES)
        largest = maximum(abs(x), largest)
        poison += x - x  # Zero for a finite x, and otherwise NaN.
    magnitudes[task] = sum_lanes(poison) + greatest_lane(largest)


def largest_magnitude(rows: Rows, n_threads: int) -> float:
    """The largest absolute value in the data, or NaN if any value is NaN or infinite."""
    magnitudes = np.empty(rows.n_chunks)
    cost = _COST_PER_CELL * rows.chunk_rows * rows.n_features
    for block in rows.blocks():
        job = _survey(block.X, rows.chunk_rows, magnitudes[block.first_chunk :])
        job.over(block.n_chunks, cost, n_threads)()
    own = np.maximum.reduce(magnitudes, keepdims=True, initial=0.0)
    return float(np.maximum.reduce(rows.ranks.gather(own)))
