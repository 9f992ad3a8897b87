"""Labels of any one kind, as codes."""

import warnings
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning


def _are_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "O":
        return np.isnan(values)
    # NaN differs from itself, and the NA of pandas compares as neither true nor false.
    return np.array([v is None or str(v == v) != "True" for v in values], bool)


def _as_vector(labels: Any, name: str, n_rows: int) -> np.ndarray:
    values = np.asarray(labels)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{name} has shape {getattr(labels, 'shape', values.shape)}; expected ({n_rows},)."
        )
    if values.dtype.kind == "U" and not isinstance(labels, np.ndarray):
        objects = np.asarray(labels, object)  # NumPy would have turned numbers and NaN into text.
        values = (
            values if all(issubclass(t, str) for t in set(map(type, objects.flat))) else objects
        )
    if np.ma.is_masked(labels):
        _refuse_missing(np.ma.getmaskarray(labels).ravel(), name)
    return values.ravel()


def _refuse_missing(is_missing: np.ndarray, name: str) -> None:
    if is_missing.any():
        raise ValueError(f"{name} has a missing value at row {np.argmax(is_missing)}: NaN or None.")


def _encode_objects(values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        distinct = list(dict.fromkeys(values))
    except TypeError as error:
        raise ValueError(f"{name} must be hashable: {error}") from error
    if _are_missing(np.fromiter(distinct, object)).any():
        _refuse_missing(_are_missing(values), name)
    try:
        distinct = sorted(distinct)
    except TypeError as error:  # Objects of one type with no order, as in an Enum, stay as met.
        if len(set(map(type, distinct))) > 1:
            raise ValueError(f"{name} must be all numbers or all strings: {error}") from error
    codes = {label: code for code, label in enumerate(distinct)}
    return np.fromiter(distinct, object), np.fromiter(map(codes.__getitem__, values), np.int64)


def encode_labels(labels: Any, name: str, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, in order, and each row's place among them."""
    values = _as_vector(labels, name, n_rows)
    if values.dtype.kind == "O":
        return _encode_objects(values, name)
    if values.dtype.kind in "fmM":
        _refuse_missing(_are_missing(values), name)
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < n_rows:  # Needs no sort.
        occurs = np.bincount(small := values.astype(np.int64, copy=False)) > 0
        return np.flatnonzero(occurs).astype(values.dtype), (np.cumsum(occurs) - 1)[small]
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)


def encode_targets(y: Any, n_rows: int, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """As `encode_labels`, for a classifier, in the words that scikit-learn's use."""
    if y is None or sparse.issparse(y):
        raise ValueError(f"{name} should be a 1d array of classes; got {type(y).__name__}.")
    classes, codes = encode_labels(y, name, n_rows)
    if len(getattr(y, "shape", ())) == 2:
        message = "A column-vector y was passed when a 1d array was expected. It is used as one."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    for label in classes.tolist() if classes.dtype.kind in "fcO" else ():
        if isinstance(label, Number) and (isinstance(label, complex) or label % 1 != 0):  # type: ignore[operator]
            raise ValueError(
                f"Unknown label type: {name} has the continuous value {label}. Classes that are "
                "numbers must be whole and finite; turn them into strings if they are meant."
            )
    return classes, codes


def places_among(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Where in `classes` each of a few labels is, or -1."""
    codes = {label: code for code, label in enumerate(classes)}
    return np.array([codes.get(label, -1) for label in labels], np.int64)
