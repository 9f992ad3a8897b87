"""What a new process pays, with an empty cache and a full one: `python -m benchmarks.startup`.

Exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

MOST_FIRST_FIT_SECONDS, MOST_PROCESS_RATIO = 10.0, 1.5

_SCRIPT = """
import sys, time
import numpy as np
from {module} import KMeans
X = np.random.default_rng(0).standard_normal(({n_rows}, 8))
if "numba" in sys.modules:
    from numba.core import event
    event.register("numba:compile", compiles := event.RecordingListener())
started = time.perf_counter()
KMeans({k}, random_state=0, max_iter=20).fit(X)
print(time.perf_counter() - started, len(compiles.buffer) // 2 if "numba" in sys.modules else 0)
"""
# Large enough to use every kernel of a fit, and the thread pool.
_LARGE, _SMALL = {"n_rows": 50_000, "k": 128}, {"n_rows": 1000, "k": 5}


class Run(NamedTuple):
    process_seconds: float
    fit_seconds: float
    n_compiled: int


def _environment(folder: str) -> dict[str, str]:
    # Byte code is kept too, as it is for users, but outside the environment.
    caches = {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
    return os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}


def _run(module: str, size: dict[str, int], folder: str) -> Run:
    command = [sys.executable, "-c", _SCRIPT.format(module=module, **size)]
    started = time.perf_counter()
    fit_seconds, n_compiled = subprocess.check_output(command, env=_environment(folder)).split()
    return Run(time.perf_counter() - started, float(fit_seconds), int(n_compiled))


def first_and_second_fit(folder: str) -> tuple[Run, Run]:
    """One large fit in each of two processes, starting with `folder` empty."""
    warm_up = "import numba; numba.njit(parallel=True)(lambda: 0)()"  # Numba's own byte code.
    subprocess.run(
        [sys.executable, "-c", warm_up], env=_environment(folder), check=True, capture_output=True
    )
    return _run("fastcluster_nb", _LARGE, folder), _run("fastcluster_nb", _LARGE, folder)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        first, second = first_and_second_fit(folder)
        ours, theirs = (
            min(_run(module, _SMALL, folder).process_seconds for _ in range(6))
            for module in ("fastcluster_nb", "sklearn.cluster")
        )
    print(f"first fit ever: {first.fit_seconds:.1f} s (limit {MOST_FIRST_FIT_SECONDS:.0f} s)")
    print(f"second process: {second.fit_seconds:.2f} s, {second.n_compiled} functions compiled")
    print(
        f"import and fit 1000 rows: {ours:.2f} s, {ours / theirs:.2f}x scikit-learn's "
        f"{theirs:.2f} s (limit {MOST_PROCESS_RATIO}x)"
    )
    is_met = first.fit_seconds <= MOST_FIRST_FIT_SECONDS and ours <= MOST_PROCESS_RATIO * theirs
    return int(not is_met or second.n_compiled > 0)


if __name__ == "__main__":
    sys.exit(main())
