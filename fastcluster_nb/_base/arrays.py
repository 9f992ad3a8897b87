"""Turning what users pass into numeric arrays, or into an error that names the cause."""

import math
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

# For the largest weight. Outside it, products with squared distances leave the range of float64.
_WEIGHT_RANGE = (1e-50, 1e50)


class NotNumbersError(ValueError, TypeError):
    """Not a table of numbers. scikit-learn raises either type, by case, so this is both."""


def _column(column: int, source: Any) -> str:
    names = getattr(source, "columns", None)
    return f"column {column}" + ("" if names is None else f" ({names[column]!r})")


def describe_place(row: int, column: int, source: Any) -> str:
    return f"row {row}, {_column(column, source)}"


def _find_non_number(X: Any) -> str | None:
    """What and where the first value is that kept a table from converting."""
    cells = np.asarray(X, dtype=object)
    for column in range(cells.shape[1] if cells.ndim == 2 else 0):
        for row, value in enumerate(cells[:, column]):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                return f"{reprlib.repr(value)} at {describe_place(row, column, X)}"
    return None


def _refuse_times(X: Any, name: str) -> None:
    """NumPy would turn times into counts of some unit, and a missing one into -9e18."""
    dtypes = getattr(X, "dtypes", [getattr(X, "dtype", None)]) if hasattr(X, "shape") else []
    for column, dtype in enumerate(dtypes if isinstance(dtypes, Iterable) else [dtypes]):
        if getattr(dtype, "kind", None) in ("m", "M"):
            raise ValueError(f"{name} has times in {_column(column, X)}; convert them to numbers.")


def as_matrix(X: Any, name: str) -> np.ndarray:
    """`X` as a non-empty 2-D numeric array, with no copy if it is one already."""
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asanyarray(X)
    if sparse.issparse(X):
        raise NotNumbersError(f"{name} is sparse, which is not supported; pass {name}.toarray().")
    _refuse_times(X, name)
    if np.ma.isMaskedArray(X) and X.dtype.kind != "c":
        X = np.ma.filled(X.astype(working_type(X.dtype)), np.nan)
    try:
        return np.asarray(
            check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name=name)
        )
    except (TypeError, ValueError, OverflowError) as error:
        # Only a failed conversion is worth a search, which is slow.
        found = _find_non_number(X) if "float" in str(error).partition("\n")[0] else None
        raise NotNumbersError(
            f"Invalid {name}: {f'it has {found}; ' if found else ''}{error}"
        ) from error


def working_type(dtype: np.dtype) -> type[np.floating]:
    return np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asanyarray(sample_weight)
        if weights.dtype.kind in "cmM":
            raise TypeError(f"they are {weights.dtype}")
        weights = np.asarray(np.ma.filled(weights.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError) as error:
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
