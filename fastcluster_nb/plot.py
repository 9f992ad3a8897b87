"""Plots of fitted models. Each function draws on the matplotlib `ax` it is given, or a new one."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError('Plots need matplotlib: pip install "fastcluster-nb[plot]"') from error

from ._plots.clusters import clusters
from ._plots.curves import convergence, k_curves
from ._plots.decision import decision_graph
from ._plots.silhouette import silhouette

__all__ = ["clusters", "convergence", "decision_graph", "k_curves", "silhouette"]
