"""What every format provides."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .names import distinct_names
from .records import Dataset, Selection
from .selecting import select

if TYPE_CHECKING:
    import pyarrow as pa


class Source(ABC):
    """Columns and rows are counted from 0. The other methods serve `read`, and follow `load`."""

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

    @abstractmethod
    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        """Fetch the columns that may be asked for, and return the number of rows."""

    def reason_to_leave_out(self, column: int) -> str | None:
        """Why the column's values are not those of a feature."""
        return None

    @abstractmethod
    def numbers(self, column: int) -> np.ndarray:
        """The column as float64, with NaN where a cell holds no number."""

    @abstractmethod
    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct values as text, and each row's index among them."""

    @abstractmethod
    def cells(self, columns: list[int]) -> "pa.Table":
        """The columns unchanged."""

    @abstractmethod
    def take_matrix(self, columns: list[int]) -> Any:
        """The features, with NaN where a cell holds no number. May free what was loaded."""

    def ends_with_totals(self, X: Any) -> bool:
        return False

    @abstractmethod
    def locate(self, row: int, column: int) -> tuple[str, str]:
        """The place of a cell as a message words it, and its value. May be slow."""
