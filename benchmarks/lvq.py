"""The calls that are timed for learning vector quantisation."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import naive

# sklvq needs a scikit-learn that this package cannot use, so it has a Python of its own.
SKLVQ_VARIABLE = "FASTCLUSTER_NB_BENCH_SKLVQ"
_SERVE_SKLVQ = """
import sys, numpy as np, sklvq
path, rule, per_class, epochs = sys.argv[1:]
X, y = np.load(path).values()
make = sklvq.GMLVQ if rule == "gmlvq" else sklvq.GLVQ
settings = {"prototype_n_per_class": int(per_class), "solver_params": {"max_runs": int(epochs)}}
print("ready", flush=True)
for _ in sys.stdin:
    print(*make(random_state=0, **settings).fit(X, y).predict(X), flush=True)
"""


def _with_sklvq(X: np.ndarray, y: np.ndarray, *settings: Any) -> Callable[[], np.ndarray]:
    if SKLVQ_VARIABLE not in os.environ:
        raise ModuleNotFoundError("sklvq")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "data.npz"), X, y)
        command = [os.environ[SKLVQ_VARIABLE], "-I", "-c", _SERVE_SKLVQ, path, *map(str, settings)]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if not server.stdout.readline():
            raise RuntimeError(f"{command[0]} could not start sklvq")

    def call() -> np.ndarray:
        print(file=server.stdin, flush=True)
        return np.array(server.stdout.readline().split(), int)

    return call


@dataclass(frozen=True)
class _Supervised:
    per_class: int
    rule: str = "glvq"
    has_classes: bool = False  # In the last column. Otherwise they are two features' quadrants.

    @property
    def k(self) -> int:
        return 50 * self.per_class  # Enough rows for every class to have its prototypes.

    def split(self, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standardised rows, and their classes."""
        X = data[:, :-1] if self.has_classes else data
        X = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-9)
        return X, data[:, -1].astype(int) if self.has_classes else (X[:, :2] > 0) @ [1, 2]

    def objective(self, data: np.ndarray, result: np.ndarray) -> float:
        """The share of rows that are classed wrongly, with one added so that it is never 0."""
        return (1 + np.count_nonzero(result != self.split(data)[1])) / len(data)


class Training(_Supervised):
    """Three epochs from the default start, and the classes of the same rows."""

    @property
    def contenders(self) -> tuple[str, ...]:
        return ("ours", *{"glvq": ("sklvq", "naive"), "gmlvq": ("sklvq",)}.get(self.rule, ()))

    def prepare(self, contender: str, data: np.ndarray) -> Callable[[], Any]:
        X, y = self.split(data)
        if contender == "sklvq":
            return _with_sklvq(X, y, self.rule, self.per_class, 3)
        if contender == "naive":
            return lambda: self._with_numpy(X, y)
        import fastcluster_nb as fc

        model = fc.LVQ(self.per_class, self.rule, max_iter=3, random_state=0)
        return lambda: model.fit(X, y).predict(X)

    def _with_numpy(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        rng, classes = np.random.default_rng(0), np.unique(y).repeat(self.per_class)
        prototypes = np.array([rng.choice(X[y == label]) for label in classes], np.float64)
        typical = naive.typical_total(prototypes, classes, X[:512], y[:512])
        order = np.concatenate([rng.permutation(len(X)) for _ in range(3)])
        for i, rate in zip(order, np.linspace(0.1, 0, len(order), False), strict=True):
            naive.glvq_step(prototypes, classes == y[i], X[i], rate, 20, typical)
        return classes[naive.nearest(X, prototypes)]


class Classifying(_Supervised):
    """`predict`, beside the one nearest neighbour among the same prototypes."""

    contenders = ("ours", "scikit-learn")

    def prepare(self, contender: str, data: np.ndarray) -> Callable[[], Any]:
        from sklearn.neighbors import KNeighborsClassifier

        import fastcluster_nb as fc

        X, y = self.split(data)
        model = fc.LVQ(self.per_class, self.rule, max_iter=1, random_state=0).fit(X, y)
        if contender != "ours":
            model = KNeighborsClassifier(1).fit(model.prototypes_, model.prototype_labels_)
        return lambda: model.predict(X)
