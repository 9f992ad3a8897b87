"""The weighted moments of the components, and the covariances that are made of them."""

from typing import NamedTuple

import numpy as np

from .gaussians import Form, diagonals

_OWN_SHARE = (
    1e-6  # Of a variance. It keeps collinear components positive definite, even in float32.
)
_SINGLE_ROW_FLOOR = 1e-6  # Of the pooled variance. Over the count squared, for more rows.
_CONVINCING_COUNT = 1000
_LAST_FLOOR = 1e-24  # Of the total variance: a deviation that float64 resolves to four digits.
_LEAST_VARIANCE = 1e-280  # So that the floors have reciprocals.


class Moments(NamedTuple):
    counts: np.ndarray  # The weight of each component's rows.
    means: np.ndarray
    spreads: np.ndarray  # Covariances before regularising. Spherical ones are still diagonal here.


def outer_products(vectors: np.ndarray, weights: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Each component's weight x v vᵀ, in the form of the spreads `like`."""
    scaled = vectors * np.sqrt(weights)[:, None]  # Two equal factors keep the result symmetric.
    if like.ndim == 2:
        return scaled * scaled
    if len(like) == len(vectors):
        return scaled[:, :, None] * scaled[:, None, :]
    return np.einsum("jf,jg->fg", scaled, scaled)[None]


def ratios(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Along the first axis, and 0 where the whole is."""
    return parts / np.where(wholes > 0, wholes, np.inf).reshape(-1, *[1] * (parts.ndim - 1))


def pooled_as(counts: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The weight behind each of the spreads."""
    return counts if len(spreads) == len(counts) else counts.sum(keepdims=True)


def count_distinct(moments: Moments) -> int:
    """Components that have no weight, or the very mean and variances of another, do not count."""
    variances = np.broadcast_to(diagonals(moments.spreads), moments.means.shape)
    return len(set(map(bytes, np.hstack([moments.means, variances])[moments.counts > 0])))


def merge(old: Moments, new: Moments) -> Moments:
    """The moments of two sets of rows together."""
    counts, gaps = old.counts + new.counts, new.means - old.means
    new_shares = ratios(new.counts, counts)
    wholes = pooled_as(counts, new.spreads)
    spreads = outer_products(gaps, ratios(old.counts * new_shares, wholes), new.spreads)
    for part in (old, new):
        spreads += (part.spreads.T * ratios(pooled_as(part.counts, spreads), wholes)).T
    # Starting from the heavier of the two means keeps it exact if the other has no weight.
    means = np.where(
        new_shares[:, None] > 0.5,
        new.means - gaps * (1 - new_shares[:, None]),
        old.means + gaps * new_shares[:, None],
    )
    return Moments(counts, means, spreads)


def _floors(moments: Moments, variances: np.ndarray) -> np.ndarray:
    """The least variances, which only collapsed components and constant features come down to."""
    counts, means = moments.counts, moments.means
    shares = (counts / counts.sum())[:, None]
    pooled = (shares * variances).sum(axis=0)
    gaps = means - means[counts.argmax()]  # Exactly 0 in a constant feature.
    between = (shares * np.square(gaps - (shares * gaps).sum(axis=0))).sum(axis=0)
    total = pooled + between.reshape(len(pooled), -1).mean(axis=1)
    # A few rows cannot show that a component is tight, and would gain too much by collapsing.
    evidence = np.clip(pooled_as(counts, variances), 1, _CONVINCING_COUNT)[:, None]
    floors = np.maximum(_SINGLE_ROW_FLOOR * pooled / evidence**2, _LAST_FLOOR * total)
    # A constant feature tells no components apart. Its floor is ample, lest a new row that departs
    # from the constant lose all its other features to rounding.
    varies = total > _LEAST_VARIANCE
    return np.where(varies, floors, _SINGLE_ROW_FLOOR * total.min(initial=1, where=varies))


def regularise(
    form: Form, moments: Moments, reg_covar: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The covariances, and what was added to their diagonals. None is the automatic rule."""
    is_spherical = form.covariance_type == "spherical"
    spreads = moments.spreads
    covariances = spreads.mean(axis=1, keepdims=True) if is_spherical else spreads.copy()
    variances = diagonals(covariances)
    if reg_covar is None:
        added = np.maximum(_OWN_SHARE * variances, _floors(moments, variances) - variances)
    else:
        added = np.full(variances.shape, reg_covar)
    variances += added
    return covariances, added
