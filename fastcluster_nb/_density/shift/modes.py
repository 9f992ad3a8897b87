"""From seeds to modes, and from rows to the modes that they belong to."""

import numpy as np

from ..._base.distinct import find_distinct
from ..._base.inputs import Data
from ..._kmeans.queries import Query
from .climbing import Climber, Ends
from .thinning import thin_out


def nearest_modes(data: Data, modes: np.ndarray, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the distances."""
    distances = np.empty(data.rows.n_rows)
    query = Query(data, modes.astype(np.float64), "euclidean", n_threads)
    return query.answer(distances=distances).labels, distances


def label_rows(
    data: Data, modes: np.ndarray, reach: float | None, ends: Ends | None, n_threads: int
) -> np.ndarray:
    """By the rows' ends if there are any. Rows with no mode within `reach` get -1."""
    tops = data if ends is None else Data(ends.positions, None, n_threads)
    labels = Query(tops, modes.astype(np.float64), "euclidean", n_threads).answer().labels
    labels = (labels if ends is None else labels[ends.of_seeds]).astype(np.int64)
    if reach is not None:
        labels[nearest_modes(data, modes, n_threads)[1] > reach] = -1
    return labels


def merge_ends(ends: Ends, climber: Climber) -> np.ndarray:
    """The modes: the ends by falling intensity, but for those within a bandwidth of an earlier one.

    Equal intensities go by falling coordinates, as in scikit-learn.
    """
    positions, intensities = (
        ends.positions[ends.intensities > 0],
        ends.intensities[ends.intensities > 0],
    )
    if not len(positions):
        return positions
    positions = positions[np.lexsort((*positions.T[::-1], intensities))[::-1]]
    return positions[thin_out(positions, climber.bandwidth, climber.cloud.n_threads)]


def climb_from_bins(climber: Climber, min_bin_freq: float) -> Ends:
    """Seeds at the points of a grid, of the bandwidth's pitch, that enough weight is nearest to.

    In over four features a grid point may be out of reach of its own rows. Those that no mode is
    near either then seed a second climb.
    """
    cloud, bandwidth = climber.cloud, climber.bandwidth
    points = cloud.tree.points
    with np.errstate(over="ignore"):
        corners = np.round(points / bandwidth) * bandwidth
    corners = np.where(np.isfinite(corners), corners, points)
    firsts, weights, bins, _ = find_distinct(corners, cloud.weights)
    if not (is_full := weights >= min_bin_freq * (1 - 1e-12)).any():
        raise ValueError(f"No bin of width bandwidth={bandwidth:g} has min_bin_freq rows.")
    if is_full.all() and len(firsts) == cloud.n and weights.max() <= 1:  # One row to a bin.
        return climber.climb(points)
    ends = climber.climb(corners[firsts[is_full]])
    gaps = np.subtract(points, corners, out=corners)
    strays = points[is_full[bins] & (np.sqrt(np.einsum("if,if->i", gaps, gaps)) > bandwidth)]
    if len(strays) and len(modes := merge_ends(ends, climber)):
        strays = strays[
            nearest_modes(Data(strays, None, cloud.n_threads), modes, cloud.n_threads)[1]
            > bandwidth
        ]
    if not len(strays):
        return ends
    more = climber.climb(strays[thin_out(strays, bandwidth, cloud.n_threads)])
    is_enough = more.intensities >= (min_bin_freq if min_bin_freq > weights.min() else 0)
    return Ends(
        np.concatenate([ends.positions, more.positions]),
        np.concatenate([ends.intensities, more.intensities * is_enough]),
        ends.of_seeds,
        max(ends.n_iter, more.n_iter),
        ends.converged and more.converged,
    )
