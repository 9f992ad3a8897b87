"""Parquet files. A column of equally long lists of numbers counts as that many columns."""

import functools
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .arrow import to_numpy
from .source import BLOCK_CELLS, Source, reporting_damage
from .tables import TableBlock, is_numeric, is_text

_N_PEEKED = 256
_MOST_BLOCK_ROWS = 1 << 16  # A cell of text may be long.
_BUFFER_BYTES = 1 << 16  # For each column. With no buffer, a whole row group would be read at once.


class _Fields(NamedTuple):
    widths: dict[str, int]  # The length of a field's lists of numbers, or 0.
    origins: list[tuple[str, int | None]]  # Each column's field, and its index in the lists.
    groups: dict[str, list[int]]

    def of(self, columns: list[int]) -> list[str]:
        return list(dict.fromkeys(self.origins[column][0] for column in columns))


@functools.lru_cache(maxsize=2)  # So that thousands of shards share one.
def _lay_out(widths: tuple[tuple[str, int], ...]) -> _Fields:
    fields = _Fields(dict(widths), [], {})
    for name, width in widths:
        if width:
            fields.groups[name] = [len(fields.origins) + item for item in range(width)]
        fields.origins.extend((name, item) for item in (range(width) if width else [None]))
    return fields


def _width(file: pq.ParquetFile, field: pa.Field) -> int:
    """The length of the field's lists of numbers, or 0 unless the first of them share one."""
    lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    if not isinstance(field.type, lists) or not is_numeric(field.type.value_type):
        return 0
    if isinstance(field.type, pa.FixedSizeListType):
        return field.type.list_size
    for batch in file.iter_batches(_N_PEEKED, columns=[field.name]):
        if lengths := set(pc.list_value_length(batch[field.name]).drop_null().to_pylist()):
            return lengths.pop() if len(lengths) == 1 else 0
    return 0


def _plain_type(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if kind == pa.string_view() else kind


def _decoded(values: Any) -> Any:
    kind = _plain_type(values.type)
    return values if values.type == kind else values.cast(kind)


class _ParquetBlock(TableBlock):
    def __init__(
        self, source: ParquetSource, columns: list[int], table: pa.Table, start: int
    ) -> None:
        self._title, self._fields, self._start = source.title, source.fields, start
        self._table = table
        by_field = dict(zip(table.column_names, map(_decoded, table.columns), strict=True))
        values = {column: by_field[self._fields.origins[column][0]] for column in columns}
        super().__init__(source.names, values, len(table))

    def _unpack(self, name: str, dtype: Any) -> np.ndarray:
        """A field's lists as a matrix, with NaN for null."""
        lists, width = self._table[name], self._fields.widths[name]
        lengths = to_numpy(pc.list_value_length(lists))
        is_present = ~np.isnan(lengths)
        if (odd := np.flatnonzero(is_present & (lengths != width))).size:
            raise ValueError(
                f"{self._title}, row {self._start + odd[0] + 1}, column {name!r}: a list of "
                f"{lengths[odd[0]]:.0f} numbers follows lists of {width}; --exclude leaves it out."
            )
        present = to_numpy(pc.list_flatten(lists), dtype).reshape(-1, width)
        if is_present.all():
            return present
        matrix = np.full((len(lists), width), np.nan, dtype)
        matrix[is_present] = present
        return matrix

    def numbers(self, column: int) -> np.ndarray:
        name, item = self._fields.origins[column]
        return super().numbers(column) if item is None else self._unpack(name, float)[:, item]

    def cells(self, columns: list[int]) -> pa.Table:
        return self._table.select(self._fields.of(columns))

    def take_matrix(self, columns: list[int], dtype: np.dtype) -> np.ndarray:
        first_name = self._fields.origins[columns[0]][0]
        if columns == self._fields.groups.get(first_name):
            return self._unpack(first_name, dtype)
        X = np.empty((self.n_rows, len(columns)), dtype)
        scalars: dict[int, int] = {}
        lists: dict[str, dict[int, int]] = {}
        for place, column in enumerate(columns):
            name, item = self._fields.origins[column]
            if item is None:
                scalars[column] = place
            else:
                lists.setdefault(name, {})[place] = item
        for name, items in lists.items():
            X[:, list(items)] = self._unpack(name, dtype)[:, list(items.values())]
        self._move_columns(X, scalars)
        return X


class ParquetSource(Source):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            sizes = (file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
            self._starts = [0, *accumulate(sizes)]
            schema = file.schema_arrow
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            self.fields = _lay_out(tuple((field.name, _width(file, field)) for field in schema))
        if len(self.fields.widths) < len(schema):
            raise ValueError(f"{path} has columns of the same name; rename them.")
        origins = self.fields.origins
        names = [name if item is None else f"{name}[{item}]" for name, item in origins]
        super().__init__(str(path), len(names), names)
        self._schema, self.groups = schema.remove_metadata(), self.fields.groups
        self.not_features = {c: "index" for c, (name, _) in enumerate(origins) if name in index}

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(str(self._path)) as stream, reporting_damage(self._path, "Parquet file"):
            yield pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        return self._starts[-1]

    def _group_of(self, row: int) -> int:
        return bisect_right(self._starts, row) - 1

    def first_decoded(self, row: int) -> int:
        return self._starts[self._group_of(row)]

    def blocks(self, columns: list[int], rows: range) -> Iterator[TableBlock]:
        names = self.fields.of(columns)
        groups = range(self._group_of(rows[0]), self._group_of(rows[-1]) + 1)
        start = self.first_decoded(rows.start)
        width = sum(self.fields.widths[name] or 1 for name in names)
        n_rows = min(max(1, BLOCK_CELLS // width), _MOST_BLOCK_ROWS, rows.stop - start)
        with self._open() as file:
            if file.metadata.num_rows == self._starts[-1]:
                for batch in file.iter_batches(n_rows, groups, names):
                    first, stop = max(start, rows.start), min(start + len(batch), rows.stop)
                    if first < stop:
                        table = pa.Table.from_batches([batch.slice(first - start, stop - first)])
                        yield _ParquetBlock(self, columns, table, first)
                    if (start := stop) == rows.stop:
                        return
            raise ValueError(f"it does not hold the {self._starts[-1]} rows that were announced.")

    def dtype(self, columns: list[int]) -> np.dtype:
        kinds = set()
        for name in self.fields.of(columns):
            kind = self._schema.field(name).type
            kind = kind.value_type if self.fields.widths[name] else _plain_type(kind)
            if not (is_numeric(kind) or is_text(kind) or kind == pa.null()):
                raise ValueError(f"{self.title}: column {name!r} holds {kind}, not numbers.")
            kinds.add(kind)
        is_single = kinds <= {pa.float32(), pa.float16(), pa.null()}
        return np.dtype(np.float32 if is_single else np.float64)

    def schema(self, columns: list[int]) -> pa.Schema:
        return pa.schema(map(self._schema.field, self.fields.of(columns)))

    def is_judged(self, column: int) -> bool:
        return self.fields.origins[column][1] is None

    def locate(self, row: int, column: int) -> tuple[str, str]:
        item = self.fields.origins[column][1]
        value = next(self.blocks([column], range(row, row + 1))).values[column][0].as_py()
        if value is not None and item is not None:
            value = value[item]
        place = f"{self.title}, row {row + 1}, column {self.names[column]!r}"
        return place, "null" if value is None else str(value)
