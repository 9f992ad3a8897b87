"""Data as blocks of rows: the seam between drivers and wherever the rows live.

A *chunk* is a run of rows whose length depends on the data's width alone. Sums are taken chunk by
chunk and merged in order, and a block is a whole number of chunks, so no bit of a result depends on
the thread count or on the supplier.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from .jit import inline, kernel
from .ranks import ALONE, Ranks

BLOCK_BYTES = 1 << 23
_CHUNK_CELLS, _CHUNK_ROWS = 1 << 17, (64, 4096)
_ORIGIN_SAMPLE = 31
_PICKED_AT_ONCE = 1 << 20  # Selecting makes a copy.


def read_only(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba compiles writable and read-only inputs apart; this makes them one."""
    view = array.view(np.ndarray)
    view.setflags(write=False)
    return view


# Kernels take an empty array for "none", since None would compile them again.
NO_WEIGHTS = read_only(np.empty(0))
NO_LABELS = np.empty(0, np.uint32)


class Block(NamedTuple):
    start: int  # Among the supplier's own rows.
    n_rows: int
    first_chunk: int
    n_chunks: int
    X: Any  # Read-only, float32 or float64: a C-contiguous array, or the `Csr` of sparse rows.
    weights: np.ndarray  # Read-only float64; empty if every weight is 1.


