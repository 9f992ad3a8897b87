"""`MultiTaskMultiViewClustering`."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._base.parameters import (
    check_above,
    check_choice,
    check_count,
    check_n_jobs,
    check_non_negative,
    check_verbose,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state
from .._engine.tall import times
from .._manifold.labelling import labels_by_kmeans
from .fitting import Group, Member, TaskSettings, columns_of, fit_group, project_views
from .tasks import check_counts, check_task, check_tasks, linked_groups
from .view_space import Penalties
from .voting import ViewForm, Voters

Views = Mapping[Any, Any]
_SCALES = ("standardize", "standardise", "cosine")


def _optional_count(name: str, value: Any, least: int = 1) -> int | None:
    return None if value is None else check_count(name, value, least, "None or ")


class MultiTaskMultiViewClustering(BaseEstimator):
    """Clusters several related data sets at once, each seen through several sets of features.

    It follows the outline of Zhang, Yang, Li and Fujita's L3E-M2VC; the objectives are ours. LLE
    maps each view into a *view space*, Laplacian eigenmaps map that into a *task space*, and
    k-means labels each task there.

    Parameters
    ----------
    n_clusters : int or list of int, default=8
        For all tasks, or for each. At least 2.
    scale : {"standardize", "cosine"}, default="standardize"
        Give each column unit variance or, for text and counts, each row unit length.
    n_neighbors : int or None, default=None
        By default half a task's rows for each cluster, but from 3 to 10.
    n_components : int or None, default=None
        Of the view space; by default twice the most clusters. Few rows or features lower it.
    n_shared : int or None, default=None
        The columns that the task maps have in common; by default half the most clusters.
    n_principal : int, default=100
        The most principal components of a view.
    lle_weight : float, default=1.0
    ridge : float, default=0.5
    coupling : float, default=300.0
        How strongly tasks' maps of one view are tied, in rows: it fades for much larger tasks.
    smoothing : float, default=1000.0
        How far task-space points may leave the linear map to follow the graph.
    max_iter : int, default=100
    tol : float, default=1e-4
        Each step ends after so many rounds, or at a relative gain this small.
    n_init : int, default=10
    random_state : int, RandomState, Generator or None, default=None
        These two are for k-means. Nothing else is random.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.
    verbose : int, default=0
        If positive, show progress bars on stderr.

    Attributes
    ----------
    labels_ : list of ndarray of shape (n_samples,)
        One for each task, as with the next four. Their numbers mean nothing across tasks.
    view_embeddings_ : list of ndarray of shape (n_samples, n_components)
        The mean over the task's views of their images.
    task_embeddings_ : list of ndarray of shape (n_samples, n_task_components)
    view_maps_ : list of dict of ndarray of shape (n_features, n_components)
        By view, from its centred rows, of unit length first if "cosine". A constant view has none.
    task_maps_ : list of ndarray of shape (n_components, n_task_components)
        From the whitened view space. The shared columns come first.
    groups_ : list of list of int
        The tasks that common views link. Each group is fitted by itself.
    view_objectives_, task_objectives_ : list of ndarray
        For each group, the two steps' objectives round by round. Neither rises.
    n_iter_ : int
        The most rounds of any step.
    converged_ : bool

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> tasks = [{"sepal": X[::2, :2], "petal": X[::2, 2:]}, {"petal": X[1:100:2, 2:]}]
    >>> model = fc.MultiTaskMultiViewClustering([3, 2], random_state=0).fit(tasks)
    >>> [len(set(labels)) for labels in model.labels_]
    [3, 2]
    >>> bool(model.predict({"petal": [[1.3, 0.3]]}, task=1)[0] == model.labels_[1][0])
    True
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 8,
        scale: str = "standardize",
        *,
        n_neighbors: int | None = None,
        n_components: int | None = None,
        n_shared: int | None = None,
        n_principal: int = 100,
        lle_weight: float = 1.0,
        ridge: float = 0.5,
        coupling: float = 300.0,
        smoothing: float = 1000.0,
        max_iter: int = 100,
        tol: float = 1e-4,
        n_init: int = 10,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.n_shared = n_shared
        self.n_principal = n_principal
        self.lle_weight = lle_weight
        self.ridge = ridge
        self.coupling = coupling
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, tasks: Sequence[Views] | Views, y: Any = None) -> Self:
        """Cluster `tasks`: a list of dicts from views' names to matrices, dense or sparse.

        Within a task, row i is the same object in every view. The same name in two tasks declares
        the same features. One dict alone is one task. `y` is ignored.
        """
        plan, is_cosine = self._check_plan(), check_choice("scale", self.scale, _SCALES) == "cosine"
        n_principal = check_count("n_principal", self.n_principal)
        checked = check_tasks(tasks, plan.n_threads)
        counts = check_counts(self.n_clusters, checked)
        with plan.progress:
            projections = project_views(checked, is_cosine, n_principal, plan)
            members = list(
                map(Member, range(len(checked)), checked, projections, counts, strict=True)
            )
            numbers = linked_groups([list(own) for own in projections])
            if len(numbers) > 1:
                warnings.warn(
                    f"The groups of tasks {numbers} have no view in common, so each is fitted by "
                    "itself. Give views with the same features the same name.",
                    stacklevel=2,
                )
            groups = [fit_group([members[t] for t in own], plan) for own in numbers]
        found = {}
        for own, group in zip(numbers, groups, strict=True):
            for place, t in enumerate(own):
                found[t] = self._finish_task(members[t], group, place)
        descents = [d for group in groups for d in (group.view_descent, group.task_descent)]
        is_smooth = all(g.smoothed.is_converged for group in groups for g in group.graphs)
        if not is_smooth:
            warnings.warn("Smoothing had not converged; lower smoothing.", ConvergenceWarning, 2)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        for name in found[0]:
            setattr(self, name, [found[t][name] for t in range(len(found))])
        self.groups_ = numbers
        self.view_objectives_ = [group.view_descent.objectives for group in groups]
        self.task_objectives_ = [group.task_descent.objectives for group in groups]
        self.n_iter_ = max(descent.n_rounds for descent in descents)
        self.converged_ = is_smooth and all(descent.is_converged for descent in descents)
        return self

    def fit_predict(self, tasks: Sequence[Views] | Views, y: Any = None) -> list[np.ndarray]:
        """Fit, and return `labels_`."""
        return self.fit(tasks).labels_

    def predict(self, views: Views, task: int | None = None) -> np.ndarray:
        """Label new rows of one task, given in all its views, by a vote of their fitted neighbours.

        `task` is its number, and may be left out if there is only one. A row that equals a fitted
        one gets its label.
        """
        check_is_fitted(self)
        n_threads, n_tasks = check_n_jobs(self.n_jobs), len(self._voters)
        if task is None and n_tasks > 1:
            raise ValueError(f"The model has {n_tasks} tasks; say which one with task=NUMBER.")
        number = 0 if task is None else check_count("task", task, 0)
        if number >= n_tasks:
            raise ValueError(f"task={number}, but the fitted tasks are 0 to {n_tasks - 1}.")
        checked = check_task(views, f"task {number}", n_threads)
        self._voters[number].check(checked, number)
        return self._voters[number].vote(checked, n_threads)

    def _check_plan(self) -> TaskSettings:
        check_random_state(self.random_state)
        check_count("n_init", self.n_init)
        return TaskSettings(
            _optional_count("n_neighbors", self.n_neighbors),
            _optional_count("n_components", self.n_components),
            _optional_count("n_shared", self.n_shared, 0),
            Penalties(
                check_non_negative("lle_weight", self.lle_weight),
                check_above("ridge", self.ridge, 0),
                check_non_negative("coupling", self.coupling),
            ),
            check_above("smoothing", self.smoothing, 0),
            (check_count("max_iter", self.max_iter), check_non_negative("tol", self.tol)),
            check_n_jobs(self.n_jobs),
            Progress(check_verbose(self.verbose)),
        )

    def _finish_task(self, member: Member, group: Group, place: int) -> dict[str, Any]:
        """Its entries in the attributes that have one for each task."""
        graph, n_threads = group.graphs[place], check_n_jobs(self.n_jobs)
        labels = labels_by_kmeans(group.features[place], member.n_clusters, self)
        dtype = np.result_type(*(data.rows.dtype for data in member.task.values()))
        joint = group.view_descent.maps[place]
        view_maps: dict[Hashable, np.ndarray] = {
            name: times(member.projections[name].components, joint[own], n_threads)
            for name, own in columns_of(member.projections).items()
        }
        forms = {name: ViewForm.of(data) for name, data in member.task.items()}
        return {
            "labels_": labels[graph.points_of_rows],
            "view_embeddings_": graph.view_points.astype(dtype, copy=False),
            "task_embeddings_": group.task_points[place].astype(dtype)[graph.points_of_rows],
            "view_maps_": view_maps,
            "task_maps_": group.task_descent.maps[place],
            "_voters": Voters(forms, graph.route, graph.landmarks, graph.reaches, labels),
        }
