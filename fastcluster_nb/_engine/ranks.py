"""The processes that share a fit, and the ways in which they combine what they hold.

All of them call the same methods in the same order. Every sum is taken in rank order, so all get
the same bits, whatever the network does.
"""

import functools
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

_GATHERED_BYTES = 1 << 16  # Up to this, one exchange of everything beats two of slices.


def add_in_order(parts: np.ndarray) -> np.ndarray:
    """The sum over the first axis. NumPy's own changes its order with the other axes' lengths."""
    return np.asarray(functools.reduce(np.add, parts))


class Ranks:
    """One process alone. A subclass for several overrides `gather`, and may override `deal`."""

    rank, size = 0, 1

    def gather(self, value: np.ndarray) -> np.ndarray:
        """Every rank's `value`, joined along the first axis."""
        return value

    def deal(self, value: np.ndarray) -> np.ndarray:
        """This rank's `span` of every rank's `value`, stacked. All have one shape."""
        return self.gather(value[None])[:, self.span(len(value))]

    def interrupt(self, error: BaseException) -> None:
        """Raise `error`, from a signal's handler, as soon as the others can be told."""
        raise error

    def span(self, n: int, rank: int | None = None) -> slice:
        """A rank's even share of n things."""
        rank = self.rank if rank is None else rank
        return slice(n * rank // self.size, n * (rank + 1) // self.size)

    def reduce(
        self, own: np.ndarray, add: Callable[[np.ndarray], np.ndarray] = add_in_order
    ) -> np.ndarray:
        """`add` of the stack of every rank's `own`. It must treat the entries of `own` apart.

        Each rank adds up one slice, so it receives twice the size of `own`, however many there are.
        """
        if own.nbytes * self.size <= _GATHERED_BYTES:
            return add(self.gather(own[None]))
        return self.gather(add(self.deal(own)))

    def exchange(self, value: Any) -> list[Any]:
        """Every rank's `value`, which may be any small object."""
        if self.size == 1:
            return [value]
        packed = np.frombuffer(pickle.dumps(value), np.uint8)
        ends = np.cumsum(self.gather(np.array([len(packed)])))
        return [pickle.loads(part.data) for part in np.split(self.gather(packed), ends[:-1])]

    def collect(self, value: Any) -> list[Any]:
        """The same for objects of any size, but only rank 0 need get them."""
        return self.exchange(value)

    def any(self, flags: Any) -> Any:
        """Whether any rank has the flag set, or each of an array of them."""
        return flags if self.size == 1 else self.gather(np.array([flags], bool)).any(axis=0)

    def wait(self) -> None:
        """Until all have come this far. It raises if one has failed instead."""
        self.any(False)

    def agree(self, facts: dict[str, Any]) -> None:
        """Refuse facts that differ between the ranks."""
        first, *others = self.exchange(facts)
        for rank, other in enumerate(others, 1):
            for name in first | other:
                if first.get(name) != other.get(name):
                    raise ValueError(
                        f"The ranks differ in {name}: rank 0 has {first.get(name)}, and rank "
                        f"{rank} has {other.get(name)}."
                    )


ALONE = Ranks()
