"""Coloured points: as markers if they are few, and binned into an image if they are many."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes

MOST_MARKERS = 50_000
_BINS = 320
_LEAST_OPACITY = 0.35  # A lone row must still show.


def draw_dots(
    ax: Axes,
    n: int,
    parts: Sequence[slice],
    places_of: Callable[[slice], np.ndarray],
    colours_of: Callable[[slice], np.ndarray],
) -> None:
    """The n points are taken a part at a time, so an image needs no memory for each."""
    if n <= MOST_MARKERS:
        order = np.random.RandomState(0).permutation(n)  # Or the last cluster would hide the rest.
        x, y = np.concatenate([places_of(part) for part in parts])[order].T
        colours = np.concatenate([colours_of(part) for part in parts])[order]
        size = np.clip(20_000 / n, 1.5, 24)
        ax.scatter(x, y, size, colours, linewidths=0, rasterized=n > MOST_MARKERS / 10)
        return
    ends = np.array([[(v.min(), v.max()) for v in places_of(part).T] for part in parts])
    least, most = ends[:, :, 0].min(axis=0), ends[:, :, 1].max(axis=0)
    margin = np.where(most > least, 0.03 * (most - least), np.maximum(np.abs(most) * 1e-3, 0.5))
    least, most = least - margin, most + margin
    sums = np.zeros((4, _BINS * _BINS))
    for part in parts:
        cells = cells_of(places_of(part).T, least, most, _BINS)
        for total, weights in zip(sums, [*colours_of(part).T, None], strict=True):
            total += np.bincount(cells, weights, len(total))
    counts = np.maximum(sums[3], 1)
    density = np.log1p(counts) / np.log1p(np.quantile(counts[sums[3] > 0], 0.9))
    sums[3] = np.where(sums[3] > 0, _LEAST_OPACITY + (1 - _LEAST_OPACITY) * density, 0)
    sums[:3] /= counts
    ax.imshow(
        sums.T.reshape(_BINS, _BINS, 4).clip(0, 1),
        extent=(least[0], most[0], least[1], most[1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )


def cells_of(xy: np.ndarray, least: np.ndarray, most: np.ndarray, bins: int) -> np.ndarray:
    """For points of shape (2, n), their cells in a square grid, numbered row by row."""
    x, y = (
        np.minimum(((values - low) * (bins / (high - low or 1))).astype(np.intp), bins - 1)
        for values, low, high in zip(xy, least, most, strict=True)
    )
    return y * bins + x
