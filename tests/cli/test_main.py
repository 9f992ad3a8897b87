"""The process, its flags and its errors."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import fastcluster_nb as fc
from fastcluster_nb._base import progress
from fastcluster_nb._cli.algorithms import ALGORITHMS
from fastcluster_nb._cli.options import Outputs, Reading, Running, Scaling, flag_of
from fastcluster_nb._cli.values import parse_counts, parse_parameters

from ..helpers import blobs, finish, start_python


@pytest.fixture
def arrays(iris):
    np.save("X.npy", blobs(200, 3, 4))
    np.save("flat.npy", np.arange(9))
    np.save("holes.npy", [[1, 2], [3, np.nan]])
    np.save("same.npy", np.ones((9, 2)))
    np.save("objects.npy", np.array([[{}]]))
    Path("cut.npy").write_bytes(Path("X.npy").read_bytes()[:999])
    Path("bent.npy").write_bytes(Path("X.npy").read_bytes().replace(b"), }", b",   ", 1))
    Path("empty.npy").touch()
    Path("link.csv").symlink_to("iris.csv")
    Path("folder.csv").mkdir()


def test_the_summary_describes_a_fit_that_its_seed_repeats(command):
    outcome = command("fit kmeans sample:digits --n-clusters 10")
    seed, summary = int(outcome.summary["seed"]), outcome.summary
    model = fc.KMeans(10, n_init=10, random_state=seed).fit(load_digits().data)
    assert outcome.err == ""
    assert "1797 rows x 64 columns" in summary["data"]
    assert float(summary["inertia"]) == pytest.approx(model.inertia_)
    assert summary["sizes"].split() == [str(size) for size in np.bincount(model.labels_)]


def test_flags_reach_the_estimator_and_labels_are_written(command, arrays):
    flags = "--n-clusters 30 --init random --n-init 2 --max-iter 3 --tol 0 --random-state 5"
    command(f"fit kmeans X.npy {flags} --threads 1 --labels out.npy")
    model = fc.KMeans(30, init="random", n_init=2, max_iter=3, tol=0, random_state=5)
    assert_array_equal(np.load("out.npy"), model.fit_predict(np.load("X.npy")))


@pytest.mark.parametrize(
    ("line", "n_starts"),
    [
        ("kmeans X.npy", "10"),
        ("gmm X.npy", "10"),
        ("kmeans X.npy --n-init 1", None),
        ("kmeans X.npy --init subtractive --n-clusters 3", None),
        ("kmeans long.npy", None),
    ],
)
def test_only_small_tables_get_restarts(command, arrays, line, n_starts):
    np.save("long.npy", blobs(5001, 3, 4))
    assert command(f"fit {line}").summary.get("starts") == n_starts


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_parameter_is_a_documented_flag(command, name):
    own = set(inspect.signature(getattr(fc, ALGORITHMS[name].estimator)).parameters)
    text, description = command(f"fit {name} --help").out, ALGORITHMS[name].describe()
    assert all(f"  {flag_of(p)} " in text for p in own - {"n_jobs", "verbose"})
    assert all(parameter.help for parameter in description.parameters.values())
    shared = {*Reading._fields, *Outputs._fields, *Running._fields, *Scaling._fields} - {"verbose"}
    assert own & shared <= (set() if "sample_weight" in description.fit_arguments else {"weights"})


def test_every_estimator_has_a_command():
    assert {a.estimator for a in ALGORITHMS.values()} == {n for n in fc.__all__ if n[0].isupper()}


@pytest.mark.parametrize(
    ("algorithm", "name", "text", "value"),
    [
        ("kmeans", "tol", "1e-3", 0.001),
        ("kmeans", "init", "k-means++", "k-means++"),
        ("minibatch-kmeans", "max_no_improvement", "None", None),
        ("density-peaks", "center_indices", "5", [5]),
        ("subtractive", "radius", "0.5, 1", [0.5, 1]),
        ("lvq", "prototypes_per_class", "a=2,7=3", {"a": 2, 7: 3}),
    ],
)
def test_values(algorithm, name, text, value):
    assert parse_parameters(ALGORITHMS[algorithm], {name: text}) == {name: value}


def test_ranges_include_their_end():
    assert parse_counts("2:4,7,10:30:10") == [2, 3, 4, 7, 10, 20, 30]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("kmeans sample:nothing", "choose from"),
        ("kmeans absent.npy", "absent.npy"),
        ("kmeans cut.npy", "cut.npy is not a whole"),
        ("kmeans empty.npy", "empty.npy is not a whole"),
        ("kmeans bent.npy", "bent.npy is not a whole"),
        ("kmeans objects.npy", "objects.npy"),
        ("kmeans flat.npy", "shape (9,)"),
        ("kmeans holes.npy --n-clusters 1", "row 1, column 1"),
        ("kmeans holes.csv", "line 3, column 'b'"),
        ("kmeans X.npy --n-clusters 0", "n_clusters"),
        ("kmeans X.npy --tol soon", "'soon'"),
        ("kmeans X.npy --labels ./X.npy", "overwrite the input"),
        ("kmeans iris.csv --centers link.csv", "overwrite the input"),
        ("kmeans X.npy --init same.npy --centers same.npy", "overwrite the input"),
        ("kmeans X.npy --weights flat.npy --labels flat.npy", "overwrite the input"),
        ("kmeans X.npy --labels a.csv --centers ./a.csv", "same file"),
        ("kmeans X.npy --labels absent/out.npy", "cannot write"),
        ("kmeans X.npy --labels folder.csv", "cannot write"),
        ("kmeans X.npy --labels out.xlsx", "--labels must end in"),
        ("kmeans X.npy --scores --labels out.npy", "--scores needs"),
        ("kmeans iris.csv --keep id", "--keep needs"),
        ("kmeans X.npy --embedding out.csv", "nothing for --embedding"),
        ("lle X.npy --labels out.csv", "it offers --embedding"),
        ("lvq iris.csv", "--class-column"),
        ("lvq iris.csv --class-column species --embedding e.csv", "gmlvq"),
        ("kmedoids X.npy --metric precomputed --standardize", "precomputed"),
        ("multiview iris.csv", ".toml"),
    ],
)
def test_errors_are_one_line_and_write_nothing(refusal, arrays, line, cause):
    before = set(os.listdir())
    assert cause in refusal(f"fit {line}")
    assert set(os.listdir()) == before


@pytest.mark.parametrize("line", ["fit kmean X.npy", "fit kmeans", "fit kmeans X.npy --what"])
def test_malformed_commands_exit_with_2(refusal, line):
    assert refusal(line, code=2).startswith("error: ")


@pytest.mark.filterwarnings("always")
def test_warnings_are_one_line(command, arrays):
    err = command("fit kmeans same.npy --n-clusters 2").err
    assert err.count("\n") == 1
    assert err.startswith("warning: Number of distinct clusters")


def test_progress_in_a_log_is_plain_lines_and_occasional(command, arrays, monkeypatch):
    line = "fit gmm X.npy --n-components 2 --n-init 1"
    assert command(line).err == ""
    assert "log-likelihood" in command(f"{line} --verbose").err
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    err = command(line).err
    assert "1/100" in err
    assert "\r" not in err
    assert command(f"{line} --quiet").err == ""


def test_progress_on_a_terminal_is_a_bar(command, arrays, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "100%|" in command("fit gmm X.npy --n-components 2 --verbose").err


def test_info(command, monkeypatch):
    monkeypatch.setenv("FASTCLUSTER_NB_THREADS", "1")
    summary = command("info").summary
    assert summary["threads"] == "1 (FASTCLUSTER_NB_THREADS)"
    assert f"numpy {np.__version__}" in summary["versions"]


def test_warmup_needs_a_cache(refusal, monkeypatch):
    monkeypatch.setenv("FASTCLUSTER_NB_CACHE", "0")
    assert "NUMBA_CACHE_DIR" in refusal("warmup kmeans")


def test_warmup(command):
    assert "mountain, float64" in command("warmup mountain --dtype float64").out


def test_help_imports_nothing_heavy():
    process = start_python("-X", "importtime", "-m", "fastcluster_nb", "fit", "kmeans", "--help")
    code, out, imports = finish(process)
    assert code == 0
    assert "--n-clusters" in out
    assert not any(name in imports for name in ("numba", "numpy", "sklearn", "pyarrow"))


def test_the_installed_command_ends_quietly_when_its_reader_does(command, iris):
    command("fit kmeans iris.csv --model m.npz")
    reader, writer = os.pipe()
    os.close(reader)
    line = [Path(sys.executable).with_name("fastcluster-nb"), "predict", "m.npz", "iris.csv"]
    result = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_help_lists_only_the_outputs_that_an_algorithm_has(command, refusal):
    assert "--embedding" not in command("fit kmeans --help").out
    assert "--labels" not in (text := command("fit lle --help").out)
    assert "--embedding" in text
    assert "it offers --embedding" in refusal("fit lle sample:iris --labels a.csv")


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("fit gmm --n-clusters", "--n-components"),
        ("fit kmeans --k", "--n-clusters"),
        ("select gmm --n-components", "--k"),
    ],
)
def test_another_name_for_the_count_is_answered_with_the_right_one(refusal, line, flag):
    assert refusal(f"{line} 3 sample:iris", code=2).endswith(f"clusters is {flag}.\n")


@pytest.mark.parametrize("name", ["c.csv", "c.tsv", "c.parquet"])
@pytest.mark.parametrize("width", [1, 4, 40])
def test_the_centres_of_an_array_can_start_another_fit(command, name, width):
    np.save("X.npy", blobs(200, width, 3))
    first = command(f"fit kmeans X.npy --n-clusters 3 --tol 0 --centers {name}").summary
    second = command(f"fit kmeans X.npy --n-clusters 3 --tol 0 --init {name}").summary
    assert (first["sizes"], first["inertia"]) == (second["sizes"], second["inertia"])
