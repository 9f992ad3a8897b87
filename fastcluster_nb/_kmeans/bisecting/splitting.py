"""Splitting nodes in two by 2-means. Either way a node's rows end up with the left side first."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..._base.randomness import make_generator
from ..._engine.target import MASK_LANES
from ..points import Points
from ..restarts import Settings
from . import pieces as sweeps
from .pieces import INERTIA, WEIGHT

N_QUANTILES = 4  # For each start: two rows by weight, and two trials of k-means++.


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


def _merged(old: Splits, new: Splits, is_better: np.ndarray) -> Splits:
    for kept, found in zip(old, new, strict=True):
        kept[is_better] = found[is_better]
    return old


class Splitter(ABC):
    """Chooses the starts and the best of their results. A subclass reads the rows."""

    most_nodes = 1  # In one call of `split`.

    def __init__(self, points: Points, settings: Settings) -> None:
        self._points, self._settings, n = points, settings, points.rows.n_rows
        # By position: the row that is there, its weight unless all are 1, its side, and scratch.
        self.order, self._weights = np.arange(n), points.rows.weights.copy()
        self._sides, self._values = np.zeros(n, np.uint8), np.zeros(n + MASK_LANES)

    def split(self, spans: np.ndarray, variances: np.ndarray, quantiles: np.ndarray) -> Splits:
        """Split the nodes, each by the best of the starts that its rows of `quantiles` draw."""
        tols, best = self._settings.tol * variances, None
        for draws in quantiles.transpose(1, 0, 2):
            found = self._try(spans, self._start(spans, draws), tols)
            best = found if best is None else _merged(best, found, found.inertias < best.inertias)
        assert best is not None
        failed = np.flatnonzero(best.inertias == np.inf)
        if len(failed):  # Only a draw by distance is sure to find two different rows.
            starts = self._spread_start(spans[failed], quantiles[failed, 0])
            for whole, part in zip(
                best, self._try(spans[failed], starts, tols[failed]), strict=True
            ):
                whole[failed] = part
        if len(failed) or quantiles.shape[1] > 1:
            self._measure(spans, best.centers)
        self._separate(spans)
        return best

    def _start(self, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        init = self._settings.init
        if callable(init):
            parts = (self._points.subset(self.order[start:stop]).rows for start, stop in spans)
            generators = (make_generator(_seed_of(draws)) for draws in quantiles)
            return np.array(list(map(init, parts, generators, strict=True)))
        if init == "k-means++":
            return self._spread_start(spans, quantiles)
        weights = self._weights
        return np.stack([self._draw(weights, spans, q) for q in quantiles.T[:2]], axis=1)

    def _spread_start(self, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """Greedy k-means++ for two centres."""
        first = self._draw(self._weights, spans, quantiles[:, 0])
        self._measure(spans, np.stack([first, first], axis=1))
        trials = [self._draw(self._values, spans, q) for q in quantiles.T[2:]]
        one, other = (np.stack([first, trial], axis=1) for trial in trials)
        left = [self._measure(spans, pair)[:, :, INERTIA].sum(axis=1) for pair in (one, other)]
        return np.where((left[1] < left[0])[:, None, None], other, one)

    def _draw(self, masses: np.ndarray, spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """A point from each span, by `masses` unless those are empty."""
        drawn = spans[:, 0] + (quantiles * (spans[:, 1] - spans[:, 0])).astype(np.int64)
        if len(masses):
            sweeps.draw(masses, spans, np.ascontiguousarray(quantiles), drawn)
        return self._points.rows.take(self.order[drawn]).astype(np.float64, copy=False)

    def _try(self, spans: np.ndarray, starts: np.ndarray, tols: np.ndarray) -> Splits:
        centers, n_iter, converged = self._descend(spans, starts, tols)
        if not self._points.is_spherical:
            centers = centers.astype(self._points.rows.dtype).astype(np.float64, copy=False)
        return Splits(centers, self._measure(spans, centers), n_iter, converged)

    @abstractmethod
    def _descend(
        self, spans: np.ndarray, centers: np.ndarray, tols: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lloyd's steps, in which an empty side keeps its centre. Gives the rest of `Splits`."""

    @abstractmethod
    def _measure(self, spans: np.ndarray, centers: np.ndarray) -> np.ndarray:
        """Set each row's side, and as its value its weighted squared distance. Gives the totals."""

    @abstractmethod
    def _separate(self, spans: np.ndarray) -> None:
        """Sort each span, stably, by the sides that the last `_measure` gave."""
