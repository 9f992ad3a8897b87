"""Choosing rows to start from: at random, or by greedy k-means++ (Arthur and Vassilvitskii 2007).

Both use the generator as scikit-learn does, so one seed picks the same rows there and here, except
where rounding decides.
"""

import math

import numpy as np

from .._base.progress import Progress
from .._engine.rows import Rows
from .potential import Potential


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


def plusplus_rows(
    rows: Rows,
    k: int,
    magnitude: float,
    generator: np.random.RandomState,
    n_threads: int,
    progress: Progress,
    n_trials: int | None = None,
) -> np.ndarray:
    """k rows, each the best of `n_trials` drawn by weighted squared distance to those before."""
    n_trials = n_trials or 2 + int(math.log(k))
    first = random_rows(rows, 1, generator)
    chosen = first.tolist()
    if k > 1:
        potential = Potential(rows, k, n_trials, magnitude, n_threads)
        potential.add(rows.fetch(first)[0])
        progress.begin("seeding", k - 1)
    while len(chosen) < k:
        quantiles = generator.random_sample(n_trials)
        drawn = rows.draw(potential.masses, quantiles, potential.chunk_masses)
        if not len(drawn):  # Every row of any weight lies on a centre.
            return random_rows(rows, k, generator, tuple(chosen))
        trials = rows.fetch(drawn)
        best = int(potential.gains(trials).argmax())
        potential.add(trials[best], best)
        chosen.append(int(drawn[best]))
        progress.advance()
    return np.array(chosen)
