"""Labels for new rows of a task, by the vote of their neighbours in its graph."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from .._base.inputs import Data
from .._engine.tall import times
from .._manifold.neighbourhoods import Landmarks
from .fitting import TaskRoute, scores_of
from .task_graph import heat
from .tasks import Task

_SAME_PLACE = 1e-9  # Rows have a length of about 1, and dense and sparse ones round differently.


class ViewForm(NamedTuple):
    n_features: int
    columns: list[Any] | None  # Of a data frame.

    @classmethod
    def of(cls, data: Data) -> ViewForm:
        columns = getattr(data.source, "columns", None)
        return cls(data.rows.n_features, None if columns is None else list(map(str, columns)))


class Voters(NamedTuple):
    forms: dict[Hashable, ViewForm]
    route: TaskRoute
    landmarks: Landmarks
    reaches: np.ndarray
    labels: np.ndarray

    def check(self, task: Task, number: int) -> None:
        if unknown := [name for name in task if name not in self.forms]:
            raise ValueError(
                f"Task {number} has no view {unknown[0]!r}; it has {list(self.forms)}."
            )
        for name, fitted in self.forms.items():
            if name not in task:
                raise ValueError(f"View {name!r} of task {number} is missing.")
            given = ViewForm.of(task[name])
            if given.n_features != fitted.n_features:
                raise ValueError(
                    f"{task[name].name} has {given.n_features} features, but was fitted with "
                    f"{fitted.n_features}."
                )
            if given.columns and fitted.columns and given.columns != fitted.columns:
                raise ValueError(
                    f"{task[name].name} has other columns than in the fit, or another order."
                )

    def vote(self, task: Task, n_threads: int) -> np.ndarray:
        projections, view_map, space = self.route
        scores = scores_of(task, projections, n_threads)
        placed = space.place(scores, times(scores, view_map, n_threads))
        query = Data(placed, None, n_threads, name="The new rows' principal components")
        distances, neighbours = self.landmarks.nearest(query, n_threads)
        labels, weights = self.labels[neighbours], heat(distances, self.reaches[neighbours])
        totals = np.array([(weights * (labels == own[:, None])).sum(axis=1) for own in labels.T])
        winners = np.where(distances[:, 0] <= _SAME_PLACE, 0, totals.argmax(axis=0))
        return labels[np.arange(len(labels)), winners]
