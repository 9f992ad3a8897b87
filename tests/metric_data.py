"""Every metric, with data that suits it."""

import os

import numpy as np
import pytest

from fastcluster_nb._distances.catalogue import METRICS

from .builds import BUILD_VARIABLE
from .helpers import blobs

# One p for each way of taking powers, and one that breaks the triangle inequality.
EVERY_METRIC = [(name, {}) for name in METRICS] + [("minkowski", {"p": p}) for p in (3, 0.5, 40)]


def for_metrics(metrics=EVERY_METRIC, seldom=()):
    """Each metric compiles a family again, so those in `seldom` run only under `tests.builds`."""
    cases = {f"{name}{options.get('p', '')}": (name, options) for name, options in metrics}
    if BUILD_VARIABLE not in os.environ:
        for name in seldom:
            del cases[name]
    return pytest.mark.parametrize(("metric", "options"), cases.values(), ids=cases)


def rows_for(metric, n, d, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    if metric in ("haversine", "great_circle"):
        half_turn = np.pi if metric == "haversine" else 180
        return (rng.uniform((-0.5, -1), (0.5, 1), (n, 2)) * half_turn).astype(dtype)
    if metric in ("hamming", "jaccard"):
        return rng.integers(3, size=(n, d)).astype(dtype)
    return blobs(n, d, 6, dtype, seed=seed)
