"""From an INPUT string to the files that it names."""

import glob
import re
from pathlib import Path
from typing import NamedTuple

HDF5_SUFFIXES = ".h5", ".hdf5", ".hdf"
PARQUET_SUFFIXES = ".parquet", ".pq", ".parq"
_ZARR_MARKS = "zarr.json", ".zarray", ".zgroup"
_KEYED = re.compile(rf"(.+(?:\.npz|\.zarr|{'|'.join(map(re.escape, HDF5_SUFFIXES))})/?):(.+)", re.I)


class File(NamedTuple):
    path: Path
    key: str | None = None  # Names one array of several.

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_zarr(self) -> bool:
        return self.suffix == ".zarr" or any((self.path / name).exists() for name in _ZARR_MARKS)


def split_key(text: str, folder: Path = Path()) -> File:
    keyed = _KEYED.fullmatch(text)
    if keyed and not (folder / text).exists():
        return File(folder / keyed[1], keyed[2])
    return File(folder / text)


def _natural_order(path: Path) -> tuple[list[str | int], Path]:
    parts = re.split("([0-9]+)", str(path))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path


def _is_hidden(name: str) -> bool:
    """As Spark has it, for its markers and unfinished output."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _expand(file: File) -> list[File]:
    if not file.path.is_dir() or file.is_zarr:
        return [file]
    inside = (path.relative_to(file.path) for path in file.path.rglob("*"))
    paths = [
        file.path / path
        for path in inside
        if path.suffix.lower() in PARQUET_SUFFIXES and not any(map(_is_hidden, path.parts))
    ]
    if not (paths := sorted(filter(Path.is_file, paths), key=_natural_order)):
        raise ValueError(
            f"{file.path} is a folder with no .parquet files; name a file, or shards by a quoted "
            f"pattern such as '{file.path / '*.npy'}'."
        )
    return list(map(File, paths))


def _list_path(text: str) -> Path | None:
    return Path(text[1:]) if text.startswith("@") and not Path(text).exists() else None


def _listed(path: Path) -> list[File]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text with a path on each line.") from error
    if not (lines := [line.strip() for line in lines if line.strip()]):
        raise ValueError(f"{path} lists no files.")
    return [split_key(line, path.parent) for line in lines]


def find_files(text: str) -> list[File]:
    """The one file, or the shards in the order of their rows."""
    files = [file := split_key(text)]
    if list_path := _list_path(text):
        files = _listed(list_path)
    elif re.search(r"[*?[]", str(file.path)) and not file.path.exists():
        paths = sorted(map(Path, glob.glob(str(file.path), recursive=True)), key=_natural_order)
        if not paths:
            raise ValueError(f"no file matches {file.path}.")
        # A pattern may match both a folder and what is in it.
        return list(dict.fromkeys(f for path in paths for f in _expand(File(path, file.key))))
    return [found for file in files for found in _expand(file)]


def files_of(text: str) -> list[Path]:
    """All that an output may not overwrite. What is wrong with the input is left for reading it."""
    if text.startswith("sample:"):
        return []
    try:
        files = find_files(text)
    except ValueError, OSError:
        files = [split_key(text)]
    paths = [file.path for file in files]
    paths += (path for file in files if file.is_zarr for path in file.path.rglob("*"))
    return [list_path, *paths] if (list_path := _list_path(text)) else paths
