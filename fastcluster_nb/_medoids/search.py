"""A set of medoids in a table, and the moves that change it."""

import math
from typing import NamedTuple

import numpy as np

from .._base.progress import Progress
from .._engine.rows import read_only
from .._engine.stored import STRIP
from .._engine.sweep import workers_for
from .._engine.team import Crew
from . import loops
from .pricing import Prices
from .state import clear, make_clustering
from .tables import Table
from .upkeep import break_ties, measure, relabel

_NO_DRAWS = np.empty(0)
_LEAST_NARROW_WEIGHT = 1e-20  # Of the largest. Lighter rows would underflow float32 sums.


class Outcome(NamedTuple):
    medoids: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    converged: bool


def total_cost(distances: np.ndarray, weights: np.ndarray) -> float:
    return float(np.add.reduce(distances * weights))


class Search:
    """`n_passes` is how often all candidates may be expected to be priced; with 0, none can be."""

    def __init__(self, table: Table, weights: np.ndarray, k: int, n_passes: float) -> None:
        self.table, self.weights, self.k, n = table, weights, k, table.n_rows
        scaled = read_only(np.ldexp(weights, -math.frexp(weights.max())[1]))
        is_narrow = n_passes and scaled.min(where=scaled > 0, initial=1) > _LEAST_NARROW_WEIGHT
        sum_type = table.priced_type(n_passes) if is_narrow else np.dtype(np.float64)
        self._clustering = clustering = make_clustering(scaled, k, sum_type)
        self._source, self._exact_cost = table.source()
        self._prices = Prices(np.arange(len(clustering.near)), np.empty(len(clustering.near)))
        n_workers = workers_for(-(-n // STRIP), n * self._exact_cost, table.n_threads)
        jobs = [measure(self._source, clustering), relabel(self._source, clustering)]
        price_cost, task_places = 0.0, 0
        if n_passes:
            self.pricing = table.pricing(clustering, self._prices, n_passes, n_workers)
            jobs += self.pricing.jobs
            price_cost, task_places = self.pricing.pair_cost * n, self.pricing.most_task_places
        self._crew = Crew(jobs, n_workers)
        originals = table.originals() if n_passes else np.empty(0, np.int32)
        costs = float(self._exact_cost), float(price_cost)
        self._shop = loops.Workshop(
            clustering,
            self._prices,
            np.empty(k + 1),
            originals,
            np.empty(n, np.int64),
            *costs,
            task_places,
        )
        self.counters = np.zeros(loops.N_COUNTERS, np.int64)

    @property
    def medoids(self) -> np.ndarray:
        return self._clustering.medoids.copy()

    def start(
        self,
        rows: np.ndarray,
        generator: np.random.RandomState | None = None,
        by_distance: bool = False,
    ) -> None:
        """Begin with these medoids. With a generator, draw the rest, and shuffle the candidates."""
        clear(self._clustering)
        visits, quantiles = self._prices.visits, _NO_DRAWS
        if generator is None:
            visits.sort()
        else:
            rows = np.append(rows, np.full(self.k - len(rows), -1))
            quantiles = generator.random_sample(self.k)
            # In sorted data a medoid would creep along with the visits, at the cost of a swap each.
            strips = generator.permutation(len(visits) // STRIP) * STRIP
            np.add(strips[:, None], generator.permutation(STRIP), out=visits.reshape(-1, STRIP))
        self._fill(0, rows, quantiles, by_distance)

    def _fill(self, slot: int, rows: np.ndarray, quantiles: np.ndarray, by_distance: bool) -> None:
        self.counters[loops.FILLED], rows = 0, np.array(rows, np.int64)
        while self.counters[loops.FILLED] < len(rows):
            self._crew.run(
                loops.fill_slots, self._shop, self.counters, slot, rows, quantiles, by_distance
            )

    def place(self, slot: int, row: int) -> None:
        """Make `row` the medoid of a slot."""
        self._fill(slot, np.array([row]), _NO_DRAWS, False)

    def best_swap(self) -> tuple[int, int] | None:
        """The slot and row of the swap that gains most, if any does. Ties go to the lowest row."""
        visits, bounds = self._prices
        self.counters[loops.PRICED], found = 0, np.empty(2)
        while self.counters[loops.PRICED] < len(visits):
            self._crew.run(loops.price_on, self._shop, self.counters)
        # A later copy of a row gains just as much, or nothing if that row is a medoid.
        n, is_new = len(self.weights), ~self._clustering.is_medoid
        is_new[:n] &= self._shop.originals == np.arange(n)
        is_open = (bounds < 0) & (visits < n) & is_new[visits]
        best = 0.0, -1, -1
        for place in np.flatnonzero(is_open)[np.argsort(bounds[is_open])]:
            if bounds[place] > best[0]:
                break
            self._crew.run(loops.confirm, self._shop, visits[place], found)
            best = min(best, (float(found[0]), int(visits[place]), int(found[1])))
        return (best[2], best[1]) if best[0] < 0 else None

    def swap_eagerly(self, max_iter: int, progress: Progress) -> tuple[int, bool]:
        """Run FasterPAM. Returns the passes begun, and whether no swap is left that gains."""
        counters, n_places = self.counters, len(self._prices.visits)
        counters.fill(0)
        self._prices.bounds.fill(-np.inf)
        self._shop.turned_down.fill(-1)
        stop = min(max_iter * n_places, np.iinfo(np.int64).max)
        while counters[loops.VISITED] < stop and counters[loops.QUIET] < n_places:
            self._crew.run(loops.swap_eagerly, self._shop, counters, stop)
            progress.reach(int(counters[loops.VISITED]) / n_places)
        return -(-int(counters[loops.VISITED]) // n_places), bool(counters[loops.QUIET] >= n_places)

    def solution(self, n_iter: int, converged: bool) -> Outcome:
        n = len(self.weights)
        labels = np.empty(n, np.int32)
        job = break_ties(self._source, self._clustering, labels)
        n_chunks = len(self._clustering.chunk_sums)
        job.over(n_chunks, n * self.k * self._exact_cost / n_chunks, self.table.n_threads)()
        inertia = total_cost(self._clustering.near[:n], self.weights)
        return Outcome(self.medoids, labels, inertia, n_iter, converged)
