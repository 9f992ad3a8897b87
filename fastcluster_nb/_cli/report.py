"""The facts of a run, as a summary for stdout and as a JSON report."""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from .._engine.files import open_output
from .._selection.sampling import fixed_sample
from .._selection.scores import objective_of, takes_features
from .algorithms import algorithm_of
from .findings import Findings
from .inputs.names import listing
from .machine import Meter
from .text import print_facts

_SAMPLE_CELLS = 1 << 20
_LEAST_SAMPLE_ROWS = 64
_DOMINANT_SHARE = 0.9
_MOST_SIZES_LISTED = 20


def _sample(X: Any) -> Any:
    cells = X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1]
    size = max(_LEAST_SAMPLE_ROWS, int(_SAMPLE_CELLS / max(cells, 1)))
    return X if size >= X.shape[0] else X[fixed_sample(X.shape[0], size)]


def fingerprint(every: list[Findings]) -> str:
    """Of a sample of the rows, so that `compare` can tell runs on other data.

    They are taken unscaled, since the scale's last bits vary with the number of ranks.
    """
    digest = hashlib.sha256(b"standardized" if every[0].scaler else b"")
    for part in (findings.part for findings in every):
        views = list(part.X.values()) if isinstance(part.X, dict) else [part.dataset.X]
        for X in views + ([] if (weights := part.dataset.weights) is None else [weights[:, None]]):
            values = sample.data if sparse.issparse(sample := _sample(X)) else sample
            digest.update(repr(X.shape).encode() + np.asarray(values, np.float64).tobytes())
    return digest.hexdigest()[:16]


def _dominance(findings: Findings) -> list[str]:
    model, dataset = findings.model, findings.part.dataset
    is_at_risk = algorithm_of(model).has_units and takes_features(model) and not findings.scaler
    if not (is_at_risk and findings.is_fitted) or sparse.issparse(dataset.X):
        return []
    variances = np.var(_sample(dataset.X), axis=0, dtype=np.float64)
    if len(variances) < 2 or not variances.max() > _DOMINANT_SHARE * variances.sum():
        return []
    share = np.floor(1000 * variances.max() / variances.sum()) / 1000  # Never up, to 100%.
    return [
        f"column {dataset.columns[variances.argmax()]} holds "
        f"{share:.1%} of the variance, and so dominates distances; "
        "consider --standardize"
    ]


def _agreement(findings: Findings) -> dict[str, float] | None:
    classes, labels = findings.part.dataset.classes, findings.labels
    if classes is None or labels is None:
        return None
    if is_classifier(findings.model):
        is_alike = classes.dtype.kind in "iu" and labels.dtype.kind in "iuf"
        is_right = classes == labels if is_alike else classes.astype(str) == labels.astype(str)
        return {"accuracy": float(is_right.mean())}
    from sklearn import metrics

    codes = np.unique(classes, return_inverse=True)[1]
    return {
        "adjusted_rand": metrics.adjusted_rand_score(codes, labels),
        "normalized_mutual_information": metrics.normalized_mutual_info_score(codes, labels),
    }


def _describe_table(findings: Findings) -> dict[str, Any]:
    dataset, labels = findings.part.dataset, findings.labels
    n_used = dataset.n_rows if dataset.is_used is None else int(dataset.is_used.sum())
    sizes = None if labels is None else findings.cluster_sizes().tolist()
    views = findings.part.X.values() if dataset.X is None else [dataset.X]
    return {
        "shape": [n_used, sum(X.shape[1] for X in views)],
        "rows_dropped": dataset.n_rows - n_used,
        "columns": dataset.columns,
        "left_out": dataset.left_out,
        "notes": dataset.notes + _dominance(findings),
        "n_clusters": sizes and len(sizes),
        "cluster_sizes": sizes,
        "noise": sizes and n_used - sum(sizes),
        "agreement": _agreement(findings),
    }


