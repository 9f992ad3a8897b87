"""The calls that are timed for Gaussian mixtures."""

import importlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from . import naive
from .kmeans import shared_start

_MODULES = {"ours": "fastcluster_nb", "scikit-learn": "sklearn.mixture"}
_SCORED_ROWS = 1_000_000  # The baseline, which scores every result, holds rows x components.


def given_start(X: np.ndarray, k: int, covariance_type: str) -> dict[str, Any]:
    """Parameters that start from k rows, with equal weights and the features' own variances."""
    variances = X.var(axis=0, dtype=np.float64)
    inverses = 1 / np.where(variances > 0, variances, 1)
    precisions = {
        "full": lambda: np.tile(np.diag(inverses), (k, 1, 1)),
        "tied": lambda: np.diag(inverses),
        "diag": lambda: np.tile(inverses, (k, 1)),
        "spherical": lambda: np.full(k, inverses.mean()),
    }
    return {
        "n_components": k,
        "covariance_type": covariance_type,
        "weights_init": np.full(k, 1 / k),
        "means_init": shared_start(X, k),
        "precisions_init": precisions[covariance_type](),
    }


def _fit(contender: str, X: np.ndarray, **parameters: Any) -> Any:
    model = importlib.import_module(_MODULES[contender]).GaussianMixture(**parameters)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X)


@dataclass(frozen=True)
class MixtureFit:
    """So many iterations from one shared start, or else the defaults with one seed."""

    k: int
    covariance_type: str = "full"
    n_iter: int | None = 10
    contenders: tuple[str, ...] = ("ours", "scikit-learn", "naive")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        kind, shape = self.covariance_type, (self.k, X.shape[1])
        parameters = {"n_components": self.k, "covariance_type": kind, "random_state": 0}
        if self.n_iter:
            parameters = given_start(X, self.k, kind)
            parameters |= {"max_iter": self.n_iter, "tol": 0, "reg_covar": 1e-6}
        if contender == "naive":
            spreads = np.linalg.inv(naive.as_matrices(parameters["precisions_init"], kind, *shape))
            start = parameters["weights_init"], parameters["means_init"], spreads
            return lambda: naive.em(X, start, kind, self.n_iter)[0]

        def fit() -> Any:
            model = _fit(contender, X, **parameters)
            return model.weights_, model.means_, model.covariances_

        return fit

    def objective(self, X: np.ndarray, result: Any) -> float:
        """The mean negative log-likelihood."""
        weights, means, covariances = result
        kind = "full" if covariances.ndim == 3 else self.covariance_type
        factors = naive.precision_factors(naive.as_matrices(covariances, kind, *means.shape))
        joint = naive.joint_log_densities(X[:_SCORED_ROWS], weights, means, factors)
        return -float(logsumexp(joint, axis=1).mean())


@dataclass(frozen=True)
class MixtureQuery:
    """A method of a model that has had two iterations. `sample` draws as many rows as X has."""

    k: int
    method: str
    covariance_type: str = "full"
    contenders: ClassVar = ("ours", "scikit-learn")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        rows = np.random.default_rng(0).normal(0, 2, (100 * self.k, X.shape[1])).astype(X.dtype)
        start = given_start(rows, self.k, self.covariance_type)
        model = _fit(contender, rows, max_iter=2, reg_covar=1e-6, random_state=0, **start)
        if self.method == "sample":
            return lambda: model.sample(len(X))[0]
        return lambda: getattr(model, self.method)(X)

    def objective(self, X: np.ndarray, result: Any) -> float:
        """A checksum."""
        return 1 + float(np.square(result, dtype=np.float64).mean())
