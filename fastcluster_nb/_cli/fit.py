"""`fit` and `select`."""

import secrets
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from .._base.inputs import Data
from .._selection.scores import labels_of, takes_features
from .algorithms import MULTIVIEW, Algorithm
from .findings import Findings
from .finish import finish
from .machine import Meter
from .options import Given, Outputs, Reading, Running, flag_of
from .outputs import check_kept, check_paths, check_wishes
from .reading import Part, open_table, read_part, used_rows
from .tasks import inputs_of, parse_tasks, read_tasks
from .values import parse_parameters, read_array

# Up to this size, ten starts of any method take about as long as starting Python does.
_SMALL_ROWS, _SMALL_CELLS, _STARTS_IF_SMALL = 5000, 200_000, 10
_RANDOM_STARTS = "auto", "kmeans", "k-means++", "k-medoids++", "random", "random_from_data"
_POINTS = "init", "means_init", "seeds", "bounds"  # Parameters that hold rows.
_ROW_NUMBERS = "init", "center_indices"


class Search(NamedTuple):
    counts: list[int]
    criterion: str | None


def _check_model(model: Any, reading: Reading, outputs: Outputs) -> None:
    if is_classifier(model):
        if reading.class_column is None:
            raise ValueError("lvq learns classes; name their column with --class-column.")
        if outputs.embedding and not hasattr(model, "transform"):
            raise ValueError("lvq has an embedding only with --rule gmlvq.")
    if reading.standardize and not takes_features(model):
        raise ValueError("--standardize is for features, and not for a precomputed matrix.")


def _fit_scaler(part: Part, n_threads: int) -> Any:
    from sklearn.preprocessing import StandardScaler

    X, weights = part.dataset.X, part.dataset.weights
    Data(X, weights, n_threads, is_reread=False, accepts_sparse=True).check_values()
    return StandardScaler(with_mean=not sparse.issparse(X)).fit(X, sample_weight=weights)


def as_the_model_sees(parameters: dict[str, Any], part: Part, scaler: Any) -> dict[str, Any]:
    """Files are read, points are standardised, and row numbers skip the dropped rows."""
    seen, dataset = {}, part.dataset
    for name, value in parameters.items():
        if isinstance(value, Path):
            value = read_array(name, value, dataset.columns)
        if scaler and name in _POINTS and np.shape(value)[1:] == (len(dataset.columns),):
            value = scaler.transform(value)
        seen[name] = used_rows(dataset, value, flag_of(name)) if name in _ROW_NUMBERS else value
    return seen


def _wants_restarts(model: Any, given: Given, part: Part) -> bool:
    init = getattr(model, "init", getattr(model, "init_params", "auto"))
    if "n_init" in given or not hasattr(model, "n_init") or not isinstance(init, str):
        return False
    return init in _RANDOM_STARTS and part.X.shape[0] <= _SMALL_ROWS and part.X.size <= _SMALL_CELLS


def _fit_table(
    model: Any, part: Part, scaler: Any, outputs: Outputs, search: Search | None
) -> tuple[Findings, Any]:
    weights, selection = part.dataset.weights, None
    keywords: dict[str, Any] = {} if weights is None else {"sample_weight": weights}
    if search:
        from .._selection.search import select_k

        selection = select_k(model, part.X, search.counts, criterion=search.criterion, **keywords)
        model = selection.best_estimator
    else:
        model.fit(part.X, part.dataset.classes if is_classifier(model) else None, **keywords)
    labels = (
        labels_of(model, part.X) if hasattr(model, "labels_") or hasattr(model, "predict") else None
    )
    embedding = getattr(model, "embedding_", None)
    if embedding is None and outputs.embedding:
        embedding = model.transform(part.X)
    return Findings(model, scaler, part, labels, embedding), selection


def fit(
    algorithm: Algorithm,
    source: str,
    given: Given,
    reading: Reading,
    outputs: Outputs,
    running: Running,
    search: Search | None = None,
) -> None:
    parameters, meter = parse_parameters(algorithm, given), Meter(running)
    tasks = parse_tasks(source) if algorithm is MULTIVIEW else {}
    files = [value for value in parameters.values() if isinstance(value, Path)]
    check_wishes(algorithm, outputs, reading, prints=False)
    check_paths(outputs, reading, [source, *files, *inputs_of(tasks)])
    if "random_state" in algorithm.describe().parameters and parameters.get("random_state") is None:
        parameters["random_state"] = secrets.randbits(32)  # Here, so that the summary can give it.
    model = algorithm.make(**parameters, **meter.parameters)
    _check_model(model, reading, outputs)

    with meter.stage("read"):
        parts = read_tasks(tasks, reading) or [
            read_part(open_table(source, reading), source, reading)
        ]
        check_kept(parts, outputs)
        scaler = _fit_scaler(parts[0], meter.threads.number) if reading.standardize else None
        part = parts[0]._replace(X=scaler.transform(parts[0].X)) if scaler else parts[0]
        model.set_params(**as_the_model_sees(parameters, part, scaler))
    with meter.stage("fit"):
        if tasks:
            model.fit([task.X for task in parts])
            results = zip(parts, model.labels_, model.task_embeddings_, strict=True)
            every, selection = [Findings(model, None, *result) for result in results], None
        else:
            if _wants_restarts(model, given, part):
                model.n_init = _STARTS_IF_SMALL
            findings, selection = _fit_table(model, part, scaler, outputs, search)
            every = [findings]
    finish(every, source, outputs, meter, selection)
