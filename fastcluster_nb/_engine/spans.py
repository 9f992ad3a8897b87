"""Sweeps in which every task reads all of some items, and so may take too long to wait for.

Long tasks are run a few at a time over one span of the items after another, so that Python sees
Ctrl-C. A task then keeps its scratch space from its first span to its last.
"""

import numpy as np

from .jit import inline
from .memory import round_up
from .sweep import COST_PER_CALL, Job, workers_for

_FIRST_TASK, _START, _STOP, _IS_WHOLE = range(4)
_MOST_TASK_COST = 8 * COST_PER_CALL
_MOST_TASK_PANELS = 8  # So many share each reading of the items.


def share_panels(n_panels: int, panel_cost: float, n_threads: int) -> tuple[int, int]:
    """The workers worth waking, and the panels of a task: several tasks each, all of them brief."""
    n_workers = workers_for(n_panels, panel_cost, n_threads)
    brief = int(COST_PER_CALL // panel_cost)
    return n_workers, max(1, min(_MOST_TASK_PANELS, n_panels // (4 * n_workers), brief))


def make_span() -> np.ndarray:
    return np.empty(4, np.int64)


@inline
def enter_span(span: np.ndarray, task: int, worker: int) -> tuple[int, int, int, int]:
    """The true task, the number of its scratch space, and its first item and end."""
    return span[_FIRST_TASK] + task, worker if span[_IS_WHOLE] else task, span[_START], span[_STOP]


def run_in_spans(
    job: Job, span: np.ndarray, n_tasks: int, task_cost: float, n_items: int, n_workers: int
) -> None:
    """Run a job that was given `span`. Spans start at multiples of 256."""
    step = round_up(max(1, int(n_items * _MOST_TASK_COST / task_cost)), 256)
    wave = n_tasks if step >= n_items else n_workers
    for first in range(0, n_tasks, wave):
        job.over(min(wave, n_tasks - first), task_cost * min(1, step / n_items), n_workers)
        for start in range(0, n_items, step):
            span[:] = first, start, min(n_items, start + step), step >= n_items
            job()
