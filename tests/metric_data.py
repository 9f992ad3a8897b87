"""Every metric, with data that suits it."""

import numpy as np
import pytest

from fastcluster_nb._distances.catalogue import METRICS

from .helpers import blobs

# One p for each way of taking powers, and one that breaks the triangle inequality.
EVERY_METRIC = [(name, {}) for name in METRICS] + [("minkowski", {"p": p}) for p in (3, 0.5, 40)]


def for_metrics(metrics=EVERY_METRIC, seldom=()):
    """Each metric compiles a family again, so some may be named to be marked as `seldom`."""
    cases = {f"{name}{options.get('p', '')}": (name, options) for name, options in metrics}
    cases |= {name: pytest.param(*cases[name], marks=pytest.mark.seldom) for name in seldom}
    return pytest.mark.parametrize(("metric", "options"), list(cases.values()), ids=list(cases))


def rows_for(metric, n, d, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    if metric in ("haversine", "great_circle"):
        half_turn = np.pi if metric == "haversine" else 180
        return (rng.uniform((-0.5, -1), (0.5, 1), (n, 2)) * half_turn).astype(dtype)
    if metric in ("hamming", "jaccard"):
        return rng.integers(3, size=(n, d)).astype(dtype)
    return blobs(n, d, 6, dtype, seed=seed)
