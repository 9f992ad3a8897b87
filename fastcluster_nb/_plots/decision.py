"""`plot.decision_graph`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .dots import cells_of
from .style import MOST_NAMED, axes_or_new, colours_of

_BINS = 400  # A marker is wider than a cell, so one row stands for all in its cell.
_N_RUNNERS_UP = 5
_LEAST_DELTA = 0.1  # Of the highest. Lower down, a number would be lost among the other rows.
_NAME_SIZE = np.array([0.1, 0.04])  # As shares of the axes.
_CORNERS = (  # The direction from a row, and the alignment that puts a text there.
    ((1, 1), "left", "bottom"),
    ((1, -1), "left", "top"),
    ((-1, 1), "right", "bottom"),
    ((-1, -1), "right", "top"),
)


def _number_rows(
    ax: Axes, xy: np.ndarray, centers: np.ndarray, runners_up: np.ndarray, numbers: np.ndarray
) -> None:
    """Write each row's number at the first corner where it covers no centre and no number."""
    room, written = _NAME_SIZE * np.ptp(xy, axis=1), np.empty((0, 2))
    most_isolated = centers[np.argsort(-xy[1, centers], kind="stable")[:MOST_NAMED]]
    for rows, colour in (most_isolated, "black"), (runners_up, "0.5"):
        for row in rows:
            x, y = place = xy[:, row]
            for corner, across, up in _CORNERS:
                middle, ahead = place + room * corner / 2, (xy[:, centers].T - place) * corner
                is_near = ((ahead > -0.2 * room) & (ahead < 1.2 * room)).all(axis=1)
                covers_center = (is_near & (ahead > 0).any(axis=1)).any()
                if not (
                    covers_center or (np.abs(written - middle) < 0.99 * room).all(axis=1).any()
                ):
                    written = np.vstack([written, middle])
                    offset, text = (4 * corner[0], 2 * corner[1]), str(numbers[row])
                    number = ax.annotate(text, (x, y), offset, textcoords="offset points")
                    number.set(ha=across, va=up, size=8, color=colour)
                    break


def decision_graph(
    model: Any, *, row_numbers: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's delta against its density, to choose centres for `select_centers`.

    The centres have their clusters' colours. They and the next few candidates show their row
    numbers, where there is room.

    Parameters
    ----------
    model : fitted DensityPeaks
    row_numbers : array of int of shape (n_samples,), optional
        The numbers to show, if the fitted rows are part of a larger table. By default 0, 1, 2...
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from matplotlib.figure import Figure
    >>> model = fc.DensityPeaks(2, cutoff=1.5).fit([[0], [1], [2.5], [10], [11]])
    >>> ax = fc.plot.decision_graph(model, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.texts[:2]]
    ['1', '3']
    """
    if not hasattr(model, "select_centers"):
        raise ValueError(f"Only DensityPeaks has a decision graph; got {type(model).__name__}.")
    check_is_fitted(model)
    xy, centers = np.array([model.density_, model.delta_]), model.center_indices_
    n = len(model.density_)
    numbers = np.arange(n) if row_numbers is None else np.asarray(row_numbers)
    if numbers.shape != (n,):
        raise ValueError(f"row_numbers has shape {numbers.shape}, but the fit had {n} rows.")
    in_cells = np.full(_BINS * _BINS, -1)
    in_cells[cells_of(xy, xy.min(axis=1), xy.max(axis=1), _BINS)] = np.arange(n)
    others = np.setdiff1d(in_cells[in_cells >= 0], centers)
    merits = (xy[:, others] / (xy.max(axis=1, keepdims=True) + 1e-300)).prod(axis=0)
    runners_up = others[np.argsort(-merits, kind="stable")[:_N_RUNNERS_UP]]
    runners_up = runners_up[xy[1, runners_up] > _LEAST_DELTA * xy[1].max()]

    ax, (x, y) = axes_or_new(ax), xy
    ax.scatter(x[others], y[others], s=9, c="0.45", linewidths=0, rasterized=len(others) > 5000)
    colours = colours_of(np.arange(len(centers)))
    ax.scatter(
        x[centers], y[centers], s=45, c=colours, edgecolors="black", linewidths=0.8, zorder=3
    )
    _number_rows(ax, xy, centers, runners_up, numbers)
    ax.set(xlabel="Density", ylabel="Delta (distance to the nearest denser row)", axisbelow=True)
    ax.set_title(f"Centres: {len(centers)}. Numbers are rows.", size="medium")
    ax.margins(0.1, 0.07)
    ax.ticklabel_format(scilimits=(-3, 5))
    ax.minorticks_on()
    ax.grid(alpha=0.3)
    return ax
