"""`LVQ` as a classifier."""

import enum

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.model_selection import cross_val_score, train_test_split

import fastcluster_nb as fc
from benchmarks import naive
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._lvq.training import RULES
from fastcluster_nb._lvq.visits import list_visits

from ..helpers import failed_checks, fitted_bits

every_rule = pytest.mark.parametrize("rule", RULES)
X, Y = make_classification(600, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
Colour = enum.Enum("Colour", "RED GREEN BLUE")


def make(*arguments, **parameters):
    return fc.LVQ(*arguments, **{"random_state": 0} | parameters)


@every_rule
def test_defaults_improve_on_the_start_where_classes_overlap(rule):
    rows, y = make_classification(
        12_000, 8, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=1
    )
    train, test, train_y, test_y = train_test_split(rows * 50 + 1000, y, random_state=0)
    start, trained = (make(3, rule, max_iter=n).fit(train, train_y) for n in (0, 30))
    assert trained.score(test, test_y) > start.score(test, test_y) + (
        0.005 if rule == "lvq1" else 0.02
    )


@pytest.mark.parametrize("rule", ["glvq", "gmlvq", "lvq2.1", "lvq3"])
def test_one_prototype_for_each_unscaled_digit(rule):
    train, test, train_y, test_y = train_test_split(*load_digits(return_X_y=True), random_state=0)
    assert make(1, rule).fit(train, train_y).score(test, test_y) > 0.94  # The means get 0.91.


@every_rule
def test_the_units_of_the_data_do_not_matter(rule):
    units = 2.0 ** np.arange(-30, 30, 10) if rule == "gmlvq" else 2.0**-100
    plain, scaled = (make(1, rule).fit(rows, Y) for rows in (X, X * units))
    assert_allclose(scaled.prototypes_ / units, plain.prototypes_, rtol=1e-9)
    assert_array_equal(scaled.predict(X * units), plain.predict(X))


@pytest.mark.parametrize("rule", ["glvq", "lvq1", "lvq2.1", "lvq3"])
def test_a_remote_row_does_not_drag_the_prototypes(rule):
    start = make(max_iter=0).fit(X, Y).prototypes_
    model = make(1, rule, init=start).fit(np.vstack([X, np.full(6, 1e9)]), [*Y, 0])
    assert model.score(X, Y) > make(1, rule).fit(X, Y).score(X, Y) - 0.02


def test_a_mapping_may_have_dates_as_keys():
    y = Y.astype("datetime64[ns]")
    assert len(make(dict.fromkeys(np.unique(y), 2)).fit(X, y).prototypes_) == 6


@pytest.mark.parametrize(
    "form",
    [
        lambda y: y * -7,
        lambda y: y.astype(np.uint8) + 200,
        lambda y: y * 1.0,
        lambda y: y == 0,
        lambda y: np.array(["b", "c", "a"])[y],
        lambda y: np.array(["b", "c", "a"])[y].tolist(),
        lambda y: np.array([b"b", b"c", b"a"])[y],
        lambda y: y.astype(object),
        lambda y: y.astype("datetime64[D]"),
        lambda y: [list(Colour)[i] for i in y],
        lambda y: pd.Series([(0, 1), (0, 0), (1, 0)]).iloc[y],
        lambda y: pd.Series(y).map({0: "b", 1: "c", 2: "a"}).astype("category"),
        lambda y: pd.array(y, "Int64"),
    ],
)
def test_labels_of_any_type(form):
    y = form(Y)
    model, given = make(3).fit(X, y), np.asarray(y)
    predicted = model.predict(X)
    assert predicted.dtype == model.prototype_labels_.dtype == given.dtype
    assert model.score(X, y) == np.mean(predicted == given) > 0.9
    assert_array_equal(predicted, model.prototype_labels_[model.apply(X)])
    margins = model.decision_function(X)
    best = margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(int)
    assert_array_equal(predicted, model.classes_[best])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([0, 1, np.nan], "missing value at row 2"),
        (["a", None, "b"], "missing value at row 1"),
        (["a", 1, "b"], "all numbers or all strings"),
        ([0, 0.5, 1], "continuous value 0.5"),
        ([0, 1], r"shape \(2,\); expected \(3,\)"),
        (None, "1d array"),
    ],
)
def test_bad_labels_are_named(y, cause):
    with pytest.raises(ValueError, match=cause):
        make().fit(X[:3], y)


