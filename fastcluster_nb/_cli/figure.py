"""The picture that `--plot` writes."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .. import plot
from .._engine.files import open_output
from .._plots.curves import record_of
from .._plots.style import LITERAL, shown
from .findings import Findings
from .reading import input_rows

_PANEL_INCHES = 6.4, 5.0
_PANELS_IN_A_ROW = 3
_DOTS_PER_INCH = 120


def _draw_rows(findings: Findings, ax: Any) -> None:
    model, part, labels = findings.model, findings.part, findings.labels
    if part.task is not None:
        embedding = np.asarray(findings.embedding)
        names = [f"Embedding {axis + 1}" for axis in range(embedding.shape[1])]
        plot.clusters(None, embedding, labels, feature_names=names, ax=ax)
        ax.set_title(f"Embedding of {shown(part.task)}", size="medium", **LITERAL)
        return
    suffix = " (standardized)" if findings.scaler else ""
    names = [
        ("" if part.dataset.has_names else "column ") + n + suffix for n in part.dataset.columns
    ]
    groups = part.dataset.classes if labels is None else labels
    plot.clusters(model, part.X, groups, feature_names=names, ax=ax)


def write_figure(every: list[Findings], selection: Any, path: Path) -> None:
    model = every[0].model
    panels: list[Callable[..., Any]] = [functools.partial(_draw_rows, own) for own in every]
    if every[0].is_fitted:
        if hasattr(model, "delta_"):
            rows = input_rows(every[0].part.dataset, np.arange(len(model.delta_)))
            panels.append(functools.partial(plot.decision_graph, model, row_numbers=rows))
        if selection is not None:
            panels.append(functools.partial(plot.k_curves, selection))
        elif record_of(model):
            panels.append(functools.partial(plot.convergence, model))
    n_columns = min(len(panels), _PANELS_IN_A_ROW)
    n_rows, (width, height) = -(-len(panels) // n_columns), _PANEL_INCHES
    figure = Figure(
        (width * n_columns, height * n_rows), layout=ConstrainedLayoutEngine(wspace=0.05)
    )
    for place, draw in enumerate(panels, 1):
        draw(ax=figure.add_subplot(n_rows, n_columns, place))
    with open_output(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
