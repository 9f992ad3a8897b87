"""The automatic regulariser: a *ridge* to add to each component's variances.

Where rows are collinear or discrete, the ridge is all the variance there is in some directions. So
components must share it, or the one with the least would take every row; and it must hold still
from step to step, or EM would have no one likelihood to climb.
"""

import numpy as np

from .gaussians import diagonals
from .moments import Moments, pooled_as

_SHARE = 1e-6  # Of a feature's variance within components, as scikit-learn's is of a unit one.
_TIGHT = 1e-4  # Below this share of that variance in every feature, the ridge would begin to show.
_OWN_SHARE = 1e-10  # Keeps a collinear component positive definite, however broad it is.
_SLACK = 4.0  # How far the ridge may be from the one now wanted, before it is replaced.
_LIVE_SHARE, _LEAST_VARIANCE = 1e-13, 1e-280


def _sq_gaps(means: np.ndarray) -> np.ndarray:
    """In each feature, the least between distinct means; infinite if there are none."""
    squares = np.square(np.diff(np.sort(means, axis=0), axis=0))
    return squares.min(axis=0, initial=np.inf, where=squares > _LEAST_VARIANCE)


def _scales(pooled: np.ndarray, means: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The pooled variances, with stand-ins for the features in which every component collapsed."""
    if (has_spread := pooled > _LEAST_VARIANCE).all():
        return pooled
    sq_gaps = _sq_gaps(means).reshape(len(pooled), -1).min(axis=1)
    scales = np.where(has_spread, pooled, sq_gaps)
    # A constant feature tells no components apart. Any scale would do that is the same in all runs.
    gaps = means - means[0]
    between = (shares * np.square(gaps - (shares * gaps).sum(axis=0))).sum(axis=0)
    largest = (pooled + between.reshape(len(pooled), -1).mean(axis=1)).max()
    return np.where(scales < np.inf, scales, largest if _LEAST_VARIANCE < largest < 1 else 1)


def choose_ridge(
    moments: Moments, covariances: np.ndarray, held: np.ndarray | None, dtype: np.dtype
) -> np.ndarray:
    """It has the shape of the diagonals of `covariances`, and is `held` if that is near enough."""
    counts, variances = pooled_as(moments.counts, covariances), diagonals(covariances)
    shares = moments.counts / moments.counts.sum()
    is_live = shares > _LIVE_SHARE
    pooled = (pooled_as(shares * is_live, variances)[:, None] * variances).sum(axis=0)
    scales = _scales(pooled, moments.means[is_live], shares[is_live, None])
    # It takes many rows to show that a component is tight, and not just collapsing on a few.
    least = 1 / np.clip(counts, 1, _SHARE**-0.5) ** 2
    factors = np.clip((variances / scales).max(axis=1) / _TIGHT, least, 1)
    wanted = np.maximum(_SHARE * factors[:, None] * scales, _OWN_SHARE * variances)
    if dtype == np.float32:  # Rounding the means must not move them out of their components.
        sq_errors = np.square(moments.means * 2.0**-24)
        axes = tuple(axis for axis in (0, 1) if wanted.shape[axis] == 1)
        wanted = np.maximum(wanted, sq_errors.max(axis=axes, keepdims=True))
    if held is not None and ((held < _SLACK * wanted) & (wanted < _SLACK * held)).all():
        return held
    return wanted
