"""Choosing rows to start from: at random, or by greedy k-means++ (Arthur and Vassilvitskii 2007).

Both use the generator as scikit-learn does, so one seed picks the same rows there and here, except
where rounding decides.
"""

import math
from collections.abc import Callable

import numpy as np

from .._base.progress import Progress
from .._density.cutting.start import subtractive_centers
from .._engine.rows import NO_LABELS, Rows
from .._engine.sparse_rows import SparseRows
from .points import Points
from .potential import Potential
from .queries import nearest_centers
from .sparse.potential import SparsePotential
from .sphere import unit_centers

# A method's name, float64 centres, or a function that returns them.
Start = str | np.ndarray | Callable[[Rows, np.random.RandomState], np.ndarray]


def random_rows(
    rows: Rows, k: int, generator: np.random.RandomState, taken: tuple[int, ...] = ()
) -> np.ndarray:
    """Extend `taken` to k rows, by weight and without repeats while rows of any weight remain."""
    masses, chosen = rows.masses(), dict.fromkeys(taken)
    while len(chosen) < k:
        masses[rows.owned(np.fromiter(chosen, np.int64))] = 0
        drawn = rows.draw(masses, generator.random_sample(k - len(chosen)))
        if not len(drawn):
            break
        chosen.update(dict.fromkeys(drawn.tolist()))
    return np.resize(np.fromiter(chosen, np.int64), k)


def _make_potential(
    points: Points, k: int, n_trials: int, centers: np.ndarray
) -> Potential | SparsePotential:
    rows, magnitude, n_threads, _ = points
    if isinstance(rows, SparseRows):
        return SparsePotential(rows, n_trials, magnitude, n_threads, centers)
    labels = nearest_centers(points, centers) if len(centers) > 1 else NO_LABELS
    potential = Potential(rows, k, n_trials, magnitude, n_threads)
    potential.begin(centers, labels)
    return potential


def plusplus_rows(
    points: Points,
    k: int,
    generator: np.random.RandomState,
    progress: Progress,
    n_trials: int | None = None,
) -> np.ndarray:
    """k rows, each the best of `n_trials` drawn by weighted squared distance to those before."""
    rows, n_drawn = points.rows, n_trials or 2 + int(math.log(k))
    potential: Potential | SparsePotential | None = None

    def extend(chosen: np.ndarray) -> np.ndarray:
        nonlocal potential
        potential = potential or _make_potential(points, k, n_drawn, rows.fetch(chosen))
        quantiles = generator.random_sample(n_drawn)
        drawn = rows.draw(potential.masses, quantiles, potential.chunk_masses)
        if not len(drawn):  # Every row of any weight lies on a centre.
            return random_rows(rows, k, generator, tuple(chosen.tolist()))
        trials = rows.fetch(drawn)
        best = int(potential.gains(trials).argmax())
        if len(chosen) + 1 < k:
            potential.add(trials[best], best)
        progress.reach(len(chosen))
        return np.concatenate([chosen, drawn[best : best + 1]])

    if k > 1:
        progress.begin("seeding", k - 1)
    first = random_rows(rows, 1, generator)
    return progress.iterate(first, extend, lambda chosen: len(chosen) == k, generator)


def choose_start(
    points: Points,
    k: int,
    init: Start,
    generator: np.random.RandomState,
    progress: Progress,
    n_trials: int | None = None,
) -> np.ndarray:
    if isinstance(init, np.ndarray):
        return init
    if callable(init):
        return init(points.rows, generator)
    if init == "random":
        centers = points.rows.fetch(random_rows(points.rows, k, generator))
    elif init == "subtractive":
        centers = subtractive_centers(points.rows, k, points.n_threads, progress)
    else:
        centers = points.rows.fetch(plusplus_rows(points, k, generator, progress, n_trials))
    return unit_centers(centers, "init") if points.is_spherical else centers
