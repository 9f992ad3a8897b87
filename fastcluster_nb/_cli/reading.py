"""One table, read as the flags say, or as a saved model needs it."""

from typing import Any, NamedTuple, TypedDict

import numpy as np

from .._base.external import ExternalMatrix, is_external
from .._engine.ranks import ALONE, Ranks
from .inputs import Dataset, Layout, Selection, Source, open_source
from .inputs.names import listing
from .options import Reading


class Columns(TypedDict):
    """What a model file records of the table that it was fitted to."""

    used: list[str]  # Positions from 1, if the table had no names.
    has_names: bool
    width: int


class Part(NamedTuple):
    """The input, or one of its tasks."""

    dataset: Dataset
    X: Any  # What the model takes: the rows, standardised if need be, or a task's views.
    columns: Columns | dict[str, Columns]
    task: str | None = None


def _matching_columns(source: Source, text: str, fitted: Columns) -> list[str]:
    """An empty list leaves the choice to the usual rules."""
    used, width = fitted["used"], len(source.names)
    if source.has_names:
        if not fitted["has_names"]:
            return []
        present = set(source.names)
        if missing := [repr(name) for name in used if name not in present]:
            raise ValueError(
                f"{text} lacks the fitted columns {listing(missing)}. If they have other names, "
                "give all in the fitted order with --columns."
            )
        return used
    if width == len(used) and (fitted["has_names"] or width != fitted["width"]):
        return source.names
    if width == fitted["width"] and not fitted["has_names"]:
        return used
    raise ValueError(
        f"{text} has {width} columns with no names, but the fit used {len(used)}: "
        f"{listing(used)}. Say which they are with --columns."
    )


def open_table(text: str, reading: Reading) -> Source:
    return open_source(text, Layout(**{name: getattr(reading, name) for name in Layout._fields}))


def read_part(
    source: Source,
    text: str,
    reading: Reading,
    fitted: Columns | None = None,
    streams: bool = False,
    ranks: Ranks = ALONE,
) -> Part:
    columns = reading.columns or (_matching_columns(source, text, fitted) if fitted else [])
    dataset = source.read(
        Selection(
            tuple(columns),
            tuple(reading.exclude or ()),
            reading.class_column,
            reading.weights,
            tuple(reading.keep or ()),
            reading.drop_missing,
            streams,
            ranks,
        )
    )
    if is_external(dataset.X):
        X = ExternalMatrix(dataset.X, text) if len(dataset.X) else np.asarray(dataset.X)
        dataset = dataset._replace(X=X)
    if fitted and len(dataset.columns) != len(fitted["used"]):
        raise ValueError(
            f"{text} gives {len(dataset.columns)} columns ({listing(dataset.columns)}), but the "
            f"fit used {len(fitted['used'])}. Choose them with --columns."
        )
    record = Columns(
        used=dataset.columns, has_names=dataset.has_names, width=dataset.n_source_columns
    )
    return Part(dataset, dataset.X, record)


def used_mask(dataset: Dataset) -> np.ndarray:
    return np.ones(dataset.n_rows, bool) if dataset.is_used is None else dataset.is_used


def input_rows(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """From numbers among the rows used to numbers among all."""
    return rows if dataset.is_used is None else np.flatnonzero(dataset.is_used)[rows]


def used_rows(dataset: Dataset, rows: Any, flag: str, ranks: Ranks) -> Any:
    """The reverse. What is not a list of integers is left for the estimator to judge."""
    if np.ndim(rows) != 1 or np.asarray(rows).dtype.kind not in "iu":
        return rows
    if not ranks.any(dataset.is_used is not None):
        return rows
    used = np.flatnonzero(ranks.gather(used_mask(dataset)))
    if len(absent := np.setdiff1d(rows, used)):
        raise ValueError(f"{flag} names row {absent[0]}, which was dropped or does not exist.")
    return np.searchsorted(used, rows)
