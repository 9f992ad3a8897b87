"""`DensityPeaks`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.centers import Clusterer, check_n_clusters, warn_of_few_clusters
from ..._base.inputs import Data, check_feature_names, check_features
from ..._base.parameters import (
    check_above,
    check_choice,
    check_count,
    check_fraction,
    check_n_jobs,
    check_non_negative,
)
from ..._base.running import agree_on, progress_of
from ..._distances.catalogue import PRECOMPUTED, Metric, check_named_metric, is_precomputed
from ..._distances.given import Precomputed
from ..._engine.mpi import joined
from ..._engine.ranks import Ranks
from .centers import Choice, choose_centers, spread_labels
from .densities import KERNELS, DensitySettings
from .fitted import Fitted, prepare_matrix, prepare_rows
from .graph import DecisionGraph, build_graph


def _check_metric(metric: Any, p: Any) -> Metric | None:
    if is_precomputed(metric, p):
        return None
    return check_named_metric(metric, p, f"{PRECOMPUTED!r} or ")


def _check_data(
    X: Any, sample_weight: Any, metric: Metric | None, n_threads: int, ranks: Ranks
) -> tuple[Any, Any, slice]:
    """All rows or the precomputed matrix, the array behind that, and this rank's rows in it."""
    if metric:
        share = Data(X, sample_weight, n_threads, is_reread=False, ranks=ranks)
        check_feature_names(X, share.array)
        return (data := share.gathered()), data.array, share.rows.span
    if ranks.size > 1:
        raise ValueError("With comm, X must hold rows; a precomputed matrix is not split.")
    given = Precomputed(X, n_threads, is_square=True)
    check_feature_names(X, given.matrix)
    return given, given.matrix, slice(0, len(given.matrix))


def _check_choice(
    n_rows: int, n_clusters: Any, min_density: Any, min_delta: Any, indices: Any
) -> Choice | np.ndarray:
    choice = Choice(
        None if n_clusters is None else check_n_clusters(n_clusters, n_rows),
        None if min_density is None else check_non_negative("min_density", min_density, "None or "),
        None if min_delta is None else check_non_negative("min_delta", min_delta, "None or "),
    )
    if indices is None:
        return choice
    if any(part is not None for part in choice):
        raise ValueError(
            "center_indices cannot be given with n_clusters, min_density or min_delta."
        )
    rows = np.array(indices)
    if not (
        rows.ndim == 1
        and len(rows)
        and rows.dtype.kind in "iu"
        and 0 <= rows.min() <= rows.max() < n_rows
    ):
        raise ValueError(f"center_indices must list rows from 0 to {n_rows - 1}; got {indices!r}.")
    return rows.astype(np.int64)


