"""The jobs in examples/ run, and find what they should."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from PIL import Image
from pyarrow import parquet
from sklearn.metrics import adjusted_rand_score

import fastcluster_nb as fc
from fastcluster_nb._cli.main import run

from .helpers import ROOT, blobs, is_same_partition


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def variables_of(name):
    return runpy.run_path(ROOT / "examples" / name)


def test_colour_quantisation():
    photo = variables_of("colour_quantisation.py")["photo"]
    with Image.open("quantised.png") as image:
        assert len(image.getcolors()) == 64
        errors = np.asarray(image.convert("RGB"), float) - photo
    assert np.sqrt(np.square(errors).mean()) < 6.5


def test_embeddings_by_cosine():
    found = variables_of("embeddings_by_cosine.py")
    assert is_same_partition(np.r_[found["model"].labels_, found["new_labels"]], found["topics"])


def test_density_peaks():
    pyplot.switch_backend("agg")
    found = variables_of("density_peaks.py")
    pyplot.close(found["figure"])
    is_core = found["labels"] >= 0
    assert is_core.mean() > 0.9
    assert adjusted_rand_score(found["labels"][is_core], found["truth"][is_core]) > 0.99
    assert Path("density_peaks.png").exists()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_slurm_array(capsys, monkeypatch):
    np.save("data.npy", X := blobs(300, 3, 10))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "3")
    subprocess.run(["bash", ROOT / "examples/slurm_array.sh", "data.npy"], check=True)
    report = json.loads(Path("runs/k10-seed1.json").read_text())
    assert (report["n_clusters"], report["seed"], report["machine"]["threads"]) == (10, 1, 1)
    labels = parquet.read_table("runs/k10-seed1.parquet")["cluster"]
    assert_array_equal(labels, fc.KMeans(10, n_init=10, random_state=1).fit_predict(X))
    assert run(["compare", "runs/k10-seed1.json"]) == 0
    assert capsys.readouterr().out.endswith("* objective\n")
