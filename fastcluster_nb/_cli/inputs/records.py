"""What the reader is asked for, and what it gives."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ..._engine.ranks import ALONE, Ranks

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


class Layout(NamedTuple):
    """How a text file is laid out. What is None is settled from the first lines."""

    delimiter: str | None = None
    skip: int | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None


class Selection(NamedTuple):
    """The flags that give columns their roles, as typed, and how the rows are wanted."""

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    class_column: str | None = None
    weights: str | None = None
    keep: tuple[str, ...] = ()
    drop_missing: bool = False
    streams: bool = False  # Whether the caller can take a `LazyMatrix` for X.
    ranks: Ranks = ALONE  # Each reads its share of the rows.


class Dataset(NamedTuple):
    """`X`, `classes` and `weights` hold the usable rows; `kept` and `is_used` hold all `n_rows`.

    All of these cover one share of the input.
    """

    X: Any  # An array, a read-only memory map, a CSR matrix or a `LazyMatrix`.
    columns: list[str]
    has_names: bool
    n_source_columns: int
    left_out: dict[str, str]  # The reason, by column.
    classes: np.ndarray | None
    weights: np.ndarray | None
    kept: pa.Table | None
    is_used: np.ndarray | None  # None when every row is used.
    n_rows: int
    notes: list[str]
