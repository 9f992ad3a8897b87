"""A call's data: its supplier of rows, and the checks on its values and features."""

import math
import reprlib
import sys
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._engine.budget import require_memory
from .._engine.ranks import ALONE, Ranks
from .._engine.rows import ArrayRows
from .._engine.sparse_rows import SparseRows
from .._engine.survey import largest_magnitude
from .arrays import (
    as_csr,
    as_matrix,
    check_weights,
    describe_place,
    unwrap_frame,
    working_type,
)
from .external import OnDemandMatrix, as_rows
from .shares import check_share
from .supply import supply_dense, supply_sparse

# Squared differences of smaller data, times the least weights allowed, may underflow float64.
_LEAST_MAGNITUDE = 1e-120
_FLOAT32_ROOT = math.sqrt(float(np.finfo(np.float32).max))


def _refuse_value(value: float, place: str, limit: float, name: str) -> NoReturn:
    if np.isfinite(value):
        raise ValueError(
            f"{name} contains {value:g} at {place}, which is too large: beyond "
            f"{limit:.2g}, squared distances overflow. Rescale the data."
        )
    raise ValueError(f"{name} contains {'NaN' if np.isnan(value) else 'infinity'} at {place}.")


def _check_entries(rows: SparseRows, limit: float, name: str) -> float:
    values, columns, starts = rows.X
    magnitude = float(np.maximum(values.max(initial=0), -values.min(initial=0)))
    if not magnitude <= limit:
        entry = np.argmin(np.abs(values) <= np.float64(limit))
        row = int(np.searchsorted(starts, entry, "right")) - 1
        _refuse_value(values[entry], describe_place(row, columns[entry], None), limit, name)
    return magnitude


