"""Every rule's steps against the textbook."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._lvq import training
from fastcluster_nb._lvq.training import RULES

from ..helpers import column

RATE, BETA, WINDOW, EPSILON, METRIC_RATE = 0.07, 5.0, 0.3, 0.2, 0.4
EDGES = [(1, 1), (3, 2), (4, 3), (7, 5), (8, 8), (9, 1), (17, 11), (40, 3)]


def problem(n, d, per_class):
    rng = np.random.default_rng(0)
    y, classes = rng.integers(3, size=n), np.arange(3).repeat(per_class)
    X = (rng.standard_normal((n, d)) + y[:, None] / 2) * rng.uniform(1, 3, d)
    return X, y, rng.standard_normal((len(classes), d)), classes


def make(rule, start, **parameters):
    settings = {"beta": BETA, "window": WINDOW, "epsilon": EPSILON, "metric_rate": METRIC_RATE}
    settings |= {"init": start, "shuffle": False, "schedule": "constant", "tol": 0, "max_iter": 1}
    return fc.LVQ(len(start) // 3, rule, RATE, **settings | parameters)


def textbook(rule, X, y, start, classes, rates):
    """The prototypes and the projection after each step, the rows being taken round and round."""
    is_learned, d = rule == "gmlvq", X.shape[1]
    mean, deviations = (X.mean(axis=0), X.std(axis=0)) if is_learned else (0, 1)
    X, prototypes = (X - mean) / deviations, (start - mean) / deviations
    omega = np.eye(d) / d**0.5 if is_learned else None
    typical = naive.typical_total(prototypes, classes, X, y, omega)
    for t, rate in enumerate(rates):
        arguments = prototypes, classes == y[t % len(X)], X[t % len(X)], rate
        if rule == "lvq1":
            naive.lvq1_step(*arguments)
        elif rule in ("lvq2.1", "lvq3"):
            naive.lvq3_step(*arguments, WINDOW, EPSILON * (rule == "lvq3"))
        else:
            naive.glvq_step(*arguments, BETA, typical, omega, METRIC_RATE)
        yield prototypes * deviations + mean, omega


def check_sizes_around_the_edges(rule):
    for d, per_class in EDGES:
        X, y, start, classes = problem(150, d, per_class)
        model = make(rule, start, max_iter=2).fit(X, y)
        *_, (prototypes, omega) = textbook(rule, X, y, start, classes, [RATE] * 300)
        assert np.abs(prototypes - start).max() > 0.01
        assert_allclose(model.prototypes_, prototypes, atol=1e-9)
        images = X
        if omega is not None:
            assert_allclose(model.relevance_matrix_, omega.T @ omega, atol=1e-9)
            images, prototypes = (A / X.std(axis=0) @ omega.T for A in (X, prototypes))
        sq_distances = naive.sq_distances(images, prototypes)
        assert_array_equal(model.apply(X), sq_distances.argmin(axis=1))
        own = sq_distances.reshape(150, 3, -1).min(axis=2)
        other = np.minimum(np.roll(own, 1, axis=1), np.roll(own, 2, axis=1))
        assert_allclose(model.decision_function(X), (other - own) / (other + own), atol=1e-7)


def test_gmlvq_at_sizes_around_the_edges():
    check_sizes_around_the_edges("gmlvq")


@pytest.mark.parametrize("rule", ["lvq1", "lvq2.1", "lvq3", "glvq"])
def test_other_rules_at_sizes_around_the_edges(rule):
    check_sizes_around_the_edges(rule)


@pytest.mark.parametrize("rule", RULES)
def test_every_single_step(rule, monkeypatch):
    X, y, start, classes = problem(60, 5, 3)
    for t, (expected, _) in enumerate(textbook(rule, X, y, start, classes, [RATE] * 60)):
        monkeypatch.setattr(training, "decay", lambda _, steps, *__, t=t: 1.0 * (steps <= t))
        assert_allclose(make(rule, start).fit(X, y).prototypes_, expected, atol=1e-12)


def test_a_metric_that_learns_fast_is_kept_in_range():
    X, y, start, _ = problem(40, 6, 2)
    model = make("gmlvq", start, metric_rate=1e4).fit(np.tile(X, (100, 1)), np.tile(y, 100))
    assert model.feature_relevances_.sum() == pytest.approx(1)
    assert np.abs(model.prototypes_).max() < 100


@pytest.mark.parametrize(
    ("schedule", "share"),
    [
        ("linear", lambda t: 1 - t / 400),
        ("exponential", lambda t: 0.01 ** (t / 400)),
        ("invscaling", lambda t: (1 + t / 600) ** -0.5),
    ],
)
def test_schedules(schedule, share):
    X, y, start, classes = problem(100, 4, 2)
    *_, (expected, _) = textbook("lvq1", X, y, start, classes, RATE * share(np.arange(400)))
    model = make("lvq1", start, schedule=schedule, max_iter=4).fit(X, y)
    assert_allclose(model.prototypes_, expected, atol=1e-12)


def test_batches_of_any_size_take_the_same_steps():
    X, y, start, _ = problem(100, 4, 2)
    whole, streamed = make("lvq3", start, schedule="invscaling").fit(X, y), make("lvq3", start)
    streamed.set_params(schedule="linear")
    for rows in np.split(np.arange(100), [1, 2, 30]):
        streamed.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert_array_equal(streamed.prototypes_, whole.prototypes_)


def test_the_textbooks_gmlvq_step_descends_the_cost():
    X, _, start, classes = problem(1, 4, 1)
    omega = np.random.default_rng(1).standard_normal((4, 4))
    omega /= np.linalg.norm(omega)

    def cost(prototypes, omega):
        sq_distances = np.square((X[0] - prototypes) @ omega.T).sum(axis=1)
        near, far = sq_distances[0], sq_distances[1:].min()
        return expit(BETA * (near - far) / (near + far))

    moved, turned = start.copy(), omega.copy()
    naive.glvq_step(moved, classes == 0, X[0], 1e-6, BETA, 1.0, turned, 1.0)
    # A step of -c x gradient lowers the cost by its squared length over c, and c = rate / beta.
    sq_length = np.square(moved - start).sum() + np.square(turned - omega).sum()
    assert cost(start, omega) - cost(moved, turned) == pytest.approx(sq_length * BETA / 1e-6, 1e-3)


def test_lvq1_by_hand():
    model = fc.LVQ(1, "lvq1", 0.5, init=column([0, 10]), schedule="constant")
    assert model.partial_fit([[2]], ["a"], ["a", "b"]).prototypes_.ravel().tolist() == [1, 10]
    assert model.partial_fit([[8]], ["a"]).prototypes_.ravel().tolist() == [1, 11]
    assert model.partial_fit([[6]], ["b"]).prototypes_.ravel().tolist() == [-1.5, 11]  # A tie.


@pytest.mark.parametrize("rule", RULES)
def test_two_prototypes_of_different_classes_on_one_row(rule):
    model = fc.LVQ(rule=rule, init=[[1.0, 2.0]] * 2).fit([[1.0, 2.0]] * 2, [0, 1])
    assert model.prototypes_.tolist() == [[1, 2]] * 2
    assert model.decision_function([[1.0, 2.0]]).tolist() == [0]
    assert model.predict([[1.0, 2.0]]).tolist() == [0]


def test_divergence_is_an_error():
    model = fc.LVQ(1, "lvq2.1", 1, init=column([0, 1]), window=1, schedule="constant")
    X = np.random.default_rng(0).random((2000, 1))
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        model.partial_fit(X, [0] * 2000, [0, 1])  # Each step doubles the other class's distance.
