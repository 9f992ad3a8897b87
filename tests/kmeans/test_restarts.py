"""One driver under every supplier."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcluster_nb._base.progress import Progress
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows
from fastcluster_nb._kmeans.points import Points
from fastcluster_nb._kmeans.restarts import KMeansFit, Settings

from ..helpers import blobs, some_rows
from ..shares import on_shares

K = 70
X = blobs(13_000, 3, 40)
WEIGHTS = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) % 7 > 0)
STARTS = {
    "k-means++": ("k-means++", 2),
    "random": ("random", 2),
    "needs repair": (np.repeat(some_rows(X, K // 2), 2, axis=0), 1),
}
pytestmark = pytest.mark.parametrize(("init", "n_init"), STARTS.values(), ids=STARTS)


def make_fit(rows, init, n_init, **options):
    settings = Settings(
        K, init, n_init, max_iter=8, tol=1e-4, algorithm="auto", random_state=0, **options
    )
    return KMeansFit(Points(rows, float(np.abs(X).max()), 1), settings, Progress())


def run(fit):
    solution = fit.run()
    return solution, fit.labels(solution)


def assert_same(found, expected):
    assert_array_equal(found[0].centers, expected[0].centers)
    assert found[0][1:] == expected[0][1:]
    assert_array_equal(found[1], expected[1])


@pytest.mark.parametrize("block_bytes", [1, 300_000])
def test_streamed_blocks_give_the_same_bits(init, n_init, block_bytes):
    sliced = SlicedRows(X.astype(">f8"), np.float64, WEIGHTS, block_bytes)
    assert len(list(sliced.blocks())) > 1
    assert_same(
        run(make_fit(sliced, init, n_init)), run(make_fit(ArrayRows(X, WEIGHTS), init, n_init))
    )


def test_uneven_and_empty_shares_agree_with_the_whole(init, n_init):
    solution, labels = run(make_fit(ArrayRows(X, WEIGHTS), init, n_init))
    shares = on_shares(lambda rows: run(make_fit(rows, init, n_init)), X, [0, 10, 9000], WEIGHTS)
    assert_array_equal(np.concatenate([share[1] for share in shares]), labels)
    for found, _ in shares:
        assert_allclose(found.centers, solution.centers, rtol=1e-14)
        assert found.inertia == pytest.approx(solution.inertia, rel=1e-12)
