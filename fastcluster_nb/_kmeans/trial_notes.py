"""Seeding streamed rows in one pass for each centre, and not two."""

import numpy as np

from .._engine.budget import memory_limit
from .._engine.rows import ArrayRows, Block, Rows
from .inertia import own_sq_distances

_MEMORY_PER_NOTE = 256  # Bytes. A note takes 16 of them.


class TrialNotes:
    """The distances from each trial to the rows that it is nearer to, taken as a rider."""

    def __init__(self, rows: Rows, trials: np.ndarray, nearer: np.ndarray) -> None:
        self._trials, self._nearer = trials, nearer
        self._room = min(rows.n_rows, memory_limit() // _MEMORY_PER_NOTE)
        self._parts: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in trials]

    def __call__(self, block: Block) -> None:
        for t, parts in enumerate(self._parts if self._room >= 0 else ()):
            words = self._nearer[block.first_chunk :][: block.n_chunks, t].ravel()
            found = np.flatnonzero(
                np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)
            )
            sq_dists = own_sq_distances(ArrayRows(block.X[found]), self._trials[t : t + 1], 1)
            parts.append((block.start + found, sq_dists))
            self._room -= len(found)

    def of(self, trial: int) -> tuple[np.ndarray, ...]:
        """The rows and their squared distances; nothing if there were too many."""
        parts = self._parts[trial] if self._room >= 0 else ()
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
