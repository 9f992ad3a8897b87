"""Where fuzzy c-means starts.

Its own steps never recover a cluster that the start missed, as k-means++ now and then does. And a
row has full membership of a centre that lies on it, so for large m it would pin the centre there.
A few steps of refined k-means mend both.
"""

import numpy as np

from .._base.progress import Progress
from .._kmeans.lloyd import Descent, Lloyd
from .._kmeans.points import Points
from .._kmeans.refinement import Breathing, Refiner
from .._kmeans.seeding import Start, choose_start

_STEPS_IN_A_BREATH = 2
_LEAST_GAIN = 0.02  # Relative. Smaller gains come from settling, which the fuzzy steps will redo.


def fuzzy_start(
    points: Points, k: int, init: Start, generator: np.random.RandomState, progress: Progress
) -> np.ndarray:
    centers = choose_start(points, k, init, generator, progress)
    if not isinstance(init, str):
        return centers
    lloyd = Lloyd(points, k, "lloyd", 0)
    if init == "subtractive":  # Refining would draw at random.
        return lloyd.step(Descent(centers)).centers
    refiner = Refiner(points, lloyd, "lloyd", _STEPS_IN_A_BREATH)
    first = refiner.begin(lloyd.finish(lloyd.step(Descent(centers))))

    def step(state: tuple[Breathing, float]) -> tuple[Breathing, float]:
        return refiner.step(state[0], generator), float(state[0].errors.sum())

    def is_over(state: tuple[Breathing, float]) -> bool:
        breathing, before = state
        return not (breathing.patience and breathing.errors.sum() < (1 - _LEAST_GAIN) * before)

    return progress.iterate((first, np.inf), step, is_over, generator)[0].centers
