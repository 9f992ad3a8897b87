"""Graphs and embeddings, with every matrix dense."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist


def nearest_others(X, k):
    D = cdist(X, X)
    np.fill_diagonal(D, np.inf)
    near = np.argsort(D, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(D, near, axis=1), near


def as_graph(near, weights):
    W = np.zeros((len(near), len(near)))
    np.put_along_axis(W, near, weights, axis=1)
    return W


def lle_weights(X, points, near, reg):
    steps = points[near] - X[:, None]
    grams = steps @ steps.transpose(0, 2, 1)
    traces = np.trace(grams, axis1=1, axis2=2)
    grams += np.where(traces > 0, reg * traces, 1)[:, None, None] * np.eye(near.shape[1])
    weights = np.linalg.solve(grams, np.ones((*near.shape, 1)))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def lle(X, k, count, reg=1e-3):
    """Eigenvalues and vectors, from singular ones, which keep twice the digits."""
    near = nearest_others(X, k)[1]
    W = as_graph(near, lle_weights(X, X, near, reg))
    _, values, vectors = np.linalg.svd(np.eye(len(X)) - W)
    return values[::-1][1 : count + 1] ** 2, vectors[::-1][1 : count + 1].T


def neighbour_graph(X, k):
    W = as_graph(nearest_others(X, k)[1], 1.0)
    return (W + W.T) / 2


def eigenmaps(W, count):
    D = np.diag(W.sum(axis=1))
    return eigh(D - W, D, subset_by_index=(1, count))
