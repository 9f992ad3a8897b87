"""The output tables. Those of labels and coordinates have a row for each row of the input."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import is_classifier

from .findings import Findings, describe_clusters, row_scores
from .lining import every_label, spread
from .reading import input_rows


def _column(values: np.ndarray, is_used: np.ndarray | None) -> pa.Array:
    return pa.array(spread(values, is_used, 0), mask=None if is_used is None else ~is_used)


def _join(theirs: Sequence[tuple[str, Any]], ours: dict[str, Any], are_first: bool) -> pa.Table:
    """The input's columns keep their names, and ours give way."""
    taken, renamed = {name for name, _ in theirs}, []
    for name, column in ours.items():
        free = name
        while free in taken:
            free += "_"
        if free != name:
            warnings.warn(f"The input has a column {name!r}, so ours is {free!r}.", stacklevel=1)
        renamed.append((free, column))
    names, columns = zip(*([*theirs, *renamed] if are_first else [*renamed, *theirs]), strict=True)
    return pa.table(list(columns), list(names))


def _kept(findings: Findings) -> list[tuple[str, Any]]:
    kept = findings.part.dataset.kept
    return [] if kept is None else list(zip(kept.column_names, kept.columns, strict=True))


def _by_rows(findings: Findings, columns: dict[str, Any]) -> pa.Table:
    if (task := findings.part.task) is not None:
        n = findings.part.dataset.n_rows
        columns = {"task": pa.repeat(task, n), "row": np.arange(n), **columns}
    return _join(_kept(findings), columns, are_first=True)


def _stack(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive") if tables[1:] else tables[0]


def label_table(every: list[Findings], has_scores: bool) -> pa.Table:
    tables = []
    for findings in every:
        name = "predicted" if is_classifier(findings.model) else "cluster"
        scores, is_used = row_scores(findings) if has_scores else {}, findings.part.dataset.is_used
        columns = {name: _column(values, is_used) for name, values in scores.items()}
        tables.append(_by_rows(findings, {name: every_label(findings), **columns}))
    return _stack(tables)


def embedding_table(every: list[Findings], prefix: str) -> pa.Table:
    tables = []
    for findings in every:
        axes, is_used = np.asarray(findings.embedding).T, findings.part.dataset.is_used
        columns = {f"{prefix}_{i}": _column(axis, is_used) for i, axis in enumerate(axes)}
        tables.append(_by_rows(findings, columns))
    return _stack(tables)


def center_table(findings: Findings) -> pa.Table:
    (sizes, rows, centers), dataset = describe_clusters(findings), findings.part.dataset
    ours: dict[str, Any] = {"cluster": np.arange(len(sizes))}
    if is_classifier(findings.model):
        ours = {"prototype": ours["cluster"], "predicted": findings.model.prototype_labels_}
    central = pa.array(input_rows(dataset, rows), mask=rows < 0)
    ours |= {"size": sizes, "central_row": central}
    ours |= {f"central_{name}": column.take(central) for name, column in _kept(findings)}
    theirs = [] if centers is None else list(zip(dataset.columns, centers.T, strict=True))
    return _join(theirs, ours, are_first=False)
