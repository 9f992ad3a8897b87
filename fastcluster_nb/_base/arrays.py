"""Turning what users pass into numeric arrays, or into an error that names the cause."""

import math
import reprlib
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from .._engine.ranks import ALONE, Ranks

# For the largest weight. Outside it, products with squared distances leave the range of float64.
_WEIGHT_RANGE = (1e-50, 1e50)
_LEAST_WEIGHT = 1e-170  # Products with smaller ones lose digits to underflow, so they count as 0.
_TIMES = frozenset([np.datetime64, np.timedelta64])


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
            except TypeError, ValueError, OverflowError:
                return f"{reprlib.repr(value)} at {describe_place(row, column, X)}"
    return None


def _times_error(X: Any, name: str, column: int) -> ValueError:
    # NumPy would turn times into counts of some unit, and a missing one into -9e18.
    return ValueError(f"{name} has times in {_column(column, X)}; convert them to numbers.")


def _unmask(X: Any) -> Any:
    """`X` with NaN for its masked values, which conversion would otherwise uncover."""
    if isinstance(X, list | tuple) and any(map(np.ma.isMaskedArray, X)):
        X = np.ma.array(X)
    if np.ma.isMaskedArray(X) and X.dtype.kind in "fiubO":
        return np.ma.filled(X.astype(working_type(X.dtype)), np.nan)
    return X


def as_matrix(X: Any, name: str) -> np.ndarray:
    """`X` as a non-empty 2-D numeric array, with no copy if it is one already."""
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return np.asanyarray(X)
    if sparse.issparse(X):
        raise NotNumbersError(f"{name} is sparse, which is not supported; pass {name}.toarray().")
    for column, dtype in enumerate(getattr(X, "dtypes", ()) if hasattr(X, "columns") else ()):
        if getattr(dtype, "kind", None) in ("m", "M"):  # Such a frame has no common type.
            raise _times_error(X, name, column)
    try:
        matrix = np.asarray(
            check_array(_unmask(X), dtype=None, ensure_all_finite=False, input_name=name)
        )
        if matrix.dtype.kind in "fiub":
            return matrix
        types = set(map(type, matrix.flat)) if matrix.dtype.kind == "O" else {matrix.dtype.type}
        if types.isdisjoint(_TIMES):
            return matrix.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        # Only a failed conversion is worth a search, which is slow.
        found = _find_non_number(X) if "float" in str(error).partition("\n")[0] else None
        raise NotNumbersError(
            f"Invalid {name}: {f'it has {found}; ' if found else ''}{error}"
        ) from error
    column = next(c for c, cells in enumerate(matrix.T) if not _TIMES.isdisjoint(map(type, cells)))
    raise _times_error(X, name, column)


def unwrap_frame(X: Any, stays_sparse: bool) -> Any:
    """A frame of plain numbers as an array, and one of sparse columns as a sparse matrix or a dense
    frame. Other input is as it was.
    """
    if not (hasattr(X, "columns") and len(X.columns) and hasattr(X, "to_numpy")):
        return X
    # scikit-learn's conversion takes several times as long as a small call.
    if all(
        isinstance(dtype, np.dtype) and dtype.kind in "fiu"
        for dtype in getattr(X, "dtypes", [None])
    ):
        return X.to_numpy()
    if not hasattr(getattr(X, "sparse", 0), "to_coo"):
        return X
    omits_zeros = all(str(dtype.fill_value == 0) == "True" for dtype in X.dtypes)
    return X.sparse.to_coo() if stays_sparse and omits_zeros else X.sparse.to_dense()


def as_csr(X: Any, name: str) -> Any:
    """A sparse `X` as a well-formed CSR array of floats, sharing its arrays where it can."""
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "fiub":
        check_array(X, accept_sparse=True, input_name=name)  # It words these as users expect.
        raise NotNumbersError(f"{name} is not a table of real numbers.")
    (n, d), X = X.shape, X.tocsr()
    if max(n, d) >= 2**31:
        raise ValueError(f"{name} has shape {X.shape}; sparse input needs both below 2**31.")
    starts = X.indptr
    is_sound = len(starts) == n + 1 and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
    if not (is_sound and starts[-1] <= min(len(X.data), len(X.indices))):
        raise ValueError(f"{name} is a malformed sparse matrix: indptr does not mark out its rows.")
    values, columns = X.data[: starts[-1]], X.indices[: starts[-1]]
    if len(columns) and not 0 <= columns.min() <= columns.max() < d:
        raise ValueError(f"{name} is a malformed sparse matrix: an index is outside its columns.")
    values = values.astype(working_type(X.dtype), copy=False)
    return sparse.csr_array((values, columns, starts), shape=(n, d))


def working_type(dtype: np.dtype) -> type[np.floating]:
    return np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64


def _as_reals(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asanyarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"they are {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error


def as_floats(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A model's parameters as a finite float64 array for kernels, with no copy if they are one."""
    array = _as_reals(values, name)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; expected {shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite at {np.argwhere(~np.isfinite(array))[0].tolist()}.")
    return array if array.flags.carray else array.copy()


def check_weights(sample_weight: Any, n_rows: int, ranks: Ranks = ALONE) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = _as_reals(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    least, largest = weights.min(initial=math.inf), weights.max(initial=0)
    if not (least >= 0 and largest < math.inf):
        row = int(np.argmin((weights >= 0) & (weights < math.inf)))
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} at row {row}."
        )
    if (largest := max(ranks.exchange(largest))) == 0:
        raise ValueError("sample_weight must contain at least one weight that is not zero.")
    if not _WEIGHT_RANGE[0] <= largest <= _WEIGHT_RANGE[1]:
        raise ValueError(
            f"The largest sample_weight is {largest:g}; scale the weights so that it lies between "
            f"{_WEIGHT_RANGE[0]:g} and {_WEIGHT_RANGE[1]:g}."
        )
    if least < _LEAST_WEIGHT:
        weights = np.where(weights < _LEAST_WEIGHT, 0.0, weights)
    return np.require(weights, requirements=["C", "ALIGNED"])
