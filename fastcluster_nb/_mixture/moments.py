"""The weighted moments of the components."""

from typing import NamedTuple

import numpy as np

from .gaussians import diagonals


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
