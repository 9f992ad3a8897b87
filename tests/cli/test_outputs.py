import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

import fastcluster_nb as fc
from fastcluster_nb._cli.algorithms import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully")
FEATURES = list("abcd")
USED = np.delete(np.arange(150), [1, 70])
SCORES = {
    "gmm": ["probability", "log_density"],
    "fuzzy-cmeans": ["distance", "probability"],
    "lvq": ["prototype", "margin"],
    "density-peaks": ["density", "delta", "halo"],
    "subtractive": ["distance", "potential"],
    "spectral": [],
}


def read(name):
    options = pyarrow.csv.ConvertOptions(column_types={"id": "string", "central_id": "string"})
    return pyarrow.csv.read_csv(name, convert_options=options).to_pandas()


def cells(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", [name for name in ALGORITHMS if name != "multiview"])
def test_every_output_of_every_algorithm_and_its_saved_model(command, iris, name):
    algorithm = ALGORITHMS[name]
    flags = [f"--{own} {own}.csv".replace(" scores.csv", "") for own in algorithm.gives]
    flags += [f"--{algorithm.varied.replace('_', '-')} 3"] if algorithm.varied else []
    flags += ["--rule gmlvq"] if name == "lvq" else []
    shared = "holes.csv --drop-missing --keep id --class-column species"
    command(f"fit {name} {shared} --standardize --model m.npz --report r.json {' '.join(flags)}")
    report, pipeline = json.loads(Path("r.json").read_text()), fc.load("m.npz")
    rows = pd.DataFrame(iris[USED], columns=FEATURES)
    assert (report["shape"], report["columns"]) == ([148, 4], FEATURES)

    if "labels" in algorithm.gives:
        table, centers = read("labels.csv"), read("centers.csv")
        assert list(table)[2:] == SCORES.get(name, ["distance"])
        assert table["id"].tolist() == [f"{i:04}" for i in range(150)]
        labels = table.iloc[:, 1].to_numpy()
        assert labels[[1, 70]].astype(str).tolist() == ["-1", "-1"]
        assert table.iloc[[1, 70], 2:].isna().all(axis=None)
        assert report["cluster_sizes"] == np.unique(labels[USED], return_counts=True)[1].tolist()
        assert centers["size"].tolist() == report["cluster_sizes"]
        assert_array_equal(labels[centers["central_row"]], centers[table.columns[1]])
        assert_array_equal(centers["central_id"], table["id"][centers["central_row"]])
        assert np.abs(centers[FEATURES].to_numpy() - iris[centers["central_row"]]).max() < 1
        if hasattr(pipeline, "predict"):
            assert_array_equal(pipeline.predict(rows), labels[USED])
            command(f"predict m.npz {shared} --labels again.csv")
            assert read("again.csv").equals(table.iloc[:, :2])
    if "embedding" in algorithm.gives and hasattr(pipeline, "transform"):
        assert_array_equal(read("embedding.csv").iloc[USED, 1:], pipeline.transform(rows))
        again = command(f"transform m.npz {shared}").out
        assert again == Path("embedding.csv").read_text()


def test_scores_centres_and_report_are_right(command, iris):
    flags = "--n-clusters 3 --class-column species --scores --labels l.csv --centers c.csv"
    command(f"fit kmeans iris.csv {flags} --tol 0 --report r.json")
    table, centers, report = read("l.csv"), read("c.csv"), json.loads(Path("r.json").read_text())
    labels, distances = table["cluster"], cdist(iris, centers[FEATURES])
    assert_allclose(centers[FEATURES], [iris[labels == j].mean(axis=0) for j in range(3)])
    assert_allclose(table["distance"], distances.min(axis=1))
    assert_array_equal(centers["central_row"], distances.argmin(axis=0))
    assert report["objective"] == {"name": "inertia", "value": pytest.approx(78.851441)}
    assert report["silhouette"] == pytest.approx(silhouette_score(iris, labels))
    assert report["agreement"]["adjusted_rand"] == adjusted_rand_score(np.arange(150) // 50, labels)
    assert report["left_out"] == {"id": "id", "species": "class"}
    assert {"read", "fit", "compile"} <= report["seconds"].keys()
    assert report["peak_memory_bytes"] > 10**7


def test_a_mixture_s_central_row_is_nearest_by_its_own_covariance(command, iris):
    command("fit gmm iris.csv --n-components 2 --centers c.csv --model m.npz")
    model = fc.load("m.npz")
    parts = zip(model.means_, model.precisions_, strict=True)
    nearest = [cdist(iris, [mean], "mahalanobis", VI=inverse).argmin() for mean, inverse in parts]
    assert read("c.csv")["central_row"].tolist() == nearest


def test_centres_can_start_another_fit_in_their_own_units(command, iris):
    fit = "fit kmeans iris.csv --n-clusters 5 --standardize --tol 0"
    command(f"{fit} --centers c.csv --labels first.npy")
    assert command(f"{fit} --init c.csv --labels next.npy").summary["iterations"][0] in "12"
    assert_array_equal(np.load("next.npy"), np.load("first.npy"))


def test_weights_act_as_repeats_also_in_standardizing(command, iris):
    counts = np.arange(150) % 3 + 1
    np.save("w.npy", counts), np.save("many.npy", iris.repeat(counts, axis=0))
    np.save("start.npy", iris[::50])
    flags = "--n-clusters 3 --init start.npy --standardize"
    command(f"fit kmeans iris.csv --weights w.npy {flags} --centers a.npy")
    command(f"fit kmeans many.npy {flags} --centers b.npy")
    assert_allclose(np.load("a.npy"), np.load("b.npy"))


def test_a_dominant_column_is_named(command, iris):
    np.save("X.npy", iris * [1, 1000, 1, 1])
    assert "column 2 holds 99.9%" in command("fit kmeans X.npy").summary["note"]
    assert "note" not in command("fit kmeans X.npy --standardize").summary
    assert "note" not in command("fit kmeans iris.csv").summary


@pytest.mark.filterwarnings("always")
def test_text_stays_text(command):
    notes = ["=1+2", "@A1", "+cmd", "-3.5", "-", 'a,"b"\nc', "NA", "0001", "é"]
    table = pd.DataFrame({"=n": notes, "cluster": "mine", "\x1b[2J$a_b^$": np.arange(9.0) ** 2})
    table.to_csv("t.csv", index=False)
    fit = "fit kmeans t.csv --n-clusters 1 --keep =n,cluster"
    outcome = command(f"{fit} --labels l.csv")
    assert cells("l.csv")[0] == ["'=n", "cluster", "cluster_"]
    assert [row[0] for row in cells("l.csv")[1:]] == ["'=1+2", "'@A1", "'+cmd", *notes[3:]]
    assert "apostrophe" in outcome.err
    assert "\x1b" not in outcome.out
    command(f"{fit} --labels l.parquet")
    assert parquet.read_table("l.parquet")["=n"].to_pylist() == notes


def test_parquet_columns_keep_their_types(command, refusal, iris):
    table = pa.table(
        {"key": pa.array(range(150), pa.uint8()), "tags": [["x"]] * 150, "a": iris[:, 0]}
    )
    parquet.write_table(table, "t.parquet")
    command("fit kmeans t.parquet --keep all --labels l.parquet")
    assert parquet.read_table("l.parquet").select(range(3)) == parquet.read_table("t.parquet")
    assert "'tags'" in refusal("fit kmeans t.parquet --keep all --labels l.csv")


def test_a_dropped_row_is_not_given_the_class_minus_one(command):
    Path("t.csv").write_text("x,y\n0.5,-1\n1.5,-1\n,1\n8.5,1\n9.5,1\n")
    command("fit lvq t.csv --class-column y --drop-missing --labels l.tsv")
    assert Path("l.tsv").read_text().split() == ["predicted", "-1", "-1", "NA", "1", "1"]


def test_sparse_rows_and_precomputed_distances(command, iris):
    sparse.save_npz("s.npz", sparse.csr_array(iris)), np.save("D.npy", cdist(iris, iris))
    outputs = "--n-clusters 3 --labels l.csv --scores --centers c.csv --report r.json"
    assert command(f"fit kmeans s.npz {outputs}").summary["silhouette"] == "0.5528"
    command(f"fit kmedoids D.npy --metric precomputed {outputs}")
    medoids = read("c.csv")["central_row"]
    assert_allclose(read("l.csv")["distance"], cdist(iris, iris[medoids]).min(axis=1))


def test_the_decision_graph_counts_rows_as_the_file_does(command, iris):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        command("fit density-peaks holes.csv --drop-missing --center-indices 7,126 --plot p.svg")
    texts = {text.text for text in ElementTree.parse("p.svg").iterfind(".//{*}text")}
    assert {"7", "126"} <= texts


@pytest.mark.parametrize("line", ["select gmm --k 1:3", "fit lle"])
def test_plots(command, iris, line):
    command(f"{line} iris.csv --class-column species --plot p.png")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
