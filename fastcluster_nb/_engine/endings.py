"""What the tile can do with its scores."""

from typing import Any, NamedTuple

import numpy as np

from .jit import inline, signed
from .memory import load_wide, store, store_first
from .metrics import distance_of_total
from .simd import Vec, bits, full_like, maximum, minimum, splat, where


class TwoLeast(NamedTuple):
    """The state is each lane's least score, the first row that has it, and the next least score."""

    def update(self, state: tuple[Vec, Vec, Vec], j: int, scores: Vec) -> tuple[Vec, Vec, Vec]:
        least, index, runner_up = state
        return (
            minimum(scores, least),
            where(scores < least, j, index),
            minimum(maximum(scores, least), runner_up),
        )


@inline
def begin_two_least(like: Vec) -> tuple[Vec, Vec, Vec]:
    return full_like(like, np.inf), splat(np.uint32(0), like), full_like(like, np.inf)


class MarkBelow(NamedTuple):
    """Set `marks[j]` to a word with a bit for each lane whose score is not above its limit."""

    limits: Vec
    marks: np.ndarray

    def update(self, state: int, j: int, scores: Vec) -> int:
        self.marks[j] = bits(~(scores > self.limits))
        return state


class StoreDistances(NamedTuple):
    """Write the distances of row j's first `n_lanes` lanes to `out[j, column:]`."""

    metric: Any
    out: np.ndarray
    column: int
    n_lanes: int

    def update(self, state: int, j: int, totals: Vec) -> int:
        at = signed(j) * self.out.shape[1] + self.column
        store_first(self.out, at, self.n_lanes, distance_of_total(self.metric, totals))
        return state


class AddToSums(NamedTuple):
    """Add row j's totals to `sums[j, column:]`. The column may reach into other rows."""

    sums: np.ndarray
    column: int

    def update(self, state: int, j: int, totals: Vec) -> int:
        at = signed(j) * self.sums.shape[1] + self.column
        store(self.sums, at, load_wide(self.sums, at) + totals)
        return state
