"""Telling title lines, the header and the first row of data apart."""

import re
from itertools import pairwise
from typing import NamedTuple

from .cells import PLAIN_INTEGER, count_numbers_and_words, is_number_like, kind_of
from .lines import SPACE, Record
from .marks import body_of
from .records import Layout

_FLAGS = "say which with --header or --no-header, and pass over titles with --skip"


class Top(NamedTuple):
    width: int
    names: list[str] | None
    n_titles: int
    n_records: int  # Before the data.


def _shown(record: Record) -> str:
    return f"line {record.first_line} ({', '.join(record.cells):.50})".replace("\n", " ")


def _could_label_columns(cells: list[str]) -> bool:
    """Whether numbers run as pandas' default names, years or wavelengths do."""
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        return False
    steps = {second - first for first, second in pairwise(values)}
    is_whole = all(PLAIN_INTEGER.fullmatch(cell.strip()) for cell in cells)
    if not steps:
        return is_whole and values == [0]
    if min(steps) <= 0 <= max(steps):
        return False
    are_years = min(values) >= 1800 and max(values) <= 2100
    is_even = len(steps) == 1 and (values == [0, 1] or len(values) > 2)
    return len(values) >= 8 or (is_whole and (are_years or is_even))


class _Table:
    """What the later of the first lines show of the columns."""

    def __init__(self, body: list[list[str]]) -> None:
        self.body, self.width = body, len(body[0])
        kinds = [kind_of(cells) for cells in zip(*body, strict=True)]
        self.numeric = [j for j, kind in enumerate(kinds) if kind in (None, "id")]
        self.n_filled = sum(kind != "empty" for kind in kinds)

    def count(self, cells: list[str]) -> tuple[int, int]:
        return count_numbers_and_words(cells[j] for j in self.numeric)

    def is_data(self, cells: list[str]) -> bool:
        return len(cells) == self.width and 2 * self.count(cells)[0] > len(self.numeric)

    def is_header(self, cells: list[str]) -> bool:
        if len(cells) != self.width:
            return False
        n_numbers, n_words = self.count(cells)
        n_names = 1 + sum(bool(cell.strip()) for cell in cells[1:])  # The first may be empty.
        return 2 * n_names > self.n_filled and (n_words > n_numbers or not self.numeric)

    def is_padded_title(self, cells: list[str]) -> bool:
        """Whether words stand alone where numbers belong, as a spreadsheet saves a title."""
        rest = "".join(cells[1:]).strip()
        return self.width > 1 and not rest and self.count(cells) == (0, 1)

    def may_be_header(self, cells: list[str]) -> bool:
        if self.count(cells)[1]:
            return True
        columns = [j for j in self.numeric if cells[j].strip()]
        first, *others = ([row[j] for j in columns] for row in [cells, *self.body[:20]])
        if len(first) == 1 and any(PLAIN_INTEGER.fullmatch(row[0].strip()) for row in others):
            return False
        return _could_label_columns(first) and not any(map(_could_label_columns, others))

    def complete(self, names: list[str], rows: list[Record]) -> list[str] | None:
        """A header that lacks a name for R's row names, or for the space after a last delimiter."""
        if len(names) != self.width - 1:
            return None
        if not any(row[-1].strip() for row in self.body):
            names = [*names, ""]
        else:
            labels = [row.cells[0] for row in rows]
            is_count = labels == [str(i + 1) for i in range(len(labels))]
            are_words = 0 not in self.numeric and len(set(labels)) == len(labels)
            names = ["", *names] if len(names) > 1 and (is_count or are_words) else []
        return names if self.is_header(names) else None


def _without_comment_mark(cells: list[str], delimiter: str) -> list[str]:
    if delimiter == SPACE and cells[0] == "#":
        return cells[1:]
    return [re.sub(r"^#\s*(?=\S)", "", cells[0]), *cells[1:]]


def _check_titles(records: list[Record], n_titles: int, width: int, has_header: bool) -> None:
    """Refuse to pass over what may be a ragged row or a ragged header."""
    for record, following in pairwise(records[: n_titles + 1]):
        cells = record.cells
        n_numbers, n_words = count_numbers_and_words(cells)
        is_row = is_number_like(cells[0].strip()) and n_numbers > n_words
        is_set_apart = following.first_line > record.last_line + 1
        is_plain = not (n_numbers or "".join(cells[1:]).strip() or len(cells) == width - 1)
        if not cells[0].startswith("#") and (
            is_row or not (has_header or is_set_apart or is_plain)
        ):
            raise ValueError(
                f"{_shown(record)} has {len(cells)} fields where later lines have {width}; pass "
                f"over it with --skip {records[n_titles - 1].last_line}, or check --delimiter "
                "and --decimal."
            )


def settle_top(records: list[Record], delimiter: str, layout: Layout) -> Top:
    table = _Table(body_of(records))
    n_comments = 0
    while (
        n_comments < len(records) - 1
        and records[n_comments].cells[0].startswith("#")
        and not table.is_data(records[n_comments].cells)
    ):
        n_comments += 1
    starts = range(len(records)) if layout.skip is None else range(1)

    if layout.header is not False:
        for i in starts:
            cells = records[i].cells
            if table.is_data(cells):
                break
            if i < n_comments:  # Only a comment just above the data is a header, as in NumPy's.
                if i + 1 < n_comments or table.is_header(records[i + 1].cells):
                    continue
                bare = _without_comment_mark(cells, delimiter)
                cells = bare if len(bare) == table.width else cells
            names = cells if table.is_header(cells) else None
            if not names and i + 1 < len(records) and table.is_data(records[i + 1].cells):
                names = table.complete(cells, records[i + 1 :])
            if names:
                _check_titles(records, i, table.width, has_header=True)
                return Top(table.width, names, i, i + 1)

    first = 0
    if layout.skip is None:
        full = (i for i in starts[n_comments:] if len(records[i].cells) == table.width)
        first = next(full, 0)
        if first + 1 < len(records) and table.is_padded_title(records[first].cells):
            first = next((i for i in full if "".join(records[i].cells[1:]).strip()), first)
        _check_titles(records, first, table.width, bool(layout.header))
    cells = records[first].cells
    if layout.header:
        return Top(len(cells), cells, first, first + 1)
    if layout.header is None and len(cells) == table.width and table.may_be_header(cells):
        raise ValueError(f"{_shown(records[first])} may be column names or data; {_FLAGS}.")
    return Top(table.width, None, first, first)
