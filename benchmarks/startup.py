"""What a new process pays, with an empty cache and a full one: `python -m benchmarks.startup`.

Exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

MOST_FIRST_FIT_SECONDS, MOST_PROCESS_RATIO = {"KMeans": 10.0, "KMedoids": 15.0}, 1.5

_SCRIPT = """
import sys, time
import numpy as np
from {module} import {estimator}
X = np.random.default_rng(0).standard_normal(({n_rows}, 8))
if "numba" in sys.modules:
    from numba.core import event
    event.register("numba:compile", compiles := event.RecordingListener())
started = time.perf_counter()
{estimator}({k}, random_state=0, max_iter=20).fit(X)
print(time.perf_counter() - started, len(compiles.buffer) // 2 if "numba" in sys.modules else 0)
"""
# Large enough to use every kernel of a fit, and the thread pool.
_LARGE = {"KMeans": {"n_rows": 50_000, "k": 128}, "KMedoids": {"n_rows": 12_000, "k": 20}}
_SMALL = {"n_rows": 1000, "k": 5}


class Run(NamedTuple):
    process_seconds: float
    fit_seconds: float
    n_compiled: int


def _environment(folder: str) -> dict[str, str]:
    # Byte code is kept too, as it is for users, but outside the environment.
    caches = {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
    return os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}


def _run(module: str, estimator: str, size: dict[str, int], folder: str) -> Run:
    command = [sys.executable, "-c", _SCRIPT.format(module=module, estimator=estimator, **size)]
    started = time.perf_counter()
    fit_seconds, n_compiled = subprocess.check_output(command, env=_environment(folder)).split()
    return Run(time.perf_counter() - started, float(fit_seconds), int(n_compiled))


def first_and_second_fit(estimator: str, folder: str) -> tuple[Run, Run]:
    """One large fit in each of two processes, starting with `folder` empty."""
    warm_up = "import numba; numba.njit(parallel=True)(lambda: 0)()"  # Numba's own byte code.
    subprocess.run(
        [sys.executable, "-c", warm_up], env=_environment(folder), check=True, capture_output=True
    )
    arguments = "fastcluster_nb", estimator, _LARGE[estimator], folder
    return _run(*arguments), _run(*arguments)


def main() -> int:
    is_met = True
    for estimator, limit in MOST_FIRST_FIT_SECONDS.items():
        with tempfile.TemporaryDirectory() as folder:
            first, second = first_and_second_fit(estimator, folder)
        print(f"{estimator}, first fit ever: {first.fit_seconds:.1f} s (limit {limit:.0f} s)")
        print(f"second process: {second.fit_seconds:.2f} s, {second.n_compiled} functions compiled")
        is_met &= first.fit_seconds <= limit and second.n_compiled == 0
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = (
            min(_run(module, "KMeans", _SMALL, folder).process_seconds for _ in range(6))
            for module in ("fastcluster_nb", "sklearn.cluster")
        )
    print(
        f"import and fit 1000 rows: {ours:.2f} s, {ours / theirs:.2f}x scikit-learn's "
        f"{theirs:.2f} s (limit {MOST_PROCESS_RATIO}x)"
    )
    return int(not is_met or ours > MOST_PROCESS_RATIO * theirs)


if __name__ == "__main__":
    sys.exit(main())
