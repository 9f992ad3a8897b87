"""The decision graph: all that a fit finds out before any centre is chosen."""

from typing import NamedTuple

import numpy as np

from ..cloud import Cloud
from .bridges import find_bridges
from .densities import DensitySettings, find_densities
from .parents import find_parents


class DecisionGraph(NamedTuple):
    density: np.ndarray
    delta: np.ndarray
    parent: np.ndarray  # -1 for the top.
    order: np.ndarray  # By falling density, and then by number. Those of no weight are left out.
    bridges: np.ndarray  # Pairs, as `find_bridges` gives them.
    cutoff: float
    n_rows: float  # That the points stand for.


def build_graph(cloud: Cloud, settings: DensitySettings, unit: float) -> DecisionGraph:
    """Of the points, by number. One of no weight has no density, and the nearest as its parent."""
    densities, cutoff = find_densities(cloud, settings, unit)
    density = cloud.by_number(np.where(cloud.weights > 0, densities, 0))
    has_weight = cloud.by_number(cloud.weights > 0)
    everyone = np.argsort(np.where(has_weight, -density, 1), kind="stable")
    order, ranks = everyone[: np.count_nonzero(has_weight)], np.full(cloud.n, np.inf)
    ranks[order] = np.arange(len(order))

    cloud = cloud.in_order(everyone)  # Tiles can then stop at a query's own rank.
    delta, parent_ranks = map(cloud.by_number, find_parents(cloud, ranks[cloud.numbers]))
    parent_ranks[order[0]] = delta[order[0]] = 0
    parent = order[parent_ranks.astype(np.int64)]
    parent[order[0]], delta[order[0]] = -1, delta[order].max()
    places = find_bridges(cloud, cutoff, density[cloud.numbers], ranks[cloud.numbers])
    return DecisionGraph(
        density, delta, parent, order, cloud.numbers[places], cutoff, cloud.weights.sum() / unit
    )
