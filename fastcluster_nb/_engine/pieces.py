"""Passes whose sums are too large to keep chunk by chunk.

Piece p of the rows is added, in order, to copy p mod c of the sums. Both the pieces and c depend on
the shapes alone, so the bits depend on neither threads nor blocks. At most c threads can work.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .jit import inline
from .memory import load_first
from .rows import Rows
from .simd import Vec, full_like, lane_numbers, where
from .sweep import COST_PER_CALL, Job

_PIECE_ROWS, _PIECE_COST, _MOST_COPIES = 1024, 1e8, 256


def power_of_two_within(value: float, least: int, most: int) -> int:
    return max(least, 1 << int(max(1, min(value, most))).bit_length() - 1)


class Stretch(NamedTuple):
    """The consecutive pieces that one job covers."""

    X: np.ndarray
    weights: np.ndarray  # From the first row of X on; empty if every weight is 1.
    start: int  # Among the supplier's own rows.
    piece_rows: int
    n_copies: int


@inline
def copy_of(stretch: Stretch, task: int) -> int:
    return (stretch.start // stretch.piece_rows + task) % stretch.n_copies


@inline
def piece_starts(stretch: Stretch, task: int) -> range:
    """The first row in `stretch.X` of each piece of this task."""
    return range(task * stretch.piece_rows, len(stretch.X), stretch.n_copies * stretch.piece_rows)


@inline
def weights_at(stretch: Stretch, row: int, count: int, like: Vec) -> Vec:
    """The weights of `count` rows, and 0 in the other lanes."""
    if len(stretch.weights):
        return load_first(stretch.weights, row, count, like)
    return where(lane_numbers(like) < count, full_like(like, 1.0), 0.0)


class Pieces:
    """A piece is a whole number of batches, whose length is a power of two within a chunk's."""

    def __init__(
        self, rows: Rows, row_cost: float, batch_rows: int, most_copies: float, n_threads: int
    ) -> None:
        self._rows, self._row_cost = rows, row_cost
        most_rows = min(_PIECE_ROWS, rows.chunk_rows)
        self._piece_rows = power_of_two_within(_PIECE_COST / row_cost, batch_rows, most_rows)
        n_pieces = -(-rows.n_rows // self._piece_rows)
        self.n_copies = power_of_two_within(min(most_copies, n_pieces), 1, _MOST_COPIES)
        self.n_workers = min(n_threads, self.n_copies)

    def run(self, bind: Callable[[Stretch], Job], most_rows: float = np.inf) -> None:
        """Make one pass, in order, in stretches of about `most_rows` or fewer."""
        n_copies, piece_rows = self.n_copies, self._piece_rows
        per_task = max(1, int(COST_PER_CALL / (piece_rows * self._row_cost)))  # For Ctrl-C.
        step = piece_rows * max(1, int(min(n_copies * per_task, most_rows / piece_rows)))
        for block in self._rows.blocks():
            for first in range(0, block.n_rows, step):
                X, start = block.X[first : first + step], block.start + first
                job = bind(Stretch(X, block.weights[first:], start, piece_rows, n_copies))
                n_tasks = min(n_copies, -(-len(X) // piece_rows))
                job.over(n_tasks, len(X) * self._row_cost / n_tasks, self.n_workers)()
