"""Filling the compile cache, by doing what the commands do on made-up data."""

import itertools
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from .._base.parameters import check_choice
from .._distances.catalogue import check_named_metric
from .._engine.cache import cache_folders
from .._engine.sweep import FAILED, QUEUE_SLOTS, _run_parallel
from .._engine.threads import choose_threads
from .._kmeans.base import MeansClusterer
from .._selection.scores import count_parameter, labels_of, sampled_silhouette
from .._selection.search import select_k
from .algorithms import ALGORITHMS, MULTIVIEW, Algorithm
from .findings import Findings, describe_clusters, row_scores
from .inputs import Dataset
from .machine import can_write_in, describe_caches
from .options import Running
from .reading import Part
from .text import print_facts

# Rows, features and clusters. Kernels are chosen by shape: for few rows, for trees, and for tiles.
_SHAPES = (300, 3, 3), (20_000, 2, 128), (20_000, 8, 128), (6000, 100, 256)
_MOST_GRID_FEATURES = 3
_MOST_COSTLY_CLUSTERS = 8  # Where each takes an eigenvector or a covariance matrix.
_MOST_PROCESSES = 16  # Each takes half a gigabyte.


def _exercise(algorithm: Algorithm, model: Any, X: np.ndarray) -> None:
    if algorithm is MULTIVIEW:
        model.fit({"only": X}).predict({"only": X[:99] / 2})
        return
    model.fit(X, X[:, 0] > 0)
    for rows in X, X[:99] / 2, X[:999] / 2:  # Fitted rows, and few and many new ones.
        for method in "predict", "transform":
            if hasattr(model, method):
                getattr(model, method)(rows)
    if "labels" in algorithm.gives:
        dataset = Dataset(X, [], False, 0, {}, None, None, None, None, len(X), [])
        findings = Findings(model, None, Part(dataset, X, {}), labels_of(model, X))
        row_scores(findings), describe_clusters(findings)
        sampled_silhouette(model, X, X[:, 0] > 0)  # The model may have found only one cluster.


def _compile_the_pool() -> None:
    """With no tasks, since a fit would not reach it if this machine has one core."""
    _run_parallel(np.zeros(FAILED + 1, np.int64), np.empty((1, QUEUE_SLOTS), np.int64), 0, 0)


def _make_rows(n: int, d: int, metric: str | None) -> np.ndarray:
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n, d)) + generator.integers(4, size=(n, 1))
    if metric in ("haversine", "great_circle"):  # A latitude and a longitude.
        return X[:, :2] / 10
    return X > 1 if metric in ("hamming", "jaccard") else X


def _make_model(algorithm: Algorithm, metric: str, k: int, **wanted: Any) -> Any:
    """With those of the settings that it has."""
    model = algorithm.make()
    wanted |= {count_parameter(model) or "": k, "max_iter": 20, "refine": True, "random_state": 0}
    if metric == "cosine" or not isinstance(model, MeansClusterer):
        wanted["metric"] = metric
    return model.set_params(**{name: wanted[name] for name in wanted.keys() & model.get_params()})


def _warm_up_one(name: str, dtype: str, metric: str, n_threads: int) -> float:
    algorithm, started = ALGORITHMS[name], time.perf_counter()
    warnings.simplefilter("ignore")
    _compile_the_pool()
    for (n, d, k), n_init in zip(_SHAPES, (10, 1, 1, 1), strict=True):
        if name == "mountain" and d > _MOST_GRID_FEATURES:
            continue
        if name in ("gmm", "spectral", "multiview"):
            k = min(k, _MOST_COSTLY_CLUSTERS)
        model = _make_model(algorithm, metric, k, n_init=n_init, n_jobs=n_threads)
        X = _make_rows(n, d, getattr(model, "metric", None)).astype(dtype)
        _exercise(algorithm, model, X)
        if n_init > 1 and "sample_weight" in algorithm.describe().fit_arguments:
            model.fit(X, X[:, 0] > 0, sample_weight=np.linspace(1, 2, n))
        if n_init > 1 and algorithm.varied:
            select_k(model, X, [k])
    return time.perf_counter() - started


def warm_up(names: list[str], dtypes: list[str], metric: str, running: Running) -> None:
    for name in names:
        check_choice("ALGORITHM", name, tuple(ALGORITHMS))
    for dtype in dtypes:
        check_choice("--dtype", dtype, ("float32", "float64"))
    check_named_metric(metric, None)
    if not any(map(can_write_in, cache_folders())):
        raise ValueError("The compile cache is off or cannot be written; set NUMBA_CACHE_DIR.")
    jobs, n_threads = list(itertools.product(names, dtypes)), choose_threads(running.threads).number
    # The compiler uses one core. Processes share what they compile through the cache.
    n_processes = min(n_threads, len(jobs), _MOST_PROCESSES)
    with ProcessPoolExecutor(n_processes, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(_warm_up_one, *job, metric, n_threads) for job in jobs]
        try:
            for (name, dtype), future in zip(jobs, futures, strict=True):
                print(f"{name}, {dtype}: {future.result():.1f} s", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print_facts(describe_caches())
