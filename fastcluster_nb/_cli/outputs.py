"""The files that a command writes: refused before the work if they cannot be, and whole after."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._engine.files import open_output
from .algorithms import Algorithm
from .findings import Findings, describe_clusters
from .inputs import files_of
from .lining import every_coordinate, every_label
from .options import Outputs, Reading
from .reading import Part
from .tables import center_table, embedding_table, label_table
from .writing import check_fits_text, write_table

_TABLES = ".csv", ".tsv", ".parquet", ".npy"
_SUFFIXES = {
    "labels": _TABLES,
    "centers": _TABLES,
    "embedding": _TABLES,
    "model": (".npz",),
    "report": (".json",),
    "plot": (".png", ".pdf", ".svg"),
}


def _paths(outputs: Outputs) -> dict[str, Path]:
    return {name: path for name in _SUFFIXES if (path := getattr(outputs, name)) is not None}


def _table_suffixes(outputs: Outputs) -> set[str]:
    paths = outputs.labels, outputs.centers, outputs.embedding
    return {path.suffix.lower() for path in paths if path} - {".npy"}


def _is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _check_path(name: str, path: Path, inputs: list[Path]) -> Path:
    if name in _SUFFIXES and path.suffix.lower() not in _SUFFIXES[name]:
        raise ValueError(f"--{name} must end in {' or '.join(_SUFFIXES[name])}; got {str(path)!r}.")
    target = Path(os.path.realpath(path))
    is_writable = target.parent.is_dir() and os.access(target.parent, os.W_OK | os.X_OK)
    if not is_writable or (target.exists() and not target.is_file()):
        raise ValueError(f"--{name}: cannot write {path}; it must be a file in a writable folder.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"--{name}: cannot write {path}; it is read-only.")
    for source in inputs if target.exists() else ():
        if source.exists() and target.samefile(source):
            raise ValueError(f"--{name} would overwrite the input, {source}.")
    return target


def check_paths(
    outputs: Outputs, reading: Reading, inputs: Iterable[Any], checkpoint: Path | None = None
) -> None:
    files = [file for text in (*inputs, reading.weights) if text for file in files_of(str(text))]
    targets: dict[Path, str] = {}
    for name, path in (
        _paths(outputs) | ({"checkpoint": checkpoint} if checkpoint else {})
    ).items():
        if (other := targets.setdefault(_check_path(name, path, files), name)) != name:
            raise ValueError(f"--{other} and --{name} name the same file, {path}.")
    if outputs.plot:
        from .. import plot  # noqa: F401  It says how to install the extra.


def check_wishes(algorithm: Algorithm, outputs: Outputs, reading: Reading, prints: bool) -> None:
    """Refuse flags that would do nothing. With `prints`, a table goes to stdout."""
    for name in algorithm.lacks:
        if getattr(outputs, name):
            flags = ", ".join(f"--{own}" for own in algorithm.gives)
            raise ValueError(f"{algorithm.name} has nothing for --{name}; it offers {flags}.")
    if outputs.scores and not prints and (not outputs.labels or _is_array(outputs.labels)):
        raise ValueError("--scores needs --labels with a .csv, .tsv or .parquet file.")
    if reading.keep and not prints and not _table_suffixes(outputs):
        raise ValueError("--keep needs an output that is a .csv, .tsv or .parquet file.")


def check_kept(parts: list[Part], outputs: Outputs) -> None:
    kept = [part.dataset.kept for part in parts if part.dataset.kept is not None]
    if kept and _table_suffixes(outputs) - {".parquet"}:
        for table in kept:
            check_fits_text(table)


def _write(path: Path | None, array: Callable[[], Any], table: Callable[[], Any]) -> None:
    if path is not None and _is_array(path):
        with open_output(path) as file:
            np.save(file, array(), allow_pickle=False)
    elif path is not None:
        write_table(table(), path)


def _center_array(findings: Findings) -> np.ndarray:
    """Of a precomputed matrix, the central rows' numbers."""
    _, rows, centers = describe_clusters(findings)
    return rows if centers is None else centers


def write_tables(every: list[Findings], outputs: Outputs, axis_name: str = "axis") -> None:
    _write(
        outputs.labels,
        lambda: np.concatenate(list(map(every_label, every))),
        lambda: label_table(every, outputs.scores),
    )
    _write(
        outputs.embedding,
        lambda: every_coordinate(every),
        lambda: embedding_table(every, axis_name),
    )
    _write(
        outputs.centers,
        lambda: _center_array(every[0]),
        lambda: center_table(every[0]),
    )
