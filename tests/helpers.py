"""Data and subprocesses that several test modules need."""

import os
import subprocess
import sys
import textwrap
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, SkipTestWarning
from sklearn.utils.estimator_checks import check_estimator

from benchmarks import naive

ROOT = Path(__file__).parents[1]


def blobs(n, d, n_blobs, dtype=np.float64, spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, spread, (n_blobs, d))
    return (centers[rng.integers(n_blobs, size=n)] + rng.standard_normal((n, d))).astype(dtype)


def some_rows(X, k, seed=1):
    return X[np.random.default_rng(seed).choice(len(X), k, replace=False)]


def column(values, dtype=np.float64):
    return np.array(values, dtype)[:, None]


def is_same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def _bits(value):
    if isinstance(value, list | dict):
        return list(map(_bits, value.values() if isinstance(value, dict) else value))
    if sparse.issparse(value):
        return _bits([value.data, value.indices, value.indptr])
    return np.asarray(value).tobytes()


def fitted_bits(model):
    return {name: _bits(value) for name, value in vars(model).items() if name.endswith("_")}


def start_python(*arguments, cwd=ROOT, **variables):
    """Python in a new process. A variable set to None is removed from its environment."""
    environment = {name: str(v) for name, v in (os.environ | variables).items() if v is not None}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=environment, text=True, **pipes
    )


def finish(process, timeout=600):
    """The exit code, stdout and stderr."""
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return process.returncode, out, err


def output_of(process):
    code, out, err = finish(process)
    assert code == 0, out + err
    return out.strip()


def run_script(script, **options):
    return output_of(start_python("-c", textwrap.dedent(script), **options))


def peak_bytes(call):
    call()  # Compiles.
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def joint_log_densities(model, X):
    """A mixture's, from its attributes."""
    factors = naive.as_matrices(
        model.precisions_cholesky_, model.covariance_type, *model.means_.shape
    )
    return naive.joint_log_densities(X, model.weights_, model.means_, factors)


def failed_checks(estimator, checks_weights=False):
    """Those of scikit-learn's."""
    random_start = {
        f"check_sample_weight_equivalence_on_{form}_data": "the start is random"
        for form in ("dense", "sparse")
        if not checks_weights
    }
    with warnings.catch_warnings():
        for category in (SkipTestWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", ".*fewer rows than prototypes")
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        results = check_estimator(estimator, expected_failed_checks=random_start, on_fail=None)
    assert len(results) > 40
    return [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]
