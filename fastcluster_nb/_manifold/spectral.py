"""`SpectralClustering`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from .._base.centers import check_n_clusters
from .._base.inputs import Data, check_feature_names, check_features
from .._base.parameters import check_choice, check_count
from .._distances.pairwise import pairwise_distances
from .._engine.blas import one_blas_thread
from .._engine.budget import require_memory
from .affinities import (
    BYTES_PER_CELL,
    Weighting,
    between_rows,
    given_affinities,
    nearest_in_matrix,
    neighbour_affinities,
    symmetrise,
)
from .labelling import (
    labels_by_kmeans,
    labels_by_pivots,
    labels_by_rotation,
    lowest_of_all,
    warn_of_loose_parts,
)
from .neighbourhoods import find_neighbourhoods
from .solving.choice import check_laplacian_solving
from .spectra import laplacian_spectra, summarise

_GIVEN = ("precomputed", "precomputed_nearest_neighbors")
_ROUNDINGS = {"cluster_qr": labels_by_pivots, "discretize": labels_by_rotation}


class SpectralClustering(ClusterMixin, BaseEstimator):
    """k-means on the lowest eigenvectors of a graph's normalised Laplacian.

    Parameters
    ----------
    n_clusters : int, default=8
    n_components : int or None, default=None
        The number of eigenvectors, the constant one included; by default `n_clusters`.
    affinity : str or callable, default="auto"
        "nearest_neighbors", "precomputed", "precomputed_nearest_neighbors" for a matrix of
        distances, or a kernel of scikit-learn's `pairwise_kernels`, which takes n x n memory.
        "auto" is "nearest_neighbors", unless `gamma` is given with binary weights: then "rbf".
    n_neighbors : int, default=10
        A row counts as one of its own. With fewer rows than this, all are neighbours.
    gamma : float or None, default=None
        For "heat" weights, as in `LaplacianEigenmaps`, or for a kernel, where None is 1.
    degree, coef0, kernel_params
        For a kernel, as in scikit-learn.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
    n_init : int, default=10
    random_state : int, RandomState, Generator or None, default=None
        These two are for k-means.
    weights, metric, p, eigen_solver, eigen_tol, n_jobs, verbose
        As for `LaplacianEigenmaps`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    embedding_ : ndarray of shape (n_samples, n_components)
        What was clustered.
    affinity_matrix_ : sparse matrix or ndarray of shape (n_samples, n_samples)
        In a neighbour graph, only the first of equal rows has edges.
    n_iter_ : int
    converged_ : bool
        Both are the eigensolver's.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from sklearn.datasets import make_circles
    >>> X, ring = make_circles(500, factor=0.5, noise=0.04, random_state=0)
    >>> labels = fc.SpectralClustering(2, random_state=0).fit_predict(X)
    >>> len(set(zip(labels, ring)))
    2
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Any = None,
        n_init: int = 10,
        gamma: float | None = None,
        affinity: Any = "auto",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        weights: str = "binary",
        metric: str = "euclidean",
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.weights = weights
        self.metric = metric
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), or square if precomputed."""
        solving, kind = check_laplacian_solving(self), self._check_affinity()
        check_choice("assign_labels", self.assign_labels, ("kmeans", *_ROUNDINGS))
        check_count("n_init", self.n_init)
        data = Data(X, None, solving.n_threads, False, accepts_sparse=kind != "nearest_neighbors")
        check_feature_names(X, data.array)
        data.check_values()
        count = k = check_n_clusters(self.n_clusters, data.rows.n_rows)
        if self.n_components is not None:
            count = check_count("n_components", self.n_components, alternative="None or ")
        with solving.progress as progress:
            progress.begin("graph", 1)
            affinity, shown, points_of_rows = self._build_graph(kind, data, solving.n_threads)
            progress.advance()
            solved = laplacian_spectra(affinity, count, solving, counts_parts=True)
        outcome, vectors = summarise(solved), lowest_of_all(solved, count, affinity)
        warn_of_loose_parts(solved, k, affinity)
        if self.assign_labels == "kmeans" or len(vectors) < k:
            labels = labels_by_kmeans(vectors, k, self)
        else:
            labels = _ROUNDINGS[self.assign_labels](vectors)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, data.array, reset=True)
        self.labels_, self.affinity_matrix_ = labels[points_of_rows].astype(np.int32), shown
        self.embedding_ = vectors.astype(data.rows.dtype, copy=False)[points_of_rows]
        self.n_iter_, self.converged_ = outcome
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = self.affinity in _GIVEN
        inputs.sparse = self._kind() != "nearest_neighbors"
        return tags

    def _kind(self) -> Any:
        if self.affinity != "auto":
            return self.affinity
        return "nearest_neighbors" if self.gamma is None or self.weights == "heat" else "rbf"

    def _check_affinity(self) -> Any:
        if not callable(self.affinity):
            kinds = ("auto", "nearest_neighbors", *_GIVEN, *sorted(kernel_metrics()))
            check_choice("affinity", self.affinity, kinds, "a callable or ")
        return self._kind()

    def _build_graph(self, kind: Any, data: Data, n_threads: int) -> tuple[Any, Any, np.ndarray]:
        """The graph, the same as `affinity_matrix_`, and each row's node."""
        n, weighting = data.rows.n_rows, Weighting.check(self.weights, self.gamma)
        k = min(check_count("n_neighbors", self.n_neighbors, 2), n) - 1
        if kind == "nearest_neighbors":
            near = find_neighbourhoods(data, k, n_threads, self.metric, self.p)
            graph = neighbour_affinities(near, weighting)
            return graph, between_rows(graph, near.firsts, n), near.points_of_rows
        if kind == "precomputed_nearest_neighbors":
            graph, firsts, nodes = nearest_in_matrix(data, k, weighting)
            return graph, between_rows(graph, firsts, n), nodes
        if kind != "precomputed":
            data = Data(self._kernel(kind, data), None, n_threads, name="The kernel matrix")
        return symmetrise(given_affinities(data, is_square=True)), data.array, np.arange(n)

    def _kernel(self, kind: Any, data: Data) -> np.ndarray:
        n, gamma = data.rows.n_rows, self.gamma or 1.0
        require_memory(n * n * BYTES_PER_CELL, f"A kernel matrix of {n:,} rows")
        X = data.array.astype(np.float64)  # A copy, which SciPy may sort in place.
        if kind == "rbf" and isinstance(X, np.ndarray):  # Exact, also far from zero.
            matrix = pairwise_distances(X, metric="sqeuclidean", n_jobs=self.n_jobs)
            matrix *= -gamma
            return np.exp(matrix, out=matrix)
        parameters = dict(self.kernel_params or {})
        if callable(kind):
            return pairwise_kernels(X, metric=kind, **parameters)
        parameters |= {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        with one_blas_thread():
            return pairwise_kernels(X, metric=kind, filter_params=True, **parameters)
