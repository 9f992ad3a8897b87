"""How much memory this job may use."""

import functools
import os
import sys

from .cgroup import cgroup_bytes

_CACHE_SHARE = 4  # An optional copy of the data may take one part in this many.


@functools.cache
def memory_limit() -> int:
    """The least of physical memory, the cgroup's limit and the process's own limits, in bytes."""
    limits = [cgroup_bytes()]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits += (
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        )
    return min((limit for limit in limits if limit and limit > 0), default=sys.maxsize)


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