class Rows(ABC):
    """A supplier of rows, which may hold one share of data that is spread over several processes.

    Arrays with an entry per row cover the supplier's own rows. Row numbers are those of the whole
    data. Drivers combine rows only through `total`, `draw`, `largest` and `fetch`, which stand on
    `ranks`. Any branch that leads to one of those must be taken on all ranks alike.
    """

    # If each pass reads or converts the rows anew, a second job may ride on one: `rider` is then
    # given each block after the pass has had it.
    is_streamed = False
    rider: Callable[[Block], None] | None = None
    is_take_slow = False  # Scattered rows cost nearly as much as those between them.

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        weights: np.ndarray | None,
        row_cells: int | None = None,
    ) -> None:
        """`row_cells` is what a row takes, if that is not its width."""
        self.n_rows, self.n_features = shape
        self.ranks, self.first_row, self.n_total = ALONE, 0, self.n_rows
        self.is_weighted = weights is not None  # Also if this share has no rows.
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.weights = NO_WEIGHTS if weights is None else read_only(weights)
        fitting = 1 << (_CHUNK_CELLS // (row_cells or self.n_features)).bit_length() >> 1
        self.chunk_rows = min(max(fitting, _CHUNK_ROWS[0]), _CHUNK_ROWS[1])
        self.n_chunks = -(-self.n_rows // self.chunk_rows)
        # In multiply-adds, to measure one exact distance for each row of a chunk.
        self.chunk_cost: float = 20 * self.chunk_rows * (self.n_features + 4)

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """This supplier's rows, in order."""

    @abstractmethod
    def take(self, positions: np.ndarray) -> np.ndarray:
        """Some of this supplier's own rows, as a new array of `dtype`."""

    def slabs(self, most_cells: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """Runs of dense rows, small enough for temporaries, with their weights and start."""
        step = max(1, (most_cells or BLOCK_BYTES // 8) // self.n_features)
        for block in self.blocks():
            for first in range(0, block.n_rows, step):
                part = slice(first, first + step)
                yield block.X[part], block.weights[part], block.start + first

    def whole(self) -> Any:
        """All of them at once, for a user's function to look at."""
        X = np.empty((self.n_rows, self.n_features), self.dtype)
        for block in self.blocks():
            X[block.start : block.start + len(block.X)] = block.X
        return read_only(X)

    def subset(self, positions: np.ndarray, weights: np.ndarray | None = None) -> Rows:
        """A supplier of some of them. Many are not copied, but taken again in each pass."""
        if len(positions) * self.n_features * self.dtype.itemsize <= 2 * BLOCK_BYTES:
            return ArrayRows(self.take(positions), weights)
        from .sliced_rows import Picked, SlicedRows

        return SlicedRows(Picked(self, positions), self.dtype, weights)

    def weighted(self, weights: np.ndarray) -> Self:
        """The same rows with other weights."""
        other = copy.copy(self)
        other.weights, other.is_weighted = read_only(weights), True
        return other

    def shared_among(self, ranks: Ranks) -> Self:
        """Make these rows one share of the data. Shares follow each other in rank order."""
        if ranks.size > 1:
            counts = ranks.gather(np.array([self.n_rows])).tolist()
            self.ranks, self.first_row, self.n_total = ranks, sum(counts[: ranks.rank]), sum(counts)
        return self

    @property
    def span(self) -> slice:
        """This supplier's rows among those of the whole data."""
        return slice(self.first_row, self.first_row + self.n_rows)

    def plan(self, bind: Callable[[Block], Callable[[], None]]) -> Callable[[], None]:
        """A function that makes one pass, running the job that `bind` gives for each block."""

        def run() -> None:
            for block in self.blocks():
                bind(block)()

        return run

    def total(self, statistics: np.ndarray) -> Any:
        """The sum over the first axis, and over all shares, of per-chunk statistics."""
        own = np.add.reduce(statistics)
        return own if self.ranks is ALONE else self.ranks.reduce(own.ravel()).reshape(own.shape)[()]

    def draw(
        self, masses: np.ndarray, quantiles: np.ndarray, chunk_masses: np.ndarray | None = None
    ) -> np.ndarray:
        """The rows at `quantiles` of the cumulative mass; none if there is no mass.

        A row of no mass is never drawn. `chunk_masses` saves summing `masses` by chunk.
        """
        if chunk_masses is None:
            chunk_masses = np.add.reduceat(masses, np.arange(0, self.n_rows, self.chunk_rows))
        own_mass = np.add.reduce(chunk_masses)
        shares = self.ranks.gather(np.array([own_mass])).tolist()
        ahead = sum(shares[: self.ranks.rank])
        found = np.empty((1, len(quantiles)), np.int64)
        targets = quantiles * sum(shares) - ahead
        _locate(masses, chunk_masses, self.chunk_rows, targets, self.first_row, found[0])
        drawn: np.ndarray = np.maximum.reduce(self.ranks.gather(found))
        return drawn[drawn >= 0]

    def largest(self, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the `count` largest positive values, ties by row, and those values."""
        own = np.empty(0, np.int64)
        for start in range(0, len(values), _PICKED_AT_ONCE):
            part = start + _largest_of(values[start : start + _PICKED_AT_ONCE], count)
            own = np.concatenate([own, part])
            own = own[_largest_of(values[own], count)]
        numbers, found = self.ranks.gather(own + self.first_row), self.ranks.gather(values[own])
        order = np.lexsort((numbers, -found))[:count]
        return numbers[order], found[order]

    def owned(self, numbers: np.ndarray) -> np.ndarray:
        """The positions in this supplier of those of the rows `numbers` that it holds."""
        positions: np.ndarray = numbers - self.first_row
        return positions[(positions >= 0) & (positions < self.n_rows)]

    def fetch(self, numbers: np.ndarray) -> np.ndarray:
        """The rows with these numbers, in float64."""
        own = self.owned(numbers)
        held, found = self.ranks.gather(own + self.first_row), self.ranks.gather(self.take(own))
        order = np.argsort(held)
        return found[order[np.searchsorted(held[order], numbers)]].astype(np.float64, copy=False)

    def masses(self) -> np.ndarray:
        """A new array of the rows' weights."""
        return self.weights.copy() if len(self.weights) else np.ones(self.n_rows)

    def total_weight(self) -> float:
        own = self.weights.sum() if len(self.weights) else float(self.n_rows)
        return float(self.total(np.array([own])))

    def typical_row(self) -> np.ndarray:
        """A point among this supplier's rows that outliers do not move: medians of a sample."""
        if self.n_rows == 0:
            return np.zeros(self.n_features, self.dtype)
        sample = self.take(np.arange(0, self.n_rows, -(-self.n_rows // _ORIGIN_SAMPLE)))
        sample.sort(axis=0)
        return np.ascontiguousarray(sample[len(sample) // 2])


class ArrayRows(Rows):
    """An aligned C-contiguous float array, in memory or mapped, used in place as one block."""

    def __init__(self, X: np.ndarray, weights: np.ndarray | None = None) -> None:
        super().__init__(X.shape, X.dtype, weights)
        self.X = read_only(X)

    def blocks(self) -> tuple[Block]:
        return (Block(0, self.n_rows, 0, self.n_chunks, self.X, self.weights),)

    def whole(self) -> np.ndarray:
        return self.X

    def plan(self, bind: Callable[[Block], Callable[[], None]]) -> Callable[[], None]:
        return bind(*self.blocks())  # The block stays, so binding once serves every pass.

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self.X.take(positions, axis=0)


def _largest_of(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest positive values, ties by place, in rising order."""
    cut = np.partition(values, -count)[-count] if count < len(values) else 0
    above = np.flatnonzero(values > max(cut, 0))
    if cut <= 0:
        return above
    return np.union1d(above, np.flatnonzero(values == cut)[: count - len(above)])


@kernel
def _locate(
    masses: np.ndarray,
    chunk_masses: np.ndarray,
    chunk_rows: int,
    targets: np.ndarray,
    first_row: int,
    found: np.ndarray,
) -> None:
    """Per target, the last row of positive mass with at most that mass before it, or -1."""
    for t in range(len(targets)):
        chunk, remaining = last_within(chunk_masses, targets[t])
        found[t] = -1
        if chunk >= 0:
            start = chunk * chunk_rows
            found[t] = (
                first_row + start + last_within(masses[start : start + chunk_rows], remaining)[0]
            )


@inline
def last_within(masses: np.ndarray, target: float) -> tuple[int, float]:
    last, before_last, before = -1, 0.0, 0.0
    for i in range(len(masses)):
        if before > target:
            break
        if masses[i] > 0:
            last, before_last = i, before
        before += masses[i]
    return last, target - before_last
