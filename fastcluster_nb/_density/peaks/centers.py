"""From the decision graph to centres, labels and the halo, in linear time."""

from typing import NamedTuple

import numpy as np

from ..._engine.jit import kernel
from .graph import DecisionGraph

_LEAST_DELTA, _MOST_SHARE = 0.5, 0.2  # For automatic centres: in cutoffs, and of the rows.
_FEW_POINTS = 10  # So few distinct rows may all be centres, if they repeat often enough.


class Choice(NamedTuple):
    """With nothing given, the choice is automatic."""

    n_clusters: int | None
    min_density: float | None
    min_delta: float | None


def _highest(graph: DecisionGraph, candidates: np.ndarray, count: int) -> np.ndarray:
    """Those of the greatest density x delta, ties to the earlier; in no set order."""
    if count >= len(candidates):
        return candidates
    # Scaled against overflow, by a power of two so that equal products stay equal.
    scaled = np.ldexp(graph.density[candidates], -np.frexp(graph.density.max())[1])
    gammas = scaled * graph.delta[candidates]
    cut = np.partition(gammas, -count)[-count]
    above = candidates[gammas > cut]
    return np.concatenate([above, candidates[gammas == cut][: count - len(above)]])


def _standing_out(graph: DecisionGraph, rest: np.ndarray) -> np.ndarray:
    """Those above the widest gap, as a ratio, in the sorted values of delta x √density.

    The root lets sparse clusters compete with dense ones. A gap counts for more the more points are
    above it, since values thin out towards the top by chance; and the top's own, for half, since
    its delta is borrowed.
    """
    points = np.concatenate([graph.order[:1], rest])
    values = np.sqrt(graph.density[points] / (graph.density.max() or 1)) * graph.delta[points]
    # On a lattice every delta may exceed the cutoff. Most points must still be left as background.
    most = min(graph.n_rows * _MOST_SHARE, max(len(points) * _MOST_SHARE, _FEW_POINTS))
    peaks = np.append(0, 1 + np.flatnonzero(graph.delta[rest] > _LEAST_DELTA * graph.cutoff))
    peaks = peaks[np.argsort(-values[peaks], kind="stable")][: max(2, int(most))]
    background = np.delete(values, peaks).max(initial=1e-300)
    logs = np.log(np.maximum(np.append(values[peaks], 0), background))
    gaps = -np.diff(logs) * np.arange(1, len(peaks) + 1) ** 0.25
    gaps[0] /= 2
    return points[peaks[1 : gaps.argmax() + 1]]


def choose_centers(graph: DecisionGraph, choice: Choice) -> np.ndarray:
    """Points by falling density. The top is always one, and a copy of a denser point never."""
    top, rest = graph.order[:1], graph.order[1:]
    rest = rest[graph.delta[rest] > (choice.min_delta or 0)]
    if choice.min_density is not None:
        rest = rest[graph.density[rest] > choice.min_density]
    if choice.n_clusters:
        rest = _highest(graph, rest, choice.n_clusters - 1) if choice.n_clusters > 1 else rest[:0]
    elif choice == (None, None, None):
        rest = _standing_out(graph, rest)
    return np.concatenate([top, rest[np.lexsort((rest, -graph.density[rest]))]])


@kernel
def _inherit(order: np.ndarray, parents: np.ndarray, labels: np.ndarray) -> None:
    for point in order:
        if labels[point] < 0:
            labels[point] = labels[parents[point]]


def spread_labels(graph: DecisionGraph, labels: np.ndarray) -> np.ndarray:
    """Give each point whose label is -1 that of its parent. Returns the halo."""
    is_weightless = np.ones(len(labels), bool)
    is_weightless[graph.order] = False
    _inherit(graph.order, graph.parent, labels)
    ends = graph.bridges[:, labels[graph.bridges[0]] != labels[graph.bridges[1]]]
    borders = np.zeros(labels.max() + 1)
    for end in ends:
        np.maximum.at(borders, labels[end], graph.density[ends].sum(axis=0) / 2)
    halo, leaders = graph.density < borders[labels], graph.parent[is_weightless]
    labels[is_weightless], halo[is_weightless] = labels[leaders], halo[leaders]
    return halo
