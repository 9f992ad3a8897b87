"""The commands that start from a saved model: `predict`, `transform` and `recenter`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from .._base.inputs import Data
from .._models.files import Saved, read_model
from .algorithms import CHOICE_OF_CENTERS, MULTIVIEW, algorithm_of
from .findings import Findings
from .finish import finish
from .fit import as_the_model_sees
from .machine import Meter
from .options import Given, Outputs, Reading, Running
from .outputs import check_kept, check_paths, check_wishes, write_tables
from .reading import Columns, Part, open_table, read_part
from .report import describe_rows, print_summary
from .standardising import standardise
from .tables import embedding_table, label_table
from .tasks import Tasks, inputs_of, parse_tasks, read_task
from .values import parse_parameters
from .writing import write_text

_METHODS = {"labels": "predict", "embedding": "transform"}


def _columns(names: Any, width: int) -> Columns:
    used = list(map(str, range(1, width + 1) if names is None else names))
    return Columns(used=used, has_names=names is not None, width=width)


def _recorded_inputs(saved: Saved) -> Any:
    """For a model saved from Python, as the command would have recorded them."""
    model, first = saved.estimator, saved.scaler or saved.estimator
    if saved.inputs is not None:
        return saved.inputs
    if algorithm_of(model) is not MULTIVIEW:
        return _columns(getattr(first, "feature_names_in_", None), first.n_features_in_)
    return {
        str(number): {name: _columns(f.columns, f.n_features) for name, f in voters.forms.items()}
        for number, voters in enumerate(model._voters)
    }


def _open_model(path: Path, meter: Meter) -> Saved:
    saved = read_model(path)
    if not any(hasattr(saved.estimator, name) for name in ("n_features_in_", "labels_")):
        raise ValueError(f"The model in {path} has not been fitted.")
    saved = saved._replace(inputs=_recorded_inputs(saved))
    for step in filter(None, (saved.estimator, saved.scaler)):
        # Columns are matched as they are read, and then passed on as plain arrays.
        vars(step).pop("feature_names_in_", None)
        vars(step).pop("_sklearn_output_config", None)
    saved.estimator.set_params(**meter.parameters)
    return saved


def _read_table(saved: Saved, source: str, reading: Reading, meter: Meter, streams: bool) -> Part:
    part = read_part(open_table(source, reading), source, reading, saved.inputs, streams)
    if saved.scaler is None:
        return part
    Data(part.X, None, meter.threads.number, is_reread=False, accepts_sparse=True).check_values()
    return part._replace(X=standardise(part.X, saved.scaler))


def _read_tasks(saved: Saved, tasks: Tasks, reading: Reading) -> list[Part]:
    if unknown := [name for name in tasks if name not in saved.inputs]:
        raise ValueError(f"The model has no task {unknown[0]!r}; it has {list(saved.inputs)}.")
    return [read_task(name, views, reading, saved.inputs[name]) for name, views in tasks.items()]


def _apply(output: str, saved: Saved, part: Part) -> Findings:
    task = [] if part.task is None else [list(saved.inputs).index(part.task)]
    result = getattr(saved.estimator, _METHODS[output])(part.X, *task)
    findings = Findings(saved.estimator, saved.scaler, part, None, is_fitted=False)
    return findings._replace(**{output: result})


def _print_table(every: list[Findings], output: str, has_scores: bool, axis_name: str) -> None:
    table = (
        label_table(every, has_scores) if output == "labels" else embedding_table(every, axis_name)
    )
    write_text(table, sys.stdout.buffer)


def apply_model(
    output: str, path: Path, source: str, reading: Reading, outputs: Outputs, running: Running
) -> None:
    """`output` is "labels" or "embedding"."""
    meter = Meter(running)
    saved = _open_model(path, meter)
    model, prints = saved.estimator, getattr(outputs, output) is None
    if not hasattr(model, _METHODS[output]):
        others = [method for method in _METHODS.values() if hasattr(model, method)]
        advice = f"use {others[0]}" if others else "its labels come from fit alone"
        raise ValueError(
            f"This {algorithm_of(model).name} model has no {_METHODS[output]}; {advice}."
        )
    algorithm = algorithm_of(model)
    if outputs.scores and hasattr(model, "halo_"):
        raise ValueError("density-peaks has --scores only for the fitted rows; use recenter.")
    if outputs.plot and algorithm is MULTIVIEW:
        raise ValueError("multiview can plot only the fitted rows.")
    tasks = parse_tasks(source) if algorithm is MULTIVIEW else {}
    check_wishes(algorithm._replace(gives=(*algorithm.gives, output)), outputs, reading, prints)
    check_paths(outputs, reading, [path, source, *inputs_of(tasks)])

    with meter.stage("read"):
        parts = _read_tasks(saved, tasks, reading) or [
            _read_table(saved, source, reading, meter, streams=True)
        ]
        check_kept(parts, outputs)
    with meter.stage("apply"):
        every = [_apply(output, saved, part) for part in parts]
    axis_name = "axis" if "embedding" in algorithm.gives else "distance"
    write_tables(every, outputs, axis_name)
    if outputs.plot:
        from .figure import write_figure

        write_figure(every, None, outputs.plot)
    if prints:
        _print_table(every, output, outputs.scores, axis_name)
    else:
        print_summary(describe_rows(every, source), model, meter, "apply")


def _check_is_fitted_table(model: Any, part: Part, source: str) -> None:
    fitted, n_rows = model._fitted, len(model.labels_)
    if part.X.shape[0] != n_rows:
        raise ValueError(f"{source} gives {part.X.shape[0]} rows, but the fit had {n_rows}.")
    if fitted.X is not None and not np.array_equal(part.X[fitted.firsts[fitted.heavy]], fitted.X):
        raise ValueError(f"{source} does not hold the fitted rows; for others, use predict.")


def recenter(
    path: Path, source: str, given: Given, reading: Reading, outputs: Outputs, running: Running
) -> None:
    meter = Meter(running)
    saved = _open_model(path, meter)
    model, algorithm = saved.estimator, algorithm_of(saved.estimator)
    if not hasattr(model, "select_centers"):
        raise ValueError(f"recenter needs a density-peaks model, but {path} is {algorithm.name}.")
    choice = dict.fromkeys(CHOICE_OF_CENTERS) | parse_parameters(algorithm, given)
    check_wishes(algorithm, outputs, reading, prints=False)
    check_paths(
        outputs, reading, [path, source, *(v for v in choice.values() if isinstance(v, Path))]
    )

    with meter.stage("read"):
        part = _read_table(saved, source, reading, meter, streams=False)
        check_kept([part], outputs)
        _check_is_fitted_table(model, part, source)
    with meter.stage("fit"):
        choice = as_the_model_sees(choice, part, saved.scaler)
        model.select_centers(**choice, X=part.X).set_params(**choice)
    finish([Findings(model, saved.scaler, part, model.labels_)], source, outputs, meter)
