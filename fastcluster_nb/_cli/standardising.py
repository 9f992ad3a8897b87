"""`--standardize`, for data of any size and on any number of ranks."""

from typing import Any

import numpy as np
from scipy import sparse

from .._base.external import OnDemandMatrix
from .._base.inputs import Data
from .._engine.budget import can_cache
from .._engine.ranks import Ranks
from .inputs import Dataset

_SLAB_CELLS = 1 << 20


def _pool(scalers: list[Any], n_rows: int) -> Any:
    """A scaler for the rows of them all."""
    counts, means, variances = (
        np.array([getattr(scaler, name) for scaler in scalers], np.float64)
        for name in ("n_samples_seen_", "mean_", "var_")
    )
    pooled, n = scalers[0], counts.sum()
    pooled.n_samples_seen_, pooled.mean_ = n, means[0] + counts @ (means - means[0]) / n
    pooled.var_ = counts @ (variances + np.square(means - pooled.mean_)) / n
    # As in scikit-learn, a variance that rounding alone could give is that of a constant.
    # Rounding grows with the rows that are summed at once, and not with their weights.
    rounding = min(n_rows, _SLAB_CELLS) * np.finfo(np.float64).eps
    is_constant = pooled.var_ <= np.square(rounding * pooled.mean_)
    pooled.scale_ = np.where(is_constant, 1, np.sqrt(pooled.var_))
    return pooled


@np.errstate(invalid="ignore")  # A constant column's variance may round to below 0.
def fit_scaler(dataset: Dataset, n_threads: int, ranks: Ranks) -> Any:
    from sklearn.preprocessing import StandardScaler

    X, weights = dataset.X, dataset.weights
    data = Data(X, weights, n_threads, is_reread=False, accepts_sparse=True, ranks=ranks)
    data.check_values()
    if sparse.issparse(X):
        relative = None if weights is None else weights / weights.mean()  # See `_pool`.
        return StandardScaler(with_mean=False).fit(X, sample_weight=relative)
    scaler, step = StandardScaler(), max(1, _SLAB_CELLS // X.shape[1])
    for slab in (slice(start, start + step) for start in range(0, len(X), step)):
        if weights is None or weights[slab].any():
            scaler.partial_fit(X[slab], sample_weight=None if weights is None else weights[slab])
    return _pool(
        [own for own in ranks.exchange(scaler) if hasattr(own, "mean_")], data.rows.n_total
    )


class Standardised(OnDemandMatrix):
    def __init__(self, X: Any, scaler: Any) -> None:
        super().__init__(X.shape, X.dtype, "X")
        self._X, self._scaler = X, scaler

    def __getitem__(self, key: Any) -> np.ndarray:
        rows = np.asarray(self._X[key], self.dtype)
        return self._scaler.transform(rows) if len(rows) else rows


def standardise(X: Any, scaler: Any) -> Any:
    """A copy if there is room for one."""
    if sparse.issparse(X):
        return scaler.transform(X)
    lazy = Standardised(X, scaler)
    return np.asarray(lazy) if can_cache(lazy.size * lazy.dtype.itemsize) else lazy
