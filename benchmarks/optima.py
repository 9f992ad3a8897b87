"""How often KMedoids finds the known optima of p-median instances: `python -m benchmarks.optima`.

Exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import fastcluster_nb as fc

N_INSTANCES, N_INIT, N_SEEDS = 40, 100, 5
LEAST_SOLVED, MOST_MEAN_GAP = 30, 0.0005


def _gaps(path: Path, init: str) -> list[float]:
    with np.load(path) as archive:
        matrix, k, optimum = archive["X"], int(archive["k"]), float(archive["optimum"])
    models = (
        fc.KMedoids(k, "precomputed", init=init, n_init=N_INIT, random_state=s)
        for s in range(N_SEEDS)
    )
    return [model.fit(matrix).inertia_ / optimum - 1 for model in models]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds pmed1.npz and so on, with X, k and optimum"
    )
    parser.add_argument("--init", default="auto")
    options = parser.parse_args()
    paths = [options.folder / f"pmed{number}.npz" for number in range(1, N_INSTANCES + 1)]
    if absent := [path for path in paths if not path.is_file()]:
        parser.error(f"{absent[0]} is missing")
    gaps = np.array([_gaps(path, options.init) for path in paths])
    solved = (gaps == 0).sum(axis=0)
    print(f"optimal, by seed: {solved.tolist()}, mean {solved.mean():.1f} (target {LEAST_SOLVED})")
    print(f"mean gap {gaps.mean():.4%} (limit {MOST_MEAN_GAP:.2%}), least {gaps.min():.4%}")
    return int(solved.mean() < LEAST_SOLVED or gaps.mean() >= MOST_MEAN_GAP or gaps.min() < 0)


if __name__ == "__main__":
    sys.exit(main())
