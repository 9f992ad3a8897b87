"""`LocallyLinearEmbedding`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.inputs import Data
from .._base.parameters import (
    check_choice,
    check_count,
    check_n_jobs,
    check_non_negative,
    check_verbose,
)
from .._base.progress import Progress
from .._base.randomness import check_random_state
from .alignment import METHODS, alignment_spectra
from .base import Embedder, check_spread
from .layout import lay_out
from .neighbourhoods import check_n_neighbors, find_neighbourhoods
from .reconstruction import reconstruction_weights
from .solving.choice import SOLVERS, Solving
from .spectra import reconstruction_spectra, summarise

_SEARCHES = ("auto", "brute", "kd_tree", "ball_tree")


class LocallyLinearEmbedding(Embedder):
    """Coordinates in which each row is the same mix of its neighbours as it is in the data.

    Parameters
    ----------
    n_neighbors : int, default=5
        Distinct rows besides the row itself. 10 to 15 suit large data better.
    n_components : int, default=2
    reg : float, default=1e-3
        This share of its trace is added to the diagonal of each row's local Gram matrix.
    eigen_solver : {"auto", "arpack", "lobpcg", "dense"}, default="auto"
        "arpack" factorises and "lobpcg" iterates. "auto" chooses by the graph.
    tol : float, default=1e-6
        The angle that may be left between the embedding and the true one, as LOBPCG estimates it.
    max_iter : int, default=100
        The most restarts of ARPACK. LOBPCG may take 50 steps for each.
    method : {"standard", "modified", "ltsa", "hessian"}, default="standard"
        "modified" keeps several mixes for each row, and "ltsa" aligns the rows' tangent spaces.
        As in scikit-learn, "hessian" gives the embedding of "ltsa".
    modified_tol : float, default=1e-12
        For "modified", a reflection whose normal is no longer than this is left out.
    hessian_tol, neighbors_algorithm, random_state
        Accepted as in scikit-learn, with no effect: the search is exact and the start is fixed.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.
    verbose : int, default=0
        If positive, show progress bars on stderr.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        For a connected graph, the columns are orthonormal over the distinct rows, and each one's
        entry of largest magnitude is positive.
    eigenvalues_ : ndarray of shape (n_components,)
        Of the graph's largest part.
    reconstruction_error_ : float
        The sum of the squares of (I - W) Y over the distinct rows, or another method's cost.
    part_labels_ : ndarray of shape (n_samples,)
        Each row's connected part of the graph, numbered by falling size.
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
    >>> line = fc.LocallyLinearEmbedding(n_components=1).fit_transform(spiral)
    >>> bool((np.diff(line[:, 0]) > 0).all())
    True
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        n_components: int = 2,
        *,
        reg: float = 1e-3,
        eigen_solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 100,
        method: str = "standard",
        hessian_tol: float = 1e-4,
        modified_tol: float = 1e-12,
        neighbors_algorithm: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.method = method
        self.hessian_tol = hessian_tol
        self.modified_tol = modified_tol
        self.neighbors_algorithm = neighbors_algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Embed `X`, of shape (n_samples, n_features). `y` is ignored."""
        n_threads, reg = check_n_jobs(self.n_jobs), check_non_negative("reg", self.reg)
        method = check_choice("method", self.method, METHODS)
        modified_tol = check_non_negative("modified_tol", self.modified_tol)
        check_choice("neighbors_algorithm", self.neighbors_algorithm, _SEARCHES)
        check_random_state(self.random_state)
        solving = Solving(
            check_choice("eigen_solver", self.eigen_solver, SOLVERS),
            check_non_negative("tol", self.tol),
            check_count("max_iter", self.max_iter),
            n_threads,
            Progress(check_verbose(self.verbose)),
        )
        data = Data(X, None, n_threads, is_reread=False)
        count = self._check_n_components(data)
        k = check_n_neighbors(check_count("n_neighbors", self.n_neighbors), False, data.rows.n_rows)
        with solving.progress as progress:
            progress.begin("neighbours", 1)
            near = find_neighbourhoods(data, k, n_threads)
            progress.advance()
            check_spread(len(near.firsts))
            graph = near.landmarks.X, near.indices
            if method == "standard":
                solved = reconstruction_spectra(*graph, reg, count, solving)
            else:
                solved = alignment_spectra(*graph, method, reg, modified_tol, count, solving)
        outcome, layout = summarise(solved), lay_out(solved, count)
        self._publish(data, layout, near.points_of_rows)
        self._landmarks, self._reg, (self.n_iter_, self.converged_) = near.landmarks, reg, outcome
        shares = np.bincount(layout.parts) / len(layout.parts)
        self.reconstruction_error_ = float((layout.values.sum(axis=1) * shares**2).sum())
        return self

    def _weigh(
        self, data: Data, distances: np.ndarray, neighbours: np.ndarray, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self._landmarks is not None
        X, points = data.as_floats(), self._landmarks.X
        weights = reconstruction_weights(X, points, neighbours, self._reg, n_threads)
        return weights, self._layout.coordinates
