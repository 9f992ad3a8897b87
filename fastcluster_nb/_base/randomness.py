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
