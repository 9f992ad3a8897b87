"""Packing, the tile and its endings, at sizes around every edge."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import naive
from fastcluster_nb._distances.matrix import store_distances
from fastcluster_nb._engine.exact import sq_distance
from fastcluster_nb._engine.frame import (
    make_frame,
    make_targets,
    mark_within,
    pack_framed,
    score_limit,
    screen,
    set_targets,
)
from fastcluster_nb._engine.jit import kernel
from fastcluster_nb._engine.memory import load_wide, store
from fastcluster_nb._engine.metrics import Euclidean
from fastcluster_nb._engine.packing import make_panels, pack, panel_lanes
from fastcluster_nb._engine.target import DEPTH, LANES

TYPES = [
    (np.float32, np.float32),
    (np.float64, np.float32),
    (np.float64, np.float64),
]  # Data, panel.


def around(*edges):
    return sorted({1} | {size for edge in edges for size in (edge - 1, edge, edge + 1) if size > 0})


WIDTHS = around(4, 8, LANES, LANES + 4, 2 * LANES)
DEPTHS = around(DEPTH // 2, DEPTH, DEPTH + DEPTH // 2, 2 * DEPTH)


@kernel
def _pack(panel, X, rows, origin, scale):
    pack(panel, X, rows, origin, scale)


@kernel
def _screen(frame, targets, panel, X, rows, picks, sq_radii, index, upper, lower, marks):
    sq_norms = pack_framed(frame, panel, X, rows)
    found = screen(frame, targets, panel, sq_norms, picks)
    store(index, 0, found[0])
    store(upper, 0, found[1])
    store(lower, 0, found[2])
    limits = score_limit(frame.error, sq_norms, load_wide(sq_radii, 0))
    mark_within(frame, targets, panel, limits, picks, marks)


@kernel
def _sq_distance(X, Y):
    return sq_distance(X, 1, Y, 1)


@pytest.mark.parametrize(("dtype", "panel_type"), TYPES)
def test_pack(dtype, panel_type):
    rng, lanes = np.random.default_rng(0), panel_lanes(panel_type)
    for d, count in itertools.product(WIDTHS, [c for c in around(LANES, lanes) if c <= lanes]):
        X, origin = rng.standard_normal((70, d)).astype(dtype), rng.standard_normal(d).astype(dtype)
        rows = np.append(rng.permutation(69)[: count - 1], 69).astype(np.uint32)
        panel = make_panels(1, d, panel_type)[0]
        _pack(panel, X, rows, origin, 4.0)
        assert_array_equal(panel[:d, :count], ((X[rows] - origin) * 4).astype(panel_type).T)


def check_screen(X, Y, origin, panel_type, picks):
    """Assert what the screen promises of one panel, and return the share that it resolves."""
    lanes, picks = panel_lanes(panel_type), np.asarray(picks, np.uint32)
    frame = make_frame(origin, max(np.abs(X).max(), np.abs(Y).max()), panel_type)
    targets = make_targets(Y.shape, panel_type)
    set_targets(targets, frame, Y)
    sq_dists = naive.sq_distances(X, Y[picks]) * frame.scale**2
    sq_radii = np.sort(sq_dists)[:, len(picks) // 2]
    index, (upper, lower) = np.empty(lanes, np.uint32), np.empty((2, lanes), np.float32)
    panel, marks = make_panels(1, X.shape[1], panel_type)[0], np.zeros(len(Y), np.int64)
    rows = np.arange(lanes, dtype=np.uint32)
    _screen(
        frame,
        targets,
        panel,
        X,
        rows,
        picks,
        sq_radii.astype(panel_type),
        index,
        upper,
        lower,
        marks,
    )

    is_own = picks == index[:, None]
    assert (is_own.sum(axis=1) == 1).all()
    assert (upper >= np.sqrt(sq_dists[is_own])).all()
    assert (lower <= np.sqrt(np.where(is_own, np.inf, sq_dists).min(axis=1))).all()
    is_marked = marks[picks] >> rows[:, None].astype(np.int64) & 1
    assert is_marked[sq_dists <= sq_radii[:, None]].all()
    return np.mean(upper < lower), is_marked.mean()


@pytest.mark.parametrize(("dtype", "panel_type"), TYPES)
def test_screen_is_safe_and_sharp(dtype, panel_type):
    rng, shares = np.random.default_rng(0), []
    for d, depth in itertools.product([*WIDTHS, 300], DEPTHS):
        X = rng.standard_normal((panel_lanes(panel_type), d)).astype(dtype)
        picks = np.sort(rng.permutation(40)[:depth])
        resolved, marked = check_screen(X, rng.standard_normal((40, d)), X[0], panel_type, picks)
        shares.append((resolved, marked - (depth // 2 + 1) / depth))
    resolved, needlessly_marked = np.mean(shares, axis=0)
    assert resolved > 0.98
    assert needlessly_marked < 0.02


@pytest.mark.parametrize(("dtype", "panel_type"), TYPES)
@pytest.mark.parametrize("d", [1, 2, 17, 500])
def test_screen_is_safe_where_rounding_is_worst(dtype, panel_type, d):
    rng, lanes = np.random.default_rng(0), panel_lanes(panel_type)
    for offset, unit in itertools.product([0, 1e2, 1e4, 1e7, 1e13], [1e-15, 1, 1e4]):
        points = (offset + rng.standard_normal((lanes + 12, d))) * unit
        points[-1] *= 100  # A far-off target.
        points[-2] = points[0].astype(dtype)  # And one that lies on a row.
        X, Y = points[:lanes].astype(dtype), points[lanes:]
        check_screen(X, Y, np.zeros(d, dtype), panel_type, range(12))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stored_distances(dtype):
    rng, lanes = np.random.default_rng(0), panel_lanes(dtype)
    for n, k, d in itertools.product(
        [*DEPTHS, 255, 257], around(lanes, 2 * lanes), [1, 5, LANES + 1]
    ):
        X, Y = (1e4 + rng.standard_normal((size, d)).astype(dtype) for size in (n, k))
        out = np.full((n + 1, k), -1, dtype)
        store_distances(Euclidean(), X, Y, out, X.dtype, 2)
        assert_allclose(out[:n], np.sqrt(naive.sq_distances(X, Y)), rtol=8 * np.finfo(dtype).eps)
        assert (out[n] == -1).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_distance_has_the_bits_of_numpy(dtype):
    rng = np.random.default_rng(0)
    for d in [*range(1, 35), 127]:
        X, Y = rng.standard_normal((2, d)).astype(dtype), rng.standard_normal((2, d))
        assert _sq_distance(X, Y) == naive.sq_distances(X, Y)[1, 1]
