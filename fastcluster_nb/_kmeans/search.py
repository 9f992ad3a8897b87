"""The sweep that gives each row its nearest centre."""

from typing import Any, NamedTuple

import numpy as np

from .._engine.atomics import add_atomically
from .._engine.exact import settle
from .._engine.frame import (
    MOST_SQ_NORM,
    ROUND_DOWN,
    Targets,
    bound_settled,
    pack_framed,
    prefetch_framed,
    rivals,
    screen,
    seat,
)
from .._engine.jit import signed
from .._engine.memory import lanes_of, load, low_bits, spill, store
from .._engine.simd import bits, lowest_bit
from .._engine.sweep import Sweep
from .._engine.target import MASK_LANES
from .bounds import Bounds, collect_unsettled
from .cohorts import Cohorts, list_threats, renew_leads
from .ladder import Patience, WastePrices
from .neighbours import Neighbours, list_candidates, sort_by_cluster

# What a pass counts: the work that a finer screen would have spared; whether a task gave up because
# of that; rows searched; pairs of a row and a centre screened; and whether a row was not finite or
# lay outside the frame's range.
WASTE, ABANDONED, ROWS, PAIRS, ESCAPED, N_TALLIES = range(6)


class SearchSpace(NamedTuple):
    """Scratch space of the search."""

    panels: np.ndarray  # Per worker.
    lists: np.ndarray  # Per worker, two lists as long as a task.
    counting: np.ndarray  # 0, 1, 2, ... up to the longer of a task and the centres.
    tally: np.ndarray  # Shared by the workers.
    prices: WastePrices
    patience: Patience


@Sweep
def search(
    task: int,
    worker: int,
    X: np.ndarray,
    frame: Any,
    targets: Targets,
    bounds: Bounds,
    drift: np.ndarray,
    neighbours: Neighbours,
    cohorts: Cohorts | None,
    space: SearchSpace,
    task_rows: int,
) -> None:
    """Label a task's rows. With no `drift` all are searched; with no `neighbours`, against all.

    With `cohorts`, a task's rows are those of some cohorts, and there is no `drift` or `previous`.
    Once the waste is too great, tasks label nothing: the pass needs a finer screen.
    """
    start = task * task_rows
    stop = min(start + task_rows, len(X))
    rows, picks = space.counting[: stop - start], space.counting[: len(targets.exact)]
    if cohorts is not None and len(cohorts.order):
        rows, start, stop = cohorts.order[start:stop], 0, len(X)
    X = X[start:stop]
    if len(bounds.previous):
        for first in range(start, stop, MASK_LANES):
            store(bounds.previous, first, load(bounds.labels, first, MASK_LANES))
    patience = space.patience
    most_waste = patience.at_first if space.tally[ROWS] < patience.first_rows else patience.later
    if space.tally[WASTE] > most_waste or space.tally[ABANDONED]:
        space.tally[ABANDONED] = 1
        return
    own, panel, lanes = seat(frame, worker, start), space.panels[worker], lanes_of(space.panels)
    is_pruned = len(neighbours.gaps) > 0
    if len(drift):
        rows = space.lists[worker, 0]
        rows = rows[: collect_unsettled(bounds, drift, start, stop, rows)]
        if is_pruned:
            sort_by_cluster(neighbours, worker, bounds, start, rows, space.lists[worker, 1])
            rows = space.lists[worker, 1][: len(rows)]
    labels, uppers, lowers = bounds.labels[start:], bounds.upper[start:], bounds.lower[start:]

    unresolved, settled, pairs, clearance = 0, 0, 0, np.float32(0)
    for first in range(0, len(rows), lanes):
        group = rows[first : first + lanes]
        sq_norms = pack_framed(own, panel, X, group)
        if bits(~(sq_norms <= MOST_SQ_NORM)):
            space.tally[ESCAPED] = 1
            return
        # Rows to come are fetched in two bursts, since one of a whole panel stalls the core.
        ahead = rows[first + lanes + lanes // 2 :]
        prefetch_framed(own, X, ahead[: lanes // 2])
        if is_pruned:
            span = signed(labels[group[0]]), signed(labels[group[len(group) - 1]])
            picks, clearance = list_candidates(neighbours, worker, span[0], span[1])
        cohort = (task * task_rows + first) // lanes
        if cohorts is not None and len(cohorts.order):
            count = list_threats(cohorts, worker, cohort, labels, group, len(targets.exact))
            picks = cohorts.picks[worker][:count]
        pairs += len(group) * len(picks)
        found = screen(own, targets, panel, sq_norms, picks)
        settled += found[3]
        found_labels, found_upper, found_lower = spill(found[0]), spill(found[1]), spill(found[2])
        prefetch_framed(own, X, ahead[lanes // 2 : lanes])
        if cohorts is not None and len(cohorts.order):
            renew_leads(cohorts, cohort, own, sq_norms, found[1], picks)
        doubtful = bits(~(found[1] < found[2])) & low_bits(len(group))

        while doubtful:
            lane = lowest_bit(doubtful)
            doubtful &= doubtful - 1
            contenders, floor = rivals(own, lane, picks)
            while True:
                label, least, runner_up = settle(X, signed(group[lane]), targets.exact, contenders)
                settled += len(contenders)
                upper, lower = bound_settled(least, runner_up, frame.scale, floor)
                if upper < floor or len(contenders) == len(picks):
                    break
                contenders, floor = picks, np.float32(np.inf)
            found_labels[lane], found_upper[lane], found_lower[lane] = label, upper, lower
            unresolved += least < runner_up  # No screen, however fine, resolves a true tie.

        for lane in range(len(group)):
            i = group[lane]
            label, upper, lower = found_labels[lane], found_upper[lane], found_lower[lane]
            if is_pruned:
                radius = neighbours.radii[worker][labels[i]]
                outside = radius + radius - uppers[i] + clearance
                outside *= np.float32(ROUND_DOWN)
                lower = outside if outside < lower else lower
            labels[i] = label
            if len(uppers):
                uppers[i], lowers[i] = upper, lower
    prices = space.prices
    waste = unresolved * prices.unresolved_row + settled * prices.settled_pair
    waste += pairs * prices.screened_pair + len(rows) * prices.screened_row
    add_atomically(space.tally, WASTE, waste)
    add_atomically(space.tally, ROWS, len(rows))
    add_atomically(space.tally, PAIRS, pairs)
