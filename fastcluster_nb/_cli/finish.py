"""What follows a fit: its files, the most costly to make again first, and its summary."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from .._selection.scores import sampled_silhouette
from .findings import Findings
from .machine import Meter, peak_memory, versions
from .options import Outputs
from .outputs import write_tables
from .report import describe_fit, describe_rows, fingerprint, print_summary, write_report
from .text import print_table


def _save(every: list[Findings], path: Path) -> None:
    from .._models.files import Saved, write_model

    model, scaler, part = copy.copy(every[0].model), copy.copy(every[0].scaler), every[0].part
    model.set_params(n_jobs=None, verbose=0)  # These belong to this job, and not to the next.
    inputs: Any = {findings.part.task: findings.part.columns for findings in every}
    if part.task is None:
        inputs = part.columns
        if part.dataset.has_names:
            (scaler or model).feature_names_in_ = np.array(part.dataset.columns, object)
    write_model(Saved(model, scaler, inputs=inputs), path)


def _silhouette(findings: Findings) -> float | None:
    model, _, part, labels, *_ = findings
    if labels is None:
        return None
    return sampled_silhouette(model, part.X, labels, sample_weight=part.dataset.weights)


def _print_selection(selection: Any) -> None:
    columns = {name: values.tolist() for name, values in selection.scores.items()}
    columns["best"] = [f"* {selection.criterion}" * (k == selection.best_k) for k in columns["k"]]
    print_table(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )
    print()


def finish(
    every: list[Findings], source: str, outputs: Outputs, meter: Meter, selection: Any = None
) -> None:
    model = every[0].model
    with meter.stage("write"):
        if outputs.model:
            _save(every, outputs.model)
        write_tables(every, outputs)
    with meter.stage("score"):
        report = describe_fit(model) | describe_rows(every, source)
        if outputs.report:
            report |= {"silhouette": _silhouette(every[0]), "fingerprint": fingerprint(every)}
    if selection is not None:
        report["selection"] = {"criterion": selection.criterion, "scores": selection.scores}
    if outputs.report:
        resources = {"seconds": meter.seconds, "peak_memory_bytes": peak_memory()}
        write_report(
            report | resources | {"machine": meter.describe(), "versions": versions()},
            outputs.report,
        )
    if outputs.plot:
        from .figure import write_figure

        write_figure(every, selection, outputs.plot)
    if selection is not None:
        _print_selection(selection)
    print_summary(report, model, meter, "fit")
