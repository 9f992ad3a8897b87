"""What a model adds to a picture of its rows: centres, prototypes and ellipses."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from .._selection.scores import centers_of
from .style import MOST_NAMED

_DEVIATIONS = 2
_NUMBER_SIZE = 0.02  # As a share of the axes.
_SHARED_DISC = {"boxstyle": "round,pad=0.4", "facecolor": "white", "linewidth": 0.8}


def centers_among(model: Any, X: Any) -> np.ndarray | None:
    """In the coordinates of `X`."""
    if (centers := centers_of(model)) is not None:
        return centers
    for name in "medoid_indices_", "center_indices_":  # X is then a matrix of distances.
        if hasattr(model, name) and X.shape[0] == X.shape[1]:
            return X[getattr(model, name)]
    return None


def mean_places(places: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Of each of k clusters; NaN, which is not drawn, for one with no rows."""
    sums = np.array([np.bincount(labels, values, k) for values in places.T])
    counts = np.bincount(labels, minlength=k)
    return (sums / np.where(counts, counts, np.nan)).T


def projected_covariances(model: Any, axes: np.ndarray) -> np.ndarray:
    """A mixture's covariances within a plane, with shape (n_components, 2, 2)."""
    covariances, k = np.asarray(model.covariances_, np.float64), len(model.means_)
    if model.covariance_type in ("diag", "spherical"):
        return (axes.T * covariances.reshape(k, 1, -1)) @ axes
    return np.broadcast_to(axes.T @ covariances @ axes, (k, 2, 2)).copy()


def draw_ellipses(ax: Axes, places: np.ndarray, covariances: np.ndarray) -> None:
    for place, variances, turns in zip(places, *np.linalg.eigh(covariances), strict=True):
        height, width = 2 * _DEVIATIONS * np.sqrt(np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(turns[1, 1], turns[0, 1]))
        ax.add_patch(Ellipse(place, width, height, angle=angle, fill=False, ec="0.15", lw=0.8))


def draw_centers(ax: Axes, places: np.ndarray, numbers: np.ndarray) -> None:
    x, y = places.T
    if len(places) > MOST_NAMED:
        ax.scatter(x, y, s=np.clip(1500 / len(places), 2, 12), c="black", lw=0, zorder=3)
        return
    ax.scatter(x, y, s=150, c="white", edgecolors="black", lw=0.8, alpha=0.9, zorder=3)
    is_left, reach = np.isfinite(x), _NUMBER_SIZE * np.array(ax.dataLim.size)
    while is_left.any():  # Numbers that would overprint each other share a label.
        place = places[is_left.argmax()]
        is_near = is_left & (np.abs(places - place) <= reach).all(axis=1)
        text = ax.text(place[0], place[1], ", ".join(map(str, numbers[is_near])), size=7, c="black")
        text.set(
            ha="center", va="center_baseline", bbox=_SHARED_DISC if is_near.sum() > 1 else None
        )
        is_left &= ~is_near


def draw_prototypes(ax: Axes, places: np.ndarray, colours: np.ndarray) -> None:
    (x, y), size = places.T, np.clip(2000 / len(places), 12, 70)
    ax.scatter(x, y, s=size, c=colours, marker="D", edgecolors="black", zorder=3)
