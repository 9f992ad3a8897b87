"""Measuring rows against trained prototypes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.inputs import Data
from .._distances.matrix import empty_matrix
from .._engine.endings import StoreDistances
from .._engine.jit import inline, signed
from .._engine.memory import aligned_empty, lanes_of, load_wide, store
from .._engine.metrics import Products, SquaredEuclidean
from .._engine.packing import make_panels, pack, panel_lanes, unpack
from .._engine.rows import BLOCK_BYTES, read_only
from .._engine.simd import Vec, full_like, maximum, minimum, where
from .._engine.sweep import Sweep
from .._engine.tile import scan
from .._kmeans.queries import Query

_TASK_ROWS = 128


class _PanelSpace(NamedTuple):
    origin: np.ndarray
    counting: np.ndarray
    panels: np.ndarray  # Per worker.
    tables: np.ndarray  # Per worker, a row for each column of the output.


class _LeastByClass(NamedTuple):
    classes: np.ndarray
    table: np.ndarray

    def update(self, state: int, j: int, sq_distances: Vec) -> int:
        at = signed(self.classes[j]) * lanes_of(self.table)
        store(self.table, at, minimum(sq_distances, load_wide(self.table, at)))
        return state


@inline
def _to_margins(table: np.ndarray) -> None:
    """From each class's least squared distance to its relative lead over the best other class."""
    least = runner_up = full_like(load_wide(table, 0), np.inf)
    for at in range(0, table.size, lanes_of(table)):
        own = load_wide(table, at)
        least, runner_up = minimum(own, least), minimum(maximum(own, least), runner_up)
    for at in range(0, table.size, lanes_of(table)):
        own = load_wide(table, at)
        other = where(own > least, least, runner_up)
        margins = where(own == other, 0.0, (other - own) / (other + own))
        store(table, at, where(own < np.inf, where(other < np.inf, margins, 1.0), -1.0))


@Sweep
def _tabulate(
    task: int,
    worker: int,
    X: np.ndarray,
    Y: np.ndarray,
    classes: np.ndarray,
    space: _PanelSpace,
    out: np.ndarray,
) -> None:
    """Write the last classes' margins for prototypes Y or, with no classes, the products with Y."""
    panel, table, picks = space.panels[worker], space.tables[worker], space.counting[: len(Y)]
    lanes = lanes_of(panel)
    for first in range(task * _TASK_ROWS, min((task + 1) * _TASK_ROWS, len(X)), lanes):
        rows = X[first : first + lanes]
        pack(panel, rows, space.counting[: len(rows)], space.origin, 1.0)
        if len(classes):
            for at in range(0, table.size, lanes):
                store(table, at, full_like(load_wide(panel, 0), np.inf))
            scan(SquaredEuclidean(0.0), _LeastByClass(classes, table), 0, panel, Y, picks)
            _to_margins(table)
        else:
            products = Products(0.0)
            scan(products, StoreDistances(products, table, 0, lanes), 0, panel, Y, picks)
        unpack(out[first : first + lanes], table[len(table) - out.shape[1] :], 0)


def _fill(
    out: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    origin: np.ndarray,
    classes: np.ndarray,
    n_table_rows: int,
    n_threads: int,
) -> np.ndarray:
    lanes, n_tasks = panel_lanes(np.float64), -(-len(X) // _TASK_ROWS)
    n_threads = min(n_threads, n_tasks)
    space = _PanelSpace(
        origin,
        np.arange(max(len(Y), lanes), dtype=np.uint32),
        make_panels(n_threads, X.shape[1], np.float64),
        aligned_empty((n_threads, n_table_rows, lanes), np.float64),
    )
    cost = _TASK_ROWS * (4 * Y.size + 20 * X.shape[1] + 100 * n_table_rows)
    _tabulate(read_only(X), Y, classes, space, out).over(n_tasks, cost, n_threads)()
    return out


class Projection(NamedTuple):
    """GMLVQ's map. An image's bits depend on its row alone."""

    mean: np.ndarray
    components: np.ndarray

    def apply(self, X: np.ndarray, n_threads: int, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty((len(X), len(self.components))) if out is None else out
        no_classes = np.empty(0, np.int64)
        return _fill(out, X, self.components, self.mean, no_classes, out.shape[1], n_threads)


class PrototypeQuery(NamedTuple):
    data: Data
    prototypes: np.ndarray
    projection: Projection | None
    n_threads: int

    def nearest(self) -> np.ndarray:
        found = [
            Query(part, Y, "euclidean", self.n_threads).answer()[0] for part, Y in self._parts()
        ]
        return found[0] if len(found) == 1 else np.concatenate(found)

    def margins(self, classes: np.ndarray, n_classes: int) -> np.ndarray:
        """Of shape (n_rows, n_classes), but for two classes only the second's, as a vector."""
        rows, done = self.data.rows, 0
        out = empty_matrix(
            (rows.n_rows, 1 if n_classes == 2 else n_classes), rows.dtype, "decision"
        )
        for part, Y in self._parts():
            part.check_values()
            for block in part.rows.blocks():
                origin = np.zeros(Y.shape[1])
                _fill(
                    out[done:][: block.n_rows],
                    block.X,
                    Y,
                    origin,
                    classes,
                    n_classes,
                    self.n_threads,
                )
                done += block.n_rows
        return out[:, 0] if n_classes == 2 else out

    def images(self) -> np.ndarray:
        assert self.projection is not None
        rows = self.data.rows
        self.data.check_values()
        out = empty_matrix(
            (rows.n_rows, len(self.projection.components)), rows.dtype, "transformed"
        )
        for block in rows.blocks():
            self.projection.apply(block.X, self.n_threads, out[block.start :][: block.n_rows])
        return out

    def _parts(self) -> Iterator[tuple[Data, np.ndarray]]:
        """Runs of rows, with the prototypes, where the metric is Euclidean."""
        data, prototypes, projection, n_threads = self
        if projection is None:
            yield data, prototypes
            return
        data.check_values()
        Y = projection.apply(prototypes, n_threads)
        for X, _, _ in data.rows.slabs(max(1024 * n_threads * Y.shape[1], BLOCK_BYTES // 8)):
            images = projection.apply(X, n_threads)
            yield Data(images, None, n_threads, name="A run of X under the learned metric"), Y
