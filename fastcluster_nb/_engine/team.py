"""Running sweeps from compiled code, for loops whose steps are too brief to wake threads for.

The threads enter Numba's pool once. The first to arrive leads, by running the loop, and the others
watch their posts for its sweeps. The leader never waits for a thread that has not taken up a post,
so it finishes alone if the others are late or never come. The loop reaches each sweep through an
address, and so is compiled once whatever the sweeps do.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .atomics import add_atomically, read_shared, relax, replace_shared
from .jit import inline, subroutine
from .memory import unshared_rows
from .sweep import (
    COST_PER_CALL,
    FAILED,
    QUEUE_SLOTS,
    Job,
    KernelError,
    Sweep,
    call_entry,
    deal,
    work,
    workers_for,
)

# A post is a row: its state, the job, and the number of workers. The leader's counts arrivals.
_STATE, _JOB, _N_WORKERS = range(3)
_IDLE, _OFFERED, _TAKEN, _CLOSED = range(4)
_EAGERNESS = 4  # A thread that is already watching is worth this many times less work.


class Team(NamedTuple):
    jobs: np.ndarray  # The slots of each.
    queues: np.ndarray
    posts: np.ndarray


@inline
def size_of(team: Team) -> int:
    return len(team.posts)


@inline
def members_for(team: Team, n_tasks: int, task_cost: float) -> int:
    return workers_for(n_tasks, _EAGERNESS * task_cost, size_of(team))


@subroutine
def launch(team: Team, job: int, n_tasks: int, task_cost: float) -> None:
    """For the leader: run tasks 0 to `n_tasks` of the job with this number."""
    n_workers = members_for(team, n_tasks, task_cost)
    queues, posts = team.queues[:n_workers], team.posts
    deal(queues, 0, n_tasks)
    for helper in range(1, n_workers):
        posts[helper, _JOB], posts[helper, _N_WORKERS] = job, n_workers
        replace_shared(posts[helper], _STATE, _IDLE, _OFFERED)
    work(team.jobs[job], queues, 0)
    for helper in range(1, n_workers):
        if not replace_shared(posts[helper], _STATE, _OFFERED, _IDLE):
            while read_shared(posts[helper], _STATE) == _TAKEN:
                relax()
    if team.jobs[job, FAILED]:
        raise KernelError


@Sweep
def _join(task: int, worker: int, team: Team, loop: np.ndarray) -> None:
    arrival = add_atomically(team.posts[0], _STATE, 1)
    if arrival == 0:
        has_failed = call_entry(loop, 0, 0)
        for helper in range(1, size_of(team)):
            replace_shared(team.posts[helper], _STATE, _IDLE, _CLOSED)
        if has_failed:
            raise KernelError
        return
    post, state = team.posts[arrival], _IDLE
    while state != _CLOSED:
        state = read_shared(post, _STATE)
        if state == _OFFERED and replace_shared(post, _STATE, _OFFERED, _TAKEN):
            work(team.jobs[post[_JOB]], team.queues[: post[_N_WORKERS]], arrival)
            replace_shared(post, _STATE, _TAKEN, _IDLE)
        relax()


class Crew:
    """Jobs for compiled loops to `launch`, on workers numbered below `n_threads`."""

    def __init__(self, jobs: Sequence[Job], n_threads: int) -> None:
        self._jobs = jobs  # Keeps alive what the slots point to.
        slots = np.array([job.slots for job in jobs])
        slots[:, FAILED] = 0
        queues, posts = (unshared_rows(n_threads, QUEUE_SLOTS, np.int64) for _ in range(2))
        self._team = Team(slots, queues, posts)

    def run(self, loop: Sweep[...], *arguments: Any) -> None:
        """Run `loop(0, 0, team, *arguments)`, which should return within about 0.1 s."""
        team, job = self._team, loop(self._team, *arguments)
        if len(team.posts) == 1:
            job.over(1, 0, 1)()
        else:
            team.posts.fill(_IDLE)
            _join(team, job.slots).over(len(team.posts), COST_PER_CALL, len(team.posts))()
