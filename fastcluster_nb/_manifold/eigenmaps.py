"""`LaplacianEigenmaps`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._base.inputs import Data, check_features
from .._base.parameters import check_choice, check_count, check_n_jobs
from .._engine.tall import times
from .affinities import (
    Weighting,
    between_rows,
    given_affinities,
    neighbour_affinities,
    symmetrise,
)
from .base import Embedder, check_spread
from .layout import lay_out
from .neighbourhoods import check_n_neighbors, find_neighbourhoods
from .products import product
from .solving.choice import check_laplacian_solving
from .spectra import laplacian_spectra, summarise

_USUAL_NEIGHBORS = 5, 15
# A new row's neighbours only approximate a fitted row's edges, and stretching magnifies the error.
# Among neighbour graphs, only tiny ones reach this bound.
_MOST_STRETCH = 2.0
_LEAST_SHRINKAGE = 1e-9  # A mean that shrinks further keeps nothing but rounding.


class LaplacianEigenmaps(Embedder):
    """Coordinates that vary as little as possible along the edges of a neighbour graph.

    Parameters
    ----------
    n_components : int, default=2
    n_neighbors : int or None, default=None
        As in scikit-learn's `SpectralEmbedding`, a row counts as one of its own. By default a tenth
        of the rows, but from 5 to 15.
    affinity : {"nearest_neighbors", "precomputed"}, default="nearest_neighbors"
        A precomputed matrix, dense or sparse, is averaged with its transpose, and its diagonal is
        ignored.
    weights : {"binary", "heat"}, default="binary"
        The edge to a neighbour at distance d weighs 1, or exp(-gamma d²).
    gamma : float or None, default=None
        For "heat". By default each row has its own, one over d² for its last neighbour.
    metric : str, default="euclidean"
        Any name that `pairwise_distances` takes.
    p : float or None, default=None
        For "minkowski".
    eigen_solver : {"auto", "arpack", "lobpcg", "amg", "dense"} or None, default=None
        "arpack" factorises, and "lobpcg" and "amg" both iterate. By default it goes by the graph.
    eigen_tol : float or "auto", default="auto"
        The angle that may be left between the embedding and the true one, as LOBPCG estimates it.
        "auto" is 1e-6 up to 4,096 rows, and 1e-4 above.
    random_state
        Accepted as in scikit-learn, with no effect: the start is fixed.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.
    verbose : int, default=0
        If positive, show progress bars on stderr.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        For a connected graph of degrees D, Yᵀ D Y = I, and each column's entry of largest magnitude
        is positive.
    eigenvalues_ : ndarray of shape (n_components,)
        Of the graph's largest part.
    affinity_matrix_ : sparse matrix or ndarray of shape (n_samples, n_samples)
        Of equal rows, only the first has edges.
    part_labels_ : ndarray of shape (n_samples,)
        Each row's connected part of the graph, numbered by falling size.
    n_neighbors_ : int or None
    n_iter_ : int
        LOBPCG's steps, or ARPACK's solves.
    converged_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np, fastcluster_nb as fc
    >>> turn = np.linspace(1, 3, 100) ** 2
    >>> spiral = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    >>> line = fc.LaplacianEigenmaps(1, n_neighbors=5).fit_transform(spiral)[:, 0]
    >>> bool(abs(np.corrcoef(line, turn)[0, 1]) > 0.95)
    True
    """

    def __init__(
        self,
        n_components: int = 2,
        n_neighbors: int | None = None,
        *,
        affinity: str = "nearest_neighbors",
        weights: str = "binary",
        gamma: float | None = None,
        metric: str = "euclidean",
        p: float | None = None,
        eigen_solver: str | None = None,
        eigen_tol: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.weights = weights
        self.gamma = gamma
        self.metric = metric
        self.p = p
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Embed `X`, of shape (n_samples, n_features), or (n_samples, n_samples) if precomputed."""
        solving, weighting = (
            check_laplacian_solving(self),
            Weighting.check(self.weights, self.gamma),
        )
        kind = check_choice("affinity", self.affinity, ("nearest_neighbors", "precomputed"))
        data = Data(X, None, solving.n_threads, False, accepts_sparse=kind == "precomputed")
        count, n, near = self._check_n_components(data), data.rows.n_rows, None
        with solving.progress as progress:
            progress.begin("graph", 1)
            if kind == "precomputed":
                affinity = symmetrise(given_affinities(data, is_square=True))
            else:
                k = self._check_n_neighbors(n)
                near = find_neighbourhoods(data, k, solving.n_threads, self.metric, self.p)
                check_spread(len(near.firsts))
                affinity = neighbour_affinities(near, weighting)
            progress.advance()
            solved = laplacian_spectra(affinity, count, solving)
        outcome = summarise(solved)
        self._publish(data, lay_out(solved, count), near.points_of_rows if near else np.arange(n))
        self._landmarks, self._weighting = near.landmarks if near else None, weighting
        self.affinity_matrix_ = between_rows(affinity, near.firsts, n) if near else affinity
        self.n_neighbors_ = near.landmarks.n_neighbors + 1 if near else None
        self.n_iter_, self.converged_ = outcome
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Place new rows at their neighbours' weighted mean, stretched by 1 / (1 - eigenvalue).

        A row that equals a fitted one gets its coordinates. If precomputed, `X` holds the
        affinities to the fitted rows, and a row with none goes to the origin.
        """
        check_is_fitted(self)
        if self._landmarks is not None:
            return super().transform(X)
        n_threads = check_n_jobs(self.n_jobs)
        data = Data(X, None, n_threads, is_reread=False, accepts_sparse=True)
        graph = given_affinities(data, is_square=False)
        check_features(self, X, data.array, reset=False)
        degrees = graph.sum(axis=1)[:, None]
        multiply = product if sparse.issparse(graph) else times
        placed = multiply(graph, self._stretched(), n_threads) / np.where(degrees > 0, degrees, 1)
        return placed.astype(data.rows.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = inputs.sparse = self.affinity == "precomputed"
        return tags

    def _check_n_neighbors(self, n_rows: int) -> int:
        if self.n_neighbors is None:
            return min(int(np.clip(n_rows // 10, *_USUAL_NEIGHBORS)), n_rows) - 1
        k = check_count("n_neighbors", self.n_neighbors, 2, "None or ")
        return check_n_neighbors(k, True, n_rows)

    def _stretched(self) -> np.ndarray:
        """An eigenvector is 1 / (1 - eigenvalue) times its mean over each node's neighbours."""
        coordinates, parts, centers, values = self._layout
        shrinkages = 1 - values
        if self._landmarks is not None:
            shrinkages = np.maximum(shrinkages, 1 / _MOST_STRETCH)
        stretches = 1 / np.where(np.abs(shrinkages) > _LEAST_SHRINKAGE, shrinkages, 1)
        return coordinates * stretches[parts] + (centers * (1 - stretches))[parts]

    def _weigh(
        self, data: Data, distances: np.ndarray, neighbours: np.ndarray, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = self._weighting.of(distances, is_relative=True) * (neighbours >= 0)
        return weights / weights.sum(axis=1, keepdims=True), self._stretched()
