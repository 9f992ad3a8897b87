"""Delimited text: one strict parse with settled types, and a second as text only if that fails."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .arrow import to_numpy
from .cells import MISSING, kind_of
from .header import settle_top
from .lines import BYTE_ORDER_MARK, SPACE, Record, TextFile, split_records, squeeze
from .marks import ask_for_decimal, settle_decimal, settle_delimiter
from .records import Layout
from .source import NoRowsError, Source
from .tables import TableBlock, is_text, parse_numbers
from .totals import is_totals_row

_FEWEST_BLOCK_BYTES = 1 << 20
_MOST_BLOCK_BYTES = 1 << 26
_BLOCK_LINES = 500  # Each column of a block has a fixed cost, which tells in wide files.


def _has_line_break(cells: Any) -> bool:
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in cells.chunks)
    return any(((text == ord("\n")) | (text == ord("\r"))).any() for text in texts)


def _is_blank(value: object) -> bool:
    return value is None or not str(value).strip()


def _without_empty_end(table: pa.Table) -> pa.Table:
    """Spreadsheets write rows of bare delimiters below the data."""
    n_rows, columns = table.num_rows, table.columns
    while n_rows and all(_is_blank(cells[n_rows - 1].as_py()) for cells in columns):
        n_rows -= 1
    return table.slice(0, n_rows)


class TextSource(Source):
    is_held = True

    def __init__(self, path: Path, layout: Layout) -> None:
        skip = layout.skip or 0
        if skip < 0:
            raise ValueError(f"--skip may not be negative; got {skip}.")
        if layout.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but is {layout.decimal!r}.")
        self._file = TextFile(path, layout.encoding)
        raw = self._file.first_lines(skip)
        lines = [line.removeprefix(BYTE_ORDER_MARK) for line in raw[skip:]]
        if not "".join(lines).strip():
            raise NoRowsError(f"{path} is empty{f' after --skip {skip}' if skip else ''}.")
        try:
            self._delimiter = settle_delimiter(lines, layout.delimiter, layout.decimal)
            records = list(split_records(lines, self._delimiter, skip))
            top = settle_top(records, self._delimiter, layout)
            rows = [row for row in records[top.n_records :] if len(row.cells) == top.width]
            self._decimal = layout.decimal or settle_decimal(rows, self._delimiter)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}: {error}") from error

        super().__init__(str(path), top.width, top.names)
        self._is_decimal_given = layout.decimal is not None
        self._is_bare_header = top.n_records == len(records)
        self._n_lines_above = records[top.n_records - 1].last_line if top.n_records else skip
        self._n_bytes_above = len("".join(raw[: self._n_lines_above]).encode())
        self._first_kinds = [kind_of(row.cells[j] for row in rows) for j in range(top.width)]
        self._can_stream = self._file.encoding == "utf-8" and (
            self._delimiter != SPACE
            or all(line == squeeze(line) for line in raw[self._n_lines_above :])
        )
        wanted_bytes = min(_BLOCK_LINES * max(map(len, lines)), _MOST_BLOCK_BYTES)
        self._block_bytes = max(_FEWEST_BLOCK_BYTES, wanted_bytes)
        if top.n_titles:
            self.notes.append(f"skipped {top.n_titles} title line{'s' * (top.n_titles > 1)}")
        if self._decimal == "," and not self._is_decimal_given:
            self.notes.append("read commas as decimal marks")

    def _data_lines(self, file: Any) -> Iterator[str]:
        for line in islice(file, self._n_lines_above, None):
            yield line.removeprefix(BYTE_ORDER_MARK)

    def _records(self, strict: bool = False) -> Iterator[Record]:
        with self._file.open() as file:
            lines = self._data_lines(file)
            yield from split_records(lines, self._delimiter, self._n_lines_above, strict)

    def _check_records(self) -> None:
        """Name the first ragged row or stray quote."""
        for record in self._records(strict=True):
            if len(record.cells) != len(self.names):
                raise ValueError(
                    f"{self.title}, line {record.first_line}: {len(record.cells)} fields where "
                    f"{len(self.names)} are expected, in {self._delimiter.join(record.cells)!r:.60}"
                    "; mend the line, or check --delimiter and --skip."
                )

    def _stream(self) -> Any:
        stream = pa.input_stream(self._file.path, "gzip" if self._file.is_gzipped else None)
        stream.read(self._n_bytes_above)
        return stream

    def _decoded(self) -> Any:
        with self._file.open() as file:
            for _ in range(self._n_lines_above):
                file.readline()
            text = file.read().removeprefix(BYTE_ORDER_MARK)
        return pa.BufferReader((squeeze(text) if self._delimiter == SPACE else text).encode())

    def _read(self, stream: Any, types: dict[int, pa.DataType], **parsing: Any) -> pa.Table:
        with stream:
            return pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=self._block_bytes),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter, **parsing),
                pyarrow.csv.ConvertOptions(
                    column_types={self.names[j]: kind for j, kind in types.items()},
                    include_columns=[self.names[j] for j in types],
                    null_values=sorted(MISSING),
                    decimal_point=self._decimal,
                ),
            )

    def _read_strictly(self, as_numbers: list[int], as_cells: list[int]) -> dict[int, Any] | None:
        types = dict.fromkeys(as_numbers, pa.float64()) | dict.fromkeys(as_cells, pa.string())
        # Columns that are not numbers are read even if unwanted: a stray quote there hides rows.
        types |= {j: pa.string() for j, kind in enumerate(self._first_kinds) if kind}
        types.setdefault(len(self.names) - 1, pa.string())
        try:
            table = self._read(self._stream() if self._can_stream else self._decoded(), types)
        except pa.ArrowInvalid, OSError:
            return None
        if not len(table) or all(_is_blank(cells[-1].as_py()) for cells in table.columns):
            return None
        return dict(zip(types, table.columns, strict=True))

    def _read_as_text(self) -> dict[int, Any]:
        stream = self._decoded()
        if not stream.size():
            return dict.fromkeys(range(len(self.names)), pa.chunked_array([], pa.string()))
        try:
            table = self._read(
                stream,
                dict.fromkeys(range(len(self.names)), pa.string()),
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            )
        except pa.ArrowInvalid as error:
            self._check_records()
            raise ValueError(f"{self.title}: {' '.join(str(error).split()):.200}") from error
        return dict(enumerate(_without_empty_end(table).columns))

    def is_empty(self) -> bool:
        return self._is_bare_header and next(self._records(), None) is None

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        self._columns = self._read_strictly(as_numbers, as_cells) or self._read_as_text()
        texts = [cells for cells in self._columns.values() if is_text(cells.type)]
        if any(map(_has_line_break, texts)):
            self._check_records()
        self._last_words = [cells[-1].as_py() for cells in texts if len(cells)]
        return len(next(iter(self._columns.values())))

    def _parse(self, column: int, cells: Any) -> Any:
        import pyarrow.compute as pc

        grouping = "," if self._decimal == "." else "."
        if pc.any(pc.match_substring(cells, grouping)).as_py():
            decimals = rf"({re.escape(self._decimal)}\d*)?"
            grouped = rf"^\s*[+-]?[1-9]\d{{0,2}}({re.escape(grouping)}\d{{3}})+{decimals}\s*$"
            is_grouped = pc.match_substring_regex(cells, grouped)
            if not self._is_decimal_given and pc.any(is_grouped).as_py():
                place, value = self.locate(int(to_numpy(is_grouped).argmax()), column)
                raise ValueError(f"{place}: {ask_for_decimal(value)}")
            # Anywhere else the separator must spoil the number.
            spoiled = pc.replace_substring(cells, grouping, "?")
            cells = pc.if_else(is_grouped, pc.replace_substring(cells, grouping, ""), spoiled)
        return parse_numbers(pc.replace_substring(cells, ",", ".") if grouping == "." else cells)

    def blocks(self, columns: list[int], rows: range) -> Iterator[TableBlock]:
        # The block shares the dictionary, so taking its matrix frees the columns.
        yield TableBlock(self.names, self._columns, len(rows), self._parse)

    def dtype(self, columns: list[int]) -> np.dtype:
        return np.dtype(np.float64)

    def schema(self, columns: list[int]) -> pa.Schema:
        return pa.schema((self.names[column], pa.string()) for column in columns)

    def is_judged(self, column: int) -> bool:
        return True

    def totals_rows(self, X: Any) -> list[int]:
        is_whole = isinstance(X, np.ndarray) and np.isfinite(X[-1]).all()
        return [len(X) - 1] if is_whole and is_totals_row(X, self._last_words) else []

    def locate(self, row: int, column: int) -> tuple[str, str]:
        record = next(islice(self._records(), row, None), Record(0, 0, [""] * len(self.names)))
        place = f"{self.title}, line {record.first_line}, column {self.names[column]!r}"
        return place, record.cells[column]
