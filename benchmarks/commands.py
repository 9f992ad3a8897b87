"""The command as a whole process, against the script that a user would write; and `select_k`."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn import metrics
from sklearn.cluster import KMeans

from .datasets import scratch_folder
from .kmeans import inertia_in_parts

_SCRIPTS = {
    "fit": """
import joblib, pandas as pd
from sklearn.cluster import KMeans
model = KMeans({k}, random_state=0).fit(pd.read_csv("X.csv"))
pd.DataFrame({{"cluster": model.labels_}}).to_csv("labels.csv", index=False)
if {saves}: joblib.dump(model, "model.joblib")
""",
    "predict": """
import joblib, pandas as pd
labels = joblib.load("model.joblib").predict(pd.read_csv("X.csv"))
pd.DataFrame({{"cluster": labels}}).to_csv("labels.csv", index=False)
""",
}
_LINES = {
    "fit": "fit kmeans X.csv --n-clusters {k} --random-state 0 --labels labels.csv",
    "predict": "predict model.npz X.csv --labels labels.csv",
}
_SILHOUETTE_ROWS = 10_000


def _inertia_of(X: np.ndarray, labels: np.ndarray) -> float:
    sizes = np.maximum(np.bincount(labels), 1)
    centers = np.column_stack([np.bincount(labels, column) / sizes for column in X.T])
    return inertia_in_parts(X, centers, labels)


@dataclass(frozen=True)
class Command:
    """From a CSV file to a CSV file of k-means labels. The peer is pandas with scikit-learn."""

    k: int
    verb: str = "fit"
    contenders: ClassVar = ("ours", "scikit-learn")

    def _words(self, contender: str, verb: str, saves: bool = False) -> list[str]:
        if contender != "ours":
            return [sys.executable, "-c", _SCRIPTS[verb].format(k=self.k, saves=saves)]
        line = _LINES[verb].format(k=self.k) + " --model model.npz" * saves
        return [sys.executable, "-m", "fastcluster_nb", *line.split()]

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        folder = scratch_folder()
        table = pa.table({f"x{f}": column.round(6) for f, column in enumerate(X.T)})
        csv.write_csv(table, folder / "X.csv")

        def run(words: list[str]) -> Any:
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
            return folder

        if self.verb != "fit":
            run(self._words(contender, "fit", saves=True))
        return lambda: run(self._words(contender, self.verb))

    def objective(self, X: np.ndarray, result: Any) -> float:
        return _inertia_of(X, csv.read_csv(result / "labels.csv")[0].to_numpy())


@dataclass(frozen=True)
class Selecting:
    """k-means for 2 to k clusters, with three scores for each. The silhouette is of a sample."""

    k: int
    contenders: ClassVar = ("ours", "scikit-learn")

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        counts, size = range(2, self.k + 1), min(len(X), _SILHOUETTE_ROWS)

        def with_ours() -> Any:
            import fastcluster_nb as fc

            found = fc.select_k(fc.KMeans(random_state=0), X, counts, sample_size=size)
            return found.scores["silhouette"]

        def score(k: int) -> float:
            labels = KMeans(k, random_state=0).fit_predict(X)
            metrics.calinski_harabasz_score(X, labels)
            metrics.davies_bouldin_score(X, labels)
            return metrics.silhouette_score(X, labels, sample_size=size, random_state=0)

        return with_ours if contender == "ours" else lambda: list(map(score, counts))

    def objective(self, X: np.ndarray, result: Any) -> float:
        return -float(max(result))
