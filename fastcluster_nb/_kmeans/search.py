"""The sweep that gives each row its nearest centre."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.atomics import add_atomically
from .._engine.exact import settle
from .._engine.frame import (
    LEAST_BOUND,
    MOST_SQ_NORM,
    ROUND_DOWN,
    ROUND_UP,
    Frame,
    Targets,
    pack_framed,
    screen,
)
from .._engine.jit import signed
from .._engine.memory import lanes_of, load, spill, store
from .._engine.packing import prefetch_rows
from .._engine.simd import bits
from .._engine.sweep import Sweep
from .._engine.target import MASK_LANES
from .bounds import Bounds, collect_unsettled
from .neighbours import Neighbours, list_candidates, sort_by_cluster

# What a pass counts: rows that the screen failed to resolve, starting from minus the number that
# is tolerated; rows searched; pairs of a row and a centre screened; and whether a row was not
# finite or lay outside the frame's range.
UNRESOLVED, ROWS, PAIRS, ESCAPED = range(4)


class SearchSpace(NamedTuple):
    """Scratch space of the search."""

    panels: np.ndarray  # Per worker.
    lists: np.ndarray  # Per worker, two lists as long as a task.
    counting: np.ndarray  # 0, 1, 2, ... up to the longer of a task and the centres.
    tally: np.ndarray  # Shared by the workers.


@Sweep
def search(
    task: int,
    worker: int,
    X: np.ndarray,
    frame: Frame,
    targets: Targets,
    bounds: Bounds,
    drift: np.ndarray,
    neighbours: Neighbours,
    space: SearchSpace,
) -> None:
    """Label a task's rows. With no `drift` all are searched; with no `neighbours`, against all.

    Once too many rows are unresolved, tasks label nothing: the pass needs a wider screen.
    """
    start = task * space.lists.shape[2]
    X = X[start : start + space.lists.shape[2]]
    if len(bounds.previous):
        for first in range(start, start + len(X), MASK_LANES):
            store(bounds.previous, first, load(bounds.labels, first, MASK_LANES))
    if space.tally[UNRESOLVED] > 0:
        return
    panel, lanes = space.panels[worker], lanes_of(space.panels)
    rows, picks = space.counting[: len(X)], space.counting[: len(targets.exact)]
    is_pruned = len(neighbours.gaps) > 0
    if len(drift):
        rows = space.lists[worker, 0]
        rows = rows[: collect_unsettled(bounds, drift, start, start + len(X), rows)]
        if is_pruned:
            sort_by_cluster(neighbours, worker, bounds, start, rows, space.lists[worker, 1])
            rows = space.lists[worker, 1][: len(rows)]
    labels, uppers, lowers = bounds.labels[start:], bounds.upper[start:], bounds.lower[start:]

    unresolved, pairs, clearance = 0, 0, np.float32(0)
    for first in range(0, len(rows), lanes):
        group = rows[first : first + lanes]
        sq_norms = pack_framed(panel, frame, X, group)
        if bits(~(sq_norms <= MOST_SQ_NORM)):
            space.tally[ESCAPED] = 1
            return
        # Rows to come are fetched in two bursts, since one of a whole panel stalls the core.
        ahead = rows[first + lanes + lanes // 2 :]
        prefetch_rows(X, ahead[: lanes // 2])
        if is_pruned:
            span = signed(labels[group[0]]), signed(labels[group[len(group) - 1]])
            picks, clearance = list_candidates(neighbours, worker, span[0], span[1])
        pairs += len(group) * len(picks)
        found = screen(frame, targets, panel, sq_norms, picks)
        found_labels, found_upper, found_lower = spill(found[0]), spill(found[1]), spill(found[2])
        prefetch_rows(X, ahead[lanes // 2 : lanes])

        for lane in range(len(group)):
            i = group[lane]
            label, upper, lower = found_labels[lane], found_upper[lane], found_lower[lane]
            if not upper < lower:
                label, least, runner_up = settle(X, signed(i), targets.exact, picks)
                upper = np.float32(math.sqrt(least) * frame.scale * ROUND_UP + LEAST_BOUND)
                lower = np.float32(math.sqrt(runner_up) * frame.scale * ROUND_DOWN - LEAST_BOUND)
                unresolved += least < runner_up  # No screen, however wide, resolves a true tie.
            if is_pruned:
                radius = neighbours.radii[worker][labels[i]]
                outside = radius + radius - uppers[i] + clearance
                outside *= np.float32(ROUND_DOWN)
                lower = outside if outside < lower else lower
            labels[i] = label
            if len(uppers):
                uppers[i], lowers[i] = upper, lower
    add_atomically(space.tally, UNRESOLVED, unresolved)
    add_atomically(space.tally, ROWS, len(rows))
    add_atomically(space.tally, PAIRS, pairs)
