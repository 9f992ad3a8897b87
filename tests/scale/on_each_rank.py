"""The program that `test_mpi` launches."""

import contextlib
import io
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import fastcluster_nb as fc
from fastcluster_nb._base.parameters import check_n_jobs
from fastcluster_nb._cli.main import run
from fastcluster_nb._engine.mpi import joined

from ..helpers import blobs, some_rows

X = blobs(3000, 3, 6, spread=3)
CUTS = {1: [], 2: [1900], 3: [0, 2100]}
MODELS = {
    "seeded": lambda: fc.KMeans(9, random_state=0),
    "repair": lambda: fc.KMeans(8, init=np.repeat(some_rows(X, 4), 2, axis=0)),
    "sliced sums": lambda: fc.KMeans(601, init=X[:601], max_iter=3),
    "fuzzy": lambda: fc.FuzzyCMeans(4, random_state=0),
    "mixture": lambda: fc.GaussianMixture(4, random_state=0),
    "peaks": lambda: fc.DensityPeaks(4),
    "subtractive": fc.SubtractiveClustering,
}


class Dying:
    """A source that fails in the middle of a fit."""

    shape, dtype, n_reads = (400_000, 3), X.dtype, 0

    def __getitem__(self, rows):
        self.n_reads += 1
        if self.n_reads > 60:
            raise ZeroDivisionError("the disk is gone")
        return np.resize(X, (len(range(self.shape[0])[rows]), 3))


# The arguments of the last rank, and what all ranks should be told.
FAILURES = {
    "value": ((8, X * np.nan), "NaN at row 0"),
    "form": ((8, "text"), "Invalid X"),
    "parameter": ((-1, X), "n_clusters"),
    "width": ((8, X[:, :2]), "differ in the number of features"),
    "reading": ((8, Dying()), "the disk is gone"),
}
_SEEDED = "--n-clusters 4 --random-state 0"
COMMANDS = {
    "kmeans": f"kmeans X.parquet {_SEEDED} --drop-missing --keep id --class-column kind --scores "
    "--labels kmeans.csv --report report.json --plot plot.png --checkpoint fit.ckpt",
    "gmm": "gmm X.npy --n-components 3 --random-state 0 --n-init 1 --standardize --scores "
    "--labels gmm.csv --centers centers.csv --report gmm.json",
    "peaks": "density-peaks X.parquet --drop-missing --center-indices 5,2990 --scores "
    "--labels peaks.csv --model peaks.npz",
    "few": "kmeans few.npy --n-clusters 2 --random-state 0 --standardize --labels few.csv",
    "spoilt": "kmeans spoilt.npy --labels never.csv",
    "malformed": "kmeans X.npy --no-such-flag",
}


def write_inputs(folder):
    np.save(folder / "X.npy", X)
    np.save(folder / "few.npy", X[:2])
    np.save(folder / "spoilt.npy", np.vstack([X[:-1], [np.nan] * 3]))
    table = pd.DataFrame(X, columns=list("abc"))
    table["id"], table["kind"] = [f"{i:05}" for i in range(len(X))], np.where(X[:, 0] > 0, "u", "v")
    table.loc[3, "b"] = None
    table.to_parquet(folder / "X.parquet", row_group_size=700)


def run_commands(flags):
    found = {}
    for name, line in COMMANDS.items():
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                code = run(["fit", *line.split(), "--quiet", *flags])
            except SystemExit as stop:
                code = stop.code
        found[name] = code, out.getvalue(), err.getvalue()
    return found


def run_failures(comm):
    found, is_last = {}, comm.rank == comm.size - 1
    os.environ["FASTCLUSTER_NB_MEMORY"] = "30M"
    for name, (arguments, _) in FAILURES.items():
        k, rows = arguments if is_last else (8, X)
        try:
            fc.KMeans(k).fit(rows, comm=comm)
        except Exception as error:
            found[name] = str(error)
    del os.environ["FASTCLUSTER_NB_MEMORY"]
    return found


def main(folder):
    from mpi4py import MPI

    os.chdir(folder)
    world = MPI.COMM_WORLD
    own = np.split(X, CUTS[world.size])[world.rank]
    with joined(world):
        found = {"threads": check_n_jobs(None)}
    found["failures"] = run_failures(world)  # First, to show that the communicator survives them.
    found["fits"] = {name: make().fit(own, comm=world) for name, make in MODELS.items()}
    found["commands"] = run_commands(["--mpi"])
    Path(f"{world.rank}.pickle").write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
