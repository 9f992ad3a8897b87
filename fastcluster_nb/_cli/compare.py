"""One table over the reports of many runs."""

import itertools
import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from .algorithms import ALGORITHMS, MULTIVIEW
from .text import print_table

# Objectives of one name can be compared if these agree too.
_DEFINING_PARAMETERS = "m", "covariance_type"


class _Run(NamedTuple):
    data: str
    metric: str  # Of its silhouette and its objective.
    k: int
    definition: str | None  # Of its objective.
    merit: float | None  # That objective, signed so that higher is better.
    silhouette: float | None
    row: dict[str, Any]


def _metric_of(algorithm: str, parameters: dict[str, Any]) -> str:
    if parameters.get("rule") == "gmlvq":
        return "learned"
    if algorithm != MULTIVIEW.name and not ALGORITHMS[algorithm].has_units:
        return "scaled"
    metric, p = parameters.get("metric", "euclidean"), parameters.get("p")
    return metric if p is None else f"{metric} {p:g}"


def _read(path: Path) -> _Run:
    try:
        report = json.loads(path.read_bytes())
        algorithm, objective, k = report["algorithm"], report["objective"], report["n_clusters"]
        metric, definition, merit = _metric_of(algorithm, report["parameters"]), None, None
        if objective and k:
            settings = [report["parameters"].get(name) for name in _DEFINING_PARAMETERS]
            definition = repr([objective["name"], algorithm == "kmedoids", settings])
            merit = objective["value"] * (1 if objective["name"] == "log_likelihood" else -1)
        row = {
            "report": str(path),
            "data": report["input"],
            "metric": metric,
            "algorithm": algorithm,
            "k": k,
            "seed": report["seed"],
            "objective": objective and objective["value"],
            "silhouette": report["silhouette"] and round(report["silhouette"], 4),
            "converged": {True: "yes", False: "no", None: None}[report["converged"]],
            "seconds": round(report["seconds"]["fit"], 3),
        }
        return _Run(
            report["fingerprint"], metric, int(k or 0), definition, merit, report["silhouette"], row
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is not a report of fastcluster-nb, as --report writes."
        ) from error


def _mark_best(runs: list[_Run]) -> None:
    """By the objective if they all have the same one, and otherwise by the silhouette."""
    definitions = {run.definition for run in runs}
    has_objective = len(definitions) == 1 and None not in definitions
    merits = [run.merit if has_objective else run.silhouette for run in runs]
    best = max((merit for merit in merits if merit is not None), default=None)
    for run in runs:
        run.row["best"] = ""
    if best is not None:
        runs[merits.index(best)].row["best"] = f"* {'objective' if has_objective else 'silhouette'}"


def compare(paths: list[Path]) -> None:
    runs = list(map(_read, paths))
    numbers = {data: i for i, data in enumerate(dict.fromkeys(run.data for run in runs), 1)}
    if len(numbers) > 1:
        warnings.warn(
            f"The runs saw {len(numbers)} different sets of rows, columns, scales or weights, "
            "which are numbered under data. Each has its own best.",
            stacklevel=1,
        )

    def contest(run: _Run) -> tuple[int, str, int]:
        return numbers[run.data], run.metric, run.k

    runs.sort(key=contest)
    for _, group in itertools.groupby(runs, contest):
        _mark_best(list(group))
    is_shown = {"data": len(numbers) > 1, "metric": len({run.metric for run in runs}) > 1}
    rows = (run.row | {"data": f"{numbers[run.data]}: {run.row['data']}"} for run in runs)
    print_table([{name: row[name] for name in row if is_shown.get(name, True)} for row in rows])
