"""From `random_state` to a generator, leaving NumPy's global one alone."""

import os
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence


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


class _NoEntropy(ISeedSequence):
    """`RandomState(seed)` takes as long as a small fit to fill a state that it then overwrites."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


_NO_ENTROPY: Any = _NoEntropy()


def make_generator(random_state: Any) -> np.random.RandomState:
    """A generator that draws from the one given, or a new one for a seed or for None."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    generator = np.random.RandomState(np.random.MT19937(_NO_ENTROPY))
    generator.seed(
        np.frombuffer(os.urandom(16), np.uint32) if random_state is None else random_state
    )
    return generator


def derive_keys(keys: np.ndarray, count: int) -> np.ndarray:
    """The first `count` outputs of the SplitMix64 generator for each uint64 key as its seed.

    Thousands of independent streams then cost a few array operations.
    """
    z = keys[:, None] + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ z >> np.uint64(31))


def as_quantiles(keys: np.ndarray) -> np.ndarray:
    """Random keys as floats from 0 to just below 1."""
    return (keys >> np.uint64(11)) * 2.0**-53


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