class TestStarts:
    def test_one_prototype_starts_at_the_weighted_mean(self):
        weights = np.random.default_rng(0).random(len(X))
        means = [np.average(X[c == Y], axis=0, weights=weights[c == Y]) for c in range(3)]
        assert_allclose(make(max_iter=0).fit(X, Y, weights).prototypes_, means)

    def test_samples_are_distinct_rows_of_their_class(self):
        model = make({0: 4, 1: 1, 2: 2, 9: 5}, max_iter=0, init="samples").fit(X, Y)
        rows = naive.nearest(model.prototypes_, X)
        assert_array_equal(X[rows], model.prototypes_)
        assert Y[rows].tolist() == model.prototype_labels_.tolist() == [0, 0, 0, 0, 1, 2, 2]
        assert len(set(rows)) == 7

    def test_a_given_start_is_not_changed(self):
        start = X[:6].copy()
        assert not np.array_equal(make(2, init=start).fit(X, Y).prototypes_, start)
        assert_array_equal(start, X[:6])

    def test_a_small_class_gets_a_prototype_for_each_row(self):
        with pytest.warns(UserWarning, match="1 of the classes .* The first is 7"):
            model = make(3).fit(X, [7, 7, *Y[2:]])
        assert np.bincount(model.prototype_labels_)[[0, 7]].tolist() == [3, 2]

    def test_a_class_of_no_weight_is_never_predicted(self):
        model = make(2).fit(X, Y, sample_weight=Y != 1)
        assert set(model.predict(X)) == {0, 2}
        assert (model.decision_function(X)[:, 1] == -1).all()


class TestWeights:
    @every_rule
    def test_integers_are_repeats(self, rule):
        counts = np.random.default_rng(0).integers(4, size=len(X))
        weighted = make(2, rule, max_iter=2, init=X[:6]).fit(X, Y, counts)
        repeated = make(2, rule, max_iter=2, init=X[:6]).fit(X.repeat(counts, 0), Y.repeat(counts))
        assert_allclose(weighted.prototypes_, repeated.prototypes_, atol=1e-8)

    @pytest.mark.parametrize(("scale", "n_visits"), [(1e-20, 3), (1, 7), (1e20, 1 << 16)])
    def test_visits_follow_weights_of_any_scale(self, scale, n_visits):
        weights = np.array([0.2, 0, 5.1, 1.7, 0])
        rows, phases = ArrayRows(X[:5], weights * scale), np.arange(0.005, 1, 0.01)
        counts = np.array([np.bincount(list_visits(rows, p), minlength=5) for p in phases])
        assert (counts.sum(axis=1) == n_visits).all()
        assert not counts[:, weights == 0].any()
        assert_allclose(counts.mean(axis=0), weights / 7 * n_visits, atol=0.01)


class TestLearnedMetric:
    def test_features_in_different_units(self):
        assert cross_val_score(make(rule="gmlvq"), *load_wine(return_X_y=True)).mean() > 0.95

    def test_relevances_pick_out_the_telling_features(self):
        rows = np.random.default_rng(0).standard_normal((2000, 6)) * [1, 1e3, 1e-3, 1, 1, 0]
        y = rows[:, 2] * 1e3 + rows[:, 3] > 0
        model = make(rule="gmlvq").fit(rows, y)
        assert_allclose(model.feature_relevances_, [0, 0, 0.5, 0.5, 0, 0], atol=0.1)
        images = model.transform(rows)
        assert_allclose(images, (rows - model.mean_) @ model.components_.T, atol=1e-12)
        assert np.mean((images[:, 0] > 0) == y) > 0.98
        assert_array_equal(
            model.apply(rows), naive.nearest(images, model.transform(model.prototypes_))
        )

    def test_rounding_in_a_constant_feature_is_not_learned(self):
        rows = np.column_stack([X, np.where(Y == 0, 0.3, 0.1 + 0.2)])
        assert make(rule="gmlvq").fit(rows, Y).feature_relevances_[-1] == 0

    def test_only_gmlvq_transforms(self):
        frame = pd.DataFrame(X.astype(np.float32), columns=list("abcdef"))
        model = make(rule="gmlvq").set_output(transform="pandas")
        images = model.fit_transform(frame, Y)
        assert (list(images)[:2], set(images.dtypes)) == (["lvq0", "lvq1"], {np.dtype("f4")})
        model.set_params(rule="glvq").fit(frame, Y)
        assert not any(hasattr(model, n) for n in ("transform", "fit_transform", "components_"))

    def test_scikit_learns_checks(self):
        assert failed_checks(make(rule="gmlvq")) == []

    def test_many_rows_are_projected_in_parts(self):
        model = make(2, "gmlvq", max_iter=1).fit(X, Y)
        many = np.tile(X, (400, 1))
        assert_array_equal(model.apply(many), np.tile(model.apply(X), 400))
        assert_array_equal(model.decision_function(many)[-600:], model.decision_function(X))


