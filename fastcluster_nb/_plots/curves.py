"""`plot.k_curves` and `plot.convergence`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from .._selection.search import SIGNS, KSelection
from .style import axes_or_new

_SCORE_TITLES = {
    "silhouette": "Silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "bic": "BIC",
    "objective": "Objective",
}
# Per attribute: what a step is, what is recorded, and whether that falls towards zero.
_RECORDS = {
    "lower_bounds_": ("Iteration", "Mean log-likelihood", False),
    "sq_shifts_": ("Iteration", "Sum of the centres' squared moves", True),
    "batch_inertias_": ("Batch", "Inertia per row", False),
    "sq_moves_": ("Epoch", "Largest squared move, relative", True),
}
_MOST_MARKED = 60
_MOST_DECADES = 9  # That get a tick.


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def _count_along_x(ax: Axes, title: str) -> None:
    ax.set_xlabel(title)
    ax.xaxis.set_major_locator(
        MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
    )
    ax.grid(alpha=0.3)


def k_curves(selection: KSelection, *, ax: Axes | None = None) -> Axes:
    """Draw each score against k, scaled to its own range, which the legend gives.

    The criterion is bold, a ring marks each score's best, and a vertical line the winner.

    Parameters
    ----------
    selection : what `select_k` returns
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from matplotlib.figure import Figure
    >>> selection = fc.select_k(fc.KMeans(), [[0], [1], [10], [11]], [1, 2, 3])
    >>> fc.plot.k_curves(selection, ax=Figure().subplots()).get_title()
    'Best k by Silhouette: 2'
    """
    ax, ks = axes_or_new(ax), selection.scores["k"]
    for number, (name, title) in enumerate(_SCORE_TITLES.items()):
        values = selection.scores.get(name, np.empty(0))
        if not len(finite := values[np.isfinite(values)]):
            continue
        least, most, colour = finite.min(), finite.max(), f"C{number}"
        heights = np.clip((values - least) / (most - least or 1), 0, 1)
        is_criterion = name == selection.criterion
        better = {1: ", higher is better", -1: ", lower is better", 0: ""}[SIGNS.get(name, 0)]
        ax.plot(
            ks,
            heights,
            color=colour,
            marker="." if len(ks) <= _MOST_MARKED else "",
            linewidth=2.5 if is_criterion else 1,
            zorder=2 + is_criterion,
            label=f"{title}: {_rounded(least)} to {_rounded(most)}{better}",
        )
        if name in SIGNS:
            best = np.nanargmax(SIGNS[name] * values)
            ax.scatter(ks[best], heights[best], 70 + 50 * number, "none", edgecolors=colour)
    ax.vlines(selection.best_k, -0.05, 1.05, color="0.15", linestyle="--", linewidth=1)
    ax.set_title(
        f"Best k by {_SCORE_TITLES[selection.criterion]}: {selection.best_k}", size="medium"
    )
    ax.set_ylim(-0.05, 1.1 + 0.075 * len(ax.lines))  # The legend has the room above the curves.
    ax.set_yticks([0, 1], ["least", "most"])
    ax.legend(loc="upper left", fontsize="small", framealpha=1)
    _count_along_x(ax, "Number of clusters, k")
    return ax


def record_of(model: Any) -> str | None:
    """The attribute that holds the course of the model's fit."""
    return next((name for name in _RECORDS if len(getattr(model, name, ()))), None)


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the course of a fit, step by step; of the winning run if there were several.

    Parameters
    ----------
    model : fitted KMeans, MiniBatchKMeans, FuzzyCMeans, GaussianMixture or LVQ
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from matplotlib.figure import Figure
    >>> model = fc.KMeans(2, init=[[0], [9]]).fit([[0], [1], [10], [11]])
    >>> fc.plot.convergence(model, ax=Figure().subplots()).lines[0].get_ydata().tolist()
    [2.5, 0.0]
    """
    check_is_fitted(model)
    if (name := record_of(model)) is None:
        raise ValueError(
            f"This {type(model).__name__} has no record of its steps. KMeans, MiniBatchKMeans, "
            "FuzzyCMeans, GaussianMixture and LVQ keep one when `fit` takes any."
        )
    values, (step, quantity, vanishes) = np.asarray(getattr(model, name)), _RECORDS[name]
    ax = axes_or_new(ax)
    ax.plot(1 + np.arange(len(values)), values, marker="." if len(values) <= _MOST_MARKED else "")
    if vanishes and values.all():
        ax.set_yscale("log")
    elif vanishes and values.any():  # A last step often moves nothing, which has no logarithm.
        least, most = np.floor(np.log10([values[values > 0].min(), values.max()]))
        stride = 1 + (most - least) // _MOST_DECADES
        ax.set_yscale("symlog", linthresh=10**least, linscale=0.5 * stride)
        ax.set_yticks([0, *10 ** np.arange(least, most + 1, stride)])
        ax.set_ylim(-(10**least) / 4, 2 * values.max())
    outcome = "Converged" if model.converged_ else "Stopped"
    ax.set_title(f"{outcome} at {step.lower()} {len(values):,}", size="medium")
    ax.set_ylabel(quantity)
    _count_along_x(ax, step)
    return ax
