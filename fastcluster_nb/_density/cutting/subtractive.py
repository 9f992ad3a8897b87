"""`SubtractiveClustering`."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.arrays import as_floats
from ..._base.distinct import find_distinct
from ..._base.parameters import check_above, check_fraction, is_auto
from ..._base.running import progress_of
from ..._engine.budget import require_memory
from ..._engine.mpi import joined
from .base import PeakCutter
from .subtraction import DEFAULT_RADIUS, DEFAULT_SQUASH, Cutting, Subtraction

_RADIUS_RANGE = 1e-50, 1e50


class SubtractiveClustering(PeakCutter):
    """Chiu's subtractive clustering, as in MATLAB's `subclust`.

    Features are scaled to [0, 1], and a row's potential is the sum of exp(-4 (distance / radius)²)
    over all rows. The row of highest potential becomes a centre, the potential about it is lowered,
    and so on.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Take so many peaks, whatever their potential. By default the two ratios decide.
    radius : float, array of shape (n_features,) or "auto", default=0.5
        As a share of each feature's range. "auto" tries 24 radii.
    squash_factor : float, default=1.25
        The potential is lowered within this multiple of the radius.
    accept_ratio, reject_ratio : float, default=0.5 and 0.15
        A peak above the first of these shares of the first peak is a centre, and one at the second
        or below is not. One between must be far enough from the others. Make them equal for a plain
        threshold.
    bounds : array of shape (2, n_features) or None, default=None
        The least and the greatest values to scale by; by default those of the data.
    verbose : int, default=0
        If positive, show progress bars on stderr.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        In the order in which they were taken.
    center_indices_ : ndarray of shape (n_clusters_,)
    center_potentials_ : ndarray of shape (n_clusters_,)
        What was left of each one's potential when it was taken.
    potentials_ : ndarray of shape (n_samples,)
        Before any was lowered; 0 for a row of no weight.
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    radius_ : float or ndarray of shape (n_features,)
    sigmas_ : ndarray of shape (n_features,)
        The deviation of a row's Gaussian, in the data's units.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.SubtractiveClustering().fit([[0], [1], [2.5], [10], [11]])
    >>> model.cluster_centers_.ravel().tolist(), model.potentials_.round(2).tolist()
    ([1.0, 11.0], [2.31, 2.62, 2.18, 1.88, 1.88])
    """

    _cure = "the radius is too large"

    def __init__(
        self,
        n_clusters: int | None = None,
        radius: Any = DEFAULT_RADIUS,
        *,
        squash_factor: float = DEFAULT_SQUASH,
        accept_ratio: float = 0.5,
        reject_ratio: float = 0.15,
        bounds: ArrayLike | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.radius = radius
        self.squash_factor = squash_factor
        self.accept_ratio = accept_ratio
        self.reject_ratio = reject_ratio
        self.bounds = bounds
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
        """Cluster `X`, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        With `comm`, an mpi4py communicator, `X` is this rank's rows. Attributes with an entry per
        row cover those, and row numbers count through the ranks in order.
        """
        with joined(comm) as ranks, progress_of(self, ranks) as progress:
            own, data, cube, k = self._check_fit(X, sample_weight, ranks)
            rows, cutting = data.rows, self._check_cutting(k)
            radii = self._check_radii(rows.n_features)
            require_memory(rows.n_rows * rows.n_features * 40, "The working copies of X")
            placed = cube.place(data.as_floats())
            firsts, weights, points_of_rows, _ = find_distinct(placed, rows.weights)
            placed = placed.take(firsts, axis=0)
            points = placed if radii is None else placed / radii
            method = Subtraction(points, weights, cutting, data.n_threads, progress, ranks)
            radius = method.search()[0] if radii is None else 1.0
            potentials = method.potentials(radius)
            peaks = method.peaks(potentials, radius)
            centers, radii = rows.take(firsts[peaks.indices]), radius if radii is None else radii
            if self.bounds is not None:
                centers = np.clip(centers, *np.asarray(self.bounds, np.float64))
            self._publish(own, centers, radii * cube.spans, peaks)
        self.center_indices_, self.radius_ = firsts[peaks.indices], radii
        self.potentials_ = np.append(potentials, 0)[points_of_rows[own.rows.span]]
        self.sigmas_ = radii * cube.spans / math.sqrt(8)
        return self

    def _check_cutting(self, k: int | None) -> Cutting:
        accept = check_fraction("accept_ratio", self.accept_ratio)
        reject = check_fraction("reject_ratio", self.reject_ratio)
        if not reject <= accept < 1:
            raise ValueError(
                f"Expected reject_ratio <= accept_ratio < 1; got {reject} and {accept}."
            )
        squash = check_above("squash_factor", self.squash_factor, 0)
        return Cutting(k, float(np.clip(squash, *_RADIUS_RANGE)), accept, reject)

    def _check_radii(self, d: int) -> Any:
        if is_auto(self.radius):
            return None
        if np.ndim(self.radius):
            radii: Any = as_floats(self.radius, "radius", (d,)).copy()
        else:
            radii = check_above("radius", self.radius, 0, "'auto', an array or ")
        if not _RADIUS_RANGE[0] <= np.min(radii) <= np.max(radii) <= _RADIUS_RANGE[1]:
            raise ValueError(f"radius must lie from 1e-50 to 1e50; got {self.radius!r}.")
        return radii
