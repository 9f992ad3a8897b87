"""From `random_state` to a generator, leaving NumPy's global one alone."""

from numbers import Integral
from typing import Any

import numpy as np


def check_random_state(random_state: Any) -> None:
    if random_state is None or isinstance(
        random_state, np.random.RandomState | np.random.Generator
    ):
        return
    if not (isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32):
        raise ValueError(
            "random_state must be None, an integer from 0 to 2**32 - 1, or a NumPy RandomState or "
            f"Generator; got {random_state!r}."
        )


def make_generator(random_state: Any) -> np.random.RandomState:
    """A generator that draws from the one given, or a new one for a seed or for None."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    return np.random.RandomState(random_state)


def draw_sample(
    weights: np.ndarray, size: int, generator: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` distinct rows in rising order, with weights that make their sums unbiased.

    This is priority sampling: the rows of greatest weight over a uniform draw are kept, and each
    weighs at least the greatest priority left out. Equal weights give a simple random sample.
    """
    if size >= len(weights):
        return np.arange(len(weights)), weights
    priorities = weights / (1 - generator.random_sample(len(weights)))
    order = np.argpartition(priorities, -size - 1)
    rows = np.sort(order[-size:])
    return rows, np.maximum(weights[rows], priorities[order[-size - 1]])
