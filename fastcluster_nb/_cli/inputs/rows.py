"""Rows that cannot be used: an error that names the cell, or dropped on request."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .cells import MISSING

if TYPE_CHECKING:
    from .source import Source

_BLOCK_CELLS = 1 << 18  # Bounds the scratch memory when a memory map is checked.


def _find_gaps(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row has a cell that is not finite, and how many such cells each column has."""
    has_gap, n_gaps = np.zeros(X.shape[0], bool), np.zeros(X.shape[1], np.int64)
    if not isinstance(X, np.ndarray):
        stored = np.flatnonzero(~np.isfinite(X.data))
        has_gap[np.searchsorted(X.indptr, stored, side="right") - 1] = True
        np.add.at(n_gaps, X.indices[stored], 1)
    elif X.dtype.kind == "f":
        step = max(1, _BLOCK_CELLS // X.shape[1])
        for start in range(0, len(X), step):
            is_finite = np.isfinite(X[start : start + step])
            if not is_finite.all():
                has_gap[start : start + step] = ~is_finite.all(axis=1)
                n_gaps += (~is_finite).sum(axis=0)
    return has_gap, n_gaps


class UsableRows:
    def __init__(self, source: "Source", n_rows: int, may_drop: bool) -> None:
        self.source, self.n_rows, self.may_drop = source, n_rows, may_drop
        self.is_used: np.ndarray | None = None
        self._n_gaps: Counter[str] = Counter()
        self._has_totals = False

    def _drop(self, is_bad: np.ndarray) -> None:
        self.is_used = ~is_bad if self.is_used is None else self.is_used & ~is_bad
        if not self.is_used.any():
            raise ValueError(
                f"{self.source.title}: --drop-missing leaves no rows; {self._worst_columns()}. "
                "Leave such columns out with --exclude."
            )

    def _worst_columns(self) -> str:
        counts = ", ".join(f"{name!r} ({n})" for name, n in self._n_gaps.most_common(3))
        more = ", ..." if len(self._n_gaps) > 3 else ""
        return f"cells missing or not numbers: {counts}{more}"

    def reject(
        self, is_bad: np.ndarray, column: int, complaint: str, source: "Source | None" = None
    ) -> None:
        """Refuse or drop the rows whose cell is bad in a column, which may be another source's."""
        source = source or self.source
        if not is_bad.any():
            return
        if not self.may_drop:
            place, value = source.locate(int(is_bad.argmax()), column)
            raise ValueError(
                f"{source.title}, {place}: {value!r} {complaint}; --drop-missing skips such rows."
            )
        self._n_gaps[source.names[column]] = int(is_bad.sum())
        self._drop(is_bad)

    def check_features(self, X: Any, columns: list[int]) -> None:
        source = self.source
        has_gap, n_gaps = _find_gaps(X)
        if has_gap.any() and not self.may_drop:
            row = int(has_gap.argmax())
            place, value = source.locate(row, columns[_find_gaps(X[row : row + 1])[1].argmax()])
            is_missing = value.strip() in MISSING
            complaint = "is a missing value" if is_missing else "is not a finite number"
            raise ValueError(
                f"{source.title}, {place}: {value!r:.60} {complaint}; --drop-missing skips such "
                f"rows ({has_gap.sum()} of {self.n_rows}), and --exclude leaves a column out."
            )
        if has_gap.any():
            self._n_gaps.update({source.names[columns[j]]: n_gaps[j] for j in n_gaps.nonzero()[0]})
            self._drop(has_gap)
        if not has_gap[-1] and source.ends_with_totals(X):
            if not self.may_drop:
                place, value = source.locate(self.n_rows - 1, columns[0])
                raise ValueError(
                    f"{source.title}, {place}: the row with {value!r} holds the totals of the "
                    "rows above; delete it, or skip it with --drop-missing."
                )
            self._has_totals = True
            self._drop(np.arange(self.n_rows) == self.n_rows - 1)

    def notes(self) -> list[str]:
        notes = ["dropped the last row, which holds totals"] if self._has_totals else []
        return [*notes, self._worst_columns()] if self._n_gaps else notes
