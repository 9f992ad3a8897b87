"""Where prototypes start."""

import numpy as np

from .._base.progress import Progress
from .._engine.grouping import group_by_label
from .._kmeans.points import Points
from .._kmeans.restarts import KMeansFit, Settings
from .._kmeans.seeding import random_rows

METHODS = "kmeans", "samples"
_KMEANS_STEPS = 10  # Training moves the prototypes further than more steps would.


def _for_one_class(
    points: Points, count: int, method: str, generator: np.random.RandomState
) -> np.ndarray:
    if method == "samples":
        return points.rows.fetch(random_rows(points.rows, count, generator))
    if count == 1:
        return points.mean()
    settings = Settings(count, "k-means++", 1, _KMEANS_STEPS, 0.0, "auto", generator)
    return KMeansFit(points, settings, Progress()).run().centers


def new_prototypes(
    points: Points,
    labels: np.ndarray,
    wanted: np.ndarray,
    method: str,
    generator: np.random.RandomState,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Prototypes and their classes: as many as are wanted of each, but no more than it has rows."""
    members, edges = group_by_label(labels, len(wanted))
    weights, counts = points.rows.weights, np.zeros_like(wanted)
    found = [np.empty((0, points.rows.n_features))]
    progress.begin("start", int(np.count_nonzero(wanted)))
    for code in np.flatnonzero(wanted):
        own = members[edges[code] : edges[code + 1]]
        own = own[weights[own] > 0] if len(weights) else own
        counts[code] = count = min(int(wanted[code]), len(own))
        if count:
            found.append(_for_one_class(points.subset(own), count, method, generator))
        progress.advance()
    return np.concatenate(found), np.repeat(np.arange(len(wanted)), counts)
