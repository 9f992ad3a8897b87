"""Walking a tree for a panel of queries, in float64.

A *source* gives scores: `Boxed` from points, `Tabled` from a matrix. A *visitor* is a named tuple
that keeps its results in arrays with an entry for each query, and has these methods:

    closes(seat, node, near, far)    Is the node dealt with, given bounds on its scores? It may take
                                     the node whole first.
    goes_right(seat, node)           Is the second child to come first? By default not.
    begin(seat)                      The state for a run of points.
    meet(seat, state, j, scores)     The next state, and a bit for each lane that is in doubt.
    settle(seat, lane, j, score)     Takes the exact score for each of those. By default none come.
    end(seat, state, start, stop)    After the run, and after settling it.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from .._engine.exact import exact_score
from .._engine.jit import inline, method, signed, unsigned
from .._engine.kdtree import ROOT, KDTree, box_spans, child_towards, run_of
from .._engine.memory import gather, load, store
from .._engine.metrics import score
from .._engine.packing import pack, panel_lanes
from .._engine.simd import Vec, convert, lowest_bit, splat, where
from .._engine.sweep import Sweep
from .._engine.tile import scan, update

QUERIES = panel_lanes(np.float64)  # In a panel.
_UNDERFLOW = 4 * sys.float_info.min

closes, begin, meet, end = map(method, ["closes", "begin", "meet", "end"])
goes_right = method("goes_right", lambda self, seat, node: False)
settle = method("settle", lambda self, seat, lane, j, score: None)
take_seat, bound_node, scan_run = map(method, ["take_seat", "bound_node", "scan_run"])
exact = method("exact")


class Ground(NamedTuple):
    """What is walked. Points are numbered by their place in the tree."""

    source: Any
    metric: Any
    tree: KDTree
    weights: np.ndarray  # Padded with zeros to whole panels.
    node_weights: np.ndarray
    grain: int  # A node of so many points, or fewer, is scanned.
    margin: float  # Covers the relative error of a score.
    counting: np.ndarray
    stacks: np.ndarray  # Per worker.
    doubts: np.ndarray  # Per worker, a point's number above a bit for each lane.
    rank: int
    n_ranks: int


class Seat(NamedTuple):
    """A panel of queries, `Q[rows[at:]]`. `rows` is padded to whole panels with its last entry."""

    ground: Ground
    worker: int
    Q: np.ndarray
    rows: np.ndarray
    at: int


@inline
def own(seat: Seat, values: np.ndarray) -> Vec:
    """The panel's entries of an array that has one for each query."""
    return load(values, seat.at, QUERIES)


@inline
def own_places(seat: Seat) -> Vec:
    return convert(own(seat, seat.rows), np.float64)


@inline
def zeros() -> Vec:
    return splat(0.0, QUERIES)


@inline
def add_to(seat: Seat, values: np.ndarray, amounts: Vec) -> None:
    store(values, seat.at, own(seat, values) + amounts)


@inline
def raised(seat: Seat, scores: Any) -> Any:
    """Surely no less than the exact scores, or than the tile's if these are exact."""
    return scores * (1 + seat.ground.margin) + _UNDERFLOW


@inline
def lowered(seat: Seat, scores: Any) -> Any:
    return scores * (1 - seat.ground.margin) - _UNDERFLOW


