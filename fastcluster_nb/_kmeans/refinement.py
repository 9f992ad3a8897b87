"""Escaping Lloyd's local optima by breathing (after Fritzke 2020).

A breath splits the clusters of largest error, descends, merges the pairs that cost least to merge,
and descends again. It is kept if the inertia fell. Each failure makes the next breath shallower and
its choices more random.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.exact import sq_distance
from .._engine.sweep import Sweep
from .inertia import own_sq_distances
from .lloyd import Descent, Lloyd, Solution
from .points import Points
from .sphere import project

# The constants were tuned on the sets that `benchmarks.refinement` reports.
# Failed breaths may take this many times the plain run's iterations after its first few, so the
# effort follows how hard the data is. A breath's fixed costs count as some iterations more.
_PATIENCE, _FIRST_FEW, _LEAST_PATIENCE, _ITERATIONS_TO_BEGIN = 12, 12, 120, 8
_LEAST_GAIN = 1e-4  # Relative. A breath that gains less is kept, but counts as failed.
_FIRST_SHARE, _LATER_SHARE, _SHALLOWER = 1 / 8, 0.35, 0.7  # Of the centres, and of the last depth.
_LEAST_FIRST_DEPTH, _LEAST_LATER_DEPTH = 5, 3
_NOISE_PER_FAILURE, _MOST_NOISE = 0.15, 1.0  # The spread of the logarithm of a random factor.
_NUDGE = 0.2  # A split's centres start this many of the cluster's radii either side of its own.
# A descent ends when the mean squared move is this share of the mean squared error.
_TOL_WHILE_WIDE, _TOL_TO_JUDGE, _TOL_AT_LAST = 1e-3, 1e-5, 1e-7
_MOMENTUM = 0.7


class Breathing(NamedTuple):
    """The state of a refinement."""

    centers: np.ndarray
    errors: np.ndarray  # Each cluster's inertia.
    weights: np.ndarray
    depth: int  # How many centres the next breath moves.
    patience: int  # In iterations. The refinement is over when none is left.
    n_failures: int = 0  # In a row.


@Sweep
def _find_partners(
    task: int,
    worker: int,
    centers: np.ndarray,
    weights: np.ndarray,
    partners: np.ndarray,
    costs: np.ndarray,
) -> None:
    """The cluster whose merging with this one adds least to the inertia (Ward's cost), and that."""
    partner, least = task, np.inf
    for j in range(len(centers)):
        # Both of a pair get the same bits, so rounding does not decide which of them survives.
        light, heavy = min(weights[task], weights[j]), max(weights[task], weights[j])
        share = heavy / (light + heavy) if heavy > 0 else 0.0
        cost = light * share * sq_distance(centers, task, centers, j)
        if cost < least and j != task:
            partner, least = j, cost
    partners[task], costs[task] = partner, least


def _shaken(values: np.ndarray, noise: float, generator: np.random.RandomState) -> np.ndarray:
    return values * generator.lognormal(0, noise, len(values))


class Refiner:
    """Steps refinements of runs of `lloyd`. What it keeps between steps only saves time."""

    def __init__(self, points: Points, lloyd: Lloyd, algorithm: str, max_iter: int) -> None:
        self._points, self._lloyd = points, lloyd
        self._algorithm, self._max_iter = algorithm, max_iter
        self._wider: dict[int, Lloyd] = {}  # The latest, by its number of centres.

    def begin(self, plain: Solution) -> Breathing:
        k, centers = len(plain.centers), plain.centers
        errors, weights = self._measure(centers, self._lloyd.label(centers).view(np.uint32))
        depth = min(k, max(_LEAST_FIRST_DEPTH, int(_FIRST_SHARE * k)))
        patience = max(_LEAST_PATIENCE, _PATIENCE * (plain.n_iter - _FIRST_FEW)) if k > 1 else 0
        return Breathing(centers, errors, weights, depth, patience)

    def step(self, state: Breathing, generator: np.random.RandomState) -> Breathing:
        k, noise = len(state.centers), min(_NOISE_PER_FAILURE * state.n_failures, _MOST_NOISE)
        grown = self._split(state, noise, generator)
        if len(grown) == k:  # Every row lies on a centre.
            return state._replace(patience=0)
        if len(grown) not in self._wider:
            self._wider.clear()
            self._wider[len(grown)] = Lloyd(self._points, len(grown), self._algorithm, 0)
        wider = self._wider[len(grown)]
        wide = self._descend(wider, grown, state, _TOL_WHILE_WIDE)
        weights = self._total_by_cluster(
            wider.assignment.labels, self._points.rows.weights, len(grown)
        )
        merged = self._merge(wide.centers, weights, k, noise / 2, generator)
        narrow = self._descend(self._lloyd, merged, state, _TOL_TO_JUDGE)
        errors, weights = self._measure(narrow.centers, self._lloyd.assignment.labels)

        gain = 1 - errors.sum() / state.errors.sum()
        if gain > 0:
            state = state._replace(centers=narrow.centers, errors=errors, weights=weights)
        if gain > _LEAST_GAIN:
            return state._replace(n_failures=0)
        deep = min(k, max(_LEAST_LATER_DEPTH, int(_LATER_SHARE * k)))
        return state._replace(
            depth=int(_SHALLOWER * state.depth) or deep,
            patience=max(0, state.patience - wide.n_iter - narrow.n_iter - _ITERATIONS_TO_BEGIN),
            n_failures=state.n_failures + 1,
        )

    def finish(self, state: Breathing, plain: Solution) -> Solution:
        """The refined solution, unless rounding has left the plain one better."""
        self._wider.clear()
        near = self._descend(self._lloyd, state.centers, state, _TOL_AT_LAST)
        descent = near._replace(n_iter=0, converged=False)
        while not descent.converged and descent.n_iter < self._max_iter:
            descent = self._lloyd.step(descent)
        refined = self._lloyd.finish(descent)._replace(
            n_iter=plain.n_iter, sq_shifts=plain.sq_shifts
        )
        return refined if refined.inertia < plain.inertia else plain

    def _descend(self, lloyd: Lloyd, centers: np.ndarray, state: Breathing, tol: float) -> Descent:
        """Lloyd's steps, each from beyond the last means while they keep moving the same way."""
        most_shift = tol * len(centers) * state.errors.sum() / state.weights.sum()
        descent, means = lloyd.step(Descent(centers)), None
        ahead = descent.centers
        while descent.n_iter < self._max_iter:
            if means is not None:
                drift = descent.centers - means
                is_steady = (drift * (descent.centers - ahead)).sum() > 0
                ahead = self._placed(
                    descent.centers + _MOMENTUM * is_steady * drift, descent.centers
                )
            means, descent = descent.centers, lloyd.step(descent._replace(centers=ahead))
            if descent.sq_shift <= most_shift:
                break
        return descent

    def _split(
        self, state: Breathing, noise: float, generator: np.random.RandomState
    ) -> np.ndarray:
        errors, weights, centers = state.errors, state.weights, state.centers.copy()
        chosen = np.argsort(-_shaken(errors, noise, generator), kind="stable")[: state.depth]
        chosen = chosen[errors[chosen] > weights[chosen] * self._points.sq_resolution]
        middles, radii = centers[chosen], np.sqrt(errors[chosen] / weights[chosen])[:, None]
        nudges = (
            generator.standard_normal(middles.shape)
            * radii
            * (_NUDGE / math.sqrt(centers.shape[1]))
        )
        centers[chosen] = self._placed(middles - nudges, middles)
        return np.vstack([centers, self._placed(middles + nudges, middles)])

    def _merge(
        self,
        centers: np.ndarray,
        weights: np.ndarray,
        k: int,
        noise: float,
        generator: np.random.RandomState,
    ) -> np.ndarray:
        while len(centers) > k:
            (n, d), merged = centers.shape, centers.copy()
            partners, costs = np.empty(n, np.int64), np.empty(n)
            job = _find_partners(centers, weights, partners, costs)
            job.over(n, 20 * n * (d + 8), self._points.n_threads)()
            # A cluster merges once a round, since that changes its costs.
            is_kept, used = np.ones(n, bool), set[int]()
            cheapest = np.argsort(_shaken(costs, noise, generator), kind="stable")[: 2 * (n - k)]
            for a, b in zip(cheapest.tolist(), partners[cheapest].tolist(), strict=True):
                if len(used) < 2 * (n - k) and a not in used and b not in used:
                    used |= {a, b}
                    is_kept[a], weights[b] = False, weights[a] + weights[b]
                    merged[b] += (merged[a] - merged[b]) * (weights[a] and weights[a] / weights[b])
            centers, weights = self._placed(merged, centers)[is_kept], weights[is_kept]
        return centers

    def _placed(self, centers: np.ndarray, old: np.ndarray) -> np.ndarray:
        if self._points.is_spherical:
            project(centers, old)
        return centers

    def _measure(self, centers: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's inertia and weight."""
        rows, k = self._points.rows, len(centers)
        masses = own_sq_distances(rows, centers, self._points.n_threads, labels)
        if len(rows.weights):
            masses *= rows.weights
        return self._total_by_cluster(labels, masses, k), self._total_by_cluster(
            labels, rows.weights, k
        )

    def _total_by_cluster(self, labels: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
        rows = self._points.rows
        own = np.bincount(labels[: rows.n_rows], values if len(values) else None, k)
        return np.asarray(rows.total(own[None].astype(np.float64)))
