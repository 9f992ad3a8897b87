"""`MountainClustering`."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.parameters import (
    check_above,
    check_choice,
    check_count,
    check_fraction,
    check_verbose,
)
from ..._base.progress import Progress
from ..._engine.budget import require_memory
from .base import PeakCutter
from .heights import mountain_heights
from .peeling import Acceptance, Bump, as_panels, peel
from .scaling import UnitCube

_MOST_NODES = 1 << 20


class MountainClustering(PeakCutter):
    """Yager and Filev's mountain method, whose centres are nodes of a grid.

    Features are scaled to [0, 1], and a node's potential is the sum of exp(-alpha x distance) over
    the rows. The highest node becomes a centre, its potential times exp(-beta x distance) is taken
    from all, and so on. The time is linear in the rows, and exponential in the features.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Take so many peaks, whatever their potential. By default `threshold` decides.
    grid_size : int or array of shape (n_features,), default=10
        The nodes along each feature, both ends included. A constant feature has one. A grid of over
        2**20 nodes is refused.
    alpha, beta : float, default=5.4
    threshold : float from 0 to 1, default=0.15
        A peak below this share of the first ends the search.
    kernel : {"exponential", "gaussian"}, default="exponential"
        "gaussian" squares the distances.
    bounds : array of shape (2, n_features) or None, default=None
        The least and the greatest values to scale by; by default those of the data.
    verbose : int, default=0
        If positive, show a progress bar on stderr.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        In the order in which they were taken.
    center_potentials_ : ndarray of shape (n_clusters_,)
        What was left of each one's potential when it was taken.
    potentials_ : ndarray of shape (n_nodes,)
        Before any was lowered.
    nodes_ : ndarray of shape (n_nodes, n_features)
        The last feature varies fastest.
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.MountainClustering(2).fit([[0], [1], [2], [8], [9]])
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.tolist()
    ([1.0, 8.0], [0, 0, 0, 1, 1])
    """

    _cure = "the grid is too coarse or beta too small"

    def __init__(
        self,
        n_clusters: int | None = None,
        grid_size: Any = 10,
        *,
        alpha: float = 5.4,
        beta: float = 5.4,
        threshold: float = 0.15,
        kernel: str = "exponential",
        bounds: ArrayLike | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.grid_size = grid_size
        self.alpha = alpha
        self.beta = beta
        self.threshold = threshold
        self.kernel = kernel
        self.bounds = bounds
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        """
        _, data, cube, k = self._check_fit(X, sample_weight)
        n_threads = data.n_threads
        is_gaussian = check_choice("kernel", self.kernel, ("exponential", "gaussian")) == "gaussian"
        bump = Bump.of(check_above("alpha", self.alpha, 0), is_gaussian)
        removal = Bump.of(check_above("beta", self.beta, 0), is_gaussian)
        floor = math.nextafter(check_fraction("threshold", self.threshold), 0)
        sizes, varies = self._check_sizes(cube), ~cube.is_constant
        require_memory(math.prod(sizes) * (data.rows.n_features + 4 * len(sizes)) * 8, "The grid")
        steps = np.indices(sizes).reshape(len(sizes), math.prod(sizes)).T / (np.array(sizes) - 1)
        panels = as_panels(steps)
        with Progress(check_verbose(self.verbose)) as progress:
            heights = mountain_heights(data.rows, cube, panels, bump, n_threads, progress)[
                : len(steps)
            ]
        if not heights.any():
            raise ValueError(f"With alpha={self.alpha}, no row reaches a node of the grid.")
        test = Acceptance() if k else Acceptance(floor, floor)
        peaks = peel(panels, heights, removal, test, k or math.inf, n_threads)

        heaviest = np.array([data.rows.weights.argmax() if len(data.rows.weights) else 0])
        nodes = data.rows.take(heaviest).repeat(len(steps), axis=0)  # For the constant features.
        nodes[:, varies] = cube.lows[varies] + steps * cube.spans[varies]
        self._publish(data, nodes[peaks.indices], cube.spans, peaks)
        self.nodes_, self.potentials_ = nodes, heights
        return self

    def _check_sizes(self, cube: UnitCube) -> list[int]:
        """For the features that are not constant."""
        d, given = len(cube.lows), self.grid_size
        if np.ndim(given) and np.shape(given) != (d,):
            raise ValueError(
                f"grid_size has shape {np.shape(given)}; expected one number or ({d},)."
            )
        sizes = [
            check_count("grid_size", size, 2) for size in (given if np.ndim(given) else [given] * d)
        ]
        sizes = [
            size
            for size, is_constant in zip(sizes, cube.is_constant, strict=True)
            if not is_constant
        ]
        if math.prod(sizes) > _MOST_NODES:
            digits = sum(map(math.log10, sizes))
            raise ValueError(
                f"The grid is too large: {len(sizes)} features make 10^{digits:.1f} nodes, and the "
                f"limit is {_MOST_NODES:,}. Lower grid_size, or use SubtractiveClustering, which "
                "needs no grid."
            )
        return sizes
