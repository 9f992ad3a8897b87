"""Tall products against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcluster_nb._engine import sweep, tall


@pytest.mark.parametrize(("p", "q"), [(1, 1), (3, 8), (4, 16), (17, 5), (35, 33)])
@pytest.mark.parametrize("n", [1, 5, 129, 3001])
def test_runs_of_columns_at_sizes_around_the_edges(n, p, q, monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    rng = np.random.default_rng(0)
    wide, small = rng.standard_normal((n, p + q + 2)), rng.standard_normal((q, p)).T
    A, B, edges = wide[:, 1 : p + 1], wide[:, p + 1 : -1], wide[:, [0, -1]]
    assert_allclose(tall.cross(A, B, 3), A.T @ B, atol=1e-11)
    assert_array_equal(tall.cross(A, B, 3), tall.cross(A, B, 1))
    tall.bind_times(A, small, B, 3)()
    assert_allclose(B, A @ small, atol=1e-13)
    assert_array_equal(B[-1:], tall.times(A[-1:], small, 1))
    assert_array_equal(wide[:, [0, -1]], edges)
