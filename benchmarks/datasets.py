"""The data of the cases: generated, or read from a folder that the caller names."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import make_swiss_roll
from sklearn.feature_extraction.text import TfidfTransformer

FOLDER_VARIABLE = "FASTCLUSTER_NB_BENCH_DATA"
SCALE_VARIABLE = "FASTCLUSTER_NB_BENCH_SCALE"


def scaled(n_rows: int, least: int) -> int:
    return min(n_rows, max(least, int(n_rows * float(os.environ.get(SCALE_VARIABLE, 1)))))


def scratch_folder() -> Path:
    """It lasts until the process ends."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Generated(NamedTuple):
    """Unit Gaussians about `n_blobs` centres drawn with `spread`; with no blobs, a uniform cube."""

    n_rows: int
    n_features: int
    n_blobs: int
    dtype: str
    spread: float = 2.0

    def is_available(self) -> bool:
        return True

    def load(self, least_rows: int) -> np.ndarray:
        rng = np.random.default_rng(0)
        shape = scaled(self.n_rows, least_rows), self.n_features
        if not self.n_blobs:
            return rng.random(shape, self.dtype)
        centers = rng.normal(0, self.spread, (self.n_blobs, self.n_features)).astype(self.dtype)
        return centers[rng.integers(self.n_blobs, size=shape[0])] + rng.standard_normal(
            shape, self.dtype
        )


class Roll(NamedTuple):
    """scikit-learn's swiss roll."""

    n_rows: int

    def is_available(self) -> bool:
        return True

    def load(self, least_rows: int) -> np.ndarray:
        return make_swiss_roll(scaled(self.n_rows, least_rows), random_state=0)[0].copy()


class Real(NamedTuple):
    """The array `X` of `<name>.npz`, or its first rows, with any other array as a last column."""

    name: str
    dtype: str
    n_rows: int | None = None
    last_column: str | None = None

    def path(self) -> Path:
        return Path(os.environ[FOLDER_VARIABLE], f"{self.name}.npz")

    def is_available(self) -> bool:
        return FOLDER_VARIABLE in os.environ and self.path().is_file()

    def load(self, least_rows: int) -> np.ndarray:
        with np.load(self.path()) as archive:
            X = archive["X"]
            if self.last_column:
                X = np.column_stack([X, archive[self.last_column]])
        X = X[: self.n_rows]
        return np.ascontiguousarray(X[: scaled(len(X), least_rows)], self.dtype)


class Documents(NamedTuple):
    """The tf-idf of the sparse word counts in `<name>.npz`, or with no name of generated ones."""

    name: str | None
    dtype: str

    def is_available(self) -> bool:
        return self.name is None or Real(self.name, self.dtype).is_available()

    def load(self, least_rows: int) -> Any:
        if self.name:
            counts = sparse.load_npz(Real(self.name, self.dtype).path())
            counts = counts[: scaled(counts.shape[0], least_rows)]
        else:
            counts = _generate_counts(scaled(30_011, least_rows))
        return TfidfTransformer().fit_transform(counts).astype(self.dtype)


def _generate_counts(n_rows: int, n_words: int = 25_013, n_topics: int = 30) -> Any:
    """80 words a row by Zipf's law, half of them in an order of the row's topic."""
    rng = np.random.default_rng(0)
    ranks = (n_words ** rng.random((n_rows, 80))).astype(np.int32) - 1
    orders = np.array([rng.permutation(n_words) for _ in range(n_topics)], np.int32)
    ranks[:, ::2] = orders[rng.integers(n_topics, size=(n_rows, 1)), ranks[:, ::2]]
    rows = np.arange(n_rows, dtype=np.int32).repeat(80)
    return sparse.csr_array((np.ones(ranks.size), (rows, ranks.ravel())), shape=(n_rows, n_words))
