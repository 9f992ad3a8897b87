"""What a new process pays, with an empty cache and a full one: `python -m benchmarks.startup`.

Exits with 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

MOST_PROCESS_RATIO = 1.5
# Estimator, rows, features and clusters: enough to use every kernel of a fit, and the thread pool.
FIRST_FITS = {
    "KMeans": ("KMeans", 50_000, 8, 128),
    "KMeans, wide": ("KMeans", 20_000, 100, 256),
    "MiniBatchKMeans": ("MiniBatchKMeans", 50_000, 8, 128),
    "BisectingKMeans": ("BisectingKMeans", 50_000, 8, 128),
    "FuzzyCMeans": ("FuzzyCMeans", 50_000, 8, 128),
    "GaussianMixture": ("GaussianMixture", 20_000, 100, 128),
    "LVQ": ("LVQ", 40_000, 100, 256),
    "DensityPeaks": ("DensityPeaks", 20_000, 2, 20),
    "SubtractiveClustering": ("SubtractiveClustering", 20_000, 8, 20),
    "MountainClustering": ("MountainClustering", 20_000, 3, 5),
    "MeanShift": ("MeanShift", 5000, 2, 0),
    "LocallyLinearEmbedding": ("LocallyLinearEmbedding", 5000, 40, 12),
    "LaplacianEigenmaps": ("LaplacianEigenmaps", 20_000, 40, 2),
    "SpectralClustering": ("SpectralClustering", 20_000, 40, 20),
    "MultiTaskMultiViewClustering": ("MultiTaskMultiViewClustering", 10_000, 40, 20),
    "KMedoids": ("KMedoids", 12_000, 8, 20),
}
_SMALL = "KMeans", 1000, 8, 5

_SCRIPT = """
import sys, time
import numpy as np
from {module} import {estimator}
X = np.random.default_rng(0).standard_normal(({n_rows}, {d}))
if "numba" in sys.modules:
    from numba.core import event
    event.register("numba:compile", compiles := event.RecordingListener())
model = {estimator}(*[{k}] if {k} else [])
settings = {{"random_state": 0, "max_iter": 20}}
model.set_params(**{{name: settings[name] for name in settings.keys() & model.get_params()}})
started = time.perf_counter()
model.fit({{"only": X}} if "View" in "{estimator}" else X, X[:, 0] > 0)
print(time.perf_counter() - started, len(compiles.buffer) // 2 if "numba" in sys.modules else 0)
"""


class Run(NamedTuple):
    process_seconds: float
    fit_seconds: float
    n_compiled: int


def _environment(folder: str) -> dict[str, str]:
    # Byte code is kept too, as it is for users, but outside the environment.
    caches = {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
    return os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}


def _run(module: str, fit: tuple[str, int, int, int], folder: str) -> Run:
    fields = dict(zip(("estimator", "n_rows", "d", "k"), fit, strict=True))
    command = [sys.executable, "-W", "ignore", "-c", _SCRIPT.format(module=module, **fields)]
    started = time.perf_counter()
    fit_seconds, n_compiled = subprocess.check_output(command, env=_environment(folder)).split()
    return Run(time.perf_counter() - started, float(fit_seconds), int(n_compiled))


def first_and_second_fit(name: str, folder: str) -> tuple[Run, Run]:
    """One large fit in each of two processes, starting with `folder` empty."""
    warm_up = "import numba; numba.njit(parallel=True)(lambda: 0)()"  # Numba's own byte code.
    subprocess.run(
        [sys.executable, "-c", warm_up], env=_environment(folder), check=True, capture_output=True
    )
    arguments = "fastcluster_nb", FIRST_FITS[name], folder
    return _run(*arguments), _run(*arguments)


def main() -> int:
    is_met = True
    for name, (estimator, *_) in FIRST_FITS.items():
        limit = 10 if estimator == "KMeans" else 15
        with tempfile.TemporaryDirectory() as folder:
            first, second = first_and_second_fit(name, folder)
        print(f"{name}, first fit ever: {first.fit_seconds:.1f} s (limit {limit:.0f} s)")
        print(f"second process: {second.fit_seconds:.2f} s, {second.n_compiled} functions compiled")
        is_met &= first.fit_seconds <= limit and second.n_compiled == 0
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = (
            min(_run(module, _SMALL, folder).process_seconds for _ in range(6))
            for module in ("fastcluster_nb", "sklearn.cluster")
        )
    print(
        f"import and fit 1000 rows: {ours:.2f} s, {ours / theirs:.2f}x scikit-learn's "
        f"{theirs:.2f} s (limit {MOST_PROCESS_RATIO}x)"
    )
    return int(not is_met or ours > MOST_PROCESS_RATIO * theirs)


if __name__ == "__main__":
    sys.exit(main())
