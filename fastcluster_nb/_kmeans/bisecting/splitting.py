"""Splitting nodes in two by 2-means. Either way a node's rows end up with the left side first."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._engine.memory import aligned_empty, round_up, unshared_rows
from ..._engine.rows import BLOCK_BYTES, ArrayRows, read_only
from ..._engine.sweep import Sweep
from ..._engine.target import MASK_LANES
from ..inertia import own_sq_distances
from ..points import Points
from ..restarts import KMeansFit, Settings
from . import pieces as sweeps
from .pieces import AT, INERTIA, N_TOTALS, NODE, NUMBER, PIECE_COLUMNS, SIZE, START, STOP, WEIGHT

N_QUANTILES = 4  # For each start: two rows by weight, and two trials of k-means++.
_BATCH_CELLS = 1 << 19  # Of a batch's centres. It needs some ten such arrays.


class Splits(NamedTuple):
    """An entry for each node. One that cannot be split has a side of no weight."""

    centers: np.ndarray  # (nodes, 2, d), as they will be published.
    totals: np.ndarray  # (nodes, 2, N_TOTALS).
    n_iter: np.ndarray
    converged: np.ndarray

    @property
    def inertias(self) -> np.ndarray:
        """Infinite for a failed split."""
        is_split = self.totals[:, :, WEIGHT].all(axis=1)
        return np.where(is_split, self.totals[:, :, INERTIA].sum(axis=1), np.inf)


def _seed_of(quantiles: np.ndarray) -> int:
    return int(quantiles.flat[0] * 2**32)


class SparseSplitter:
    """Runs the ordinary fit on each node's rows, which is slower to begin but needs no kernels."""

    most_nodes = 1

    def __init__(self, points: Points, settings: Settings) -> None:
        self._points, self._settings = points, settings._replace(n_clusters=2)
        self.order = np.arange(points.rows.n_rows)

    def split(self, spans: np.ndarray, variances: np.ndarray, quantiles: np.ndarray) -> Splits:
        own = self.order[spans[0, 0] : spans[0, 1]]
        points, settings = self._points.subset(own), self._settings
        fit = KMeansFit(
            points, settings._replace(random_state=_seed_of(quantiles)), Progress(), variances[0]
        )
        best, weights = fit.run(), points.rows.masses()
        sides = fit.labels(best).view(np.uint32)
        masses = weights * own_sq_distances(points.rows, best.centers, points.n_threads, sides)
        totals = np.empty((1, 2, N_TOTALS))
        for column, values in {INERTIA: masses, WEIGHT: weights, SIZE: None}.items():
            totals[0, :, column] = np.bincount(sides, values, minlength=2)
        own[:] = own[np.argsort(sides, kind="stable")]
        return Splits(
            best.centers[None], totals, np.array([best.n_iter]), np.array([best.converged])
        )


class DenseSplitter:
    """Splits many nodes at once, so that small ones too keep every thread busy."""

    def __init__(self, points: Points, settings: Settings) -> None:
        self._points, self._settings, rows = points, settings, points.rows
        n, self._piece_rows = rows.n_rows, 2 * rows.chunk_rows
        self.order, self.most_nodes = np.arange(n), max(1, _BATCH_CELLS // (2 * rows.n_features))
        sides, values = np.zeros(n, np.uint8), np.zeros(n + MASK_LANES)
        self._positions = sweeps.Positions(self.order, rows.weights.copy(), sides, values)
        self._lists = unshared_rows(points.n_threads, min(n, self._piece_rows), np.uint32)

    def split(self, spans: np.ndarray, variances: np.ndarray, quantiles: np.ndarray) -> Splits:
        """Split the nodes, each by the best of the starts that its rows of `quantiles` draw."""
        tols, best = self._settings.tol * variances, None
        for draws in quantiles.transpose(1, 0, 2):
            found, by_piece = self._descend(spans, self._start(spans, draws), tols)
            best = found if best is None else _merged(best, found, found.inertias < best.inertias)
        assert best is not None
        failed = np.flatnonzero(best.inertias == np.inf)
        if len(failed):  # Only a draw by distance is sure to find two different rows.
            starts = self._spread_start(spans[failed], quantiles[failed, 0])
            for whole, part in zip(
                best, self._descend(spans[failed], starts, tols[failed])[0], strict=True
            ):
                whole[failed] = part
        if len(failed) or quantiles.shape[1] > 1:
            by_piece = self._measure(spans, best.centers)[1]
        self._separate(spans, by_piece, best.totals)
        return best

    def _start(self, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        init = self._settings.init
        if callable(init):
            parts = (self._points.subset(self.order[start:stop]).rows for start, stop in spans)
            generators = (np.random.RandomState(_seed_of(draws)) for draws in quantiles)
            return np.array(list(map(init, parts, generators)))
        if init == "k-means++":
            return self._spread_start(spans, quantiles)
        weights = self._positions.weights
        return np.stack([self._draw(weights, spans, q) for q in quantiles.T[:2]], axis=1)

    def _spread_start(self, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """Greedy k-means++ for two centres."""
        first = self._draw(self._positions.weights, spans, quantiles[:, 0])
        self._measure(spans, np.stack([first, first], axis=1))
        trials = [self._draw(self._positions.values, spans, q) for q in quantiles.T[2:]]
        one, other = (np.stack([first, trial], axis=1) for trial in trials)
        left = [self._measure(spans, pair)[0][:, :, INERTIA].sum(axis=1) for pair in (one, other)]
        return np.where((left[1] < left[0])[:, None, None], other, one)

    def _draw(self, masses: np.ndarray, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """A point from each span, by `masses` unless those are empty."""
        drawn = spans[:, 0] + (quantiles * (spans[:, 1] - spans[:, 0])).astype(np.int64)
        if len(masses):
            sweeps.draw(masses, spans, np.ascontiguousarray(quantiles), drawn)
        return self._points.rows.take(self.order[drawn]).astype(np.float64, copy=False)

    def _descend(
        self, spans: np.ndarray, centers: np.ndarray, tols: np.ndarray
    ) -> tuple[Splits, np.ndarray]:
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
        if not points.is_spherical:
            centers = centers.astype(points.rows.dtype).astype(np.float64, copy=False)
        by_node, by_piece = self._measure(spans, centers)
        return Splits(
            centers, by_node, status[:, sweeps.N_ITER], status[:, sweeps.CONVERGED] > 0
        ), by_piece

    def _measure(self, spans: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The totals of each side, by node and by piece."""
        pieces, edges = self._cut(spans)
        totals = np.empty((len(pieces), 2, N_TOTALS))
        self._plan(sweeps.measure, pieces, centers, totals)()
        return np.add.reduceat(totals, edges[:-1]), totals

    def _separate(self, spans: np.ndarray, by_piece: np.ndarray, by_node: np.ndarray) -> None:
        (pieces, edges), n_threads = self._cut(spans), self._points.n_threads
        sizes, nodes = by_piece[:, :, SIZE].astype(np.int64), pieces[:, NODE]
        before = np.cumsum(sizes, axis=0) - sizes
        places = before - before[edges[nodes]] + spans[nodes, :1]
        places[:, 1] += by_node[nodes, 0, SIZE].astype(np.int64)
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


def _merged(old: Splits, new: Splits, is_better: np.ndarray) -> Splits:
    for kept, found in zip(old, new, strict=True):
        kept[is_better] = found[is_better]
    return old
