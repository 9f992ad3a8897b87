"""From the text of flags to the values of parameters, which the estimator then checks."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from .algorithms import Algorithm
from .inputs import Layout, Selection, Source, open_source
from .options import Given, flag_of

_ARRAY_SUFFIXES = ".npy", ".npz", ".csv", ".tsv", ".txt", ".parquet"
_MOST_COUNTS = 10_000


def _scalar(text: str) -> Any:
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return None if text.lower() == "none" else text


def _parse(text: str, is_array: bool) -> Any:
    if text.lower().endswith(_ARRAY_SUFFIXES):
        return Path(text)
    items = [item.strip() for item in text.split(",")]
    if "=" in text:
        pairs = (item.rpartition("=") for item in items)
        return {_scalar(key): _scalar(value) for key, _, value in pairs}
    values = list(map(_scalar, items))
    return values if len(values) > 1 or (is_array and values != [None]) else values[0]


def parse_parameters(algorithm: Algorithm, given: Given) -> dict[str, Any]:
    """A file's name becomes a `Path`, for `read_array`."""
    parameters = algorithm.describe().parameters
    return {
        name: text
        if isinstance(text, bool)
        else _parse(text, parameters[name].annotation.startswith("ArrayLike"))
        for name, text in given.items()
    }


def _open_table(path: Path) -> Source:
    """The header that `--centers` writes for an array has numbers for names, and so is in doubt."""
    with contextlib.suppress(ValueError):
        if "central_row" in (source := open_source(str(path), Layout(header=True))).names:
            return source
    return open_source(str(path))


def read_array(name: str, path: Path, columns: list[str]) -> np.ndarray:
    """Of a table that names all of `columns`, as `--centers` writes, just those."""
    try:
        if path.suffix.lower() == ".npy":
            return np.array(np.lib.format.open_memmap(path, mode="r"))
        source = _open_table(path)
        is_matched = source.has_names and set(columns) <= set(source.names)
        return np.asarray(source.read(Selection(tuple(columns) if is_matched else ())).X)
    except ValueError as error:
        raise ValueError(f"{flag_of(name)} {path}: {error}") from error


def parse_counts(text: str) -> list[int]:
    counts: list[int] = []
    for item in text.split(","):
        numbers = [int(part) if part.strip().isdecimal() else 0 for part in item.split(":")]
        first, last, step = (*numbers, 1)[:3] if len(numbers) > 1 else (*numbers, *numbers, 1)
        if len(numbers) > 3 or not 0 < first <= last or not step:
            raise ValueError(f"--k must be like 2:20, 10:100:10 or 2,4,8; got {text!r}.")
        if len(counts) + (last - first) // step >= _MOST_COUNTS:
            raise ValueError(f"--k {text} asks for more than {_MOST_COUNTS:,} fits.")
        counts += range(first, last + 1, step)
    return counts
