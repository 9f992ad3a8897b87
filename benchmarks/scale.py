"""Beyond memory and across ranks: `python -m benchmarks.scale FOLDER [--gigabytes 8]`.

FOLDER holds the data for the length of the run. Exits with 1 if a target is missed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_WIDTH, _N_BLOBS, _SLAB_ROWS = 64, 256, 1 << 17
_CAP_BYTES, _MOST_SLOWDOWN, _LEAST_SPEEDUP = 10**9, 1.5, 1.7
_STREAMED = {"KMeans": {"n_clusters": 256}, "GaussianMixture": {"n_components": 16, "max_iter": 3}}
# The share of the rows that each takes, and its parameters. The work does not vary with the ranks.
_SHARED = {
    "KMeans": (1 / 16, {"n_clusters": 256, "tol": 0, "max_iter": 20}),
    "FuzzyCMeans": (1 / 32, {"n_clusters": 32, "m": 1.2, "tol": 0, "max_iter": 20}),
    "GaussianMixture": (1 / 32, {"n_components": 16, "tol": 0, "max_iter": 10}),
    "DensityPeaks": (1 / 1000, {"n_clusters": 16}),
    "SubtractiveClustering": (1 / 600, {"n_clusters": 16}),
}


def write_blobs(path: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 2, (_N_BLOBS, _WIDTH)).astype(np.float32)
    X = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, _WIDTH))
    for slab in np.array_split(X, 1 + n_rows // _SLAB_ROWS):
        slab[:] = centers[rng.integers(_N_BLOBS, size=len(slab))]
        slab += rng.standard_normal(slab.shape, np.float32)
    X.flush()


def timed_fit(name: str, path: str, how: str) -> dict[str, Any] | None:
    """In a process of its own. `how` is "memory", "capped" or "ranks"."""
    if how == "capped":  # The pages of a mapped file do not count, since they can be dropped.
        resource.setrlimit(resource.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))
    import fastcluster_nb as fc

    X, keywords, parameters = np.load(path, mmap_mode="r"), {}, _STREAMED.get(name, {})
    if how == "ranks":
        from mpi4py import MPI

        (share, parameters), comm = _SHARED[name], MPI.COMM_WORLD
        X = np.array_split(X[: max(1000, int(share * len(X)))], comm.size)[comm.rank]
        keywords, parameters = {"comm": comm}, parameters | {"n_jobs": 1}
    X = X if how == "capped" else np.array(X)
    model = getattr(fc, name)(**parameters)
    model.set_params(**dict.fromkeys({"random_state"} & model.get_params().keys(), 0))
    warnings.simplefilter("ignore")
    model.fit(X if keywords else X[:20_000], **keywords)  # Loads the kernels.
    started = time.perf_counter()
    model.fit(X, **keywords)
    seconds = time.perf_counter() - started
    if keywords and comm.rank:
        return None
    return {"seconds": seconds, "labels": zlib.crc32(model.labels_)}


def unit_costs() -> None:
    """What the cost model of docs/hpc.md stands on: one thread, 128 float32 features, k = 1024."""
    import fastcluster_nb as fc

    X, k = np.random.default_rng(0).standard_normal((400_000, 128), np.float32), 1024

    def seconds(call: Callable[[], Any]) -> float:
        return min(timeit.repeat(call, number=1, repeat=2))

    def lloyd(n_iter: int) -> float:
        model = fc.KMeans(k, init=X[:k], max_iter=n_iter, algorithm="lloyd", n_jobs=1)
        return seconds(lambda: model.fit(X))

    seeding = seconds(lambda: fc.kmeans_plusplus(X, 64, n_local_trials=8, n_jobs=1)) / 63
    step = (lloyd(3) - lloyd(1)) / 2
    print(
        f"For each row: {1e9 * step / len(X):.0f} ns a step, {1e9 * seeding / len(X):.0f} ns a seed"
    )


def exchange_cost() -> None:
    """Under `mpiexec`."""
    from mpi4py import MPI

    from fastcluster_nb._engine.mpi import joined

    with joined(MPI.COMM_WORLD) as ranks:
        value, repeats = np.zeros(1), 2000
        seconds = timeit.timeit(lambda: ranks.gather(value), number=repeats) / repeats
    if ranks.rank == 0:
        print(f"An exchange: {1e6 * seconds:.0f} microseconds")


def _run(code: str, *arguments: str, n_ranks: int) -> str:
    launcher = [str(Path(sys.executable).with_name("mpiexec")), "-n", str(n_ranks)] * (n_ranks > 0)
    words = [*launcher, sys.executable, "-c", f"from {__spec__.name} import *; {code}", *arguments]
    return subprocess.check_output(words, text=True)


def _launch(name: str, path: Path, how: str, n_ranks: int = 0) -> dict[str, Any]:
    code = "found = timed_fit(*sys.argv[1:]); found and print(json.dumps(found))"
    return json.loads(_run(code, name, str(path), how, n_ranks=n_ranks))


def _compare_streams(name: str, path: Path) -> bool:
    held, capped = _launch(name, path, "memory"), _launch(name, path, "capped")
    ratio, is_same = capped["seconds"] / held["seconds"], held["labels"] == capped["labels"]
    if not is_same:
        raise AssertionError(f"{name} gives other labels under the cap.")
    print(
        f"{name}: {held['seconds']:.1f} s in memory, {capped['seconds']:.1f} s mapped under 1 GB, "
        f"{ratio:.2f}x (limit {_MOST_SLOWDOWN}x)",
        flush=True,
    )
    return ratio <= _MOST_SLOWDOWN


def _compare_ranks(name: str, path: Path) -> bool:
    one, two = (_launch(name, path, "ranks", n_ranks)["seconds"] for n_ranks in (1, 2))
    print(
        f"{name}: {one:.2f} s on one rank, {two:.2f} s on two, {one / two:.2f}x "
        f"(target {_LEAST_SPEEDUP}x)",
        flush=True,
    )
    return one >= _LEAST_SPEEDUP * two


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigabytes", type=float, default=8, help="less than 8 judges no target")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        write_blobs(path := Path(folder, "X.npy"), int(options.gigabytes * 1e9 / (4 * _WIDTH)))
        outcomes = [_compare_streams(name, path) for name in _STREAMED]
        outcomes += [_compare_ranks(name, path) for name in _SHARED]
    print(_run("exchange_cost()", n_ranks=2), end="")
    if options.gigabytes >= 8:
        unit_costs()
    return int(options.gigabytes >= 8 and not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
