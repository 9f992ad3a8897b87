"""The class column, gathered block by block."""

from typing import TYPE_CHECKING

import numpy as np

from .cells import NO_CLASS, PLAIN_INTEGER

if TYPE_CHECKING:
    from .source import Block


class Classes:
    def __init__(self, column: int, n_rows: int) -> None:
        self.column = column
        self._codes = np.empty(n_rows, np.int32)
        self._code_of: dict[str, int] = {}

    def learn(self, block: Block) -> np.ndarray:
        """Note the classes that occur, on which their type depends, and give the rows' codes."""
        distinct, codes = block.categories(self.column)
        known = self._code_of
        return np.array([known.setdefault(name.strip(), len(known)) for name in distinct])[codes]

    def add(self, block: Block, place: slice) -> None:
        self._codes[place] = self.learn(block)

    def is_missing(self) -> np.ndarray:
        return np.array([name in NO_CLASS for name in self._code_of])[self._codes]

    def values(self) -> np.ndarray:
        names = ["0" if name in NO_CLASS else name for name in self._code_of]
        are_integers = all(map(PLAIN_INTEGER.fullmatch, names))
        return np.array(list(map(int, names)) if are_integers else names)[self._codes]
