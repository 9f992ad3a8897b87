"""How many threads this job may use."""

import os
from typing import NamedTuple

import numba

from .cgroup import cgroup_cpus
from .node import NODE_SHARE

_OVERRIDE = "FASTCLUSTER_NB_THREADS"
_LIMITS = ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


class Threads(NamedTuple):
    number: int
    origin: str


def _from_environment(name: str) -> int | None:
    # OpenMP allows a list, one number per nesting level.
    text = os.environ.get(name, "").partition(",")[0].strip()
    return int(text) or None if text.isdecimal() else None


def allowed_cpus() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _default_threads() -> Threads:
    if chosen := _from_environment(_OVERRIDE):
        return Threads(chosen, _OVERRIDE)
    least, share, quota = (
        Threads(len(allowed_cpus()), "CPU affinity"),
        NODE_SHARE.get(),
        cgroup_cpus(),
    )
    limits = [
        (share.n_cpus, "shared with the node's other ranks"),
        (quota and max(1, quota // share.n_ranks), "cgroup quota"),
        *((_from_environment(name), name) for name in _LIMITS),
    ]
    for number, origin in limits:
        if number and number < least.number:
            least = Threads(number, origin)
    return least


def choose_threads(n_jobs: int | None) -> Threads:
    """The thread count for `n_jobs`: None or -1 is the job's share, -2 one fewer, and so on."""
    if n_jobs is not None and n_jobs > 0:
        wanted = Threads(int(n_jobs), "n_jobs")
    else:
        wanted = _default_threads()
        if n_jobs is not None and n_jobs < -1:
            wanted = Threads(max(1, wanted.number + 1 + int(n_jobs)), "n_jobs")
    pool = numba.config.NUMBA_NUM_THREADS
    return wanted if wanted.number <= pool else Threads(pool, "Numba's thread pool")
