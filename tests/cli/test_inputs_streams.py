"""Streams and shares give what loading the whole input gives."""

import tracemalloc
from itertools import pairwise

import h5py
import numpy as np
import pyarrow as pa
import pytest
import zarr
from numpy.testing import assert_array_equal

from fastcluster_nb._cli.inputs import arrays, parquet
from fastcluster_nb._cli.inputs.lazy import LazyMatrix
from fastcluster_nb._engine import budget
from fastcluster_nb._engine.ranks import Ranks

from ..shares import on_ranks
from .inputs import read, write_parquet

N = 203
GAPS = [0, 1, 50, 51, 52, 130, N - 1]
CLEAN = np.random.default_rng(0).integers(1, 99, (N, 5)).astype(np.float64)
HOLED = CLEAN.copy()
HOLED[GAPS, 1] = np.nan
STREAMED = ["X.npy", "X.h5", "flat.h5", "X.zarr", "X.parquet", "lists.parquet", "out", "part*.npy"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, folder):
    for module in arrays, parquet:
        monkeypatch.setattr(module, "BLOCK_CELLS", 60)


@pytest.fixture
def little_memory(monkeypatch):
    """Room for the matrix, but not for it as a mere cache."""
    monkeypatch.setattr(budget, "memory_limit", lambda: CLEAN.nbytes)


def save(name, X):
    def columns(part):
        return dict(zip("abcde", part.T, strict=True))

    parts = np.split(X, [40, 40, 41, 150])
    if name == "X.npy":
        np.save(name, X)
    elif name == "X.csv":
        np.savetxt(name, X, "%g", ",", header="a,b,c,d,e")
    elif name.endswith(".h5"):
        is_chunked = name == "X.h5"
        with h5py.File(name, "w") as file:
            file.create_dataset("X", data=X, chunks=(min(11, len(X)), 2) if is_chunked else None)
    elif name == "X.zarr":
        zarr.create_array(name, data=X, chunks=(70, 5))
    elif name == "X.parquet":
        write_parquet(name, columns(X), row_group_size=45)
    elif name == "lists.parquet":
        write_parquet(name, {"v": X[:, :3].tolist(), "d": X[:, 3], "e": X[:, 4]}, row_group_size=45)
    elif name == "out":
        for i, part in enumerate(parts):
            write_parquet(f"out/{i}.parquet", columns(part), row_group_size=30)
    else:
        for i, part in enumerate(parts):
            np.save(f"part{i}.npy", part)


@pytest.fixture
def decoded(monkeypatch):
    """The spans of rows that h5py is asked for."""
    spans, original = [], h5py.Dataset.__getitem__

    def record(self, rows):
        spans.append((rows.start, rows.stop))
        return original(self, rows)

    monkeypatch.setattr(h5py.Dataset, "__getitem__", record)
    return spans


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("name", STREAMED)
def test_any_slices_of_a_stream_are_those_of_the_matrix(name):
    save(name, HOLED)
    X = read(name, streams=True, drop_missing=True, columns=("5,2,3",)).X
    expected = np.delete(HOLED, GAPS, axis=0)[:, [4, 1, 2]]
    assert isinstance(X, LazyMatrix)
    assert (X.shape, X.dtype, X.ndim, len(X)) == (expected.shape, expected.dtype, 2, len(expected))
    jumps = np.random.default_rng(0).integers(-20, N + 20, (30, 2)).tolist()
    for start, stop in [*pairwise(range(0, N + 9, 9)), *jumps, (3, 4), (3, 4), (None, None)]:
        assert_array_equal(X[start:stop], expected[start:stop], strict=True)
    assert_array_equal(np.asarray(X), expected, strict=True)
    with pytest.raises(TypeError, match="only be sliced"):
        X[::2]


@pytest.mark.parametrize("name", STREAMED)
def test_what_fits_is_loaded_or_mapped(name):
    save(name, CLEAN)
    X = read(name, streams=True).X
    assert type(X) is (np.memmap if name == "X.npy" else np.ndarray)
    assert_array_equal(X, CLEAN)


def test_what_does_not_fit_is_refused_unless_streamed(monkeypatch):
    monkeypatch.setattr(budget, "memory_limit", lambda: CLEAN.nbytes - 1)
    save("X.h5", CLEAN)
    X = read("X.h5", streams=True).X
    for load in lambda: read("X.h5"), lambda: np.asarray(X):
        with pytest.raises(MemoryError, match=r"Loading X\.h5"):
            load()


@pytest.mark.usefixtures("little_memory")
def test_a_gap_in_a_stream_is_named_before_the_fit():
    save("out", np.vstack([CLEAN[:130], HOLED[130:]]))
    with pytest.raises(ValueError, match=r"3\.parquet, row 90, column 'b'"):
        read("out", streams=True)


@pytest.mark.usefixtures("little_memory")
def test_a_pass_decodes_each_chunk_once(decoded):
    save("X.h5", CLEAN)
    X = read("X.h5", streams=True).X
    decoded.clear()
    for start in range(0, N, 5):
        X[start : start + 5]
    starts, stops = zip(*decoded, strict=True)
    assert (*starts, N) == (0, *stops)
    assert not any(start % 11 for start in starts)


