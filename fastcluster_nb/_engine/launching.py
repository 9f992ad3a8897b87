"""Running sweeps from compiled code, for loops whose steps are too brief to return to Python for.

The loop reaches each sweep through an address, so it is compiled once whatever the sweeps do.
"""

from collections.abc import Callable, Sequence
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from .jit import inline
from .pool import run_in_pool
from .sweep import (
    FAILED,
    QUEUE_SLOTS,
    Job,
    Sweep,
    call_entry,
    run_parallel,
    run_serial,
    workers_for,
)

_P = ParamSpec("_P")
_T = TypeVar("_T")


@Sweep
def _launch_serial(n_tasks: int, n_workers: int, job: np.ndarray, queues: np.ndarray) -> None:
    run_serial(job, queues, 0, n_tasks)
    if job[FAILED]:
        raise IndexError


@Sweep
def _launch_parallel(n_tasks: int, n_workers: int, job: np.ndarray, queues: np.ndarray) -> None:
    if n_workers > 1:
        run_parallel(job, queues[:n_workers], 0, n_tasks)
    else:
        run_serial(job, queues[:1], 0, n_tasks)
    if job[FAILED]:
        raise IndexError


class Launchers(NamedTuple):
    slots: np.ndarray  # A row for each job.
    n_threads: int


@inline
def launch(launchers: Launchers, job: int, n_tasks: int, task_cost: float) -> None:
    """Run tasks 0 to `n_tasks` of the job with this number."""
    n_workers = workers_for(n_tasks, task_cost, launchers.n_threads)
    if call_entry(launchers.slots[job], n_tasks, n_workers):
        raise IndexError("a kernel indexed an array out of bounds")


class Crew:
    """Jobs for a compiled loop to `launch`, on workers numbered below `n_threads`."""

    def __init__(self, jobs: Sequence[Job], n_threads: int) -> None:
        self._jobs, self._n_threads = jobs, n_threads
        self._queues = np.empty((n_threads, QUEUE_SLOTS), np.int64)
        self._launchers: dict[int, Launchers] = {}

    def run(
        self, loop: Callable[Concatenate[Launchers, _P], _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """Call `loop`, which should return within about 0.1 s, with the pool if that is free."""
        results: list[_T] = []

        def call(n_threads: int) -> None:
            results.append(loop(self._bind(n_threads), *args, **kwargs))

        if self._n_threads == 1 or not run_in_pool(lambda: call(self._n_threads), self._n_threads):
            call(1)
        return results[0]

    def _bind(self, n_threads: int) -> Launchers:
        # The parallel launcher can be loaded only once Numba's pool has started.
        if n_threads not in self._launchers:
            bind = _launch_parallel if n_threads > 1 else _launch_serial
            slots = [bind(job.slots, self._queues[:n_threads]).slots for job in self._jobs]
            self._launchers[n_threads] = Launchers(np.array(slots), n_threads)
        return self._launchers[n_threads]
