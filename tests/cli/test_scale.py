"""The command on data beyond memory, and with checkpoints."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from fastcluster_nb._cli import sharing, standardising
from fastcluster_nb._cli.inputs import Dataset
from fastcluster_nb._engine.ranks import ALONE

from ..helpers import blobs, output_of, start_python
from ..shares import on_spans

X = blobs(150_000, 3, 5) * [1, 10, 100]


@pytest.mark.parametrize(
    "fit",
    [
        "kmeans {} --n-clusters 4 --standardize --metric cosine",
        "gmm {} --n-components 3 --max-iter 3 --tol 10",
    ],
)
def test_a_streamed_file_gives_the_outputs_of_a_loaded_one(command, monkeypatch, fit):
    def outputs(source):
        flags = "--labels a.parquet --scores --centers c.csv --model m.npz --report r.json"
        command(f"fit {fit.format(source)} --random-state 0 {flags} --plot p.png")
        command(f"predict m.npz {source} --labels b.npy")
        report = json.loads(Path("r.json").read_text())
        files = [Path(name).read_bytes() for name in ("a.parquet", "c.csv", "b.npy")]
        return files, [report[fact] for fact in ("objective", "silhouette", "fingerprint", "notes")]

    np.save("X.npy", X)
    with h5py.File("X.h5", "w") as file:
        file.create_dataset("X", data=X, chunks=(1000, 3))
    expected = outputs("X.npy")
    monkeypatch.setattr("fastcluster_nb._engine.budget._CACHE_SHARE", 1 << 60)
    monkeypatch.setattr("fastcluster_nb._base.supply.BLOCK_BYTES", 1 << 20)
    assert outputs("X.h5:/X") == expected


def test_a_scaler_from_slabs_and_shares_is_that_of_the_whole(monkeypatch):
    rows, weights = X[:900] + 1e6, np.arange(900.0) // 300
    rows[:, 0] = 0.1
    monkeypatch.setattr(standardising, "_SLAB_CELLS", 200)

    def fit(ranks, own):
        dataset = Dataset(rows[own], *[None] * 5, weights[own], *[None] * 4)
        return standardising.fit_scaler(dataset, 1, ranks)

    expected = StandardScaler().fit(rows, sample_weight=weights)
    for scaler in on_spans(fit, 900, [0, 200, 700]):
        assert_allclose([scaler.mean_, scaler.scale_], [expected.mean_, expected.scale_], 1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-12, 1e14])
def test_the_unit_of_the_weights_does_not_decide_which_columns_are_constant(form, unit):
    rows = X[:900] + 1000
    rows[:, 0] = 0.1
    dataset = Dataset(form(rows), *[None] * 5, np.full(900, unit), *[None] * 4)
    scaler = standardising.fit_scaler(dataset, 1, ALONE)
    assert_allclose(scaler.scale_, [1, *rows.std(axis=0)[1:]])


def test_rank_0_asks_for_no_more_rows_once_another_has_failed():
    ranks = Mock(wraps=ALONE, rank=0)
    ranks.collect.side_effect = OSError("the disk is gone")
    served = sharing._Served(X, ranks)
    for _ in range(2):
        with pytest.raises(OSError, match="the disk is gone"):
            served[:5]
    assert ranks.collect.call_count == 1


def test_a_launcher_that_mpi_does_not_hear_is_refused(refusal, monkeypatch):
    alone = SimpleNamespace(COMM_WORLD=SimpleNamespace(Get_size=lambda: 1))
    monkeypatch.setitem(sys.modules, "mpi4py", SimpleNamespace(MPI=alone))
    monkeypatch.setenv("PMI_SIZE", "4")
    assert "MPI sees only this process" in refusal("fit kmeans sample:iris --mpi")


@pytest.mark.usefixtures("iris")
def test_the_same_command_resumes_with_the_seed_that_it_drew(command, refusal):
    line = "fit kmeans iris.csv --checkpoint fit.ckpt"
    first, second = command(line).summary, command(line).summary
    assert (first["seed"], first["inertia"]) == (second["seed"], second["inertia"])
    assert "differs in n_clusters" in refusal(f"{line} --n-clusters 3")
    assert "differs in the data" in refusal(f"{line} --standardize")


@pytest.mark.usefixtures("iris")
def test_flags_that_cannot_work_are_refused(refusal):
    assert "overwrite the input" in refusal("fit kmeans iris.csv --checkpoint iris.csv")
    assert "same file" in refusal("fit gmm iris.csv --checkpoint a.npz --model a.npz")
    assert "needs --checkpoint" in refusal("fit gmm iris.csv --checkpoint-every 5")
    assert "No such option" in refusal("fit kmedoids iris.csv --mpi", code=2)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_twenty_kills_damage_nothing_and_change_nothing(tmp_path):
    n_kills, n_resumed = map(
        int, output_of(start_python("-m", "tests.scale.killing", tmp_path)).split()
    )
    assert n_kills == 20
    assert n_resumed > 0