@pytest.mark.parametrize("name", ["flat.h5", "X.parquet"])
def test_a_pass_holds_a_small_part_of_the_rows(monkeypatch, name):
    large = np.tile(CLEAN, (1000, 1))
    if name == "X.parquet":
        write_parquet(name, dict(zip("abcde", large.T, strict=True)))
    else:
        save(name, large)
    monkeypatch.setattr(budget, "memory_limit", lambda: large.nbytes)
    for module in arrays, parquet:
        monkeypatch.setattr(module, "BLOCK_CELLS", 20_000)
    n_before = pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        X = read(name, streams=True).X
        sums = [(X[a : a + 999].sum(), pa.total_allocated_bytes()) for a in range(0, len(X), 999)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(total for total, _ in sums) == large.sum()
    assert peak + max(n_bytes for _, n_bytes in sums) - n_before < large.nbytes / 3


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("name", ["X.h5", "X.parquet"])
def test_a_file_that_changes_under_a_stream_is_refused(name):
    save(name, CLEAN)
    X = read(name, streams=True).X
    save(name, CLEAN[:-1])
    with pytest.raises(ValueError, match=name):
        X[:5]


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize(("n_rows", "n_ranks"), [(N, 3), (3, 5)])
@pytest.mark.parametrize("name", [*STREAMED, "X.csv"])
def test_shares_add_up_to_the_whole(name, n_rows, n_ranks):
    save(name, HOLED[:n_rows])
    flags = {"class_column": "4", "weights": "5", "keep": ("4",), "drop_missing": True}
    whole = read(name, **flags)
    shares = on_ranks(lambda ranks: read(name, streams=True, ranks=ranks, **flags), n_ranks)
    sizes = [share.n_rows for share in shares]
    assert all(share.notes == whole.notes for share in shares)
    assert max(sizes) - min(sizes) <= 1
    for member in "X", "classes", "weights":
        parts = [np.asarray(getattr(share, member)) for share in shares]
        assert {part.dtype for part in parts} == {getattr(whole, member).dtype}
        assert_array_equal(np.concatenate(parts), getattr(whole, member))
    masks = [np.ones(s.n_rows, bool) if s.is_used is None else s.is_used for s in shares]
    assert_array_equal(np.concatenate(masks), whole.is_used)
    assert pa.concat_tables(share.kept for share in shares).equals(whole.kept)


def lone_rank(rank, size):
    """One that hears from no other."""
    ranks = Ranks()
    ranks.rank, ranks.size = rank, size
    return ranks


@pytest.mark.parametrize("name", ["X.npy", "X.csv"])
def test_ranks_that_drop_every_row_between_them_name_the_columns(name):
    save(name, np.array([[np.nan, 1.5]] * 2 + [[2.5, np.nan]]))
    with pytest.raises(ValueError, match=r"leaves no rows.* \(2\), .* \(1\)"):
        on_ranks(lambda ranks: read(name, ranks=ranks, drop_missing=True), 4)


def test_a_rank_reads_only_its_own_rows_and_weights(decoded):
    save("flat.h5", CLEAN)
    with h5py.File("flat.h5", "a") as file:
        file["w"] = CLEAN[:, 0]
    data = read("flat.h5", ranks=lone_rank(1, 4), weights="flat.h5:/w")
    assert (min(decoded)[0], max(decoded)[1]) == (50, 101)
    assert_array_equal(data.X, CLEAN[50:101])
    assert_array_equal(data.weights, CLEAN[50:101, 0])


def test_a_share_of_a_npy_file_is_mapped_and_names_rows_of_the_whole():
    save("X.npy", HOLED)
    X = read("X.npy", ranks=lone_rank(3, 10)).X
    assert isinstance(X, np.memmap)
    assert_array_equal(X, HOLED[60:81])
    with pytest.raises(ValueError, match="row 130, column 1"):
        read("X.npy", ranks=lone_rank(6, 10))


def test_all_ranks_choose_the_same_columns_and_type_of_class(monkeypatch):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 2000)
    n = 3000  # Longer than the first look.
    columns = {
        "counter": np.arange(n),
        "nearly": np.minimum(np.arange(n), n - 9),
        "late": [None] * (n - 1) + [1.5],
        "void": pa.nulls(n, pa.float64()),
        "words": [None] * 2000 + ["a"] * 1000,
        "kind": ["1"] * (n - 1) + ["b"],
    }
    write_parquet("t.parquet", columns, row_group_size=700)
    left_out = {"counter": "row number", "void": "empty", "words": "text", "kind": "class"}
    flags = {"class_column": "kind", "drop_missing": True}
    for rank, data in enumerate(on_ranks(lambda ranks: read("t.parquet", ranks=ranks, **flags), 3)):
        assert (data.columns, data.left_out) == (["nearly", "late"], left_out)
        assert (len(data.X), data.classes.dtype.kind) == (rank == 2, "U")
