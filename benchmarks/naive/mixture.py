"""Gaussian mixtures. Every component has a full matrix here, whatever the covariance type."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp


def as_matrices(arrays, covariance_type, k, d):
    """Covariances, or arrays shaped like them, as k matrices."""
    arrays = np.asarray(arrays, np.float64)
    if covariance_type in ("diag", "spherical"):
        return arrays.reshape(k, -1, 1) * np.eye(d)
    return np.broadcast_to(arrays, (k, d, d))


def joint_log_densities(X, weights, means, factors):
    """log(weight x density) by row and component. A factor U gives the precision U Uᵀ."""
    X, columns = np.asarray(X, np.float64), []
    for weight, mean, factor in zip(np.asarray(weights, np.float64), means, factors, strict=True):
        sq_distances = np.square((X - mean) @ factor).sum(axis=1)
        log_peak = np.log(factor.diagonal()).sum() - X.shape[1] / 2 * np.log(2 * np.pi)
        columns.append(np.log(weight) + log_peak - sq_distances / 2)
    return np.column_stack(columns)


def precision_factors(covariances):
    identity = np.eye(covariances.shape[1])
    return [solve_triangular(np.linalg.cholesky(c), identity, lower=True).T for c in covariances]


def maximise(X, shares, covariance_type, reg_covar):
    """The weights, means and covariances for weighted responsibilities of shape (n, k)."""
    counts, (k, d) = shares.sum(axis=0), (shares.shape[1], X.shape[1])
    means = shares.T @ X / counts[:, None]
    if covariance_type in ("full", "tied"):
        spreads = np.array([(shares[:, j] * (X - means[j]).T) @ (X - means[j]) for j in range(k)])
        spreads /= counts[:, None, None]
    else:
        spreads = np.array([shares[:, j] @ np.square(X - means[j]) / counts[j] for j in range(k)])
    if covariance_type == "tied":
        spreads = np.average(spreads, axis=0, weights=counts)
    if covariance_type == "spherical":
        spreads = spreads.mean(axis=1)
    covariances = as_matrices(spreads, covariance_type, k, d) + reg_covar * np.eye(d)
    return counts / counts.sum(), means, covariances


def em(X, start, covariance_type, n_iter, reg_covar=1e-6, sample_weight=None):
    """The last weights, means and covariances, and the mean log-likelihood before each step."""
    X, (weights, means, covariances), bounds = np.asarray(X, np.float64), start, []
    masses = np.ones(len(X)) if sample_weight is None else sample_weight
    for _ in range(n_iter):
        joint = joint_log_densities(X, weights, means, precision_factors(covariances))
        densities = logsumexp(joint, axis=1)
        bounds.append(np.average(densities, weights=masses))
        shares = np.exp(joint - densities[:, None]) * masses[:, None]
        weights, means, covariances = maximise(X, shares, covariance_type, reg_covar)
    return (weights, means, covariances), bounds
