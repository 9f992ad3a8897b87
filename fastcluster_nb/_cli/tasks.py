"""The TOML file that names the tasks and views of multi-view clustering."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .inputs import Dataset, files_of
from .options import Reading
from .reading import Columns, Part, open_table, read_part

_SETTINGS = {
    "input": str,
    "columns": list,
    "exclude": list,
    "keep": list,
    "class_column": str,
    "delimiter": str,
    "decimal": str,
    "skip": int,
    "header": bool,
    "encoding": str,
}


class View(NamedTuple):
    input: str
    settings: dict[str, Any]  # Fields of `Reading`.


Tasks = dict[str, dict[str, View]]


def _check_view(entry: Any, place: str, folder: Path) -> View:
    settings = {"input": entry} if isinstance(entry, str) else entry
    if not isinstance(settings, dict) or "input" not in settings:
        raise ValueError(f'{place} must be "FILE", or a table with input = "FILE".')
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise ValueError(f"{place} has the unknown key {key!r}; use {', '.join(_SETTINGS)}.")
        if type(value) is not _SETTINGS[key]:
            raise ValueError(f"{place}: {key} must be of type {_SETTINGS[key].__name__}.")
    text = settings.pop("input")
    settings = {k: list(map(str, v)) if isinstance(v, list) else v for k, v in settings.items()}
    return View(str(folder / text) if files_of(text) else text, settings)


def parse_tasks(text: str) -> Tasks:
    """Files are named relative to the TOML file."""
    if (path := Path(text)).suffix.lower() != ".toml":
        raise ValueError(f"For multiview, INPUT must be a .toml file of tasks; got {text!r}.")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{text} is not TOML in UTF-8: {error}") from error
    if not document or not all(isinstance(views, dict) and views for views in document.values()):
        raise ValueError(f'{text} must have a [table] for each task, of lines like view = "FILE".')
    return {
        task: {
            name: _check_view(entry, f"{text}: view {name!r} of task {task!r}", path.parent)
            for name, entry in views.items()
        }
        for task, views in document.items()
    }


def _join_views(task: str, views: dict[str, Dataset]) -> tuple[Dataset, dict[str, Any]]:
    """One description of all, and the rows that every view can use."""
    if len({view.n_rows for view in views.values()}) > 1:
        counts = ", ".join(f"{name} has {view.n_rows}" for name, view in views.items())
        raise ValueError(f"The views of task {task!r} must have the same rows, but {counts}.")
    masks = [view.is_used for view in views.values() if view.is_used is not None]
    is_used = np.logical_and.reduce(masks) if masks else None

    def shared(view: Dataset, values: Any) -> Any:
        if is_used is None:
            return values
        return values[is_used if view.is_used is None else is_used[view.is_used]]

    kept = {
        name: column
        for view in views.values()
        if view.kept is not None
        for name, column in zip(view.kept.column_names, view.kept.columns, strict=True)
    }
    classes = (shared(view, view.classes) for view in views.values() if view.classes is not None)
    joined = next(iter(views.values()))._replace(
        X=None,
        columns=[f"{name}: {len(view.columns)}" for name, view in views.items()],
        left_out={f"{n}/{c}": why for n, view in views.items() for c, why in view.left_out.items()},
        classes=next(classes, None),
        kept=pa.table(kept) if kept else None,
        is_used=is_used,
        notes=[f"{name}: {note}" for name, view in views.items() for note in view.notes],
    )
    return joined, {name: shared(view, view.X) for name, view in views.items()}


def read_task(task: str, views: dict[str, View], flags: Reading, known: dict[str, Columns]) -> Part:
    """A view in `known` gets those columns. --keep and --class-column go to the first view."""
    parts = {}
    readings = [
        (flags._replace(keep=None, class_column=None) if i else flags)._replace(**view.settings)
        for i, view in enumerate(views.values())
    ]
    class_columns = {reading.class_column for reading in readings}
    for (name, view), reading in zip(views.items(), readings, strict=True):
        source = open_table(view.input, reading)
        if source.has_names:  # Classes that stand in several views are a feature of none.
            others = [c for c in source.names if c in class_columns - {reading.class_column}]
            reading = reading._replace(exclude=[*(reading.exclude or ()), *others])
        parts[name] = read_part(source, view.input, reading, known.get(name))
    dataset, X = _join_views(task, {name: part.dataset for name, part in parts.items()})
    columns: dict[str, Any] = {name: part.columns for name, part in parts.items()}
    return Part(dataset, X, columns, task)


def read_tasks(tasks: Tasks, flags: Reading) -> list[Part]:
    """A view's columns in later tasks are matched to those in its first."""
    known: dict[str, Any] = {}
    parts = []
    for task, views in tasks.items():
        parts.append(read_task(task, views, flags, known))
        known = {**parts[-1].columns, **known}
    return parts


def inputs_of(tasks: Tasks) -> list[str]:
    return [view.input for views in tasks.values() for view in views.values()]
