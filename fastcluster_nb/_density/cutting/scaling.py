"""Mapping each feature to the unit interval."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import as_floats
from ..._base.inputs import Data, check_resolvable
from ..._engine.rows import Rows

SLAB_CELLS = 1 << 16  # So that temporaries stay in the cache.
_CONSTANT_MARGIN = 1e-4  # MATLAB's.


class UnitCube(NamedTuple):
    lows: np.ndarray
    spans: np.ndarray
    is_constant: np.ndarray

    @classmethod
    def around(cls, rows: Rows) -> UnitCube:
        """The rows of positive weight."""
        lows, highs = np.full(rows.n_features, np.inf), np.full(rows.n_features, -np.inf)
        for X, weights, _ in rows.slabs(SLAB_CELLS):
            by_feature = np.ascontiguousarray((X[weights > 0] if len(weights) else X).T)
            lows = np.minimum(lows, by_feature.min(axis=1, initial=np.inf))
            highs = np.maximum(highs, by_feature.max(axis=1, initial=-np.inf))
        margins = np.where(lows < highs, 0, _CONSTANT_MARGIN * (1 + np.abs(lows)))
        return cls(lows - margins, highs - lows + 2 * margins, lows == highs)

    def place(self, X: np.ndarray) -> np.ndarray:
        """Rows beyond the bounds come to lie on them."""
        return np.clip(X - self.lows, 0, self.spans) / self.spans


def check_cube(bounds: Any, data: Data) -> UnitCube:
    check_resolvable(data.magnitude)
    if bounds is None:
        return UnitCube.around(data.rows)
    lows, highs = as_floats(bounds, "bounds", (2, data.rows.n_features))
    if not (is_wide := lows < highs).all():
        raise ValueError(
            f"bounds has no width in column {is_wide.argmin()}: least values come first."
        )
    if max(-lows.min(), highs.max()) > data.largest_allowed:
        raise ValueError(
            f"bounds is too large: it must lie within {data.largest_allowed:.2g} of 0."
        )
    return UnitCube(lows.copy(), highs - lows, ~is_wide)
