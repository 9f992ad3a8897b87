"""Rows that cannot be used: an error that names the cell, or dropped on request."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._engine.ranks import Ranks
from .cells import MISSING

if TYPE_CHECKING:
    from .source import Source

_BLOCK_CELLS = 1 << 18  # Keeps the scratch memory of the check within the L2 cache.


class Gaps:
    """Which rows have a cell that is not finite, and how many such cells each column has."""

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.in_row, self.by_column = np.zeros(n_rows, bool), np.zeros(n_columns, np.int64)
        self.first_column = 0  # That of the first gap in the first row with one.

    def _note(self, rows: np.ndarray, columns: np.ndarray) -> None:
        if len(rows) and not self.by_column.any():
            self.first_column = int(columns[0])
        self.in_row[rows] = True
        self.by_column += np.bincount(columns, minlength=len(self.by_column))

    def add(self, X: Any, place: slice) -> None:
        if not isinstance(X, np.ndarray):
            stored = np.flatnonzero(~np.isfinite(X.data))
            rows = np.searchsorted(X.indptr, stored, side="right") - 1
            self._note(place.start + rows, X.indices[stored])
        elif X.dtype.kind == "f":
            step = max(1, _BLOCK_CELLS // X.shape[1])
            for start in range(0, len(X), step):
                if not (is_finite := np.isfinite(X[start : start + step])).all():
                    rows, columns = np.divmod(np.flatnonzero(~is_finite), X.shape[1])
                    self._note(place.start + start + rows, columns)


class UsableRows:
    """Masks cover `rows`, which are some or all of the source's `n_rows`."""

    def __init__(self, source: Source, rows: range, n_rows: int, may_drop: bool) -> None:
        self.source, self.rows, self.may_drop = source, rows, may_drop
        self._extent = f"{n_rows}" if len(rows) == n_rows else f"this rank's {len(rows)}"
        self.is_used: np.ndarray | None = None
        self._n_gaps: Counter[str] = Counter()
        self._n_totals = 0

    def _drop(self, is_bad: np.ndarray) -> None:
        self.is_used = ~is_bad if self.is_used is None else self.is_used & ~is_bad

    def _worst_columns(self) -> str:
        counts = ", ".join(f"{name!r} ({n})" for name, n in self._n_gaps.most_common(3))
        more = ", ..." if len(self._n_gaps) > 3 else ""
        return f"cells missing or not numbers: {counts}{more}"

    def reject(
        self, is_bad: np.ndarray, column: int, complaint: str, source: Source | None = None
    ) -> None:
        """Refuse or drop the rows whose cell is bad in a column, which may be another source's."""
        source = source or self.source
        if not is_bad.any():
            return
        if not self.may_drop:
            place, value = source.locate(self.rows[is_bad.argmax()], column)
            raise ValueError(f"{place}: {value!r} {complaint}; --drop-missing skips such rows.")
        self._n_gaps[source.names[column]] = int(is_bad.sum())
        self._drop(is_bad)

    def reject_gaps(self, gaps: Gaps, columns: list[int]) -> None:
        if not gaps.by_column.any():
            return
        if not self.may_drop:
            row = self.rows[gaps.in_row.argmax()]
            place, value = self.source.locate(row, columns[gaps.first_column])
            is_missing = value.strip() in MISSING
            complaint = "is a missing value" if is_missing else "is not a finite number"
            raise ValueError(
                f"{place}: {value!r:.60} {complaint}; --drop-missing skips such rows "
                f"({gaps.in_row.sum()} of {self._extent}), and --exclude leaves a column out."
            )
        for j in gaps.by_column.nonzero()[0]:
            self._n_gaps[self.source.names[columns[j]]] += gaps.by_column[j]
        self._drop(gaps.in_row)

    def reject_totals(self, X: Any, columns: list[int]) -> None:
        if not (totals := self.source.totals_rows(X)):
            return
        if not self.may_drop:
            place, value = self.source.locate(totals[0], columns[0])
            raise ValueError(
                f"{place}: the row with {value!r} holds the totals of the rows above; delete it, "
                "or skip it with --drop-missing."
            )
        self._n_totals = len(totals)
        self._drop(np.isin(np.arange(len(self.rows)), totals))

    def settle(self, ranks: Ranks) -> None:
        """Count the gaps of all the ranks that divide the rows, and refuse if none remain."""
        self._n_gaps = sum(ranks.exchange(self._n_gaps), Counter())
        if not ranks.any(bool(self.rows) if self.is_used is None else self.is_used.any()):
            raise ValueError(
                f"{self.source.title}: --drop-missing leaves no rows; {self._worst_columns()}. "
                "Leave such columns out with --exclude."
            )

    def mask(self, cut: slice) -> np.ndarray | None:
        """Which rows within the cut are used, or None if all are."""
        return None if self.is_used is None or self.is_used[cut].all() else self.is_used[cut]

    def notes(self) -> list[str]:
        files = f" of {self._n_totals} files" if self._n_totals > 1 else ""
        notes = [f"dropped the last row{files}, which holds totals"] if self._n_totals else []
        return [*notes, self._worst_columns()] if self._n_gaps else notes
