import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris

from fastcluster_nb._cli.inputs import files_of

from ..helpers import output_of, start_python
from .inputs import read, write_parquet

pytestmark = pytest.mark.usefixtures("folder")

X = np.column_stack([np.arange(8), np.arange(8) % 2, np.arange(8) ** 2]).astype(np.float32)


def read_parquet(table, **flags):
    write_parquet("t.parquet", table, row_group_size=2)
    return read("t.parquet", **flags)


def test_npy_stays_mapped_and_loses_no_column():
    np.save("X.npy", X)
    data = read("X.npy", drop_missing=True)
    assert isinstance(data.X, np.memmap)
    assert not data.X.flags.writeable
    assert_array_equal(data.X, X, strict=True)
    assert (data.columns, data.has_names, data.is_used) == (["1", "2", "3"], False, None)


@pytest.mark.parametrize("name", ["X.npy", "one.npz", "two.npz:b", "sparse.npz"])
def test_arrays_give_classes_weights_and_kept_columns(name):
    holed = np.column_stack([X, X[:, 0]])
    holed[2, 3] = np.nan
    np.save("X.npy", holed)
    np.savez("one.npz", a=np.asfortranarray(holed), y=np.arange(8))
    np.savez_compressed("two.npz", a=X, b=holed)
    sparse.save_npz("sparse.npz", sparse.csc_matrix(holed))
    with pytest.raises(ValueError, match="row 2, column 3"):
        read(name)
    data = read(name, class_column="2", weights="3", keep=("3",), drop_missing=True)
    used = np.delete(holed, 2, axis=0)
    assert_array_equal(data.X.toarray() if name == "sparse.npz" else data.X, used[:, [0, 3]])
    assert_array_equal(data.classes, used[:, 1].astype(np.int64), strict=True)
    assert_array_equal(data.weights, used[:, 2].astype(np.float64), strict=True)
    assert data.kept["3"].to_pylist() == X[:, 2].tolist()
    assert files_of(name) == [Path(name.removesuffix(":b"))]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("flat.npy", "shape (9,)"),
        ("words.npy", "expected real numbers"),
        ("cut.npy", "cut.npy is not a whole .npy"),
        ("cut.npz", "cut.npz is not a whole .npz"),
        ("cut.parquet", "not a whole Parquet file"),
        ("two.npz", "2 2-D arrays; name one as two.npz:KEY"),
        ("two.npz:c", "Its keys: 'a', 'b'"),
        ("two.npz:b", "allow_pickle=False"),
        ("sample:nothing", "choose from"),
        ("empty", "a folder with no .parquet files"),
    ],
)
def test_what_cannot_be_read_is_named(name, cause):
    Path("empty").mkdir()
    np.save("flat.npy", np.arange(9))
    np.save("words.npy", [["a"]])
    np.savez("two.npz", a=X, b=np.array([[{}]]))
    for suffix in ("npy", "npz", "parquet"):
        Path(f"cut.{suffix}").write_bytes(Path("two.npz").read_bytes()[:99])
    with pytest.raises(ValueError, match=re.escape(cause)):
        read(name)


def test_samples_have_names_and_a_class():
    iris, data = load_iris(), read("sample:iris")
    assert_array_equal(data.X, iris.data)
    assert (data.columns, data.left_out) == (iris.feature_names, {"class": "class"})
    assert_array_equal(read("sample:iris", class_column="class").classes, iris.target)
    assert files_of("sample:iris") == []


def test_parquet_types():
    columns = {
        "flag": [True, False, True],
        "price": [Decimal("1.25"), Decimal("2.50"), None],
        "size": pa.array([7, 9, 7]).dictionary_encode(),
        "kind": pa.array(["a", "b", None]).dictionary_encode(),
        "code": ["001", "005", "002"],
        "day": pa.array([1, 2, 3], pa.date32()),
        "tags": [[1], [1, 2], []],
        "void": [None] * 3,
    }
    with pytest.raises(ValueError, match="row 3, column 'price': 'null' is a missing value"):
        read_parquet(columns)
    with pytest.raises(ValueError, match="'day' holds date32"):
        read_parquet(columns, columns=("day",))
    data = read_parquet(columns, drop_missing=True, class_column="kind", keep=("all",))
    assert data.X.tolist() == [[1, 1.25, 7], [0, 2.5, 9]]
    assert data.classes.tolist() == ["a", "b"]
    assert list(data.left_out.values()) == ["class", "id", "date or time", "not numbers", "empty"]
    assert data.kept.equals(pq.ParquetFile("t.parquet").read())


def test_a_pandas_index_is_left_out_and_float32_stays():
    pd.DataFrame(X[:, 1:], pd.Index(X[::-1, 2], name="key"), ["a", "b"]).to_parquet("t.parquet")
    data = read("t.parquet")
    assert_array_equal(data.X, X[:, 1:], strict=True)
    assert data.left_out == {"key": "index"}


@pytest.mark.parametrize("size", [3, -1])
def test_lists_of_numbers_become_columns(size):
    lists = pa.array(X.tolist(), pa.list_(pa.float32(), size))
    columns = {"a": X[:, 2], "e": lists}
    assert_array_equal(read_parquet(columns).X, X[:, [2, 0, 1, 2]], strict=True)
    assert_array_equal(read_parquet(columns, columns=("e",)).X, X)
    data = read_parquet(columns, columns=("e[1]", "a"), keep=("e",), weights="e[0]")
    assert_array_equal(data.X, X[:, 1:])
    assert_array_equal(data.weights, X[:, 0])
    assert data.kept["e"].to_pylist() == X.tolist()


def test_null_and_uneven_lists():
    data = read_parquet({"e": [[1, 2], None, [3, None], [5, 6]]}, drop_missing=True)
    assert data.X.tolist() == [[1, 2], [5, 6]]
    with pytest.raises(ValueError, match="row 301, column 'e': a list of 1"):
        read_parquet({"e": [[1, 2]] * 300 + [[3]]})


def test_reading_imports_only_what_the_format_needs(tmp_path):
    np.save("X.npy", X)
    Path("t.csv").write_text('x,c,y\n1,a,2\n \n?,b,3\n"1,234",a,4\n')
    read_parquet({"x": [1, None], "c": ["a", "b"], "e": [[1, 2], [3, 4]]}, drop_missing=True)
    script = f"""
import os, sys
from fastcluster_nb._cli.inputs import Layout, Selection, open_source
os.chdir({str(tmp_path)!r})
open_source("X.npy").read(Selection(class_column="2"))
print("pyarrow" in sys.modules)
for name in ("X.npy", "t.csv", "t.parquet"):
    selection = Selection(class_column="2", weights="3", keep=("all",), drop_missing=True)
    open_source(name, Layout(decimal=".")).read(selection)
print(sorted({{"numba", "pandas", "scipy", "sklearn"}} & set(sys.modules)))
"""
    assert output_of(start_python("-c", script)).split() == ["False", "[]"]
