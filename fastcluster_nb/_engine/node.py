"""What a rank may use of a node on which other ranks run too."""

from collections import Counter
from collections.abc import Collection
from contextvars import ContextVar
from fractions import Fraction
from typing import NamedTuple


class NodeShare(NamedTuple):
    n_ranks: int = 1  # On this node.
    n_cpus: int | None = None

    @classmethod
    def among(cls, own: Collection[int], everyone: Collection[Collection[int]]) -> NodeShare:
        """From the CPUs that each rank may run on. A CPU is split among those that have it."""
        claims = Counter(cpu for cpus in everyone for cpu in cpus)
        return cls(len(everyone), max(1, int(sum(Fraction(1, claims[cpu]) for cpu in own))))


NODE_SHARE = ContextVar("node_share", default=NodeShare())  # noqa: B039  A tuple is immutable.
