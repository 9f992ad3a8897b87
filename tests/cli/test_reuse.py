"""Saved models and reports, used again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import fastcluster_nb as fc

from .test_outputs import USED, read


def predicted(command, line):
    return np.array(command(f"predict {line}").out.split()[1:], int)


def test_predict_matches_columns_by_name(command, refusal, iris):
    command("fit kmeans iris.csv --columns c,a --standardize --model m.npz --labels l.npy")
    labels, table = np.load("l.npy"), read("iris.csv")
    table.assign(z=1.5)[["z", "a", "d", "c"]][100:].to_csv("new.csv", index=False)
    assert_array_equal(predicted(command, "m.npz new.csv"), labels[100:])
    table.rename(columns={"a": "A"}).to_csv("new.csv", index=False)
    assert "lacks the fitted columns 'a'" in refusal("predict m.npz new.csv")
    assert_array_equal(predicted(command, "m.npz new.csv --columns c,A"), labels)
    np.save("two.npy", iris[:, [2, 0]]), np.save("four.npy", iris)
    assert_array_equal(predicted(command, "m.npz two.npy"), labels)
    assert "--columns" in refusal("predict m.npz four.npy")


def test_columns_without_names_are_matched_by_position(command, iris):
    np.save("X.npy", iris)
    command("fit kmeans X.npy --columns 4,3,2,1 --model m.npz --labels l.npy")
    assert_array_equal(predicted(command, "m.npz X.npy"), np.load("l.npy"))


def test_a_model_from_python_serves_the_command(command, iris):
    model = fc.KMeans(3, random_state=0).fit(pd.DataFrame(iris[:, ::-1], columns=list("dcba")))
    fc.save(model.set_output(transform="pandas"), "m.npz")
    assert_array_equal(predicted(command, "m.npz iris.csv"), model.labels_)
    command("transform m.npz iris.csv --embedding e.npy")
    assert_allclose(np.load("e.npy"), cdist(iris[:, ::-1], model.cluster_centers_))


def test_a_saved_model_forgets_the_job_s_threads(command, iris):
    command("fit kmeans iris.csv --threads 1 --model m.npz")
    assert (fc.load("m.npz").n_jobs, fc.load("m.npz").verbose) == (None, 0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict iris.csv iris.csv", "not a fastcluster_nb model"),
        ("predict unfitted.npz iris.csv", "not been fitted"),
        ("transform peaks.npz iris.csv", "use predict"),
        ("recenter means.npz iris.csv", "density-peaks"),
        ("recenter peaks.npz iris.csv --model peaks.npz", "overwrite"),
        ("recenter peaks.npz holes.csv --drop-missing", "148 rows"),
        ("recenter peaks.npz iris.csv --columns b,a,c,d", "not hold the fitted rows"),
        ("compare means.npz", "not a report of fastcluster-nb, as --report writes.\n"),
        ("warmup kmedoids --metric precomputed", "metric must be"),
        ("select kmeans iris.csv --k 5:2", "--k must be"),
        ("select kmeans iris.csv --k 2:3 --criterion bic", "criterion"),
    ],
)
def test_refusals(refusal, iris, line, cause):
    fc.save(fc.KMeans(), "unfitted.npz"), fc.save(fc.KMeans().fit(iris), "means.npz")
    fc.save(fc.DensityPeaks().fit(iris), "peaks.npz")
    assert cause in refusal(line)


def test_recenter_equals_a_new_fit_and_counts_rows_as_the_file_does(command, refusal, iris):
    data = "holes.csv --drop-missing"
    command(f"fit density-peaks {data} --standardize --n-clusters 2 --model m.npz")
    for choice in "--n-clusters 4", "--center-indices 7,120,80":
        command(f"recenter m.npz {data} {choice} --labels a.csv --scores --centers c.csv")
        command(f"fit density-peaks {data} --standardize {choice} --labels b.csv --scores")
        assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert read("c.csv")["central_row"].tolist() == [7, 120, 80]
    assert_array_equal(read("c.csv")[list("abcd")], iris[[7, 120, 80]])
    assert "row 70" in refusal(f"recenter m.npz {data} --center-indices 7,70")


def test_select_writes_what_a_fit_of_the_winner_would(command, iris):
    flags = "iris.csv --random-state 1 --criterion calinski_harabasz"
    out = command(f"select kmeans {flags} --k 2:5 --labels a.npy").out
    assert [line.split()[0] for line in out.splitlines() if "*" in line] == ["3"]
    command("fit kmeans iris.csv --random-state 1 --n-clusters 3 --labels b.npy")
    assert_array_equal(np.load("a.npy"), np.load("b.npy"))


@pytest.mark.filterwarnings("ignore:The runs saw 2", "ignore:Best performing")
def test_compare_marks_the_best_for_each_k_among_runs_that_are_alike(command, iris):
    np.save("bad.npy", iris[:3])
    runs = {
        "stuck": "kmeans --n-clusters 3 --init bad.npy --max-iter 1",
        "good": "kmeans --n-clusters 3",
        "cosine": "kmeans --n-clusters 3 --metric cosine",
        "ranges": "subtractive --n-clusters 2",
        "scaled": "kmeans --n-clusters 3 --standardize",
        "early": "gmm --n-components 4 --max-iter 1 --random-state 0",
        "late": "gmm --n-components 4 --random-state 0",
        "medoids": "kmedoids --n-clusters 2",
        "mixture": "gmm --n-components 2",
    }
    for name, line in runs.items():
        command(f"fit {line} iris.csv --report {name}.json")
    lines = command("compare " + " ".join(f"{name}.json" for name in runs)).out.splitlines()
    assert {line.split(".")[0]: line.split()[-1] for line in lines if "*" in line} == {
        "mixture": "silhouette",
        "good": "objective",
        "late": "objective",
        "scaled": "objective",
        "cosine": "objective",
        "ranges": "silhouette",
    }


class TestMultiview:
    TASKS = """
        [north]
        sepal = { input = "../holes.csv", columns = ["a", "b"], keep = ["id"] }
        petal = "petal.npy"
        [south]
        sepal = { input = "../turned.csv", class_column = "species" }
    """

    @pytest.fixture(autouse=True)
    def tasks(self, iris):
        Path("job").mkdir()
        Path("job/tasks.toml").write_text(self.TASKS)
        np.save("job/petal.npy", iris[:, 2:])
        read("iris.csv").iloc[::2, ::-1].to_csv("turned.csv", index=False)

    def test_fit_and_predict(self, command, iris):
        flags = "--n-clusters 3,2 --random-state 0 --drop-missing --report r.json --plot p.svg"
        command(
            f"fit multiview job/tasks.toml {flags} --labels l.csv --model m.npz --embedding e.npy"
        )
        tasks = [{"sepal": iris[USED, :2], "petal": iris[USED, 2:]}, {"sepal": iris[::2, :2]}]
        north, south = fc.MultiTaskMultiViewClustering([3, 2], random_state=0).fit_predict(tasks)
        table = read("l.csv")
        assert table["task"].tolist() == ["north"] * 150 + ["south"] * 75
        assert_array_equal(table["cluster"], np.r_[np.insert(north, [1, 69], -1), south])
        assert np.isnan(np.load("e.npy")[:, 0]).nonzero()[0].tolist() == [1, 70]
        assert (
            command("predict m.npz job/tasks.toml --drop-missing").out == Path("l.csv").read_text()
        )

    @pytest.mark.parametrize(
        ("old", "new", "cause"),
        [
            ("[north]", "[north", "not TOML"),
            ("[north]", "", "a [table] for each task"),
            ("keep =", "kept =", "unknown key 'kept'"),
            ('["id"]', '"id"', "keep must be of type list"),
            ('"petal.npy"', '"../turned.csv"', "sepal has 150, petal has 75"),
        ],
    )
    def test_bad_files(self, refusal, old, new, cause):
        Path("job/tasks.toml").write_text(self.TASKS.replace(old, new))
        assert cause in refusal("fit multiview job/tasks.toml --drop-missing")

    def test_a_view_is_an_input(self, refusal):
        assert "overwrite" in refusal("fit multiview job/tasks.toml --labels job/petal.npy")
