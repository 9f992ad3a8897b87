"""Settling the delimiter and the decimal mark from the first lines of a text file."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from .cells import count_numbers_and_words
from .lines import SPACE, Record, split_records

# Commas and spaces come last, since they also occur within numbers and words.
_DELIMITERS = ("\t", ";", "|", ",", SPACE)
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACE}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_DECIMALS = {
    ".": re.compile(r"[+-]?[\d,]*\.\d+([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?"),
}


def body_of(records: list[Record]) -> list[list[str]]:
    """Rows that stand for the data: those of the commonest width in the later half."""
    later = [record.cells for record in records[len(records) // 2 :]]
    filled = [cells for cells in later if "".join(cells).strip()] or later
    counts = Counter(map(len, filled))
    n_earlier = Counter(len(record.cells) for record in records)
    width = max(counts, key=lambda width: (counts[width], n_earlier[width], width), default=0)
    return [cells for cells in filled if len(cells) == width]


class _Fit(NamedTuple):
    n_regular: int
    share_of_numbers: float


def _fit(lines: list[str], delimiter: str) -> _Fit | None:
    try:
        records = list(split_records(lines, delimiter))
    except csv.Error:
        return None
    body = body_of(records)
    if not body or len(body[0]) == 1:
        return None
    cells = [cell for row in body[:20] for cell in row]
    n_regular = sum(len(record.cells) == len(body[0]) for record in records)
    return _Fit(n_regular, count_numbers_and_words(cells)[0] / len(cells))


def settle_delimiter(lines: list[str], given: str | None, decimal: str | None) -> str:
    if given is not None:
        delimiter = _SPELLED.get(given, given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(f"--delimiter must be one character, tab or space; got {given!r}.")
        return delimiter
    lines = [line for line in lines if not line.startswith("#")] or lines
    text = "".join(lines)
    # Decimal commas can stand between commas only within quotes.
    possible = [d for d in _DELIMITERS if d in text and (d != decimal or '"' in text)]
    fits = {d: fit for d in possible if (fit := _fit(lines, d))}
    spaced = fits.pop(SPACE, None)
    best = max(fits, key=lambda d: (fits[d].share_of_numbers > 0, fits[d].n_regular), default=None)
    if spaced is None or not spaced.share_of_numbers:
        return best or ("\t" if decimal == "," else ",")
    if best is None or spaced.n_regular > fits[best].n_regular:
        return SPACE
    # Text in a table may hold a number or two between spaces.
    if spaced.share_of_numbers <= max(fits[best].share_of_numbers, 0.4):
        return best
    if spaced.n_regular < fits[best].n_regular and fits[best].share_of_numbers:
        return best
    if best != "\t" and spaced.share_of_numbers < 1:
        raise ValueError(f"both spaces and {best!r} may separate fields; name the --delimiter.")
    return SPACE


def settle_decimal(rows: list[Record], delimiter: str) -> str:
    cells = [cell.strip() for row in rows for cell in row.cells]
    if delimiter != ";" and not any("," in cell for cell in cells):
        return "."
    clear = [cell for cell in cells if not _EITHER_WAY.fullmatch(cell)]
    votes = {
        mark: sum(1 for cell in clear if form.fullmatch(cell))
        for mark, form in _WITH_DECIMALS.items()
    }
    if delimiter == ";" and not any(votes.values()):  # Where points often group thousands.
        for row in rows:
            for cell in filter(_EITHER_WAY.fullmatch, map(str.strip, row.cells)):
                raise ValueError(f"line {row.first_line}: {ask_for_decimal(cell)}")
    return "," if votes[","] > votes["."] else "."


def ask_for_decimal(cell: str) -> str:
    return (
        f"{cell!r} may have a decimal mark or a thousands separator; "
        "name the decimal mark with --decimal . or --decimal ,"
    )
