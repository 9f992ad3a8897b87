"""Which columns and rows of a source are used, whatever its format."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .cells import NO_CLASS, PLAIN_INTEGER
from .names import Finder, quoted, reason_in_name
from .records import Dataset, Selection
from .rows import UsableRows

if TYPE_CHECKING:
    from .source import Source


class _Roles(NamedTuple):
    candidates: list[int]
    left_out: dict[int, str]
    classes: int | None
    weights: int | None
    kept: list[int]


def _assign_roles(source: "Source", selection: Selection) -> _Roles:
    find = Finder(source.title, source.names, source.groups)
    everything = list(range(len(source.names)))
    named = find.several("--columns", selection.columns)
    left_out = dict.fromkeys(find.several("--exclude", selection.exclude), "excluded")
    classes = weights = None
    if selection.class_column is not None:
        classes = find.one("--class-column", selection.class_column)
        left_out[classes] = "class"
    if selection.weights is not None and (
        selection.weights in find.positions or not Path(selection.weights).exists()
    ):
        weights = find.one("--weights (a column, since no such file exists)", selection.weights)
        left_out[weights] = "weights"
    if not named:
        left_out = source.not_features | left_out
    keeps_all = "all" in selection.keep and "all" not in find.positions
    kept = everything if keeps_all else find.several("--keep", selection.keep)
    candidates = [column for column in named or everything if column not in left_out]
    return _Roles(candidates, left_out, classes, weights, kept)


def _reason_to_leave_out(source: "Source", column: int) -> str | None:
    by_values = source.reason_to_leave_out(column)
    by_name = reason_in_name(source.names[column]) if source.has_names else None
    return by_name if by_name and by_values != "empty" else by_values


def _read_classes(source: "Source", column: int, rows: UsableRows) -> np.ndarray:
    distinct, codes = source.categories(column)
    distinct = [name.strip() for name in distinct]
    is_missing = np.array([name in NO_CLASS for name in distinct])
    rows.reject(is_missing[codes], column, "is not a class")
    if all(PLAIN_INTEGER.fullmatch(name) for name in distinct if name not in NO_CLASS):
        return np.array([0 if name in NO_CLASS else int(name) for name in distinct])[codes]
    return np.array(distinct)[codes]


def _read_weights(source: "Source", column: int, rows: UsableRows) -> np.ndarray:
    weights = source.numbers(column)
    rows.reject(~np.isfinite(weights), column, "is not a weight", source)
    if (weights < 0).any():
        place, value = source.locate(int(np.argmax(weights < 0)), column)
        raise ValueError(f"{source.title}, {place}: --weights may not be negative; got {value}.")
    return weights


def _open_weights(text: str, n_rows: int) -> "Source":
    from .arrays import open_npy
    from .opening import open_source

    is_npy = text.lower().endswith(".npy")
    source = open_npy(Path(text), may_be_flat=True) if is_npy else open_source(text)
    if len(source.names) != 1:
        raise ValueError(f"--weights: {text} has {len(source.names)} columns; expected one.")
    if (n_weights := source.load([0], [])) != n_rows:
        raise ValueError(f"--weights: {text} has {n_weights} weights for {n_rows} input rows.")
    return source


def select(source: "Source", selection: Selection) -> Dataset:
    roles = _assign_roles(source, selection)
    n_rows = source.load(
        roles.candidates + ([] if roles.weights is None else [roles.weights]),
        roles.kept + ([] if roles.classes is None else [roles.classes]),
    )
    if n_rows == 0:
        raise ValueError(f"{source.title} has no rows of data.")

    reasons = roles.left_out
    if not selection.columns:
        reasons |= {c: why for c in roles.candidates if (why := _reason_to_leave_out(source, c))}
    features = [column for column in roles.candidates if column not in reasons]
    left_out = {source.names[column]: reasons[column] for column in sorted(reasons)}
    if not features:
        why = quoted([f"{name} ({reason})" for name, reason in left_out.items()])
        raise ValueError(
            f"{source.title} has no columns of numbers to use; left out: {why}. "
            "Name them with --columns, or for text check --delimiter and --skip."
        )

    rows = UsableRows(source, n_rows, selection.drop_missing)
    classes = weights = None
    if roles.classes is not None:
        classes = _read_classes(source, roles.classes, rows)
    if roles.weights is not None:
        weights = _read_weights(source, roles.weights, rows)
    elif selection.weights is not None:
        weights = _read_weights(_open_weights(selection.weights, n_rows), 0, rows)
    kept = source.cells(roles.kept) if roles.kept else None
    X = source.take_matrix(features)
    rows.check_features(X, features)

    def used(values: Any) -> Any:
        return values if values is None or rows.is_used is None else values[rows.is_used]

    return Dataset(
        X=used(X),
        columns=[source.names[column] for column in features],
        has_names=source.has_names,
        n_source_columns=len(source.names),
        left_out=left_out,
        classes=used(classes),
        weights=used(weights),
        kept=kept,
        is_used=rows.is_used,
        n_rows=n_rows,
        notes=source.notes + rows.notes(),
    )