class TestPartialFit:
    @every_rule
    @pytest.mark.parametrize("batch_rows", [1, 50])
    def test_a_stream_learns(self, rule, batch_rows):
        model = make(3, rule)
        for first in range(0, len(X), batch_rows):
            model.partial_fit(X[first:][:batch_rows] * 1e3, Y[first:][:batch_rows], [2, 1, 0])
        assert np.bincount(model.prototype_labels_).tolist() == [3, 3, 3]
        assert model.score(X * 1e3, Y) > (0.85 if batch_rows > 1 else 0.7)

    def test_classes_may_come_one_after_another(self):
        model = make(2)
        for c in (2, 0, 1):
            model.partial_fit(X[c == Y], Y[c == Y], classes=[0, 1, 2])
        assert model.prototype_labels_.tolist() == [2, 2, 0, 0, 1, 1]
        assert_array_equal(model.decision_function(X).argmax(axis=1), model.predict(X))
        assert model.score(X, Y) > 0.85

    def test_it_goes_on_from_a_fit(self):
        model = make(2, "gmlvq").fit(X, Y)
        before = model.prototypes_
        assert 0 < np.abs(model.partial_fit(X, Y).prototypes_ - before).max() < 0.2

    def test_bad_batches_are_named_and_change_nothing(self):
        with pytest.raises(ValueError, match="classes must be passed"):
            make().partial_fit(X, Y)
        model = make().partial_fit(X, Y, [0, 1, 2])
        before = fitted_bits(model)
        for arguments, cause in [
            ((X, Y + 1), "label 3"),
            ((X, Y, [0, 1]), "classes is"),
            ((X[:, :2], Y), "features"),
        ]:
            with pytest.raises(ValueError, match=cause):
                model.partial_fit(*arguments)
        with pytest.raises(ValueError, match="cannot change the rule"):
            model.set_params(rule="gmlvq").partial_fit(X, Y)
        assert fitted_bits(model) == before


def test_it_stops_when_nothing_moves():
    model = make(rule="lvq2.1").fit(X + 100 * Y[:, None], Y)
    assert (model.n_iter_, model.converged_) == (1, True)
    model = make(max_iter=3).fit(X, Y)
    assert (model.n_iter_, model.converged_) == (3, False)


def test_progress_goes_to_stderr(capsys):
    make(2, verbose=1).fit(X, Y)
    out, err = capsys.readouterr()
    assert (out, "start" in err, "epochs" in err) == ("", True, True)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"prototypes_per_class": 0}, "prototypes_per_class must be a mapping or"),
        ({"prototypes_per_class": {0: 1, 1: 1}}, "no entry for the class 2"),
        ({"prototypes_per_class": {0: 1, 1: 0, 2: 1}}, r"prototypes_per_class\[1\]"),
        ({"rule": "lvq2"}, "rule"),
        ({"learning_rate": 2}, "learning_rate"),
        ({"max_iter": -1}, "max_iter"),
        ({"init": "random"}, "init"),
        ({"init": X[:2]}, r"\(n_prototypes, n_features\) = \(3, 6\)"),
        ({"schedule": "fast"}, "schedule"),
        ({"tol": -1}, "tol"),
        ({"shuffle": 1}, "shuffle"),
        ({"beta": 0}, "beta"),
        ({"metric_rate": -1}, "metric_rate"),
        ({"window": 2}, "window"),
        ({"epsilon": np.nan}, "epsilon"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        make(**parameters).fit(X, Y)
