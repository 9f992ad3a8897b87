"""Real ranks under `mpiexec`. A launch is slow, so each runs many cases."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ..helpers import ROOT, output_of
from . import on_each_rank
from .on_each_rank import COMMANDS, FAILURES, MODELS, X

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="needs mpiexec")


def launch(n_ranks, folder):
    """What each rank of `on_each_rank` found."""
    words = [MPIEXEC, "-n", str(n_ranks), sys.executable, "-m", on_each_rank.__name__, folder]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    output_of(subprocess.Popen(words, cwd=ROOT, text=True, **pipes))
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(n_ranks)]


def check_fits(ranks, wholes):
    for name, whole in wholes.items():
        shares = [found["fits"][name] for found in ranks]
        assert_array_equal(np.concatenate([share.labels_ for share in shares]), whole.labels_)
        for score in {"inertia_", "objective_", "log_likelihood_", "cutoff_"} & set(vars(whole)):
            assert len({getattr(share, score) for share in shares}) == 1
            assert_allclose(getattr(shares[0], score), getattr(whole, score), rtol=1e-9)


def check_failures(ranks):
    for name, (_, message) in FAILURES.items():
        for found in ranks:
            assert message in found["failures"][name], name


def check_commands(ranks, folder, alone):
    for name in COMMANDS:
        (code, out, err), *others = (found["commands"][name] for found in ranks)
        assert all(other == (code, "", "") for other in others), name
        expected = {"spoilt": 1, "malformed": 2}.get(name, 0)
        assert (code, len(err.splitlines()), bool(out)) == (expected, bool(code), not code), err
    assert "row 2999" in ranks[0]["commands"]["spoilt"][2]
    assert not (folder / "never.csv").exists()
    for name in "kmeans.csv", "peaks.csv", "few.csv":
        assert (folder / name).read_text() == (alone / name).read_text()
    for name in "gmm.csv", "centers.csv":
        found, expected = (np.genfromtxt(f / name, delimiter=",") for f in (folder, alone))
        assert_allclose(found, expected, rtol=1e-7)
    found, expected = (json.loads((f / "report.json").read_text()) for f in (folder, alone))
    for fact in "shape", "rows_dropped", "cluster_sizes", "silhouette", "agreement", "fingerprint":
        assert found[fact] == expected[fact]
    assert found["notes"] == expected["notes"]
    scaled = {json.loads((f / "gmm.json").read_text())["fingerprint"] for f in (folder, alone)}
    assert len(scaled) == 1
    assert found["machine"]["ranks"] == len(ranks)
    assert (folder / "plot.png").stat().st_size > 10_000


def test_one_two_and_three_ranks_agree_with_one_process(tmp_path, monkeypatch):
    wholes = {name: make().fit(X) for name, make in MODELS.items()}
    (alone := tmp_path / "alone").mkdir()
    on_each_rank.write_inputs(alone)
    monkeypatch.chdir(alone)
    on_each_rank.run_commands([])
    for n_ranks in 1, 2, 3:
        (folder := tmp_path / str(n_ranks)).mkdir()
        on_each_rank.write_inputs(folder)
        ranks = launch(n_ranks, folder)
        check_fits(ranks, wholes)
        check_commands(ranks, folder, alone)
        if n_ranks > 1:
            check_failures(ranks)
            most_threads = max(n_ranks, os.cpu_count())
            assert sum(found["threads"] for found in ranks) <= most_threads
