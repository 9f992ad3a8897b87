"""Multi-task multi-view clustering against the textbook form, and its invariances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics import normalized_mutual_info_score

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine import sweep
from fastcluster_nb._multiview import preparation

from ..helpers import fitted_bits, is_same_partition, peak_bytes

WIDTHS, COUNTS = {"a": 12, "b": 30, "c": 400}, [4, 3, 2]


def draw(n, k, names, seed, spread=1.0):
    centers = np.random.default_rng(0).normal(0, spread, (3, 4, 400))
    rng, y = np.random.default_rng(seed), np.arange(n) % k
    rows = dict(zip(WIDTHS, centers[:, y] + rng.standard_normal((3, n, 400)), strict=True))
    return {name: rows[name][:, : WIDTHS[name]] for name in names}, y


def documents(n, k, seed, n_words=600):
    rng, y = np.random.default_rng(seed), np.arange(n) % k
    topics = np.random.default_rng(0).gamma(0.1, size=(2, k, n_words)) + 0.5
    return {name: sparse.csr_array(rng.poisson(topics[name, y] / 6)) for name in (0, 1)}, y


TASKS, TRUTHS = zip(draw(120, 4, "abc", 1), draw(90, 3, "ba", 2), draw(41, 2, "c", 3), strict=True)


def fit(tasks=TASKS, counts=COUNTS, *arguments, **parameters):
    model = fc.MultiTaskMultiViewClustering(counts, *arguments, random_state=0, **parameters)
    return model.fit(tasks)


def assert_same_partitions(labels, others):
    assert all(is_same_partition(*pair) for pair in zip(labels, others, strict=True))


@pytest.mark.parametrize("scale", ["standardize", "cosine"])
@pytest.mark.parametrize("chosen", [slice(3), slice(1)])
def test_both_objectives_take_the_textbooks_steps(scale, chosen):
    model = fit(TASKS[chosen], COUNTS[chosen], scale)
    _, first, second = naive.multiview(TASKS[chosen], COUNTS[chosen], scale == "cosine")
    steps = model.view_objectives_[0]  # A last round that gains nothing is not recorded.
    assert_allclose([*steps, steps[-1]][: len(first)], first, rtol=1e-9)
    assert model.task_objectives_[0][-1] == pytest.approx(second[-1], rel=1e-7)
    assert (np.diff(model.view_objectives_[0]) < 0).all()
    assert (np.diff(model.task_objectives_[0]) < 0).all()
    assert_same_partitions(model.labels_, TRUTHS[chosen])
    assert model.converged_


def test_a_task_with_fewer_features_than_the_view_space():
    tasks = [TASKS[0] | {"d": TASKS[0]["a"][:, :2]}, {"d": TASKS[1]["a"][:, :2]}]
    model = fit(tasks, [4, 3])
    assert model.view_embeddings_[1].shape == (90, 8)
    assert np.linalg.matrix_rank(model.view_embeddings_[1]) == 2
    assert is_same_partition(model.labels_[0], TRUTHS[0])


def test_the_maps_give_the_embeddings():
    model = fit()
    for task, maps, Y in zip(TASKS, model.view_maps_, model.view_embeddings_, strict=True):
        images = [(X - X.mean(axis=0)) @ maps[name] for name, X in task.items()]
        assert_allclose(np.mean(images, axis=0), Y, atol=1e-12)
    for R, Z, width in zip(model.task_maps_, model.task_embeddings_, (5, 4, 3), strict=True):
        assert_allclose(R.T @ R, np.eye(Z.shape[1]), atol=1e-12)
        assert R.shape == (8, width)
        assert_array_equal(R[:, :2], model.task_maps_[0][:, :2])


def test_order_units_and_constant_views_change_nothing():
    noisy = [draw(120, 4, "ab", 1, 0.5)[0], draw(90, 3, "ab", 2, 0.5)[0]]
    expected, factors = fit(noisy, [4, 3], n_init=50), np.linspace(-1e3, 2e3, 30)
    changed = [
        {"b": task["b"][::-1] * factors + 1e6, "a": task["a"][::-1], "k": np.full((n, 3), 0.1)}
        for task, n in zip(noisy[::-1], (90, 120), strict=True)
    ]
    model = fit(changed, [3, 4], n_init=50)
    assert_same_partitions([labels[::-1] for labels in model.labels_[::-1]], expected.labels_)
    assert_allclose(model.view_objectives_[0], expected.view_objectives_[0])


def test_unlinked_tasks_equal_separate_fits():
    with pytest.warns(UserWarning, match=r"\[\[0\], \[1\]\] have no view in common"):
        model = fit(TASKS[1:], COUNTS[1:])
    for t in (0, 1):
        alone = fit(TASKS[t + 1], COUNTS[t + 1])
        assert_array_equal(model.task_embeddings_[t], alone.task_embeddings_[0])


def test_small_text_tasks_gain_from_one_another():
    tasks, truths = zip(*(documents(n, 4, n) for n in (40, 60, 150)), strict=True)
    joint, alone = fit(tasks, 4, "cosine").labels_[0], fit(tasks[0], 4, "cosine").labels_[0]
    scores = [normalized_mutual_info_score(truths[0], labels) for labels in (joint, alone)]
    assert scores[0] > scores[1] + 0.05


@pytest.mark.parametrize("scale", ["standardize", "cosine"])
@pytest.mark.parametrize("most_side", [2048, 0])
def test_sparse_views_by_either_solver_equal_dense_ones(scale, most_side, monkeypatch):
    tasks = [documents(n, 3, n)[0] for n in (150, 200)]
    filled = [{name: X.toarray() for name, X in task.items()} for task in tasks]
    expected = fit(filled, 3, scale)
    monkeypatch.setattr(preparation, "_MOST_GRAM_SIDE", most_side)
    model = fit([tasks[0], filled[1]], 3, scale)
    assert_allclose(model.view_objectives_[0], expected.view_objectives_[0], rtol=1e-7)
    assert_same_partitions(model.labels_, expected.labels_)
    assert_array_equal(model.predict(filled[0], 0), model.labels_[0])


def test_smoothing_unfolds_curves():
    X, y = make_moons(600, noise=0.04, random_state=0)
    smooth, linear = (fit({"plane": X}, 2, smoothing=s).labels_[0] for s in (1000, 0.01))
    assert normalized_mutual_info_score(y, smooth) > 0.7 > normalized_mutual_info_score(y, linear)


def test_new_rows_and_repeated_ones():
    model = fit([{name: X.repeat(15, axis=0) for name, X in TASKS[1].items()}, TASKS[0]], [3, 4])
    assert is_same_partition(model.labels_[0], TRUTHS[1].repeat(15))
    new, y = draw(200, 4, "cab", 9)
    assert_array_equal(model.predict(new, task=1), model.labels_[1][y])


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(sweep, "_COST_PER_THREAD", 1)
    assert fitted_bits(fit(n_jobs=1)) == fitted_bits(fit(n_jobs=3))


def test_memory_is_linear():
    task = {name: X.copy() for name, X in draw(12_000, 4, "ab", 0)[0].items()}
    assert peak_bytes(lambda: fit(task, 4, n_init=1)) < 8 * sum(X.nbytes for X in task.values())


def test_a_tiny_task_is_reported():
    with pytest.warns(UserWarning, match="Task 1 has only 3 rows"):
        fit([TASKS[0], {"a": TASKS[1]["a"][:3]}], [4, 2])


A = TASKS[0]["a"]


@pytest.mark.parametrize(
    ("tasks", "counts", "cause"),
    [
        ([{"a": A}, {"a": A, "b": A[:50]}], 2, "view 'b' of task 1 has 50 rows, but view 'a'"),
        ([{"a": A}, {"a": A[:, :5]}], 2, "task 0 has 12 features, but view 'a' of task 1 has 5"),
        ([{"a": pd.DataFrame(A)}, {"a": pd.DataFrame(A).iloc[:, ::-1]}], 2, "different orders"),
        ([{"a": A}, {"b": A * np.nan}], 2, "view 'b' of task 1 contains NaN"),
        ([{"a": A}, {"a": A * 0 + 0.1}], 2, "All rows of task 1 are alike"),
        ([{"a": A}, {}], 2, "Task 1 must be a dict"),
        ([A], 2, "Task 0 must be a dict"),
        (A, 2, "tasks must be a list"),
        ([{"a": A}], [2, 2], "2 entries, for 1 tasks"),
        ([{"a": A}], [1], r"n_clusters\[0\] must be"),
        ([{"a": A[:3]}], 3, "Task 0 has 3 rows"),
    ],
)
def test_bad_tasks_are_named(tasks, counts, cause):
    with pytest.raises(ValueError, match=cause):
        fit(tasks, counts)


@pytest.mark.parametrize(
    ("views", "task", "cause"),
    [
        (TASKS[1], None, "has 3 tasks"),
        (TASKS[1], 3, "0 to 2"),
        (TASKS[0], 1, "Task 1 has no view 'c'"),
        (TASKS[1], 0, "View 'c' of task 0 is missing"),
        ({"c": A}, 2, "view 'c' of task 2 has 12 features"),
    ],
)
def test_bad_queries_are_named(views, task, cause):
    with pytest.raises(ValueError, match=cause):
        fit().predict(views, task)
