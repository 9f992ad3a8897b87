"""From what users pass to a supplier of rows, or to an error that names the cause."""

import math
import sys
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from .._engine.budget import can_cache
from .._engine.rows import ArrayRows, Rows, SlicedRows, read_only
from .._engine.survey import largest_magnitude

# Squared differences of smaller data, or their products with weights outside this range, leave the
# range of float64.
_LEAST_MAGNITUDE = 1e-120
_WEIGHT_RANGE = (1e-50, 1e50)
_FLOAT32_ROOT = math.sqrt(float(np.finfo(np.float32).max))


def _cell(row: int, column: int, source: Any) -> str:
    names = getattr(source, "columns", None)
    return f"row {row}, column {column}" + ("" if names is None else f" ({names[column]!r})")


def _find_text(X: Any) -> str | None:
    """Where a table that failed to convert holds something other than a number."""
    cells = np.asarray(X, dtype=object)
    for column in range(cells.shape[1] if cells.ndim == 2 else 0):
        for row, value in enumerate(cells[:, column]):
            try:
                float(value)
            except (TypeError, ValueError):
                return f"{value!r} at {_cell(row, column, X)}"
    return None


def as_matrix(X: Any, name: str) -> np.ndarray:
    """`X` as a non-empty 2-D numeric array, with no copy if it is one already."""
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asanyarray(X)
    if sparse.issparse(X):
        raise ValueError(f"{name} is sparse, which is not supported; pass {name}.toarray().")
    if np.ma.isMaskedArray(X):
        X = X.astype(_working_type(X.dtype)).filled(np.nan)
    try:
        matrix = check_array(
            X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name=name
        )
    except ValueError as error:
        if "could not convert" in str(error) and (found := _find_text(X)):
            raise ValueError(f"{name} must be numeric, but has {found}.") from error
        raise ValueError(f"Invalid {name}: {error}") from error
    return np.asarray(matrix)


def _working_type(dtype: np.dtype) -> type[np.floating]:
    return np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        if np.iscomplexobj(sample_weight):
            raise TypeError("they are complex")
        weights = np.ma.filled(np.ma.asarray(sample_weight, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold real numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    largest = weights.max()
    if not (weights.min() >= 0 and largest < math.inf):
        row = int(np.argmin((weights >= 0) & (weights < math.inf)))
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} at row {row}."
        )
    if largest == 0:
        raise ValueError("sample_weight must contain at least one weight that is not zero.")
    if not _WEIGHT_RANGE[0] <= largest <= _WEIGHT_RANGE[1]:
        raise ValueError(
            f"The largest sample_weight is {largest:g}; scale the weights so that it lies between "
            f"{_WEIGHT_RANGE[0]:g} and {_WEIGHT_RANGE[1]:g}."
        )
    return np.require(weights, requirements=["C", "ALIGNED"])


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap)


def _supply(array: np.ndarray, weights: np.ndarray | None) -> Rows:
    dtype = np.dtype(_working_type(array.dtype))
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return ArrayRows(array, weights)
    if _is_mapped(array) or not can_cache(array.size * dtype.itemsize):
        return SlicedRows(array, dtype, weights)
    return ArrayRows(np.array(array, dtype, order="C"), weights)


def _refuse_values(
    X: np.ndarray, limit: float, name: str, first_row: int = 0, source: Any = None
) -> None:
    """Raise for the first value of `X`, if any, that is not finite or is beyond `limit`."""
    step = max(1, (1 << 20) // X.shape[1])  # Keeps the temporaries small.
    for start in range(0, len(X), step):
        for row, column in np.argwhere(~(np.abs(X[start : start + step]) <= np.float64(limit)))[:1]:
            value, place = X[start + row, column], _cell(first_row + start + row, column, source)
            if np.isfinite(value):
                raise ValueError(
                    f"{name} contains {value:g} at {place}, which is too large: beyond {limit:.2g}, "
                    "squared distances overflow. Rescale the data."
                )
            raise ValueError(
                f"{name} contains {'NaN' if np.isnan(value) else 'infinity'} at {place}."
            )


class Data:
    """`X` and its weights. The values of `X` are checked when `magnitude` is first read."""

    def __init__(self, X: Any, sample_weight: Any, n_threads: int) -> None:
        self._source, self._n_threads = X, n_threads
        self.array = as_matrix(X, "X")
        self.rows = rows = _supply(self.array, check_weights(sample_weight, len(self.array)))
        # Above this a square, or the weighted sum of squared distances, may overflow.
        weight = max(1.0, float(rows.weights.max())) if len(rows.weights) else 1.0
        limit = math.sqrt(sys.float_info.max / (4 * rows.n_features * rows.n_total * weight))
        self.largest_allowed = min(limit, _FLOAT32_ROOT) if rows.dtype.itemsize == 4 else limit
        self._magnitude: float | None = None

    @property
    def magnitude(self) -> float:
        """The largest absolute value."""
        if self._magnitude is None:
            magnitude = largest_magnitude(self.rows, self._n_threads)
            if not magnitude <= self.largest_allowed:
                for block in self.rows.blocks():
                    _refuse_values(block.X, self.largest_allowed, "X", block.start, self._source)
            self._magnitude = magnitude
        return self._magnitude

    def as_floats(self) -> np.ndarray:
        """The whole data for a user's function to look at, read-only and in the working type."""
        return read_only(np.asarray(self.array, self.rows.dtype))


def check_resolvable(magnitude: float) -> None:
    """Refuse rows and centres so small that all their squared distances might be zero."""
    if 0 < magnitude < _LEAST_MAGNITUDE:
        raise ValueError(
            f"X is too small: its largest magnitude is {magnitude:g}, and below "
            f"{_LEAST_MAGNITUDE:g} squared distances underflow. Rescale the data."
        )


def check_centers(centers: Any, name: str, k: int, data: Data) -> np.ndarray:
    """A float64 copy of k centres for `data`."""
    rows, limit = data.rows, data.largest_allowed
    matrix = np.array(as_matrix(centers, name), np.float64, order="C")
    if matrix.shape != (k, rows.n_features):
        raise ValueError(
            f"{name} has shape {matrix.shape}; expected (n_clusters, n_features) = {(k, rows.n_features)}."
        )
    if not np.abs(matrix).max() <= limit:
        _refuse_values(matrix, limit, name)
    return matrix


def check_features(estimator: Any, X: Any, data: Data, *, reset: bool) -> None:
    """Record the number and names of the features, or check them against those recorded."""
    d = data.rows.n_features
    # scikit-learn's version takes as long as a small fit, so plain arrays that pass go round it.
    if isinstance(X, np.ndarray) and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = d
        if estimator.n_features_in_ == d:
            return
    named = X if hasattr(X, "columns") else data.array
    validate_data(estimator, named, reset=reset, skip_check_array=True)
