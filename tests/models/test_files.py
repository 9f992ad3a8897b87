import errno
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import fastcluster_nb as fc
from fastcluster_nb._models.archive import VERSION
from fastcluster_nb._models.catalogue import _RECORDS

from .cases import FIXTURES, FRAME, MODELS, X, answers

DOCUMENT = "fastcluster_nb.json"
CURRENT = FIXTURES / f"version-{VERSION}"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def spelled_out(value):
    """Types and bits, all the way down."""
    if isinstance(value, np.ndarray):
        items = list(map(spelled_out, value.flat)) if value.dtype == object else value.tobytes()
        return value.dtype, value.shape, items
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return type(value), pickle.loads(pickle.dumps(value)).standard_normal(3).tolist()
    if sparse.issparse(value):
        return type(value), spelled_out(value.toarray())
    if isinstance(value, dict):
        return {key: spelled_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), list(map(spelled_out, value))
    return type(value), spelled_out(vars(value)) if hasattr(value, "fit") else repr(value)


def rewritten(source, target, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        members[DOCUMENT] = json.loads(members[DOCUMENT])
        edit(members)
        for name, content in members.items():
            new.writestr(name, json.dumps(content) if name == DOCUMENT else content)
    return target


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_whole(name, path):
    fc.save(model := MODELS[name](), path)
    assert spelled_out(loaded := fc.load(path)) == spelled_out(model)
    assert spelled_out(answers(loaded, X + 0.1)) == spelled_out(answers(model, X + 0.1))


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*/[A-Z]*.npz")), ids=lambda file: file.stem)
def test_files_of_every_released_format_give_their_recorded_answers(file):
    with np.load(file.with_name("expected.npz")) as arrays:
        rows, own = arrays["rows"], [key for key in arrays if key.startswith(f"{file.stem}.")]
        expected = {key.partition(".")[2]: arrays[key] for key in own}
    found = answers(fc.load(file), rows)
    assert expected
    for key, values in expected.items():
        if values.dtype.kind == "f":
            assert_allclose(found[key], values, rtol=1e-6, atol=1e-9)
        else:
            assert_array_equal(found[key], values)


def test_the_fixtures_cover_every_estimator_and_record():
    assert {name for name in fc.__all__ if name[0].isupper()} | {"Pipeline"} == set(MODELS)
    documents = b""
    for name in MODELS:
        with zipfile.ZipFile(CURRENT / f"{name}.npz") as archive:
            documents += archive.read(DOCUMENT)
    assert [name for name in _RECORDS if f'"{name}"'.encode() not in documents] == []


@pytest.mark.parametrize("name", MODELS)
def test_the_fixtures_have_all_the_state_that_a_fit_leaves_today(name):
    """A failure calls for a new format version, with a migration."""
    assert vars(fc.load(CURRENT / f"{name}.npz")).keys() == vars(MODELS[name]()).keys()


@pytest.mark.parametrize(
    "value",
    [
        np.float32(0.1),
        np.int64(2**62),
        float("-inf"),
        float("nan"),
        {1: (2, "x"), "array": [None, True], ("a", 1): {}},
        np.array([["é\0", 1], [None, 2.5]], object),
        np.asfortranarray(X.astype(">f4")),
        np.array(["2020-01-01"], "M8[D]"),
        sparse.csr_matrix(np.eye(3, 4)),
        np.random.default_rng(1),
        np.random.RandomState(np.random.Philox(1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameters_keep_their_type_and_bits(value, path):
    fc.save(fc.KMeans(init=value), path)
    assert spelled_out(fc.load(path).init) == spelled_out(value)


def test_numpy_reads_the_arrays_and_equal_models_give_equal_files(path, tmp_path):
    fc.save(model := fc.KMeans(2, random_state=0).fit(FRAME), path)
    with np.load(path, allow_pickle=False) as arrays:
        assert_array_equal(arrays["cluster_centers_"], model.cluster_centers_)
    fc.save(fc.load(path), other := tmp_path / "no-suffix")
    assert other.read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fc.KMeans(init=lambda X, k, random_state: X[:k]), "init is a function"),
        (cluster.KMeans(), "takes an estimator of fastcluster_nb"),
        (type("Mine", (fc.KMeans,), {})(), "got a Mine"),
        (make_pipeline(MinMaxScaler(), fc.KMeans()), "got a Pipeline"),
    ],
)
def test_a_refused_model_leaves_the_old_file(model, cause, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=cause):
        fc.save(model, path)
    assert (path.read_text(), os.listdir(path.parent)) == ("old", [path.name])


def test_saving_follows_links_and_keeps_permissions(path, tmp_path):
    path.touch(0o600)
    (link := tmp_path / "link.npz").symlink_to(path)
    fc.save(fc.KMeans(5), link)
    assert (link.is_symlink(), fc.load(path).n_clusters) == (True, 5)
    assert path.stat().st_mode & 0o777 == 0o600


def test_no_cut_or_flipped_bit_gives_another_model(path):
    content = (CURRENT / "KMeans.npz").read_bytes()
    whole, n_refused = spelled_out(fc.load(CURRENT / "KMeans.npz")), 0
    for place in range(0, len(content), 3):
        flipped = bytes([content[place] ^ 1 << place % 8])
        for rest in b"", flipped + content[place + 1 :]:
            path.write_bytes(content[:place] + rest)
            try:
                assert spelled_out(fc.load(path)) == whole
            except ValueError as error:
                n_refused += str(error).startswith(str(path))
    assert n_refused > len(content) / 2


def test_a_shape_that_has_shrunk_is_noticed_in_a_long_array(path):
    fc.save(fc.KMeans(init=np.zeros((90_000, 1))), path)
    path.write_bytes(path.read_bytes().replace(b"(90000, 1)", b"(10000, 1)"))
    with pytest.raises(ValueError, match="damaged"):
        fc.load(path)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda members: members[DOCUMENT].update(version=VERSION + 1), "upgrade"),
        (lambda members: members.pop(DOCUMENT), "not a fastcluster_nb model"),
        (lambda members: members.pop("labels_.npy"), "damaged.*labels_"),
        (lambda members: members[DOCUMENT]["estimator"].update({"class": "os.system"}), "damaged"),
    ],
)
def test_newer_foreign_and_edited_files(edit, cause, path):
    with pytest.raises(ValueError, match=cause):
        fc.load(rewritten(CURRENT / "KMeans.npz", path, edit))


def test_a_pickle_is_not_opened(path):
    path.write_bytes(pickle.dumps(fc.KMeans()))
    with pytest.raises(ValueError, match="not a fastcluster_nb model"):
        fc.load(path)


def test_a_failed_write_names_its_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match=r"No space left.*model\.npz"):
        fc.save(fc.KMeans(), tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())
