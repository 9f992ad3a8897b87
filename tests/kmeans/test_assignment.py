"""Every strategy gives the naive labels, wherever the centres move."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks import naive
from fastcluster_nb._engine.byte_frame import BYTE_LANES
from fastcluster_nb._engine.rows import ArrayRows, read_only
from fastcluster_nb._engine.target import MASK_LANES
from fastcluster_nb._kmeans import assignment as module
from fastcluster_nb._kmeans.assignment import Assignment, Strategy, choose_strategy
from fastcluster_nb._kmeans.ladder import Patience

from ..helpers import blobs, some_rows
from . import hard_data


def make_assignment(X, k, strategy):
    return Assignment(ArrayRows(read_only(X)), k, float(np.abs(X).max()), strategy, 1)


def check_bounds(assignment, dists, labels):
    n, own = len(dists), dists.min(axis=1)
    upper, lower = assignment._upper[:n].astype(float), assignment._lower[:n].astype(float)
    assert (upper >= own).all()
    leads = dists - own[:, None]
    cohorts = assignment._cohorts
    if cohorts is None:
        leads[np.arange(n), labels] = np.inf
        assert (lower - upper <= leads.min(axis=1)).all()
    elif not cohorts.moved[0]:
        least = np.minimum.reduceat(leads[cohorts.order], np.arange(0, n, BYTE_LANES))
        assert (cohorts.leads[:, : dists.shape[1]] <= least).all()


def check_walk(X, path, strategy):
    assignment, before = make_assignment(X, len(path[0]), strategy), None
    for centers in path:
        if before is None:
            assignment.start(centers)
        else:
            assignment.follow(centers)
            assert_array_equal(assignment.previous[: len(X)], before)
        before = naive.nearest(X, centers)
        assert_array_equal(assignment.public_labels(), before)
        if strategy is not Strategy.SCAN:
            dists = np.sqrt(naive.sq_distances(X, centers)) * assignment._screen.frame.scale
            check_bounds(assignment, dists, before)
    return assignment


def lloyd_path(X, k, n_steps):
    path = [some_rows(X, k).astype(float)]
    while len(path) < n_steps:
        path.append(naive.lloyd(X.astype(float), path[-1], 1).centers)
    return path


@pytest.fixture
def always_prune(monkeypatch):
    monkeypatch.setattr(module.PruningTrial, "is_due", lambda self: True)


@pytest.mark.usefixtures("always_prune")
@pytest.mark.parametrize("strategy", Strategy)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sizes_around_the_edges(strategy, dtype):
    sizes = [1, 2, MASK_LANES - 1, MASK_LANES, MASK_LANES + 1, 2 * MASK_LANES + 1]
    for n, k, d in itertools.product([*sizes, 700], sizes, [1, 5, 17]):
        if k <= n:
            X = blobs(n, d, 5, dtype)
            check_walk(X, lloyd_path(X, k, 3), strategy)


@pytest.mark.usefixtures("always_prune")
@pytest.mark.parametrize("kind", hard_data.KINDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [2, 9])
def test_hard_data(kind, dtype, d):
    X = hard_data.make(kind, 1500, d, dtype)
    path = lloyd_path(X, 40, 6)
    jump = path[-1].copy()
    jump[[3, 20]] = X[:2]  # As after a repair.
    for strategy in Strategy:
        check_walk(X, [*path, jump, jump, path[0]], strategy)


def test_a_failing_screen_is_widened_in_mid_run():
    X = hard_data.make("far apart", 9000, 2, np.float64)
    path = lloyd_path(X, 40, 3)
    assignment = make_assignment(X, 40, Strategy.NEIGHBOURS)
    assignment.start(path[0])
    assert assignment._space.panels.dtype == np.float32
    assignment._space = assignment._space._replace(patience=Patience(0, 0, 10))
    assignment._plans.clear()
    for old, new in itertools.pairwise(path):
        assignment.follow(new)
        assert assignment._space.panels.dtype == np.float64
        assert_array_equal(assignment.previous[: len(X)], naive.nearest(X, old))
        assert_array_equal(assignment.public_labels(), naive.nearest(X, new))


def test_bounds_and_neighbours_save_work():
    X = blobs(9000, 2, 100, spread=30)
    path = lloyd_path(X, 100, 12)
    scan, bounds, neighbours = (check_walk(X, path, s).pairs_screened for s in Strategy)
    assert scan == 9000 * 100 * 12
    assert bounds < 0.7 * scan
    assert neighbours < 0.5 * bounds


def test_pruning_rests_while_it_does_not_pay():
    trial, pruned = module.PruningTrial(100, 32), []
    for step in range(14):
        if trial.is_due():
            pruned.append(step)
            trial.record(1000, 1000 * (100 if step < 10 else 5))
    assert pruned == [0, 1, 4, 11, 12, 13]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("lloyd", 10**6, 2, 256), Strategy.SCAN),
        (("auto", 10**6, 2, 3), Strategy.SCAN),
        (("elkan", 10**6, 2, 3), Strategy.BOUNDS),
        (("auto", 10**6, 32, 8), Strategy.BOUNDS),
        (("auto", 10**6, 2, 256), Strategy.NEIGHBOURS),
        (("auto", 1000, 2, 256), Strategy.BOUNDS),
    ],
)
def test_choice_of_strategy(arguments, expected):
    assert choose_strategy(*arguments) is expected


@pytest.mark.usefixtures("always_prune")
@pytest.mark.parametrize("strategy", [Strategy.SCAN, Strategy.NEIGHBOURS])
def test_wide_rows_are_settled_among_their_rivals_in_float32(strategy, monkeypatch):
    monkeypatch.setattr("fastcluster_nb._engine.screens.BYTE_DOT", None)
    X = blobs(3001, 701, 5, np.float32)
    assert check_walk(X, lloyd_path(X, 23, 3), strategy)._screen.panels.dtype == np.float32
    ties = np.random.default_rng(0).integers(2, size=(300, 131)).astype(np.float32)
    check_walk(ties, [np.repeat(ties[:9], 2, axis=0).astype(float)] * 2, strategy)
