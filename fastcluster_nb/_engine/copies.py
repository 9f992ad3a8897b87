"""Finding the rows that are equal."""

import numpy as np

from .jit import inline, kernel, signed, unsigned
from .rows import read_only

_CELLS_PER_CALL = 1 << 22  # Python sees Ctrl-C between calls.


@inline
def _are_equal(words: np.ndarray, i: int, j: int) -> bool:
    differences = 0
    for f in range(words.shape[1]):
        differences |= words[unsigned(i), f] ^ words[unsigned(j), f]
    return differences == 0


@kernel
def _find_firsts(
    words: np.ndarray, start: int, stop: int, table: np.ndarray, firsts: np.ndarray
) -> None:
    """Each row's first copy, through an open hash table whose size is a power of two."""
    for i in range(start, stop):
        code = 0
        for f in range(words.shape[1]):
            code = (code ^ words[i, f] ^ code >> 29) * -7046029254386353131  # 2^64 / golden ratio.
        at = (code ^ code >> 32) & (len(table) - 1)
        while table[at] >= 0 and not _are_equal(words, i, signed(table[at])):
            at = (at + 1) & (len(table) - 1)
        if table[at] < 0:
            table[at] = i
        firsts[i] = table[at]


def first_copies(points: np.ndarray) -> np.ndarray:
    """Per row, the first row that has the same bits."""
    n, words = len(points), read_only(points.view(np.int32))
    table, firsts = np.full(2 << n.bit_length(), -1, np.int32), np.empty(n, np.int32)
    step = max(1, _CELLS_PER_CALL // (words.shape[1] + 8))
    for start in range(0, n, step):
        _find_firsts(words, start, min(n, start + step), table, firsts)
    return firsts