def _refuse_values(
    X: np.ndarray, limit: float, name: str, first_row: int = 0, source: Any = None
) -> None:
    """Raise for the first value of `X`, if any, that is not finite or is beyond `limit`."""
    step = max(1, (1 << 20) // X.shape[1])  # Keeps the temporaries small.
    for start in range(0, len(X), step):
        refused = np.argwhere(~(np.abs(X[start : start + step]) <= np.float64(limit)))
        if not len(refused):
            continue
        row, column = start + refused[0, 0], refused[0, 1]
        _refuse_value(X[row, column], describe_place(first_row + row, column, source), limit, name)


class Data:
    """`X` and its weights. The values of `X` are checked when `magnitude` is first read."""

    def __init__(
        self,
        X: Any,
        sample_weight: Any,
        n_threads: int,
        is_reread: bool = True,
        name: str = "X",
        accepts_sparse: bool = False,
        ranks: Ranks = ALONE,
    ) -> None:
        """Rows that need converting are converted once if `is_reread`, else block by block.

        With several `ranks`, `X` is this one's share.
        """
        self.source, self.name, self.n_threads = X, name, n_threads
        X = unwrap_frame(X, accepts_sparse)
        self.array: Any
        if ranks.size > 1:
            self.array, dtype, weights = check_share(X, self.source, sample_weight, name, ranks)
            rows = supply_dense(self.array, dtype, weights, is_reread, n_threads)
        elif accepts_sparse and not isinstance(X, np.ndarray) and sparse.issparse(X):
            self.array = as_csr(X, name)
            weights = check_weights(sample_weight, self.array.shape[0])
            rows = supply_sparse(X, self.array, weights, n_threads)
        else:
            self.array = as_rows(X, name)
            weights = check_weights(sample_weight, len(self.array))
            dtype = np.dtype(working_type(self.array.dtype))
            rows = supply_dense(self.array, dtype, weights, is_reread, n_threads)
        self.rows = rows.shared_among(ranks)
        if isinstance(self.array, OnDemandMatrix) and isinstance(rows, ArrayRows):
            self.array = rows.X
        # Above this a square, or the weighted sum of squared distances, may overflow.
        weight = max(ranks.exchange(float(rows.weights.max(initial=1)))) if rows.is_weighted else 1
        limit = math.sqrt(sys.float_info.max / (4 * rows.n_features * rows.n_total * weight))
        self.largest_allowed = min(limit, _FLOAT32_ROOT) if rows.dtype.itemsize == 4 else limit
        self._magnitude: float | None = None

    @property
    def magnitude(self) -> float:
        """The largest absolute value."""
        return self.check_values()

    def check_values(self) -> float:
        """Refuse values that are not finite or are too large, and return `magnitude`."""
        if self._magnitude is None and isinstance(self.rows, SparseRows):
            self._magnitude = _check_entries(self.rows, self.largest_allowed, self.name)
        if self._magnitude is None:
            magnitude = largest_magnitude(self.rows, self.n_threads)
            if not magnitude <= self.largest_allowed:
                for block in self.rows.blocks():
                    _refuse_values(
                        block.X, self.largest_allowed, self.name, block.start, self.source
                    )
                self.rows.ranks.wait()  # For the rank that has the value to raise.
            self._magnitude = magnitude
        return self._magnitude

    def as_floats(self) -> np.ndarray:
        """The whole data for a user's function to look at, read-only and in the working type."""
        self.check_values()
        return np.asarray(self.rows.whole())

    def gathered(self) -> Data:
        """The rows of all ranks, on each."""
        rows, gather = self.rows, self.rows.ranks.gather
        if rows.ranks.size == 1:
            return self
        require_memory(rows.n_total * rows.n_features * rows.dtype.itemsize, "Gathering all rows")
        weights = gather(rows.weights) if rows.is_weighted else None
        whole = Data(gather(self.as_floats()), weights, self.n_threads, name=self.name)
        whole.source = self.source
        return whole


def check_same_features(first: Data, second: Data) -> None:
    """Refuse two sets of rows whose features differ in number or, if both are named, in order."""
    d, other_d = first.rows.n_features, second.rows.n_features
    if d != other_d:
        raise ValueError(f"{first.name} has {d} features, but {second.name} has {other_d}.")
    names, others = (
        _plain_names(data.source) or list(getattr(data.source, "columns", ()))
        for data in (first, second)
    )
    if names != others and set(names) == set(others):
        raise ValueError(
            f"{first.name} and {second.name} have the same columns in different orders: "
            f"{reprlib.repr(names)} and {reprlib.repr(others)}."
        )


def check_resolvable(magnitude: float, name: str = "X") -> None:
    """Refuse rows and centres so small that all their squared distances might be zero."""
    if 0 < magnitude < _LEAST_MAGNITUDE:
        raise ValueError(
            f"{name} is too small: its largest magnitude is {magnitude:g}, and below "
            f"{_LEAST_MAGNITUDE:g} squared distances underflow. Rescale the data."
        )


def check_centers(
    centers: Any, name: str, k: int, data: Data, count: str = "n_clusters"
) -> np.ndarray:
    """A float64 copy of k centres for `data`."""
    rows, limit = data.rows, data.largest_allowed
    if sparse.issparse(centers) and centers.shape == (k, rows.n_features):
        centers = centers.toarray()  # As rows picked from a sparse X are.
    matrix = np.array(as_matrix(centers, name), np.float64, order="C")
    if matrix.shape != (k, rows.n_features):
        raise ValueError(
            f"{name} has shape {matrix.shape}; expected ({count}, n_features) = "
            f"{(k, rows.n_features)}."
        )
    if not np.abs(matrix).max() <= limit:
        _refuse_values(matrix, limit, name)
    return matrix


def _plain_names(X: Any) -> list[str] | None:
    """The columns of a pandas frame, if they are distinct strings."""
    columns: Any = getattr(X, "columns", None)
    names = columns.tolist() if hasattr(X, "iloc") and hasattr(columns, "tolist") else []
    return names if set(map(type, names)) == {str} and len(set(names)) == len(names) else None


def check_features(estimator: Any, X: Any, array: np.ndarray, *, reset: bool) -> None:
    """Record the number and names of the features, or check them against those recorded."""
    d = array.shape[1]
    # scikit-learn's version takes as long as a small fit, so plain input that passes goes round it.
    if (isinstance(X, np.ndarray) or sparse.issparse(X)) and not hasattr(
        estimator, "feature_names_in_"
    ):
        if reset:
            estimator.n_features_in_ = d
        if estimator.n_features_in_ == d:
            return
    elif names := _plain_names(X):
        if reset:
            estimator.n_features_in_, estimator.feature_names_in_ = d, np.array(names, object)
        if names == list(getattr(estimator, "feature_names_in_", ())):
            return
    named = X if hasattr(X, "columns") else array
    validate_data(estimator, named, reset=reset, skip_check_array=True)


def check_feature_names(X: Any, array: np.ndarray) -> None:
    """Refuse before the work of a fit the names that `check_features` would refuse after it."""
    check_features(BaseEstimator(), X, array, reset=True)