@inline
def is_nearer_right(seat: Seat, node: int) -> bool:
    """Without boxes the first child is the nearer, so a tree in some order is walked in it."""
    tree, row = seat.ground.tree, signed(seat.rows[seat.at + QUERIES // 2])
    return len(tree.boxes) > 0 and child_towards(tree, node, seat.Q, row) & 1 == 1


class Boxed(NamedTuple):
    """Its tree may have no boxes, and then it is only tiles."""

    origin: np.ndarray
    panels: np.ndarray  # Per worker.

    def take_seat(self, seat: Seat) -> None:
        rows = seat.rows[seat.at : seat.at + QUERIES]
        pack(self.panels[seat.worker], seat.Q, rows, self.origin, 1.0)

    def bound_node(self, seat: Seat, node: int) -> tuple[Vec, Vec]:
        ground = seat.ground
        if not len(ground.tree.boxes):
            return zeros(), zeros() + np.inf
        near, far = box_spans(ground.metric, self.panels[seat.worker], ground.tree, node)
        return lowered(seat, near), raised(seat, far)

    def scan_run(self, seat: Seat, ending: Any, state: Any, start: int, stop: int) -> Any:
        ground, panel = seat.ground, self.panels[seat.worker]
        picks = ground.counting[start:stop]
        return scan(ground.metric, ending, state, panel, ground.tree.points, picks)

    def exact(self, ground: Ground, Q: np.ndarray, i: int, j: int) -> float:
        return exact_score(ground.metric, Q, i, ground.tree.points, j)


class Tabled(NamedTuple):
    """A square matrix, flat. The queries are its rows, and its diagonal counts as 0."""

    cells: np.ndarray
    offsets: np.ndarray  # Per worker, where each lane's row begins.

    def take_seat(self, seat: Seat) -> None:
        for lane in range(QUERIES):
            row = signed(seat.rows[seat.at + lane])
            self.offsets[seat.worker, lane] = row * len(seat.ground.counting)

    def bound_node(self, seat: Seat, node: int) -> tuple[Vec, Vec]:
        return zeros(), zeros() + np.inf

    def scan_run(self, seat: Seat, ending: Any, state: Any, start: int, stop: int) -> Any:
        offsets, places = self.offsets[seat.worker], own_places(seat)
        for j in range(start, stop):
            scores = convert(gather(self.cells[j:], offsets, 0, QUERIES), np.float64)
            state = update(ending, state, j, where(places == j, 0.0, abs(scores)))  # Not -0.
        return state

    def exact(self, ground: Ground, Q: np.ndarray, i: int, j: int) -> float:
        return 0.0 if i == j else abs(np.float64(self.cells[i * len(ground.counting) + j]))


class _Visit(NamedTuple):
    visitor: Any
    seat: Seat
    doubts: np.ndarray

    def update(self, state: tuple[Any, int], j: int, totals: Vec) -> tuple[Any, int]:
        scores = score(self.seat.ground.metric, totals)
        inner, lanes = meet(self.visitor, self.seat, state[0], signed(j), scores)
        # Always store, and advance only on a doubt, which is too erratic to branch on.
        self.doubts[unsigned(state[1])] = signed(j) << QUERIES | lanes
        return inner, state[1] + (lanes != 0)


@inline
def _visit_run(visitor: Any, seat: Seat, start: int, stop: int) -> None:
    source, doubts = seat.ground.source, seat.ground.doubts[seat.worker]
    ending = _Visit(visitor, seat, doubts)
    state, n_doubts = scan_run(source, seat, ending, (begin(visitor, seat), 0), start, stop)
    for entry in range(n_doubts):
        j, lanes = doubts[entry] >> QUERIES, doubts[entry] & (1 << QUERIES) - 1
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            row = signed(seat.rows[unsigned(seat.at + lane)])
            settle(visitor, seat, lane, j, exact(source, seat.ground, seat.Q, row, j))
    end(visitor, seat, state, start, stop)


@inline
def walk(visitor: Any, seat: Seat, first: int, last: int) -> None:
    """Offer the points from `first` to `last`, and the nodes that have any of those."""
    ground, stack = seat.ground, seat.ground.stacks[seat.worker]
    take_seat(ground.source, seat)
    stack[0], height = ROOT, 1
    while height:
        height -= 1
        node = stack[height]
        start, stop = run_of(ground.tree, node)
        if stop <= first or start >= last:
            continue
        near, far = bound_node(ground.source, seat, node)
        if closes(visitor, seat, node, near, far):
            continue
        if stop - start <= ground.grain:
            _visit_run(visitor, seat, max(start, first), min(stop, last))
        else:
            child = 2 * node + goes_right(visitor, seat, node)
            stack[height], stack[height + 1] = child ^ 1, child
            height += 2


@inline
def rows_of_task(ground: Ground, task: int, task_rows: int, n_rows: int) -> range:
    """The first row of each panel. The ranks take tasks in turn, which evens out their costs."""
    start = (task * ground.n_ranks + ground.rank) * task_rows
    return range(start, min(start + task_rows, n_rows), QUERIES)


@Sweep
def walk_all(
    task: int,
    worker: int,
    visitor: Any,
    ground: Ground,
    Q: np.ndarray,
    rows: np.ndarray,
    task_rows: int,
    span: int,
) -> None:
    """A task's panels take each span of the points in turn, while it is in the cache."""
    for first in range(0, len(ground.counting), span):
        for at in rows_of_task(ground, task, task_rows, len(rows)):
            walk(visitor, Seat(ground, worker, Q, rows, at), first, first + span)
