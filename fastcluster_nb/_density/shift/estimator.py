"""`MeanShift`."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.arrays import as_floats, as_matrix
from ..._base.centers import Clusterer
from ..._base.inputs import (
    Data,
    check_centers,
    check_feature_names,
    check_features,
    check_resolvable,
)
from ..._base.parameters import (
    check_above,
    check_choice,
    check_count,
    check_flag,
    check_n_jobs,
    check_verbose,
)
from ..._base.progress import Progress
from ..._engine.metrics import Euclidean
from ..cloud import Cloud
from .bandwidth import DEFAULT_QUANTILE, bandwidth_of, distinct_cloud
from .climbing import KERNELS, Climber
from .modes import climb_from_bins, label_rows, merge_ends


class _Landscape(NamedTuple):
    """What a model keeps in order to let new rows climb."""

    points: np.ndarray
    weights: np.ndarray
    kernel: str
    max_iter: int


class MeanShift(Clusterer):
    """Mean shift: seeds climb to the modes of the density, which are the centres.

    Parameters
    ----------
    bandwidth : float or None, default=None
        The flat kernel's radius, or the Gaussian's deviation. By default `estimate_bandwidth(X)`.
    seeds : array of shape (n_seeds, n_features) or None, default=None
        By default every row, unless `bin_seeding`.
    bin_seeding : bool, default=False
        Seed from the points of a grid whose pitch is the bandwidth.
    min_bin_freq : int, default=1
        The fewest rows for a bin to give a seed.
    cluster_all : bool, default=True
        If false, rows that are beyond a bandwidth from every centre have the label -1.
    n_jobs : int or None, default=None
        The number of threads; by default all that this job may use. It does not affect the result.
    max_iter : int, default=300
        The most steps of a seed after its first.
    kernel : {"flat", "gaussian"}, default="flat"
    assign_labels : {"auto", "climb", "nearest"}, default="auto"
        A row has the label of the mode that it climbs to, or of the nearest. "auto" is the first if
        every row is a seed. To climb in `predict`, the model keeps the distinct rows.
    verbose : int, default=0
        If positive, show progress bars on stderr.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        By falling weight under the kernel.
    labels_ : ndarray of shape (n_samples,)
        Equal to `predict(X)`.
    bandwidth_ : float
    n_iter_ : int
        The most steps that a seed took after its first.
    converged_ : bool
        Whether every seed came to rest.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> model = fc.MeanShift(bandwidth=2).fit([[0], [1], [2], [9], [10]])
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.tolist()
    ([1.0, 9.5], [0, 0, 0, 1, 1])
    """

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: ArrayLike | None = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        kernel: str = "flat",
        assign_labels: str = "auto",
        verbose: int = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.kernel = kernel
        self.assign_labels = assign_labels
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight`, of shape (n_samples,), is not negative; integers act as repeats.
        """
        n_threads, kernel = check_n_jobs(self.n_jobs), check_choice("kernel", self.kernel, KERNELS)
        data = Data(X, sample_weight, n_threads)
        check_feature_names(X, data.array)
        check_resolvable(data.magnitude)
        takes_all = check_flag("cluster_all", self.cluster_all)
        bandwidth = None if self.bandwidth is None else check_above("bandwidth", self.bandwidth, 0)
        seeds, bins = self._check_seeds(data), check_flag("bin_seeding", self.bin_seeding)
        max_iter = check_count("max_iter", self.max_iter, least=0)
        min_bin_freq = check_count("min_bin_freq", self.min_bin_freq)
        assignment = check_choice("assign_labels", self.assign_labels, ("auto", "climb", "nearest"))
        seeds_all = seeds is None and not bins
        climbs = seeds_all if assignment == "auto" else assignment == "climb"

        with Progress(check_verbose(self.verbose)) as progress:
            cloud, distinct = distinct_cloud(data.rows, n_threads, progress)
            bandwidth = bandwidth or bandwidth_of(cloud, distinct.unit, DEFAULT_QUANTILE) or 1.0
            climber = Climber(cloud, kernel, bandwidth, max_iter)
            if seeds is None and bins:
                ends = climb_from_bins(
                    climber, min_bin_freq * distinct.unit if min_bin_freq > 1 else 0
                )
            else:
                ends = climber.climb(cloud.tree.points if seeds is None else seeds)
            if not len(modes := merge_ends(ends, climber).astype(data.rows.dtype)):
                raise ValueError(
                    f"No point was within bandwidth={bandwidth:g} of any seed. Give other seeds, "
                    "or a larger bandwidth."
                )
            by_row = None
            if climbs and seeds_all and distinct.points_of_rows.min() >= 0:
                by_row = ends._replace(
                    of_seeds=cloud.by_number(ends.of_seeds)[distinct.points_of_rows]
                )
            elif climbs:
                by_row = climber.climb(data.as_floats())
        reach = None if takes_all else bandwidth
        labels = label_rows(data, modes, reach, by_row, n_threads)

        # Only now does the estimator change, so a failed or interrupted fit leaves it as it was.
        check_features(self, X, data.array, reset=True)
        self.cluster_centers_, self.labels_, self.bandwidth_ = modes, labels, bandwidth
        self.n_iter_, self.converged_, self._landscape = ends.n_iter, ends.converged, None
        self._reach = reach
        if climbs:
            self._landscape = _Landscape(
                data.rows.take(distinct.firsts), distinct.weights, kernel, max_iter
            )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's label, by the rule that `labels_` follows."""
        self._check_is_fitted()
        n_threads, ends = check_n_jobs(self.n_jobs), None
        data = Data(X, None, n_threads, is_reread=False)
        check_features(self, X, data.array, reset=False)
        shape = len(self.cluster_centers_), self.n_features_in_
        modes = as_floats(self.cluster_centers_, "cluster_centers_", shape)
        if self._landscape is not None:
            points, weights, kernel, max_iter = self._landscape
            with Progress(check_verbose(self.verbose)) as progress:
                cloud = Cloud.of_points(Euclidean(), points, weights, n_threads, progress)
                ends = Climber(cloud, kernel, self.bandwidth_, max_iter).climb(data.as_floats())
        return label_rows(data, modes, self._reach, ends, n_threads)

    def _check_seeds(self, data: Data) -> np.ndarray | None:
        if self.seeds is None:
            return None
        return check_centers(
            self.seeds, "seeds", len(as_matrix(self.seeds, "seeds")), data, "n_seeds"
        )
