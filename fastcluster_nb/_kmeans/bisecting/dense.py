"""Splitting dense nodes, many at once, so that small ones too keep every thread busy."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._engine.memory import aligned_empty, round_up, unshared_rows
from ..._engine.rows import BLOCK_BYTES, ArrayRows, read_only
from ..._engine.sweep import Sweep
from ..points import Points
from ..restarts import Settings
from . import pieces as sweeps
from .pieces import AT, N_TOTALS, NODE, NUMBER, PIECE_COLUMNS, SIZE, START, STOP
from .splitting import Splitter

_BATCH_CELLS = 1 << 19  # Of a batch's centres. It needs some ten such arrays.


class DenseSplitter(Splitter):
    def __init__(self, points: Points, settings: Settings) -> None:
        super().__init__(points, settings)
        rows, self._piece_rows = points.rows, 2 * points.rows.chunk_rows
        self.most_nodes = max(1, _BATCH_CELLS // (2 * rows.n_features))
        self._positions = sweeps.Positions(self.order, self._weights, self._sides, self._values)
        self._lists = unshared_rows(points.n_threads, min(rows.n_rows, self._piece_rows), np.uint32)

    def _descend(
        self, spans: np.ndarray, centers: np.ndarray, tols: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (n_nodes, _, d), points = centers.shape, self._points
        pieces, edges = self._cut(spans)
        sums = 2, 2, round_up(d + 1, 8)
        status = np.zeros((n_nodes, sweeps.STATUS_COLUMNS), np.int64)
        status[:, sweeps.FIRST], status[:, sweeps.END] = edges[:-1], edges[1:]
        descents = sweeps.Descents(
            centers,
            np.empty_like(centers),
            np.zeros((n_nodes, *sums)),
            np.zeros((n_nodes, 2, 2)),
            aligned_empty((len(pieces), *sums), np.float64),
            np.zeros(n_nodes),
            tols,
            status,
            self._settings.max_iter,
            points.is_spherical,
        )
        while len(pieces):
            step = self._plan(sweeps.iterate, pieces, descents, self._lists)
            is_done = status[:, sweeps.IS_DONE]
            n_done = np.count_nonzero(is_done)
            while np.count_nonzero(is_done) == n_done:
                step()
            pieces = pieces[is_done[pieces[:, NODE]] == 0]
        return centers, status[:, sweeps.N_ITER], status[:, sweeps.CONVERGED] > 0

    def _measure(self, spans: np.ndarray, centers: np.ndarray) -> np.ndarray:
        pieces, edges = self._cut(spans)
        self._by_piece = np.empty((len(pieces), 2, N_TOTALS))
        self._plan(sweeps.measure, pieces, centers, self._by_piece)()
        return np.add.reduceat(self._by_piece, edges[:-1])

    def _separate(self, spans: np.ndarray) -> None:
        (pieces, edges), n_threads = self._cut(spans), self._points.n_threads
        sizes, nodes = self._by_piece[:, :, SIZE].astype(np.int64), pieces[:, NODE]
        before = np.cumsum(sizes, axis=0) - sizes
        places = before - before[edges[nodes]] + spans[nodes, :1]
        places[:, 1] += np.add.reduceat(sizes[:, 0], edges[:-1])[nodes]
        spare, cost = self._positions.values.view(np.int64), 60 * sizes.sum() / len(pieces)
        sweeps.separate(pieces, places, self._positions, spare).over(len(pieces), cost, n_threads)()
        job = sweeps.reorder(pieces, spare, self._points.rows.weights, self._positions)
        job.over(len(pieces), cost, n_threads)()

    def _cut(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table of pieces, and the edges of each node's run of them."""
        counts = -((spans[:, 0] - spans[:, 1]) // self._piece_rows)
        edges = np.concatenate([[0], counts.cumsum()])
        pieces = np.empty((edges[-1], PIECE_COLUMNS), np.int64)
        pieces[:, NODE] = nodes = np.arange(len(spans)).repeat(counts)
        pieces[:, NUMBER] = numbers = np.arange(len(pieces))
        starts = spans[nodes, 0] + (numbers - edges[nodes]) * self._piece_rows
        pieces[:, START] = pieces[:, AT] = starts
        pieces[:, STOP] = np.minimum(starts + self._piece_rows, spans[nodes, 1])
        return pieces, edges

    def _plan(self, sweep: Sweep[...], pieces: np.ndarray, *arguments: Any) -> Callable[[], None]:
        """A function that runs the sweep on the pieces. Streamed rows are gathered for it."""
        rows, n_threads, positions = self._points.rows, self._points.n_threads, self._positions
        sizes = pieces[:, STOP] - pieces[:, START]
        cost = sizes.sum() / len(sizes) * (40 * rows.n_features + 400)
        if isinstance(rows, ArrayRows):
            job = sweep(rows.X, self.order, pieces, positions, *arguments)
            return job.over(len(pieces), cost, n_threads)
        blocks = sizes.cumsum() * rows.n_features * rows.dtype.itemsize // BLOCK_BYTES
        cuts = [0, *np.flatnonzero(np.diff(blocks)) + 1, len(pieces)]

        def run() -> None:
            for first, end in itertools.pairwise(cuts):
                part, own = pieces[first:end].copy(), sizes[first:end]
                part[:, AT] = own.cumsum() - own
                index = np.arange(own.sum())
                X = read_only(
                    rows.take(self.order[index + (part[:, START] - part[:, AT]).repeat(own)])
                )
                sweep(X, index, part, positions, *arguments).over(len(part), cost, n_threads)()

        return run
