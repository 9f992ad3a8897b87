"""`BisectingKMeans`."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.arrays import working_type
from ..._base.inputs import check_features
from ..._base.parameters import (
    check_choice,
    check_count,
    check_flag,
    check_non_negative,
    check_verbose,
)
from ..._base.progress import Progress
from ..base import MeansClusterer
from ..queries import Query, Router
from ..restarts import ALGORITHMS, Settings
from .growth import STRATEGIES, grow_tree, leaves_of
from .routing import route


def _router(children: np.ndarray, centers: np.ndarray, leaves: np.ndarray) -> Router:
    return partial(
        route,
        children=children,
        centers=np.require(centers, working_type(centers.dtype), ["C", "A", "W"]),
        leaves=leaves,
    )


class BisectingKMeans(MeansClusterer):
    """k-means by repeated splits in two; a drop-in for `sklearn.cluster.BisectingKMeans`.

    A row's cluster is the leaf that it reaches by always taking the nearer child, which need not
    have the nearest centre. Fitting and predicting take time in proportion to log(n_clusters).

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"random", "k-means++"} or callable, default="random"
        How each split starts. A function `init(X, 2, random_state=...)` gets the cluster's rows.
    n_init : int, default=1
        The number of starts for each split; the one of least inertia is kept.
    random_state : int, RandomState, Generator or None, default=None
    max_iter : int, default=300
        The most iterations in one split.
    verbose : int, default=0
        If positive, show a progress bar on stderr.
    tol : float, default=1e-6
        A split ends when the two centres' squared moves sum to at most `tol` times the mean
        variance of the cluster's features.
    copy_x : bool, default=True
        Has no effect, since `X` is never modified.
    algorithm : {"auto", "lloyd", "elkan"}, default="auto"
        All give the same bits.
    bisecting_strategy : {"biggest_inertia", "largest_cluster", "largest_gain"}
        Which cluster is split next: that of most inertia (the default), that of most weight, or
        that whose split lowers the inertia most.
    metric : {"euclidean", "cosine"}, default="euclidean"
        As for `KMeans`.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres of the leaves, from left to right.
    labels_ : ndarray of shape (n_samples,)
        Equal to `predict(X)`.
    inertia_ : float
    node_children_ : ndarray of shape (2 * n_clusters - 1, 2)
        Each node's left and right child, or -1 for a leaf. Node 0 is the root, and split s, from 0,
        made nodes 2 s + 1 and 2 s + 2.
    node_centers_ : ndarray of shape (2 * n_clusters - 1, n_features)
    node_weights_, node_inertias_ : ndarray of shape (2 * n_clusters - 1,)
        The weight of a node's rows, and their inertia about its centre. "cosine" omits zero rows.
    leaf_nodes_ : ndarray of shape (n_clusters,)
        Each cluster's node.
    n_iter_ : int
        The iterations of the longest split.
    converged_ : bool
        Whether every split met `tol` within `max_iter`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.BisectingKMeans(3, random_state=0).fit([[0.0], [0.0], [10.0], [11.0]])
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [0.0, 10.0, 11.0]
    >>> model.node_weights_[0], model.node_inertias_[0]
    (np.float64(4.0), np.float64(110.75))
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-6,
        copy_x: bool = True,
        algorithm: str = "auto",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, dense or sparse, of shape (n_samples, n_features). `y` is ignored."""
        data, points, k = self._check_fit(X, sample_weight)
        check_flag("copy_x", self.copy_x)
        strategy = check_choice("bisecting_strategy", self.bisecting_strategy, STRATEGIES)
        settings = Settings(
            n_clusters=k,
            init=self._check_init(data, 2, allows_array=False),
            n_init=check_count("n_init", self.n_init),
            max_iter=check_count("max_iter", self.max_iter),
            tol=check_non_negative("tol", self.tol),
            algorithm=check_choice("algorithm", self.algorithm, ALGORITHMS),
            random_state=self.random_state,
        )
        with Progress(check_verbose(self.verbose)) as progress:
            tree = grow_tree(points, settings, strategy, progress)
        centers, inertias = tree.centers, tree.inertias
        labels, total = tree.labels, float(inertias[tree.leaves].sum())
        if points.is_spherical:
            router, leaves = _router(tree.children, centers, tree.leaves), centers[tree.leaves]
            query = Query(data, leaves.astype(np.float64), "cosine", points.n_threads, router)
            (labels, total), inertias = query.answer(), inertias / 2

        check_features(self, X, data.array, reset=True)
        self.cluster_centers_, self.labels_, self.inertia_ = centers[tree.leaves], labels, total
        self.node_children_, self.node_centers_ = tree.children, centers
        self.node_weights_, self.node_inertias_ = tree.weights, inertias
        self.leaf_nodes_, self.n_iter_, self.converged_ = tree.leaves, tree.n_iter, tree.converged
        self._warn_of_unused_clusters()
        return self

    def cut(self, n_clusters: int) -> np.ndarray:
        """For each cluster, its label when the tree had only `n_clusters` leaves.

        `model.cut(5)[model.labels_]` equals the labels of the same fit with `n_clusters=5`.
        """
        self._check_is_fitted()
        k, children = check_count("n_clusters", n_clusters), self.node_children_
        if k > len(self.leaf_nodes_):
            raise ValueError(f"n_clusters={k}, but the tree has {len(self.leaf_nodes_)} leaves.")
        labels = np.zeros(len(children), np.int32)
        labels[leaves_of(children, 2 * k - 1)] = np.arange(k)
        for node in np.flatnonzero(children[:, 0] >= 2 * k - 1):  # Parents come before children.
            labels[children[node]] = labels[node]
        return np.asarray(labels[self.leaf_nodes_])

    def _check_query(self, X: Any, sample_weight: Any = None) -> Query:
        query = super()._check_query(X, sample_weight)
        children, centers, leaves = self.node_children_, self.node_centers_, self.leaf_nodes_
        # The kernel trusts the tree, so one that was edited must not lead it outside the arrays.
        lefts, n_nodes = children[:, 0], 2 * len(query.centers) - 1
        is_sound = centers.shape == (n_nodes, query.centers.shape[1]) and len(lefts) == n_nodes
        if not (
            is_sound and ((lefts < 0) | (lefts > np.arange(n_nodes)) & (lefts < n_nodes - 1)).all()
        ):
            raise ValueError("cluster_centers_, node_centers_ and node_children_ are not one tree.")
        return query._replace(route=_router(children, centers, leaves))