class DensityPeaks(Clusterer):
    """Clustering by density peaks: a centre is dense, and far from any denser row.

    Every other row joins the cluster of its nearest denser row. `select_centers` chooses other
    centres on a fitted model.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Take so many rows of the greatest density x delta. With this, the two thresholds and
        `center_indices` all None, the centres are found from the decision graph.
    kernel : {"gaussian", "cutoff", "knn"}, default="gaussian"
        A row's density is the sum of exp(-(distance / cutoff)²) over the other rows, their number
        within the cutoff, or one over the mean distance to the nearest `n_neighbors`.
    cutoff : float or None, default=None
        By default the distance within which `neighbor_fraction` of all pairs lie. For "knn" it
        serves only the halo, and is by default the median distance to the last neighbour.
    neighbor_fraction : float from 0 to 1, default=0.02
    n_neighbors : int, default=30
    min_density, min_delta : float or None, default=None
        Centres are above both, but for the densest row, which is always one.
    center_indices : array of int or None, default=None
        The rows to take as centres, in the order of their labels.
    metric : str, default="euclidean"
        Any name that `pairwise_distances` takes, or "precomputed" for a symmetric matrix.
    p : float or None, default=None
        For "minkowski".
    verbose : int, default=0
        If positive, show progress bars on stderr.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    density_ : ndarray of shape (n_samples,)
    delta_ : ndarray of shape (n_samples,)
        The distance to the parent. The densest row has the largest of the others.
    parent_ : ndarray of shape (n_samples,)
        The nearest denser row, or -1. Of equal densities, the earlier row counts as the denser.
    cutoff_ : float
    center_indices_ : ndarray of shape (n_clusters_,)
        By falling density, unless they were given.
    cluster_centers_ : ndarray of shape (n_clusters_, n_features), or None if precomputed
    n_clusters_ : int
    labels_ : ndarray of shape (n_samples,)
    halo_ : ndarray of bool, of shape (n_samples,)
        The rows that are less dense than their cluster's border with another. They keep their
        labels.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.DensityPeaks(2, cutoff=1.5).fit([[0], [1], [2.5], [10], [11]])
    >>> model.center_indices_.tolist(), model.delta_.tolist()
    ([1, 3], [1.0, 9.0, 1.5, 9.0, 1.0])
    >>> model.select_centers(3).labels_.tolist()
    [1, 0, 0, 2, 2]
    """

    _first_row = 0
    _point_labels: np.ndarray | None = None

    def __init__(
        self,
        n_clusters: int | None = None,
        kernel: str = "gaussian",
        cutoff: float | None = None,
        neighbor_fraction: float = 0.02,
        *,
        n_neighbors: int = 30,
        min_density: float | None = None,
        min_delta: float | None = None,
        center_indices: ArrayLike | None = None,
        metric: str = "euclidean",
        p: float | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.cutoff = cutoff
        self.neighbor_fraction = neighbor_fraction
        self.n_neighbors = n_neighbors
        self.min_density = min_density
        self.min_delta = min_delta
        self.center_indices = center_indices
        self.metric = metric
        self.p = p
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        comm: Any = None,
    ) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed.

        `y` is ignored. `sample_weight` is not negative; integers act as repeats.
        With `comm`, an mpi4py communicator, `X` is this rank's rows. Attributes with an entry per
        row cover those, and row numbers count through the ranks in order.
        """
        with joined(comm) as ranks, progress_of(self, ranks) as progress:
            n_threads, metric = check_n_jobs(self.n_jobs), _check_metric(self.metric, self.p)
            settings = self._check_settings()
            agree_on(self, ranks)
            data, array, own = _check_data(X, sample_weight, metric, n_threads, ranks)
            choice = _check_choice(
                len(array), self.n_clusters, self.min_density, self.min_delta, self.center_indices
            )
            if metric is None:
                fitted, cloud, unit = prepare_matrix(data, sample_weight, n_threads, progress)
            else:
                fitted, cloud, unit = prepare_rows(metric, data, n_threads, progress, ranks)
            graph = build_graph(cloud, settings, unit)
            if len(fitted.heavy) < len(fitted.firsts):  # Break their ties as `predict` does.
                weightless = np.delete(np.arange(len(fitted.firsts)), fitted.heavy)
                nearest = fitted.nearest(metric, data, fitted.heavy, n_threads)[1]
                graph.parent[weightless] = fitted.heavy[nearest[fitted.firsts[weightless]]]
            chosen = self._choose(fitted, graph, choice, metric, None if metric else data, own)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, array, reset=True)
        self.__dict__.update(chosen)
        firsts, points = fitted.firsts, fitted.points_of_rows
        self._fitted, self._graph, self.cutoff_ = fitted, graph, graph.cutoff
        self._metric = self.metric, self.p
        delta, parent = np.zeros(len(points)), firsts[points]
        delta[firsts], parent[firsts] = (
            graph.delta,
            np.where(graph.parent < 0, -1, firsts[graph.parent]),
        )
        self.density_, self.delta_, self.parent_ = (
            graph.density[points[own]],
            delta[own],
            parent[own],
        )
        self._first_row = own.start
        return self

    def select_centers(
        self,
        n_clusters: int | None = None,
        *,
        min_density: float | None = None,
        min_delta: float | None = None,
        center_indices: ArrayLike | None = None,
        X: ArrayLike | None = None,
    ) -> Self:
        """Choose the centres again, as the parameters of these names would, in O(n_samples) time.

        The labels and the halo follow. The parameters stay as they are. `X` is needed only with
        `center_indices` and a precomputed matrix, which the model does not keep.
        """
        self._check_is_fitted()
        choice = _check_choice(
            len(self._fitted.points_of_rows), n_clusters, min_density, min_delta, center_indices
        )
        given = None
        if center_indices is not None and self._fitted.X is None:
            if X is None or np.shape(X) != (len(self.labels_),) * 2:
                raise ValueError("With a precomputed matrix, center_indices needs it again as X.")
            given = Precomputed(X, check_n_jobs(self.n_jobs), is_square=True)
        metric = _check_metric(*self._metric)
        own = slice(self._first_row, self._first_row + len(self.labels_))
        self.__dict__.update(self._choose(self._fitted, self._graph, choice, metric, given, own))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of each row's nearest fitted row, the first among equals.

        If precomputed, `X` holds the distances to the fitted rows.
        """
        self._check_is_fitted()
        n_threads, fitted = check_n_jobs(self.n_jobs), self._fitted
        metric = _check_metric(*self._metric)
        query: Any = (
            Data(X, None, n_threads, False)
            if metric
            else Precomputed(X, n_threads, is_square=False)
        )
        query.check_values()
        check_features(self, X, query.array if metric else query.matrix, reset=False)
        nearest = fitted.nearest(metric, query, fitted.heavy, n_threads)[1]
        if self._point_labels is None:
            return self.labels_[fitted.firsts[fitted.heavy[nearest]]]
        return self._point_labels[fitted.heavy[nearest]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed(self.metric)
        return tags

    def _check_settings(self) -> DensitySettings:
        return DensitySettings(
            check_choice("kernel", self.kernel, KERNELS),
            None if self.cutoff is None else check_above("cutoff", self.cutoff, 0),
            check_fraction("neighbor_fraction", self.neighbor_fraction),
            check_count("n_neighbors", self.n_neighbors),
        )

    def _choose(
        self,
        fitted: Fitted,
        graph: DecisionGraph,
        choice: Choice | np.ndarray,
        metric: Metric | None,
        given: Any,
        own: slice,
    ) -> dict[str, Any]:
        """The attributes that depend on the centres."""
        labels = np.full(len(graph.density), -1, np.int32)
        if isinstance(choice, Choice):
            centers = choose_centers(graph, choice)
            rows, labels[centers] = fitted.firsts[centers], np.arange(len(centers))
            if (choice.min_density, choice.min_delta) == (None, None):
                warn_of_few_clusters(len(centers), choice.n_clusters or 0, stacklevel=3)
        else:
            rows, centers = choice, fitted.points_of_rows[choice]
            self._label_near_centers(fitted, graph, centers, metric, given, labels)
        halo = spread_labels(graph, labels)
        return {
            "center_indices_": rows,
            "cluster_centers_": None if fitted.X is None else fitted.X[centers],
            "n_clusters_": len(centers),
            "labels_": labels[fitted.points_of_rows[own]],
            "halo_": halo[fitted.points_of_rows[own]],
            # `predict` needs those of other ranks too.
            "_point_labels": labels if own != slice(0, len(fitted.points_of_rows)) else None,
        }

    def _label_near_centers(
        self,
        fitted: Fitted,
        graph: DecisionGraph,
        centers: np.ndarray,
        metric: Metric | None,
        given: Any,
        labels: np.ndarray,
    ) -> None:
        """Label given centres, and the points that are nearer to one than to their parents."""
        ranks, n_threads = np.full(len(labels), -1), check_n_jobs(self.n_jobs)
        ranks[graph.order] = np.arange(len(graph.order))
        if ranks[centers].min() < 0 or len(np.unique(centers)) < len(centers):
            raise ValueError("center_indices must name distinct rows of positive weight.")
        by_density = np.argsort(ranks[centers])
        query = given or Data(fitted.X, None, n_threads)
        distances, nearest = fitted.nearest(metric, query, centers[by_density], n_threads)
        n = len(distances)
        is_nearer = (distances < graph.delta[:n]) | (graph.parent[:n] < 0)
        labels[:n][is_nearer] = by_density[nearest[is_nearer]]
        labels[centers] = np.arange(len(centers))
