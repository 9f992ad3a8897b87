"""How near `KMeans(refine=True)` comes to known optima: `python -m benchmarks.refinement FOLDER`.

Exits with 1 if a target is missed.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

import fastcluster_nb as fc

LABELLED = "s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2"
N_SEEDS, LEAST_FOUND, FOUND_WITHIN = 20, 19, 0.001
N_SEEDS_FOR_GAPS, MOST_MEAN_GAP = 3, 0.005


def _inertias(X: np.ndarray, k: int, n_seeds: int, refine: bool) -> np.ndarray:
    models = (fc.KMeans(k, refine=refine, random_state=seed) for seed in range(n_seeds))
    return np.array([model.fit(X).inertia_ for model in models])


def _count_found(path: Path, refine: bool) -> int:
    """The seeds that do as well as Lloyd's algorithm from the means of the true clusters."""
    with np.load(path) as archive:
        X, truth = archive["X"].astype(float), archive["y"]
    means = np.array([X[truth == label].mean(axis=0) for label in np.unique(truth)])
    goal = fc.KMeans(len(means), init=means, tol=0).fit(X).inertia_ * (1 + FOUND_WITHIN)
    return int(np.sum(_inertias(X, len(means), N_SEEDS, refine) <= goal))


def _gaps(folder: Path, refine: bool) -> np.ndarray:
    gaps = []
    for entry in json.loads((folder / "best_known.json").read_bytes())["kmeans"]:
        if (path := folder / f"{entry['data']}.npz").is_file():
            with np.load(path) as archive:
                X = archive["X"].astype(float)
            gaps.append(_inertias(X, entry["k"], N_SEEDS_FOR_GAPS, refine) / entry["sse"] - 1)
    return np.array(gaps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds best_known.json, s1.npz and so on")
    parser.add_argument("--plain", action="store_true", help="without refinement, to compare")
    options = parser.parse_args()
    paths = [options.folder / f"{name}.npz" for name in LABELLED]
    if absent := [p for p in [*paths, options.folder / "best_known.json"] if not p.is_file()]:
        parser.error(f"{absent[0]} is missing")
    found = {path.stem: _count_found(path, not options.plain) for path in paths}
    print(f"every true cluster found, of {N_SEEDS} seeds: {found} (target {LEAST_FOUND})")
    gaps = _gaps(options.folder, not options.plain)
    print(
        f"mean gap to {len(gaps)} best known values: {gaps.mean():.2%} "
        f"(limit {MOST_MEAN_GAP:.1%}); {np.maximum(gaps, 0).mean():.2%} if beating one counts as 0"
    )
    return int(min(found.values()) < LEAST_FOUND or gaps.mean() > MOST_MEAN_GAP)


if __name__ == "__main__":
    sys.exit(main())
