"""The data of the cases: generated, or read from a folder that the caller names."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER_VARIABLE = "FASTCLUSTER_NB_BENCH_DATA"
SCALE_VARIABLE = "FASTCLUSTER_NB_BENCH_SCALE"


def _scaled(n_rows: int, least: int) -> int:
    return min(n_rows, max(least, int(n_rows * float(os.environ.get(SCALE_VARIABLE, 1)))))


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
        shape = _scaled(self.n_rows, least_rows), self.n_features
        if not self.n_blobs:
            return rng.random(shape, self.dtype)
        centers = rng.normal(0, self.spread, (self.n_blobs, self.n_features)).astype(self.dtype)
        return centers[rng.integers(self.n_blobs, size=shape[0])] + rng.standard_normal(
            shape, self.dtype
        )


class Real(NamedTuple):
    """The array `X` of `<name>.npz`, or its first rows, with any other array as a last column."""

    name: str
    dtype: str
    n_rows: int | None = None
    last_column: str | None = None

    def _path(self) -> Path:
        return Path(os.environ[FOLDER_VARIABLE], f"{self.name}.npz")

    def is_available(self) -> bool:
        return FOLDER_VARIABLE in os.environ and self._path().is_file()

    def load(self, least_rows: int) -> np.ndarray:
        with np.load(self._path()) as archive:
            X = archive["X"]
            if self.last_column:
                X = np.column_stack([X, archive[self.last_column]])
        X = X[: self.n_rows]
        return np.ascontiguousarray(X[: _scaled(len(X), least_rows)], self.dtype)
