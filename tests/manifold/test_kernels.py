"""The sparse product and LLE's weights, at sizes around their vectors' edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from benchmarks import naive
from fastcluster_nb._manifold.products import bind_product
from fastcluster_nb._manifold.reconstruction import reconstruction_weights

from ..helpers import blobs


@pytest.mark.parametrize("width", [1, 4, 5, 16, 20, 37])
def test_the_sparse_product(width):
    M = sparse.csr_array(blobs(301, 70, 3) * (blobs(301, 70, 1, spread=0) > 2))
    X, out = blobs(70, width + 3, 2)[:, 2:-1], blobs(301, width, 2)
    expected = 2 * M @ X - 3 * out
    bind_product(M, X, out, 2, 2.0, (-3.0, out))()
    assert_allclose(out, expected, atol=1e-11)


@pytest.mark.parametrize(("n", "d", "k"), [(2, 1, 1), (9, 3, 7), (33, 8, 8), (70, 21, 13)])
def test_the_weights(n, d, k):
    X = blobs(n, d, 2) + 1e6
    near = naive.nearest_others(X, k)[1]
    expected = naive.lle_weights(X, X, near, 1e-3)
    assert_allclose(reconstruction_weights(X, X, near, 1e-3, 2), expected, atol=1e-10)
    padded = reconstruction_weights(X, X, np.insert(near, 1, -1, axis=1), 1e-3, 2)
    assert_allclose(padded, np.insert(expected, 1, 0, axis=1), atol=1e-10)


def test_neighbours_equal_to_the_row_weigh_alike():
    X, near = np.ones((5, 2)), np.array([[1, 2, 3, -1]] * 5)
    assert_allclose(reconstruction_weights(X, X, near, 0.1, 1), [[1 / 3] * 3 + [0]] * 5)
