"""How much memory this job may use."""

import functools
import os
import re
import sys

from .cgroup import cgroup_bytes
from .node import NODE_SHARE

_OVERRIDE = "FASTCLUSTER_NB_MEMORY"
_CACHE_SHARE = 4  # An optional copy of the data may take one part in this many.


def _least(*limits: int | None) -> int:
    return min((limit for limit in limits if limit and limit > 0), default=sys.maxsize)


@functools.cache
def _node_bytes() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    return _least(cgroup_bytes(), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def _process_bytes() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    return _least(*(resource.getrlimit(k)[0] for k in (resource.RLIMIT_AS, resource.RLIMIT_DATA)))


def _stated_bytes() -> int | None:
    if not (text := os.environ.get(_OVERRIDE)):
        return None
    if not (found := re.fullmatch(r"(\d+\.?\d*) ?([KMGT])B?", text.upper())):
        raise ValueError(f"{_OVERRIDE} must be a size like 500M or 16G; got {text!r}.")
    return int(float(found[1]) * 1024 ** (1 + "KMGT".index(found[2])))


def memory_limit() -> int:
    """In bytes: the least of this rank's part of the node, the process's limits and the user's."""
    return _least(_node_bytes() // NODE_SHARE.get().n_ranks, _process_bytes(), _stated_bytes())


def can_cache(n_bytes: int) -> bool:
    """Whether there is room for a copy that only saves time."""
    return n_bytes * _CACHE_SHARE <= memory_limit()


def require_memory(n_bytes: int, purpose: str) -> None:
    """Refuse at once what the system would otherwise grant, and later kill the job for."""
    if n_bytes > memory_limit():
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB, "
            f"but this job may use {memory_limit() / 1e9:,.1f} GB."
        )
