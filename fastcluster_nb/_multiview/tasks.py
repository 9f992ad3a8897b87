"""The input: tasks, each a mapping from the names of views to matrices, and their links."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .._base.inputs import Data, check_resolvable, check_same_features
from .._base.parameters import check_count

type Task = dict[Hashable, Data]


def check_task(views: Any, title: str, n_threads: int) -> Task:
    if not isinstance(views, Mapping) or not views:
        raise ValueError(
            f"{title.capitalize()} must be a dict from the names of views to matrices, with at "
            f"least one view; got {'an empty one' if isinstance(views, Mapping) else type(views)}."
        )
    task: Task = {}
    for name, X in views.items():
        task[name] = data = Data(X, None, n_threads, False, f"view {name!r} of {title}", True)
        first = next(iter(task.values()))
        if data.rows.n_rows != first.rows.n_rows:
            raise ValueError(
                f"{data.name} has {data.rows.n_rows} rows, but {first.name} has "
                f"{first.rows.n_rows}. Row i must be the same object in every view of a task."
            )
        check_resolvable(data.magnitude, data.name)
    return task


def check_tasks(tasks: Any, n_threads: int) -> list[Task]:
    """One mapping alone is one task."""
    tasks = [tasks] if isinstance(tasks, Mapping) else tasks
    if not isinstance(tasks, Sequence) or not tasks:
        raise ValueError(
            "tasks must be a list of at least one dict from the names of views to matrices; got "
            f"{'an empty one' if isinstance(tasks, Sequence) else type(tasks)}."
        )
    checked = [check_task(views, f"task {t}", n_threads) for t, views in enumerate(tasks)]
    firsts: Task = {}
    for task in checked:
        for name, data in task.items():
            check_same_features(firsts.setdefault(name, data), data)
    return checked


def n_rows_of(task: Task) -> int:
    return next(iter(task.values())).rows.n_rows


def check_counts(n_clusters: Any, tasks: list[Task]) -> list[int]:
    is_list = isinstance(n_clusters, list | tuple) or np.ndim(n_clusters) > 0
    if is_list and len(n_clusters) != len(tasks):
        raise ValueError(f"n_clusters has {len(n_clusters)} entries, for {len(tasks)} tasks.")
    counts = []
    for t, task in enumerate(tasks):
        name, given = (f"n_clusters[{t}]", n_clusters[t]) if is_list else ("n_clusters", n_clusters)
        counts.append(check_count(name, given, 2))
        if n_rows_of(task) <= counts[t]:
            raise ValueError(
                f"Task {t} has {n_rows_of(task)} rows, but needs more than {name}={counts[t]}."
            )
    return counts


def linked_groups(names: Sequence[Sequence[Hashable]]) -> list[list[int]]:
    """The tasks, given by their views' names, in groups that common names connect."""
    firsts: dict[Hashable, int] = {}
    pairs = [(t, firsts.setdefault(name, t)) for t, own in enumerate(names) for name in own]
    links = sparse.csr_matrix((np.ones(len(pairs)), np.transpose(pairs)), (len(names),) * 2)
    n_groups, groups = csgraph.connected_components(links, directed=False)
    return [np.flatnonzero(groups == group).tolist() for group in range(n_groups)]
