"""A text file as lines and records, for its first lines and for finding a cell again."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

SPACE = " "  # As a delimiter, any run of spaces and tabs.
BYTE_ORDER_MARK = "\ufeff"

_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x89HDF": "an HDF5 file without the extension .h5",
    b"%PDF": "a PDF file",
    b"\x93NUMPY": "a NumPy file without the extension .npy",
    b"PAR1\x15": "a Parquet file without the extension .parquet",
    b"ARROW1": "an Arrow file",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_FORMATS = "use CSV or other delimited text (plain or gzipped), .parquet, .npy, .npz, .h5 or .zarr"


class Record(NamedTuple):
    first_line: int  # Counted from 1.
    last_line: int
    cells: list[str]


def squeeze(text: str) -> str:
    """Leave one space between fields, and none at the ends of lines. Quoted text is untouched."""
    parts = text.strip(" \t").split('"')
    for i in range(0, len(parts), 2):
        part = parts[i].replace("\t", " ")
        while "  " in part:
            part = part.replace("  ", " ")
        for end in "\n\r":
            part = part.replace(f" {end}", end).replace(f"{end} ", end)
        parts[i] = part
    return '"'.join(parts)


def split_records(
    lines: Iterable[str], delimiter: str, skip: int = 0, strict: bool = False
) -> Iterator[Record]:
    """The records of the lines that follow `skip` others, without blank lines."""
    lines = map(squeeze, lines) if delimiter == SPACE else lines
    reader = csv.reader(lines, delimiter=delimiter, strict=strict)
    first_line = skip + 1
    try:
        for cells in reader:
            if len(cells) > 1 or (cells and not cells[0].isspace()):
                yield Record(first_line, skip + reader.line_num, cells)
            first_line = skip + reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f'line {first_line}: a quote (") is not closed properly') from error


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding: {encoding!r} is not a known text encoding.") from None
        self.encoding = codecs.lookup(encoding or "utf-8").name
        with path.open("rb") as file:
            start = file.read(8)
        self.is_gzipped = start.startswith(b"\x1f\x8b")
        for signature, kind in _SIGNATURES.items():
            if start.startswith(signature):
                raise ValueError(f"{path} is {kind}; {_FORMATS}.")

    def _open(self, mode: str, **options: Any) -> IO[Any]:
        opener: Any = gzip.open if self.is_gzipped else open
        return opener(self.path, mode, **options)

    def _undecodable(self, place: str) -> ValueError:
        return ValueError(
            f"{self.path}, {place} is not {self.encoding} text. Name its --encoding (such as "
            f"cp1252 or utf-16), or if the file is binary {_FORMATS}."
        )

    def _line_that_fails(self) -> int:
        with self._open("rt", encoding=self.encoding, errors="replace") as file:
            return next((n for n, line in enumerate(file, 1) if "\ufffd" in line), 1)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            with self._open("rt", encoding=self.encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            byte = error.object[error.start]
            raise self._undecodable(f"line {self._line_that_fails()}: byte {byte:#x}") from error
        except UnicodeError as error:
            raise self._undecodable("line 1") from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{self.path} is not a whole gzip file: {error}") from error
        except csv.Error as error:
            raise ValueError(f"{self.path}, {error}.") from error

    def first_lines(self, skip: int) -> list[str]:
        """The skipped lines, and enough more to tell the layout."""
        lines: list[str] = []
        n_filled = n_characters = 0
        with self.open() as file:
            for line in file:
                lines.append(line)
                if len(lines) > skip and not line.isspace():
                    n_filled, n_characters = n_filled + 1, n_characters + len(line)
                if n_filled == 200 or (n_filled >= 12 and n_characters > 1 << 16):
                    break
        if lines and re.search("\0.*\0", lines[0]):
            raise self._undecodable("line 1")
        return lines
