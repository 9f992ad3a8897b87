"""How many clusters density peaks finds by itself: `python -m benchmarks.counting FILE ...`.

Each FILE is an .npz with rows X and their true clusters y, which is negative for noise.
"""

import argparse
from pathlib import Path

import numpy as np

import fastcluster_nb as fc

_KERNELS = "gaussian", "cutoff", "knn"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    files, n_right = parser.parse_args().files, np.zeros(len(_KERNELS), int)
    print(f"{'':<20}", *(f"{name:>9}" for name in ("true", *_KERNELS)))
    for path in files:
        with np.load(path) as archive:
            X, y = archive["X"], archive["y"]
        true = len(np.unique(y[y >= 0]))
        found = [fc.DensityPeaks(kernel=kernel).fit(X).n_clusters_ for kernel in _KERNELS]
        n_right += np.equal(found, true)
        print(f"{path.stem:<20}", *(f"{count:>9}" for count in (true, *found)))
    print(f"{'right':<20}", *(f"{count:>9}" for count in (len(files), *n_right)))


if __name__ == "__main__":
    main()
