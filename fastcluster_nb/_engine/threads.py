"""How many threads this job may use."""

import os
from typing import NamedTuple

import numba

from .cgroup import cgroup_cpus

_OVERRIDE = "FASTCLUSTER_NB_THREADS"
_LIMITS = ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


class Threads(NamedTuple):
    number: int
    origin: str


def _from_environment(name: str) -> int | None:
    # OpenMP allows a list, one number per nesting level.
    text = os.environ.get(name, "").partition(",")[0].strip()
    return int(text) or None if text.isdecimal() else None


def _default_threads() -> Threads:
    if chosen := _from_environment(_OVERRIDE):
        return Threads(chosen, _OVERRIDE)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    least = Threads(cpus or 1, "CPU affinity")
    limits = [(cgroup_cpus(), "cgroup quota"), *((_from_environment(n), n) for n in _LIMITS)]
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
