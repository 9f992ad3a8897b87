"""The mountain function: at each node of a grid, the weighted sum of a bump about every row."""

from typing import NamedTuple

import numpy as np

from ..._base.progress import Progress
from ..._engine.memory import aligned_zeros, item_at, load_wide, store, unshared_rows
from ..._engine.metrics import SquaredEuclidean
from ..._engine.pieces import Pieces, Stretch, copy_of, piece_starts
from ..._engine.rows import Rows
from ..._engine.simd import Vec, fma
from ..._engine.sweep import Job, Sweep
from ..._engine.tile import scan
from ..walk import QUERIES, zeros
from .peeling import Bump, height_of
from .scaling import UnitCube

_BATCH_ROWS, _SUM_CELLS = 64, 1 << 24


class _AddBumps(NamedTuple):
    bump: Bump
    weights: np.ndarray

    def update(self, total: Vec, j: int, sq_distances: Vec) -> Vec:
        weight = item_at(self.weights, j) if len(self.weights) else 1.0
        return fma(height_of(self.bump, sq_distances), weight, total)


class _Terrain(NamedTuple):
    panels: np.ndarray  # The nodes.
    features: np.ndarray  # Those that they have.
    cube: UnitCube
    bump: Bump
    counting: np.ndarray
    batches: np.ndarray  # Per worker.
    heights: np.ndarray  # Per copy.


@Sweep
def _raise(task: int, worker: int, stretch: Stretch, terrain: _Terrain) -> None:
    X, placed, heights = stretch.X, terrain.batches[worker], terrain.heights[copy_of(stretch, task)]
    lows, spans = terrain.cube.lows, terrain.cube.spans
    for piece in piece_starts(stretch, task):
        for start in range(piece, min(piece + stretch.piece_rows, len(X)), _BATCH_ROWS):
            picks = terrain.counting[: len(X) - start]
            for i in range(len(picks)):
                for at, f in enumerate(terrain.features):
                    placed[i, at] = min(max(X[start + i, f] - lows[f], 0.0), spans[f]) / spans[f]
            ending = _AddBumps(terrain.bump, stretch.weights[start:])
            for p in range(len(terrain.panels)):
                total = scan(
                    SquaredEuclidean(0.0), ending, zeros(), terrain.panels[p], placed, picks
                )
                store(heights, p * QUERIES, load_wide(heights, p * QUERIES) + total)


def mountain_heights(
    rows: Rows, cube: UnitCube, panels: np.ndarray, bump: Bump, n_threads: int, progress: Progress
) -> np.ndarray:
    """For nodes in the features that are not constant; with the padding of their panels."""
    n_nodes, d = len(panels) * QUERIES, panels.shape[1]
    pieces = Pieces(rows, n_nodes * (2 * d + 50), _BATCH_ROWS, _SUM_CELLS / n_nodes, n_threads)
    terrain = _Terrain(
        panels,
        np.flatnonzero(~cube.is_constant),
        cube,
        bump,
        np.arange(_BATCH_ROWS, dtype=np.uint32),
        aligned_zeros((pieces.n_workers, _BATCH_ROWS, d), np.float64),
        unshared_rows(pieces.n_copies, n_nodes, np.float64),
    )

    def bind(stretch: Stretch) -> Job:
        progress.reach(stretch.start)
        return _raise(stretch, terrain)

    progress.begin("heights", rows.n_rows)
    pieces.run(bind)
    progress.reach(rows.n_rows)
    return np.asarray(rows.total(terrain.heights))
