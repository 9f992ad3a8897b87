import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import fastcluster_nb as fc
from fastcluster_nb._cli.main import main

from ..helpers import blobs, finish, start_python


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `fit kmeans` in a folder of samples, and gives the exit code, summary and stderr."""
    monkeypatch.chdir(tmp_path)
    np.save("X.npy", blobs(200, 3, 4))
    np.save("flat.npy", np.arange(9))
    np.save("holes.npy", [[1, 2], [3, np.nan]])
    np.save("same.npy", np.ones((9, 2)))
    np.save("objects.npy", np.array([[{}]]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "X.npy").read_bytes()[:999])
    (tmp_path / "bent.npy").write_bytes(
        (tmp_path / "X.npy").read_bytes().replace(b"), }", b",   ", 1)
    )
    (tmp_path / "empty.npy").touch()

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["fastcluster-nb", "fit", "kmeans", *arguments.split()])
        with pytest.raises(SystemExit) as raised:
            main()
        out, err = capsys.readouterr()
        return raised.value.code, dict(line.split(maxsplit=1) for line in out.splitlines()), err

    return run


def test_the_summary_describes_a_fit_that_its_seed_repeats(command):
    code, summary, err = command("sample:digits --n-clusters 10")
    model = fc.KMeans(10, random_state=int(summary["seed"])).fit(load_digits().data)
    assert (code, err) == (0, "")
    assert "1797 rows x 64 columns" in summary["data"]
    assert float(summary["inertia"]) == pytest.approx(model.inertia_)
    assert summary["sizes"].split() == [str(size) for size in np.bincount(model.labels_)]


def test_flags_reach_the_estimator_and_labels_are_written(command):
    flags = "--n-clusters 30 --init random --n-init 2 --max-iter 3 --tol 0 --random-state 5"
    assert command(f"X.npy {flags} --threads 1 --labels out.npy")[0] == 0
    model = fc.KMeans(30, init="random", n_init=2, max_iter=3, tol=0, random_state=5)
    assert_array_equal(np.load("out.npy"), model.fit_predict(np.load("X.npy")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("sample:nothing", "choose from"),
        ("X.csv", ".npy"),
        ("absent.npy", "absent.npy"),
        ("cut.npy", "cut.npy is not a whole"),
        ("empty.npy", "empty.npy is not a whole"),
        ("bent.npy", "bent.npy is not a whole"),
        ("objects.npy", "objects.npy"),
        ("flat.npy", "shape (9,)"),
        ("holes.npy --n-clusters 1", "row 1, column 1"),
        ("X.npy --n-clusters 0", "n_clusters"),
        ("X.npy --labels ./X.npy", "overwrite the input"),
        ("X.npy --labels absent/out.npy", "cannot write"),
        ("X.npy --labels out.csv", "--labels"),
    ],
)
def test_errors_are_one_line(command, arguments, cause):
    code, summary, err = command(arguments)
    assert (code, summary, err.count("\n")) == (1, {}, 1)
    assert cause in err


@pytest.mark.filterwarnings("always")
def test_warnings_are_one_line(command):
    code, _, err = command("same.npy --n-clusters 2")
    assert (code, err.count("\n")) == (0, 1)
    assert err.startswith("warning: Number of distinct clusters")


def test_help_imports_nothing_heavy():
    process = start_python("-X", "importtime", "-m", "fastcluster_nb", "fit", "kmeans", "--help")
    code, out, imports = finish(process)
    assert code == 0
    assert "--n-clusters" in out
    assert not any(name in imports for name in ("numba", "numpy", "sklearn"))
