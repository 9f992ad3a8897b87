"""Running a fit from the command line."""

import os
import secrets
import time
from pathlib import Path

import numpy as np
from numba.core import event

from .._engine.files import open_atomically
from .._engine.target import TARGET
from .._engine.threads import choose_threads
from .._kmeans.estimator import KMeans
from .sources import read_source

_MOST_SIZES_LISTED = 20


def _check_output(path: Path, source: str) -> Path:
    """The file to write, refused before the fit rather than after it."""
    if path.suffix.lower() != ".npy":
        raise ValueError(f"--labels must name a .npy file; got {str(path)!r}.")
    target = Path(os.path.realpath(path))
    if target.is_dir() or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(f"--labels: cannot write {path}; it must be a file in a writable folder.")
    if target.exists() and os.path.exists(source) and target.samefile(source):
        raise ValueError(f"--labels would overwrite the input, {source}.")
    return target


def _describe_sizes(model: KMeans) -> str:
    sizes = np.bincount(model.labels_, minlength=model.n_clusters)
    if len(sizes) <= _MOST_SIZES_LISTED:
        return " ".join(map(str, sizes))
    return f"{sizes.min()} to {sizes.max()}, median {np.median(sizes):.0f}"


def fit_and_report(model: KMeans, source: str, labels_path: Path | None) -> None:
    output = None if labels_path is None else _check_output(labels_path, source)
    X = read_source(source)
    if model.random_state is None:  # Chosen here so that the summary can say how to repeat the run.
        model.random_state = secrets.randbits(32)

    compiling: list[float] = []
    started = time.perf_counter()
    with event.install_timer("numba:compiler_lock", compiling.append):
        model.fit(X)
    seconds = time.perf_counter() - started - sum(compiling)

    threads = choose_threads(model.n_jobs)
    summary = {
        "data": f"{source}, {X.shape[0]} rows x {X.shape[1]} columns",
        "clusters": model.n_clusters,
        "sizes": _describe_sizes(model),
        "inertia": f"{model.inertia_:.8g}",
        "iterations": f"{model.n_iter_} ({'converged' if model.converged_ else 'not converged'})",
        "seed": model.random_state,
        "time": f"{seconds:.3f} s, plus {sum(compiling):.2f} s to compile or load kernels",
        "machine": f"{TARGET.name}, threads: {threads.number} ({threads.origin})",
    }
    for name, value in summary.items():
        print(f"{name:<11}{value}")
    if output is not None:
        with open_atomically(output) as file:
            np.save(file, model.labels_)
