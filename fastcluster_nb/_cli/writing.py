"""Writing a table as CSV, TSV or Parquet."""

import csv
import io
import warnings
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._engine.files import open_output

_FORMULA = r"^(?:[=\t\r]|[-+@].)"  # What a spreadsheet would evaluate, unless it is a number.
_NUMBER = r"^[-+][\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?$"


def _as_text(cells: pa.ChunkedArray | pa.Array) -> tuple[pa.ChunkedArray | pa.Array, int]:
    """With an apostrophe before each cell that reads as a formula, and their number."""
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if pc.any(is_formula).as_py():
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER))
    if not (count := pc.sum(is_formula).as_py()):
        return cells, 0
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), count


def _plain_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise ValueError(
            f"The column {name!r} holds {kind}, which has no form as text; write .parquet."
        ) from error


def check_fits_text(table: pa.Table) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        _plain_column(name, column)


def write_text(table: pa.Table, file: BinaryIO, delimiter: str = ",") -> None:
    names, n_marked = _as_text(pa.array(table.column_names))
    columns, needs_quotes = [], False
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_string((column := _plain_column(name, column)).type):
            column, count = _as_text(column)
            n_marked += count
            is_special = pc.match_substring_regex(column, f'[{delimiter}"\r\n]')
            needs_quotes |= bool(pc.any(is_special).as_py())
        columns.append(column)
    # pyarrow quotes every name, and every string unless it is told to quote none.
    csv.writer(header := io.StringIO(), delimiter=delimiter).writerow(names.to_pylist())
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=delimiter,
        quoting_style="needed" if needs_quotes else "none",
    )
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), file, options)
    if n_marked:
        warnings.warn(
            f"{n_marked:,} of the cells would be formulas in a spreadsheet, and were given a "
            "leading apostrophe. Parquet keeps them as they are.",
            stacklevel=1,
        )


def write_table(table: pa.Table, path: Path) -> None:
    with open_output(path) as file:
        if (suffix := path.suffix.lower()) == ".parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        else:
            write_text(table, file, "\t" if suffix == ".tsv" else ",")
