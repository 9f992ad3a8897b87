import re
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from fastcluster_nb._cli.inputs import files_of

from .inputs import read

X = np.arange(60, dtype=np.float32).reshape(20, 3)
WEIGHTS = np.arange(20.0)


@pytest.fixture(autouse=True)
def stores(folder):
    with h5py.File("one.h5", "w") as file:
        file["deep/X"], file["w"], file["title"] = X.astype(">f4"), WEIGHTS, "text"
    with h5py.File("two.hdf5", "w") as file:
        file.create_dataset("a", data=X, chunks=(7, 2), compression="gzip")
        file["b"], file["cube"] = X + 1, np.zeros((2, 2, 2))
    zarr.create_array("bare.zarr", data=X, chunks=(7, 2))
    zarr.create_array("old", data=X, zarr_format=2)
    group = zarr.open_group("tree.zarr")
    group.create_array("deep/X", data=X)
    group.create_array("w", data=WEIGHTS)


@pytest.mark.parametrize(
    "name",
    [
        *("one.h5", "one.h5:/deep/X", "one.h5:deep/X", "two.hdf5:/a"),
        *("bare.zarr", "bare.zarr/", "old", "tree.zarr", "tree.zarr:/deep/X", "tree.zarr/deep/X"),
    ],
)
def test_an_array_is_named_or_is_the_only_matrix(name):
    assert_array_equal(read(name).X, X, strict=True)


@pytest.mark.parametrize("weights", ["one.h5:/w", "tree.zarr:w"])
def test_weights_come_from_a_store(weights):
    assert_array_equal(read("one.h5", weights=weights).weights, WEIGHTS)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("two.hdf5", "2 2-D arrays; name one as two.hdf5:KEY. Its keys: '/a', '/b', '/cube'"),
        ("two.hdf5:/cube", "shape (2, 2, 2)"),
        ("one.h5:/deep", "no array '/deep'"),
        ("tree.zarr:/nothing", "Its keys: '/deep/X', '/w'"),
        ("bare.zarr:/X", "no array '/X'"),
        ("cut.h5", "cut.h5 is not a whole HDF5 file"),
        ("bare.zarr", "bare.zarr is not a whole zarr store"),
    ],
)
def test_what_cannot_be_read_is_named(name, cause):
    Path("cut.h5").write_bytes(Path("one.h5").read_bytes()[:999])
    Path("bare.zarr/c/1/0").write_bytes(b"damaged")
    with pytest.raises(ValueError, match=re.escape(cause)):
        read(name)


def test_outputs_may_overwrite_no_part_of_a_store():
    assert files_of("one.h5:/deep/X") == [Path("one.h5")]
    assert Path("tree.zarr/zarr.json") in files_of("tree.zarr:/w")


def test_an_absent_store_is_not_created():
    with pytest.raises(FileNotFoundError, match=r"absent\.zarr"):
        read("absent.zarr")
    assert not Path("absent.zarr").exists()


@pytest.mark.parametrize(("name", "module"), [("one.h5", "h5py"), ("bare.zarr", "zarr")])
def test_a_missing_library_names_the_extra(monkeypatch, refusal, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'needs {module}: pip install "fastcluster-nb[formats]"' in refusal(f"fit kmeans {name}")
