import mmap

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import fastcluster_nb as fc
from fastcluster_nb._base.inputs import Data
from fastcluster_nb._engine import budget
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows

from ..helpers import blobs

X = blobs(6, 2, 2)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1.0, 2.0, 3.0], "Expected 2D array"),
        (np.zeros((3, 2, 2)), "dim 3"),
        (np.zeros((0, 2)), "0 sample"),
        (np.zeros((3, 0)), "0 feature"),
        ([[1, 2], [3]], "Invalid X"),
        (X + 1j, "Complex"),
        (sparse.csr_array(X + 1j), "Complex"),
        (sparse.csr_array((0, 3)), "0 sample"),
        (sparse.coo_array(np.ones(3)), "2D"),
        ([[1, 2], [3, "n/a"]], "'n/a' at row 1, column 1"),
        ([[1, 2], [None, 4]], "NaN at row 1, column 0"),
        ([[1, 2], [3, 10**400]], "row 1, column 1"),
        (np.ma.masked_equal([[1, 2], [3, -999]], -999), "row 1, column 1"),
        (pd.DataFrame({"a": [1, 2], "b": ["3", "x"]}), r"'x' at row 1, column 1 \('b'\)"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64")}), r"NaN at row 1, column 0 \('a'\)"),
        (
            pd.DataFrame({"a": [1.0, 2.0], "t": pd.to_datetime(["2020-01-01", None])}),
            r"column 1 \('t'\)",
        ),
        (pd.DataFrame({"t": pd.to_datetime(["2020-01-01", None])}), r"column 0 \('t'\)"),
        (np.array([[1], ["NaT"]], "timedelta64[s]"), "column 0"),
        ([[np.datetime64("2020-01-01")], [np.datetime64("NaT", "D")]], "times in column 0"),
        (
            [[1.0, np.datetime64("2020-01-01")], [2.0, np.datetime64("NaT", "D")]],
            "times in column 1",
        ),
        (pd.DataFrame({"t": pd.to_datetime(["2020-01-01", None])}, dtype="category"), "times in"),
        (list(np.ma.masked_equal([[1, 2], [3, -999]], -999)), "row 1, column 1"),
        (X * 1e-200, "underflow"),
    ],
)
def test_bad_data(bad, message):
    with pytest.raises(ValueError, match=message):
        fc.KMeans(2).fit(bad)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "shape"),
        (np.ones((6, 1)), "shape"),
        ([1, 1, -1, 1, 1, 1], "row 2"),
        ([1, 1, 1, np.nan, 1, 1], "row 3"),
        ([np.inf] * 6, "row 0"),
        ([0] * 6, "not zero"),
        (["a"] * 6, "real numbers"),
        (np.ones(6) * 1j, "real numbers"),
        (1e-300, "scale"),
        (1e300, "scale"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        fc.KMeans(2).fit(X, sample_weight=weights)


def test_queries_must_match_the_fit():
    with pytest.raises(NotFittedError):
        fc.KMeans().predict(X)
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = fc.KMeans(2).fit(frame)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a"]])
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")
    for narrow in (X[:, :1], X[:, :1].tolist()):
        with pytest.raises(ValueError, match="X has 1 features"):
            model.predict(narrow)
    for centers in (np.array([[0, np.nan]]), np.empty((0, 2))):
        model.cluster_centers_ = centers
        with pytest.raises(ValueError, match="cluster_centers_"):
            model.predict(X)


def test_a_callable_start_shares_the_converted_rows():
    data = Data(np.asfortranarray(X), None, 1)
    assert np.shares_memory(data.as_floats(), next(iter(data.rows.blocks())).X)
    assert not data.as_floats().flags.writeable


def test_data_is_converted_whole_only_if_there_is_room(monkeypatch):
    small = np.zeros((200_000, 10), np.uint8)
    assert isinstance(Data(small, None, 1).rows, ArrayRows)
    assert isinstance(Data(small, None, 1, is_reread=False).rows, SlicedRows)
    monkeypatch.setattr(budget, "memory_limit", lambda: 100_000)
    assert isinstance(Data(small, None, 1).rows, SlicedRows)


def test_a_mapped_file_is_streamed_whatever_wraps_it(tmp_path):
    mapped = np.memmap(tmp_path / "X", np.uint8, "w+", shape=(200_000, 10))
    with open(tmp_path / "X", "rb") as file:
        raw = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    for source in (mapped[1:], pd.DataFrame(mapped, copy=False), raw.reshape(-1, 10)):
        assert isinstance(Data(source, None, 1).rows, SlicedRows)


def test_bad_column_names_fail_before_the_fit():
    model = fc.KMeans(2, init=lambda *_, **__: pytest.fail("the fit began"))
    with pytest.raises(TypeError, match="names"):
        model.fit(pd.DataFrame(X, columns=["a", 1]))


def test_weights_that_underflow_count_as_zero():
    model = fc.KMeans(2, init=[[0.3], [10.3]])
    model.fit([[0], [1], [10.3], [10.4]], sample_weight=[1, 1, 5e-324, 5e-324])
    assert sorted(model.cluster_centers_[:, 0]) == [0, 1]


def test_a_vanishingly_small_query():
    assert fc.KMeans(1).fit(np.zeros((3, 1))).predict([[1e-300]]).tolist() == [0]
