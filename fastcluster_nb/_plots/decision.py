"""`plot.decision_graph`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from .dots import cells_of
from .style import MOST_NAMED, axes_or_new, colours_of

_BINS = 400  # A marker is wider than a cell, so one row stands for all in its cell.
_N_RUNNERS_UP = 5
_NAME_SIZE = np.array([0.1, 0.04])  # As shares of the axes.


def _number_rows(ax: Axes, xy: np.ndarray, centers: np.ndarray, runners_up: np.ndarray) -> None:
    """Write each row's number to its upper right, unless that would cover a centre or a number."""
    room, numbered = _NAME_SIZE * np.ptp(xy, axis=1), np.empty((0, 2))
    most_isolated = centers[np.argsort(-xy[1, centers], kind="stable")[:MOST_NAMED]]
    for rows, colour in (most_isolated, "black"), (runners_up, "0.5"):
        for row in rows:
            x, y = place = xy[:, row]
            ahead = xy[:, centers].T - place
            covers_center = ((ahead > 0) & (ahead < room)).all(axis=1).any()
            if not (covers_center or (np.abs(numbered - place) <= room).all(axis=1).any()):
                numbered = np.vstack([numbered, place])
                ax.annotate(str(row), (x, y), (4, 3), textcoords="offset points", size=8, c=colour)


def decision_graph(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each row's delta against its density, to choose centres for `select_centers`.

    The centres have their clusters' colours. They and the next few candidates show their row
    numbers, where there is room.

    Parameters
    ----------
    model : fitted DensityPeaks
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
    in_cells = np.full(_BINS * _BINS, -1)
    in_cells[cells_of(xy, xy.min(axis=1), xy.max(axis=1), _BINS)] = np.arange(xy.shape[1])
    others = np.setdiff1d(in_cells[in_cells >= 0], centers)
    merits = (xy[:, others] / (xy.max(axis=1, keepdims=True) + 1e-300)).prod(axis=0)
    runners_up = others[np.argsort(-merits, kind="stable")[:_N_RUNNERS_UP]]

    ax, (x, y) = axes_or_new(ax), xy
    ax.scatter(x[others], y[others], s=9, c="0.45", linewidths=0, rasterized=len(others) > 5000)
    colours = colours_of(np.arange(len(centers)))
    ax.scatter(
        x[centers], y[centers], s=45, c=colours, edgecolors="black", linewidths=0.8, zorder=3
    )
    _number_rows(ax, xy, centers, runners_up)
    ax.set(xlabel="Density", ylabel="Delta (distance to the nearest denser row)", axisbelow=True)
    ax.set_title(f"Centres: {len(centers)}. Numbers are rows.", size="medium")
    ax.margins(0.1, 0.07)
    ax.ticklabel_format(scilimits=(-3, 5))
    ax.minorticks_on()
    ax.grid(alpha=0.3)
    return ax
