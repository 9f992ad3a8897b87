"""One step of each rule of learning vector quantisation. They change their arrays in place."""

import numpy as np


def lvq1_step(prototypes, is_right, x, rate):
    j = np.square(x - prototypes).sum(axis=1).argmin()
    prototypes[j] += (rate if is_right[j] else -rate) * (x - prototypes[j])


def lvq3_step(prototypes, is_right, x, rate, window, epsilon=0.0):
    """With no epsilon, LVQ2.1."""
    distances = np.linalg.norm(x - prototypes, axis=1)
    i, j = pair = np.argsort(distances, kind="stable")[:2]
    if is_right[i] != is_right[j] and distances[i] > distances[j] * (1 - window) / (1 + window):
        prototypes[pair] += np.where(is_right[pair], rate, -rate)[:, None] * (x - prototypes[pair])
    elif is_right[i] and is_right[j]:
        prototypes[pair] += epsilon * rate * (x - prototypes[pair])


def _rivals(prototypes, is_right, x, omega):
    gaps = x - prototypes
    sq_distances = np.square(gaps if omega is None else gaps @ omega.T).sum(axis=1)
    right = np.where(is_right, sq_distances, np.inf).argmin()
    wrong = np.where(is_right, np.inf, sq_distances).argmin()
    return right, wrong, sq_distances[right], sq_distances[wrong]


def typical_total(prototypes, classes, X, y, omega=None):
    """The upper median of d⁺ + d⁻."""
    pairs = zip(X, y, strict=True)
    totals = [sum(_rivals(prototypes, classes == label, x, omega)[2:]) for x, label in pairs]
    return np.sort(totals)[len(totals) // 2]


def glvq_step(prototypes, is_right, x, rate, beta, typical, omega=None, metric_rate=0.0):
    """With a projection `omega` of norm 1, GMLVQ."""
    right, wrong, near, far = _rivals(prototypes, is_right, x, omega)
    total = near + far
    if total == 0:
        return
    sigmoid = 1 / (1 + np.exp(-beta * (near - far) / total))
    pull = min(rate * 4 * sigmoid * (1 - sigmoid) * typical / total, 0.5)
    metric, change = None if omega is None else omega.T @ omega, 0
    for j, fraction in (right, pull * far / total), (wrong, -pull * near / total):
        gap = x - prototypes[j]
        prototypes[j] += fraction * (gap if omega is None else metric @ gap)
        if omega is not None:
            change = change + fraction * np.outer(omega @ gap, gap)
    if omega is not None:
        omega -= metric_rate / typical * change
        omega /= np.linalg.norm(omega)
