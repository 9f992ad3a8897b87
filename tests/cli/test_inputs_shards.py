import re
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastcluster_nb._cli.inputs import files_of

from .inputs import read, write_parquet

pytestmark = pytest.mark.usefixtures("folder")

X = np.arange(24.0).reshape(12, 2) ** 2


def save_hdf5(name, part):
    with h5py.File(name, "w") as file:
        file["X"], file["other"] = part, -part


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        (".npy", np.save),
        (".npz", np.savez),
        (".h5:/X", save_hdf5),
        (".txt", np.savetxt),
        (".csv", lambda name, part: np.savetxt(name, part, delimiter=",", header="a,b")),
        (".parquet", lambda name, part: write_parquet(name, {"a": part[:, 0], "b": part[:, 1]})),
    ],
)
def test_a_pattern_is_read_in_natural_order_past_empty_shards(suffix, save):
    for number, part in zip([0, 1, 2, 9, 10, 100], np.split(X, [0, 3, 7, 7, 8]), strict=True):
        save(f"part{number}{suffix.partition(':')[0]}", part)
    assert_array_equal(read(f"part*{suffix}").X, X, strict=True)


def test_a_folder_gives_its_parquet_files_without_unfinished_ones():
    for name in "day=10/a", "day=9/a", "_temporary/a", ".hidden":
        write_parquet(f"out/{name}.parquet", {"x": [len(name)]})
    Path("out/_SUCCESS").touch()
    assert read("out").X.tolist() == [[7], [8]]
    assert files_of("out") == [Path("out/day=9/a.parquet"), Path("out/day=10/a.parquet")]


def test_a_list_keeps_its_order_and_is_relative_to_itself():
    Path("in").mkdir()
    np.save("in/b.npy", X[:4].astype(np.int16))
    save_hdf5("in/a.h5", X[4:8].astype(np.float32))
    np.savetxt("c.txt", X[8:])
    Path("in/list.txt").write_bytes(b"\xef\xbb\xbfb.npy\r\n\r\n a.h5:/X \r\n../c.txt")
    assert_array_equal(read("@in/list.txt").X, X, strict=True)
    assert files_of("@in/list.txt")[:3] == [Path("in/list.txt"), Path("in/b.npy"), Path("in/a.h5")]


def test_a_name_that_exists_is_no_pattern_or_list():
    for name in "a[1].npy", "@a.npy":
        np.save(name, X)
        assert_array_equal(read(name).X, X)


def test_sparse_shards_stay_sparse():
    for i, part in enumerate(np.split(X, 3)):
        sparse.save_npz(f"{i}.npz", sparse.csr_array(part))
    assert_array_equal(read("*.npz").X.toarray(), X)


def test_types_may_differ_between_shards():
    write_parquet("1.parquet", {"x": [5, 3], "late": [None, None], "key": [7, 8], "c": [1, 2]})
    write_parquet("2.parquet", {"x": [0.5], "late": ["4"], "key": ["k"], "c": [2.0]})
    data = read(".", exclude=("late", "key"), keep=("x,late,key",), class_column="c")
    assert data.X.tolist() == [[5], [3], [0.5]]
    assert data.classes.tolist() == [1, 2, 2]
    assert data.kept.schema.field("x").type == pa.float64()
    assert data.kept["key"].to_pylist() == ["7", "8", "k"]
    assert read(".", exclude=("key", "c"), drop_missing=True).X.tolist() == [[0.5, 4]]


def test_each_text_shard_may_end_in_totals():
    for name in "1.csv", "2.csv":
        Path(name).write_text("name,x\na,4\nb,3\nTotal,7\n")
    with pytest.raises(ValueError, match=r"1\.csv, line 4.*totals"):
        read("*.csv")
    assert read("*.csv", drop_missing=True).X.ravel().tolist() == [4, 3, 4, 3]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"b": [1], "a": [2]}, "2.parquet has the column 'b' where 1.parquet has 'a'"),
        ({"a": [1]}, "2.parquet has 1 columns where 1.parquet has 2"),
        ({"a": [1, None], "b": [1, 2]}, "2.parquet, row 2, column 'a'"),
        ({"a": pa.array([1], pa.date32()), "b": [1]}, "2.parquet: column 'a' holds date32"),
    ],
)
def test_the_shard_at_fault_is_named(second, cause):
    write_parquet("1.parquet", {"a": [5, 3], "b": [4, 4]})
    write_parquet("2.parquet", second)
    with pytest.raises(ValueError, match=re.escape(cause)):
        read("*.parquet")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("*.npy", "no file matches *.npy"),
        ("*.csv", "*.csv has no rows"),
        ("@1.csv", "1.csv lists no files"),
        ("@list.txt", "absent.npy"),
    ],
)
def test_shards_that_are_not_there_are_named(text, cause):
    Path("1.csv").touch()
    Path("2.csv").write_text("a,b\n")
    Path("list.txt").write_text("2.csv\nabsent.npy\n")
    with pytest.raises((ValueError, FileNotFoundError), match=re.escape(cause)):
        read(text)
