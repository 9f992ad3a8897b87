"""Several files as one source, with the rows of each following those of the last."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .paths import File
from .source import Block, NoRowsError, Source

if TYPE_CHECKING:
    import pyarrow as pa


def _check_agreement(shard: Source, first: Source) -> None:
    if len(shard.names) != len(first.names):
        difference = f"has {len(shard.names)} columns where {first.title} has {len(first.names)}"
    elif shard.names != first.names:
        own, other = next((a, b) for a, b in zip(shard.names, first.names, strict=True) if a != b)
        difference = f"has the column {own!r} where {first.title} has {other!r}"
    else:
        return
    raise ValueError(f"{shard.title} {difference}; shards must have the same columns, in order.")


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    import pyarrow as pa

    try:
        schemas = [pa.schema([("", kind)]) for kind in sorted(kinds, key=str)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.large_string()


class ShardedSource(Source):
    """Shards with no rows have no say in the columns or their types."""

    def __init__(self, title: str, files: list[File], open_file: Callable[[File], Source]) -> None:
        self._opened: list[Source] = []
        for file in files:
            with suppress(NoRowsError):
                self._add(open_file(file))
        if not self._opened:
            raise NoRowsError(f"{title} has no rows of data.")
        first = self._opened[0]
        super().__init__(title, len(first.names), first.names if first.has_names else None)
        self.groups = first.groups
        self.is_held = any(shard.is_held for shard in self._opened)
        self.is_sparse = any(shard.is_sparse for shard in self._opened)
        for shard in self._opened:
            self.not_features |= shard.not_features
        self.notes = list(dict.fromkeys(note for shard in self._opened for note in shard.notes))

    def _add(self, shard: Source) -> None:
        if shard.is_empty():
            return
        if self._opened:
            _check_agreement(shard, self._opened[0])
            shard.names = self._opened[0].names  # Thousands of copies would add up.
        self._opened.append(shard)

    def is_empty(self) -> bool:
        return False

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        sizes = [shard.load(as_numbers, as_cells) for shard in self._opened]
        self._shards = [shard for shard, size in zip(self._opened, sizes, strict=True) if size]
        self._starts = [0, *accumulate(filter(None, sizes))]
        return self._starts[-1]

    def _find(self, row: int) -> tuple[Source, int]:
        """The row's shard, and the first row of that."""
        i = bisect_right(self._starts, row) - 1
        return self._shards[i], self._starts[i]

    def blocks(self, columns: list[int], rows: range) -> Iterator[Block]:
        for shard, (start, stop) in zip(self._shards, pairwise(self._starts), strict=True):
            if own := range(max(rows.start, start) - start, min(rows.stop, stop) - start):
                yield from shard.blocks(columns, own)

    def dtype(self, columns: list[int]) -> np.dtype:
        return np.result_type(*sorted({shard.dtype(columns) for shard in self._shards}, key=str))

    def schema(self, columns: list[int]) -> pa.Schema:
        import pyarrow as pa

        kinds: dict[str, set[pa.DataType]] = {}
        for shard in self._shards:
            for field in shard.schema(columns):
                kinds.setdefault(field.name, set()).add(field.type)
        return pa.schema((name, _common_type(own)) for name, own in kinds.items())

    def locate(self, row: int, column: int) -> tuple[str, str]:
        shard, start = self._find(row)
        return shard.locate(row - start, column)

    def is_judged(self, column: int) -> bool:
        return all(shard.is_judged(column) for shard in self._shards)

    def first_decoded(self, row: int) -> int:
        shard, start = self._find(row)
        return start + shard.first_decoded(row - start)

    def totals_rows(self, X: Any) -> list[int]:
        spans = zip(self._shards, pairwise(self._starts), strict=True)
        return [a + row for shard, (a, b) in spans for row in shard.totals_rows(X[a:b])]
