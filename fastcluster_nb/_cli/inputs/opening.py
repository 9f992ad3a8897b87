"""From an INPUT string to the source for its format."""

import re
import stat
from pathlib import Path

from .arrays import open_npy, open_npz, open_sample
from .records import Layout
from .source import Source


def _split_key(text: str) -> tuple[Path, str | None]:
    keyed = re.fullmatch(r"(.+\.npz):(.+)", text, re.IGNORECASE)
    if keyed and not Path(text).exists():
        return Path(keyed[1]), keyed[2]
    return Path(text), None


def files_of(text: str) -> list[Path]:
    return [] if text.startswith("sample:") else [_split_key(text)[0]]


def open_source(text: str, layout: Layout = Layout()) -> Source:  # noqa: B008
    if text.startswith("sample:"):
        return open_sample(text.removeprefix("sample:"))
    path, key = _split_key(text)
    if text == "-" or not stat.S_ISREG(path.stat().st_mode):
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise ValueError(f"{text} is {kind}; save the data as one file and name that.")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return open_npy(path)
    if suffix == ".npz":
        return open_npz(path, key)
    if suffix in (".parquet", ".pq", ".parq"):
        from .parquet import ParquetSource

        return ParquetSource(path)
    from .text import TextSource

    return TextSource(path, layout)
