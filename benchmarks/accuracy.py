"""LVQ's test accuracy by rule, beside that of its start: `python -m benchmarks.accuracy FILE`.

FILE is an .npz with rows X and classes y. Exits with 1 if a rule does not improve on its start.
"""

import argparse
import sys

import numpy as np
from sklearn.model_selection import ShuffleSplit, cross_val_score

import fastcluster_nb as fc


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--per-class", type=int, default=10, help="the number of prototypes")
    options = parser.parse_args()
    with np.load(options.file) as archive:
        X, y = archive["X"], archive["y"]
    splits, improves = ShuffleSplit(5, test_size=0.25, random_state=0), True
    for rule in ("lvq1", "lvq2.1", "lvq3", "glvq", "gmlvq"):
        start, trained = (
            cross_val_score(model, X, y, cv=splits, error_score="raise").mean()
            for effort in ({"max_iter": 0}, {})
            for model in [fc.LVQ(options.per_class, rule, random_state=0, **effort)]
        )
        print(f"{rule:<8}start {start:.4f}  trained {trained:.4f}")
        improves &= trained > start
    return int(not improves)


if __name__ == "__main__":
    sys.exit(main())
