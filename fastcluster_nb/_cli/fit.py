"""`fit` and `select`."""

import secrets
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from .._engine.ranks import ALONE, Ranks
from .._models.checkpoints import read_checkpoint
from .._selection.scores import labels_of, takes_features
from .algorithms import MULTIVIEW, Algorithm
from .findings import Findings
from .finish import finish
from .machine import Meter
from .options import Given, Outputs, Reading, Running, Scaling, flag_of
from .outputs import check_kept, check_paths, check_wishes
from .reading import Part, open_table, read_part, used_rows
from .sharing import on_root, world
from .standardising import fit_scaler, standardise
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


def as_the_model_sees(
    parameters: dict[str, Any], part: Part, scaler: Any, ranks: Ranks = ALONE
) -> dict[str, Any]:
    """Files are read, points are standardised, and row numbers skip the dropped rows."""
    seen, dataset = {}, part.dataset
    for name, value in parameters.items():
        if isinstance(value, Path):
            value = read_array(name, value, dataset.columns)
        if scaler and name in _POINTS and np.shape(value)[1:] == (len(dataset.columns),):
            value = scaler.transform(value)
        seen[name] = (
            used_rows(dataset, value, flag_of(name), ranks) if name in _ROW_NUMBERS else value
        )
    return seen


def _wants_restarts(model: Any, given: Given, part: Part, ranks: Ranks) -> bool:
    init = getattr(model, "init", getattr(model, "init_params", "auto"))
    if "n_init" in given or not hasattr(model, "n_init") or not isinstance(init, str):
        return False
    n_rows, n_cells = np.sum(ranks.exchange((part.X.shape[0], part.X.size)), axis=0)
    return init in _RANDOM_STARTS and n_rows <= _SMALL_ROWS and n_cells <= _SMALL_CELLS


def _draw_seed(checkpoint: Path | None, ranks: Ranks) -> int:
    """Here and not in the fit, so that the summary can give it. A resumed fit keeps its own."""
    seed = secrets.randbits(32)
    if checkpoint and ranks.rank == 0 and (found := read_checkpoint(checkpoint)):
        seed = int(text) if (text := found.facts.get("random_state", "")).isdigit() else seed
    return int(ranks.exchange(seed)[0])


def _fit_keywords(scaling: Scaling, ranks: Ranks) -> dict[str, Any]:
    if scaling.checkpoint_every is not None and not scaling.checkpoint:
        raise ValueError("--checkpoint-every needs --checkpoint.")
    keywords = {
        "comm": ranks if scaling.mpi else None,
        "checkpoint": scaling.checkpoint,
        "checkpoint_every": scaling.checkpoint_every,
    }
    return {name: value for name, value in keywords.items() if value is not None}


def _fit_table(
    model: Any, part: Part, scaler: Any, outputs: Outputs, search: Search | None, **keywords: Any
) -> tuple[Findings, Any]:
    weights, selection = part.dataset.weights, None
    keywords |= {} if weights is None else {"sample_weight": weights}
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
    scaling: Scaling,
    search: Search | None = None,
) -> None:
    with world(scaling.mpi) as ranks:
        parameters, meter = parse_parameters(algorithm, given), Meter(running, ranks.size)
        tasks = parse_tasks(source) if algorithm is MULTIVIEW else {}
        files = [value for value in parameters.values() if isinstance(value, Path)]
        keywords = _fit_keywords(scaling, ranks)
        check_wishes(algorithm, outputs, reading, prints=False)
        if ranks.rank == 0:
            check_paths(outputs, reading, [source, *files, *inputs_of(tasks)], scaling.checkpoint)
        ranks.wait()
        if (
            "random_state" in algorithm.describe().parameters
            and parameters.get("random_state") is None
        ):
            parameters["random_state"] = _draw_seed(scaling.checkpoint, ranks)
        model = algorithm.make(**parameters, **meter.parameters)
        _check_model(model, reading, outputs)

        with meter.stage("read"):
            parts = read_tasks(tasks, reading) or [
                read_part(
                    open_table(source, reading), source, reading, None, algorithm.streams, ranks
                )
            ]
            check_kept(parts, outputs)
            part, scaler = parts[0], None
            if reading.standardize:
                scaler = fit_scaler(part.dataset, meter.threads.number, ranks)
                part = part._replace(X=standardise(part.X, scaler))
            model.set_params(**as_the_model_sees(parameters, part, scaler, ranks))
        with meter.stage("fit"):
            if tasks:
                model.fit([task.X for task in parts])
                results = zip(parts, model.labels_, model.task_embeddings_, strict=True)
                every, selection = [Findings(model, None, *result) for result in results], None
            else:
                if _wants_restarts(model, given, part, ranks):
                    model.n_init = _STARTS_IF_SMALL
                findings, selection = _fit_table(model, part, scaler, outputs, search, **keywords)
                every = [findings]
        if ranks.size > 1:
            on_root(every[0], ranks, lambda whole: finish([whole], source, outputs, meter))
        else:
            finish(every, source, outputs, meter, selection)
