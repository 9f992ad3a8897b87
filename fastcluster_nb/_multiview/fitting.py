"""Fitting a group of linked tasks, from their views' projections to their labels."""

import warnings
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._base.distinct import find_distinct
from .._base.progress import Progress
from .._engine.budget import require_memory
from .._engine.rows import NO_WEIGHTS
from .._engine.tall import times
from .._manifold.neighbourhoods import Landmarks
from .._neighbors.functions import nearest_neighbors
from .preparation import PrincipalAxes, fit_projections, unit_rows
from .task_graph import GraphSpace, Smoothed, reaches_of, smooth, task_affinities
from .task_space import best_directions, fit_task_maps
from .tasks import Task, n_rows_of
from .view_space import FittedMaps, Penalties, fit_view_maps, take_moments

_USUAL_NEIGHBORS = 3, 10


class TaskSettings(NamedTuple):
    n_neighbors: int | None
    n_components: int | None
    n_shared: int | None
    penalties: Penalties
    smoothing: float
    stop: tuple[int, float]
    n_threads: int
    progress: Progress


class Member(NamedTuple):
    number: int
    task: Task
    projections: dict[Hashable, PrincipalAxes]  # Of the views that are not constant.
    n_clusters: int


class TaskRoute(NamedTuple):
    """From a task's views to the space of its graph."""

    projections: dict[Hashable, PrincipalAxes]
    view_map: np.ndarray  # From the scores, side by side, to the mean over the views.
    space: GraphSpace


class TaskGraph(NamedTuple):
    route: TaskRoute
    landmarks: Landmarks  # The distinct rows, in the graph's space.
    reaches: np.ndarray
    points_of_rows: np.ndarray
    view_points: np.ndarray
    smoothed: Smoothed


def project_views(
    tasks: list[Task], is_cosine: bool, most_components: int, plan: TaskSettings
) -> list[dict[Hashable, PrincipalAxes]]:
    names = dict.fromkeys(name for task in tasks for name in task)
    found: dict[tuple[int, Hashable], PrincipalAxes | None] = {}
    plan.progress.begin("principal components", len(names))
    for name in names:
        views = {t: task[name] for t, task in enumerate(tasks) if name in task}
        fitted = fit_projections(list(views.values()), is_cosine, most_components, plan.n_threads)
        found |= {(t, name): projection for t, projection in zip(views, fitted, strict=True)}
        plan.progress.advance()
    projections = [{g: p for g in task if (p := found[t, g])} for t, task in enumerate(tasks)]
    if {} in projections:
        raise ValueError(f"All rows of task {projections.index({})} are alike in every view.")
    return projections


def columns_of(projections: dict[Hashable, PrincipalAxes]) -> dict[Hashable, slice]:
    edges = np.cumsum([0, *(p.components.shape[1] for p in projections.values())]).tolist()
    return dict(zip(projections, map(slice, edges[:-1], edges[1:], strict=True), strict=False))


def scores_of(task: Task, projections: dict[Hashable, PrincipalAxes], n_threads: int) -> np.ndarray:
    width = sum(p.components.shape[1] for p in projections.values())
    require_memory(8 * 4 * n_rows_of(task) * width, "The principal components of a task")
    return np.hstack([p.scores(task[name], n_threads) for name, p in projections.items()])


def _count_neighbors(member: Member, plan: TaskSettings) -> int:
    n = n_rows_of(member.task)
    return min(
        plan.n_neighbors or int(np.clip(n // (2 * member.n_clusters), *_USUAL_NEIGHBORS)), n - 1
    )


def _count_components(members: list[Member], plan: TaskSettings) -> int:
    most_clusters = max(member.n_clusters for member in members)
    widths = {g: p.components.shape[1] for one in members for g, p in one.projections.items()}
    smallest = min(members, key=lambda member: n_rows_of(member.task))
    m = min(plan.n_components or 2 * most_clusters, sum(widths.values()))
    if n_rows_of(smallest.task) - 1 < min(m, most_clusters - 1):
        warnings.warn(
            f"Task {smallest.number} has only {n_rows_of(smallest.task)} rows, which leaves the "
            f"tasks linked to it too few dimensions for {most_clusters} clusters. Fit it apart.",
            stacklevel=4,
        )
    return min(m, n_rows_of(smallest.task) - 1)


def _build_graph(member: Member, view_map: np.ndarray, plan: TaskSettings) -> TaskGraph:
    """Equal rows are one node, so that they neither cut themselves off nor differ in label."""
    projections, n_threads = member.projections, plan.n_threads
    scores = scores_of(member.task, projections, n_threads)
    points, is_cosine = (
        times(scores, view_map, n_threads),
        next(iter(projections.values())).is_cosine,
    )
    space = GraphSpace.balancing(is_cosine, scores, list(columns_of(projections).values()), points)
    placed = space.place(scores, points)
    del scores
    firsts, _, points_of_rows, _ = find_distinct(placed, NO_WEIGHTS)
    if len(firsts) == 1:
        raise ValueError(f"All rows of task {member.number} have equal principal components.")
    placed, k = placed[firsts], min(_count_neighbors(member, plan), len(firsts) - 1)
    distances, neighbours = nearest_neighbors(placed, None, k, n_jobs=n_threads)
    return TaskGraph(
        TaskRoute(projections, view_map, space),
        Landmarks(placed, "euclidean", None, k),
        reaches_of(distances),
        points_of_rows,
        points,
        smooth(points[firsts], task_affinities(distances, neighbours), plan.smoothing, n_threads),
    )


def _features(points: np.ndarray) -> np.ndarray:
    """The column of ones keeps apart clusters that lie in one direction from the mean."""
    spreads = points.std(axis=0)
    is_live = spreads > 1e-8 * spreads.max()
    return unit_rows(np.column_stack([points[:, is_live] / spreads[is_live], np.ones(len(points))]))


class Group(NamedTuple):
    graphs: list[TaskGraph]
    view_descent: FittedMaps
    task_descent: FittedMaps
    task_points: list[np.ndarray]  # These two have the distinct rows.
    features: list[np.ndarray]  # For k-means.


def fit_group(members: list[Member], plan: TaskSettings) -> Group:
    m, progress, n_threads = _count_components(members, plan), plan.progress, plan.n_threads
    progress.begin("LLE weights", len(members))
    moments = []
    for member in members:
        scores = scores_of(member.task, member.projections, n_threads)
        columns, k = columns_of(member.projections), _count_neighbors(member, plan)
        moments.append(take_moments(scores, columns, k, plan.penalties, n_threads))
        progress.advance()
    del scores
    first = fit_view_maps(moments, m, plan.penalties.coupling, plan.stop, progress)

    progress.begin("graphs", len(members))
    graphs = []
    for member, view_map in zip(members, first.maps, strict=True):
        graphs.append(_build_graph(member, view_map / len(member.projections), plan))
        progress.advance()
    counts = [min(m, member.n_clusters - 1) for member in members]
    n_shared = -(-max(counts) // 2) if plan.n_shared is None else min(plan.n_shared, m)
    costs, widths = [g.smoothed.costs for g in graphs], [min(m, n_shared + p) for p in counts]
    second = fit_task_maps(costs, widths, n_shared, plan.stop)

    points, features = [], []
    for graph, task_map, count in zip(graphs, second.maps, counts, strict=True):
        points.append(times(graph.smoothed.points, task_map, n_threads))
        directions = best_directions(task_map, graph.smoothed.costs, count)
        features.append(_features(times(points[-1], directions, n_threads)))
    return Group(graphs, first, second, points, features)
