"""`plot.silhouette`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._base.labels import encode_labels
from .._selection.sampling import as_labels, as_table, sample_widths
from .style import axes_or_new, colours_of, name_rows

_GAPS = 0.15  # Between the clusters, in all, as a share of the rows.


def silhouette(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    p: float | None = None,
    n_jobs: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows' silhouettes, sorted within each cluster, and their mean.

    Above 2,000 rows it draws the fixed sample that `select_k` scores.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features), or square if precomputed
    labels : array of shape (n_samples,)
        Numbers or strings. Rows labelled -1 are left out.
    metric, p, n_jobs
        As for `silhouette_samples`.
    ax : matplotlib Axes, optional

    Returns
    -------
    ax : matplotlib Axes

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> from matplotlib.figure import Figure
    >>> ax = fc.plot.silhouette([[0], [1], [10], [11]], [0, 0, 1, 1], ax=Figure().subplots())
    >>> ax.get_title()
    'Mean 0.900 over 4 rows'
    """
    table = as_table(X)
    n = table.shape[0]
    labels = as_labels(labels, n)
    widths = sample_widths(table, labels, metric, p=p, n_jobs=n_jobs)
    if widths is None:
        raise ValueError("Silhouettes need at least two clusters, and more rows than clusters.")
    n_drawn = len(widths.rows)
    names, codes = encode_labels(labels[widths.rows], "labels", n_drawn)
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes + np.arange(len(names)) * _GAPS * n_drawn / len(names)

    ax = axes_or_new(ax)
    for code, colour in enumerate(colours_of(names)):
        values = np.sort(widths.silhouettes[codes == code])[::-1]
        edges = starts[code] + np.arange(len(values) + 1)
        ax.stairs(values, edges, orientation="horizontal", fill=True, color=colour, snap=False)
    ax.axvline(widths.mean(), color="0.15", linestyle="--", linewidth=1)
    name_rows(ax, starts + sizes / 2, names)
    ax.set(xlabel="Silhouette", ylim=(starts[-1] + sizes[-1] + n_drawn / 50, -n_drawn / 50))
    counted = f"{n:,}" if n_drawn == n else f"{n_drawn:,} of {n:,}"
    ax.set_title(f"Mean {widths.mean():.3f} over {counted} rows", size="medium")
    return ax