def describe_rows(every: list[Findings], source: str) -> dict[str, Any]:
    facts = {"input": source, "standardized": every[0].scaler is not None}
    if every[0].part.task is None:
        return facts | _describe_table(every[0])
    tasks = [{"task": findings.part.task, **_describe_table(findings)} for findings in every]
    return facts | {"n_clusters": None, "tasks": tasks}


def describe_fit(model: Any) -> dict[str, Any]:
    objective = objective_of(model)
    parameters = {k: v for k, v in model.get_params().items() if k not in ("n_jobs", "verbose")}
    found = "cutoff_", "bandwidth_", "radius_", "n_neighbors_"
    return {
        "algorithm": algorithm_of(model).name,
        "parameters": parameters,
        "seed": parameters.get("random_state"),
        "settled": {name[:-1]: getattr(model, name) for name in found if hasattr(model, name)},
        "objective": objective and dict(zip(("name", "value"), objective, strict=True)),
        "n_iter": getattr(model, "n_iter_", None),
        "converged": getattr(model, "converged_", None),
    }


def _plain(value: Any) -> Any:
    """As strict JSON, which has no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_report(report: dict[str, Any], path: Path) -> None:
    with open_output(path) as file:
        file.write(json.dumps(_plain(report), indent=2, default=repr).encode() + b"\n")


def _table_lines(
    facts: dict[str, Any], name: str, is_classified: bool
) -> Iterator[tuple[str, Any]]:
    (n, d), columns, sizes = facts["shape"], facts["columns"], facts["cluster_sizes"]
    yield "task" if "task" in facts else "data", f"{name}, {n} rows x {d} columns"
    if facts["rows_dropped"]:
        yield "dropped", f"{facts['rows_dropped']} rows with missing values"
    if columns != [str(i) for i in range(1, d + 1)] or facts["left_out"]:
        yield "views" if "task" in facts else "columns", listing(columns)
    if facts["left_out"]:
        yield "unused", listing([f"{column} ({why})" for column, why in facts["left_out"].items()])
    for note in facts["notes"]:
        yield "note", note
    if sizes:
        yield "classes" if is_classified else "clusters", len(sizes)
        span = f"{min(sizes)} to {max(sizes)}, median {np.median(sizes):.0f}"
        yield "sizes", span if len(sizes) > _MOST_SIZES_LISTED else " ".join(map(str, sizes))
    if facts["noise"]:
        yield "noise", f"{facts['noise']} rows"
    if scores := facts["agreement"]:
        yield "agreement", ", ".join(f"{k.replace('_', ' ')} {v:.4f}" for k, v in scores.items())


def _fit_lines(report: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in report["settled"].items():
        if value is not None:
            yield name, " ".join(f"{number:.8g}" for number in np.ravel(value))
    if objective := report["objective"]:
        yield objective["name"], f"{objective['value']:.8g}"
    if report.get("silhouette") is not None:
        yield "silhouette", f"{report['silhouette']:.4f}"
    if report["n_iter"] is not None:
        state = "converged" if report["converged"] else "not converged"
        yield "iterations", f"{report['n_iter']} ({state})"
    if isinstance(n_starts := report["parameters"].get("n_init"), int) and n_starts > 1:
        yield "starts", n_starts
    if report["seed"] is not None:
        yield "seed", report["seed"]


def print_summary(report: dict[str, Any], model: Any, meter: Meter, stage: str) -> None:
    for facts in report.get("tasks", [report]):
        print_facts(_table_lines(facts, facts.get("task", report["input"]), is_classifier(model)))
    if report["standardized"]:
        print_facts([("scale", "standardized")])
    if "parameters" in report:
        print_facts(_fit_lines(report))
    seconds, machine = meter.seconds, meter.describe()
    compiling = f"plus {seconds['compile']:.2f} s to compile or load kernels"
    print_facts(
        [
            ("time", f"{seconds[stage]:.3f} s, {compiling}"),
            ("machine", f"{machine['vectors']}, threads: {machine['threads']} ({machine['why']})"),
            *[("ranks", machine["ranks"])] * (machine["ranks"] > 1),
        ]
    )
