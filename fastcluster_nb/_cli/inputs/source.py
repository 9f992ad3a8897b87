"""What every format provides. Columns and rows are counted from 0."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .names import distinct_names
from .records import Dataset, Selection
from .selecting import select

if TYPE_CHECKING:
    import pyarrow as pa

BLOCK_CELLS = 1 << 20


class NoRowsError(ValueError):
    """An error for a whole input, but not for one shard."""


@contextmanager
def reporting_damage(path: Path, kind: str) -> Iterator[None]:
    """Libraries and their codecs raise errors of any class on bad bytes."""
    try:
        yield
    except MemoryError, PermissionError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{path} is not a whole {kind}: {cause}") from error


class Block(ABC):
    """Some columns of `n_rows` consecutive rows, in memory."""

    n_rows: int

    @abstractmethod
    def numbers(self, column: int) -> np.ndarray:
        """The column as float64, with NaN where a cell holds no number."""

    @abstractmethod
    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct values as text, and each row's index among them."""

    @abstractmethod
    def cells(self, columns: list[int]) -> pa.Table:
        """The columns unchanged."""

    @abstractmethod
    def take_matrix(self, columns: list[int], dtype: np.dtype) -> Any:
        """The features, with NaN where a cell holds no number. May empty the block."""


class Source(ABC):
    """The methods serve `read`; those after `load` rely on it. No file stays open between them."""

    is_held = False  # Such a source is in memory, and is only asked for all its rows at once.
    is_sparse = False

    def __init__(self, title: str, n_columns: int, names: list[str] | None = None) -> None:
        self.title = title
        self.has_names = names is not None
        if names is None:
            self.names = [str(i + 1) for i in range(n_columns)]
        else:
            self.names = distinct_names(names)
        self.groups: dict[str, list[int]] = {}  # Names that stand for several columns.
        self.not_features: dict[int, str] = {}  # The reason, where the format itself gives one.
        self.notes: list[str] = []

    def read(self, selection: Selection) -> Dataset:
        return select(self, selection)

    def is_empty(self) -> bool:
        """Whether it is known before `load` that there are no rows."""
        return not self.load([], [])

    @abstractmethod
    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        """Prepare the columns that may be asked for, and return the number of rows."""

    @abstractmethod
    def blocks(self, columns: list[int], rows: range) -> Iterator[Block]:
        """The rows, of which there are some, in blocks of bounded size. No block is empty."""

    @abstractmethod
    def dtype(self, columns: list[int]) -> np.dtype:
        """The type of a matrix of the columns; an error if they cannot hold numbers."""

    @abstractmethod
    def schema(self, columns: list[int]) -> pa.Schema:
        """That of a block's `cells`."""

    @abstractmethod
    def locate(self, row: int, column: int) -> tuple[str, str]:
        """The file and place of a cell as a message words them, and its value. May be slow."""

    def is_judged(self, column: int) -> bool:
        """Whether its values may show the column to be no feature. Blocks are then tables."""
        return False

    def mapped(self, columns: list[int], rows: range) -> np.ndarray | None:
        """The matrix as a memory map, if the file holds it as it is."""
        return None

    def first_decoded(self, row: int) -> int:
        """The row at which decoding must begin in order to reach this one."""
        return row

    def totals_rows(self, X: Any) -> list[int]:
        """The rows of a held source's features that sum those above."""
        return []
