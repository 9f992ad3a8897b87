"""Parquet files. A column of equally long lists of numbers counts as that many columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .arrow import to_numpy
from .tables import TableSource, is_numeric

_N_PEEKED = 256
_BLOCK_CELLS = 1 << 18


def _decoded(values: Any) -> Any:
    if pa.types.is_dictionary(values.type):
        return values.cast(values.type.value_type)
    return values.cast(pa.large_string()) if values.type == pa.string_view() else values


class ParquetSource(TableSource):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            self._n_rows = file.metadata.num_rows
            self._schema = file.schema_arrow
            self._widths = {field.name: self._width(file, field) for field in self._schema}
        if len(self._widths) < len(self._schema):
            raise ValueError(f"{path} has columns of the same name; rename them.")
        # Each column's field, and its index in that field's lists.
        self._origins = [
            (name, item)
            for name, width in self._widths.items()
            for item in (range(width) if width else [None])
        ]
        names = [name if item is None else f"{name}[{item}]" for name, item in self._origins]
        super().__init__(str(path), len(names), names)
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        for column, (name, item) in enumerate(self._origins):
            if item is not None:
                self.groups.setdefault(name, []).append(column)
            if name in index:
                self.not_features[column] = "index"

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(str(self._path)) as stream:
            try:
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            except (pa.ArrowException, OSError) as error:
                cause = " ".join(str(error).split())
                raise ValueError(f"{self._path} is not a whole Parquet file: {cause}") from error

    @staticmethod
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

    def _read(self, columns: list[int]) -> pa.Table:
        with self._open() as file:
            return file.read(list(dict.fromkeys(self._origins[column][0] for column in columns)))

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        # Lists are streamed later: read whole, they take several times their size.
        wanted = [c for c in as_numbers if self._origins[c][1] is None] + as_cells
        table = self._read(wanted)
        self._fields = {name: table[name] for name in table.column_names}
        self._columns = {c: _decoded(self._fields[self._origins[c][0]]) for c in wanted}
        return self._n_rows

    def reason_to_leave_out(self, column: int) -> str | None:
        return super().reason_to_leave_out(column) if self._origins[column][1] is None else None

    def numbers(self, column: int) -> np.ndarray:
        name, item = self._origins[column]
        if item is None:
            return super().numbers(column)
        values = np.empty((self._n_rows, 1))
        self._copy_lists(values, name, [0], [item])
        return values[:, 0]

    def cells(self, columns: list[int]) -> pa.Table:
        names = list(dict.fromkeys(self._origins[column][0] for column in columns))
        return pa.Table.from_arrays([self._fields[name] for name in names], names)

    def _unpack(self, lists: pa.Array, name: str, start: int, dtype: Any) -> np.ndarray:
        """The lists from row `start` on as a matrix, with NaN for null."""
        width = self._widths[name]
        lengths = to_numpy(pc.list_value_length(lists))
        is_present = ~np.isnan(lengths)
        if (odd := np.flatnonzero(is_present & (lengths != width))).size:
            raise ValueError(
                f"{self.title}, row {start + odd[0] + 1}, column {name!r}: a list of "
                f"{lengths[odd[0]]:.0f} numbers follows lists of {width}; --exclude leaves it out."
            )
        block = np.full((len(lists), width), np.nan, dtype)
        block[is_present] = to_numpy(pc.list_flatten(lists), dtype).reshape(-1, width)
        return block

    def _copy_lists(self, X: np.ndarray, name: str, places: list[int], items: list[int]) -> None:
        width, start = self._widths[name], 0
        is_whole = places == items == list(range(width))
        into, out_of = (slice(width), slice(width)) if is_whole else (places, items)
        with self._open() as file:
            for batch in file.iter_batches(max(1, _BLOCK_CELLS // width), columns=[name]):
                block = self._unpack(batch[name], name, start, X.dtype)
                X[start : start + len(block), into] = block[:, out_of]
                start += len(block)

    def _number_type(self, column: int) -> pa.DataType:
        kind = self._schema.field(self._origins[column][0]).type
        return getattr(kind, "value_type", kind)

    def take_matrix(self, columns: list[int]) -> np.ndarray:
        is_single = set(map(self._number_type, columns)) <= {pa.float32(), pa.float16()}
        X = np.empty((self._n_rows, len(columns)), np.float32 if is_single else np.float64)
        scalars: dict[int, int] = {}
        lists: dict[str, dict[int, int]] = {}
        for place, column in enumerate(columns):
            name, item = self._origins[column]
            if item is None:
                scalars[column] = place
            else:
                lists.setdefault(name, {})[place] = item
        for name, items in lists.items():
            self._copy_lists(X, name, list(items), list(items.values()))
        self._fields = {}
        self._move_columns(X, scalars)
        return X

    def locate(self, row: int, column: int) -> tuple[str, str]:
        name, item = self._origins[column]
        value = self._read([column])[name][row].as_py()
        if value is not None and item is not None:
            value = value[item]
        place = f"row {row + 1}, column {self.names[column]!r}"
        return place, "null" if value is None else str(value)
