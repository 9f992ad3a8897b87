"""Inputs of many shapes and forms, none of which the kernels were tuned on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .calls import Call
from .datasets import Generated

_SPARSE_ENTRIES = 41
_TRAINING_ROWS = 300


class Input(NamedTuple):
    n_rows: int
    n_features: int
    k: int
    dtype: str
    form: str = "blobs"

    def __str__(self) -> str:
        return f"{self.n_rows} x {self.n_features} {self.dtype} {self.form}, k={self.k}"

    def suited_to(self, call: Call) -> Input | None:
        """With fewer rows, if the call would take too long."""
        d, is_sparse = self.n_features, self.form == "sparse"
        n = int(min(self.n_rows, call.most_rows(4 * _SPARSE_ENTRIES if is_sparse else d, self.k)))
        is_suited = n >= max(1, call.least_rows(d, self.k)) and call.takes_sparse >= is_sparse
        return self._replace(n_rows=n) if is_suited else None

    def load(self) -> tuple[Any, Any]:
        """The rows, and others like them to fit a model to."""
        n, d, rng = self.n_rows, self.n_features, np.random.default_rng(2)
        total = n + max(_TRAINING_ROWS, 2 * self.k, 0 if self.form == "sparse" else 2 * d)
        if self.form == "sparse":
            columns = (d ** rng.random((total, _SPARSE_ENTRIES))).astype(np.int32) - 1
            rows = np.arange(total, dtype=np.int32).repeat(_SPARSE_ENTRIES)
            values = rng.random(columns.size, self.dtype)
            X = sparse.csr_array((values, (rows, columns.ravel())), shape=(total, d))
        else:
            X = Generated(total, d, 0 if self.form == "uniform" else 11, self.dtype, 1.3).load(
                total
            )
        if self.form == "duplicates":
            X = X[rng.integers(min(total, max(150, total // 50)), size=total)]
        return self._arrange(X[:n]), self._arrange(X[n:])

    def _arrange(self, X: Any) -> Any:
        match self.form:
            case "fortran":
                return np.asfortranarray(X)
            case "frame":
                return pd.DataFrame(X, columns=[f"x{f}" for f in range(X.shape[1])])
            case "sorted":
                return X[X[:, 0].argsort()]
        return X


INPUTS = [
    Input(1, 7, 3, "float64"),
    Input(1, 301, 257, "float32"),
    Input(31, 3, 2, "float32"),
    Input(211, 9, 4, "float64", "frame"),
    Input(997, 1, 6, "float64"),
    Input(997, 1536, 7, "float32"),
    Input(20_011, 1536, 33, "float32"),
    Input(40_009, 23, 16_384, "float32", "uniform"),
    Input(100_003, 37, 19, "float64", "fortran"),
    Input(100_003, 129, 257, "float64", "uniform"),
    Input(200_003, 5, 13, "float32", "frame"),
    Input(200_003, 19, 40, "float32", "duplicates"),
    Input(300_007, 3, 100, "float64", "sorted"),
    Input(1_000_003, 1, 9, "float32"),
    Input(10_000_019, 2, 2, "float64"),
    Input(500, 5003, 5, "float64", "sparse"),
    Input(100_003, 5003, 17, "float32", "sparse"),
]
