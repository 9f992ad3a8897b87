"""The calls that are timed for the density methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist

import fastcluster_nb as fc

from . import naive


@dataclass(frozen=True)
class Peaks:
    """From the rows to labels and halo, with the 2% cutoff."""

    k: int
    kernel: str = "gaussian"
    contenders: tuple[str, ...] = ("ours", "pydpc", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        def with_pydpc() -> np.ndarray:
            import pydpc

            model = pydpc.Cluster(X, autoplot=False)
            model.assign(0, np.sort(model.delta)[-self.k - 1])
            return model.density

        def with_numpy() -> np.ndarray:
            cutoff = naive.cutoff_distance(D := cdist(X, X))
            density = naive.densities(D, self.kernel, cutoff)
            centers = naive.peak_centers(density, naive.separations(D, density)[0], self.k)
            naive.halo(D, density, naive.peak_labels(D, density, centers), cutoff)
            return density

        calls = {"pydpc": with_pydpc, "naive": with_numpy}
        return calls.get(contender, lambda: fc.DensityPeaks(self.k, self.kernel).fit(X).density_)

    def objective(self, X: np.ndarray, result: np.ndarray) -> float:
        """A checksum."""
        return float(result.mean())


@dataclass(frozen=True)
class Cutting:
    """With the defaults. Neither method has a compiled peer."""

    estimator: str
    contenders: tuple[str, ...] = ("ours", "naive")
    k: ClassVar = 5

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        def with_numpy() -> np.ndarray:
            if self.estimator == "MountainClustering":
                return naive.mountain(X, [10] * X.shape[1])[0]
            return X[naive.subtractive(X)[0]]

        if contender == "naive":
            return with_numpy
        return lambda: getattr(fc, self.estimator)().fit(X).cluster_centers_

    def objective(self, X: np.ndarray, result: np.ndarray) -> float:
        """A checksum."""
        return float(np.square(result, dtype=np.float64).sum())


@dataclass(frozen=True)
class Shift:
    """mlpack always bins its seeds."""

    bandwidth: float | None
    bin_seeding: bool = True
    contenders: tuple[str, ...] = ("ours", "scikit-learn")
    k: ClassVar = 5

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        if contender == "mlpack":
            import mlpack

            return lambda: mlpack.mean_shift(input_=X, radius=float(self.bandwidth))["centroid"]
        if contender == "naive":
            return lambda: naive.mean_shift(X, X, self.bandwidth)[0]
        from sklearn import cluster

        make = (fc if contender == "ours" else cluster).MeanShift
        return lambda: (
            make(bandwidth=self.bandwidth, bin_seeding=self.bin_seeding).fit(X).cluster_centers_
        )

    def objective(self, X: np.ndarray, result: np.ndarray) -> float:
        """The number of modes."""
        return len(result)


@dataclass(frozen=True)
class Bandwidth:
    k: ClassVar = 5
    contenders: ClassVar = ("ours", "scikit-learn")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        from sklearn import cluster

        estimate = (fc if contender == "ours" else cluster).estimate_bandwidth
        return lambda: estimate(X, n_jobs=-1)

    def objective(self, X: np.ndarray, result: float) -> float:
        return float(result)
