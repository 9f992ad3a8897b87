"""Batches from a store that is slow to give scattered rows: many batches for one visit."""

import copy
from collections.abc import Callable

import numpy as np

from ..._engine.budget import memory_limit
from ..._engine.rows import Rows

_FIRST_BATCHES, _GROWTH = 64, 4
_FORECASTS_IN_MEMORY = 16


class Forecast:
    """Holds the rows that the generator is going to draw. A wrong guess only costs time.

    A quantile takes two 32-bit words of the generator. Other draws between batches skip an unknown
    number of words, so the quantiles to come are among those that begin at even or at odd words.
    """

    def __init__(
        self,
        rows: Rows,
        generator: np.random.RandomState,
        locate: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`locate` gives the rows at some quantiles."""
        self._rows, self._generator, self._locate = rows, generator, locate
        self._positions, self._n_batches = np.array([-1]), _FIRST_BATCHES
        row_bytes = rows.n_features * rows.dtype.itemsize + 64  # With the arrays that index it.
        self._most_draws = memory_limit() // (2 * _FORECASTS_IN_MEMORY * row_bytes)

    def take(self, positions: np.ndarray) -> np.ndarray:
        places = self._positions.searchsorted(positions)
        if (self._positions.take(places, mode="clip") != positions).any():
            self._read_ahead(positions)
            places = self._positions.searchsorted(positions)
        return self._held.take(places, axis=0)

    def _read_ahead(self, batch: np.ndarray) -> None:
        n_draws, wanted = min(self._n_batches * len(batch), self._most_draws), [batch]
        for n_words in (0, 1):
            generator = copy.deepcopy(self._generator)
            generator.randint(1 << 32, size=n_words, dtype=np.uint32)
            wanted.append(self._locate(generator.random_sample(n_draws)))
        self._positions, self._n_batches = (
            np.unique(np.concatenate(wanted)),
            self._n_batches * _GROWTH,
        )
        self._held = self._rows.take(self._positions)
