"""The program that kills a command at random moments. It forks, which spares starting Python."""

import contextlib
import io
import json
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

import fastcluster_nb as fc
from fastcluster_nb._cli.main import run
from fastcluster_nb._models.checkpoints import read_checkpoint

from ..helpers import blobs

N_KILLS = 20
LINE = (
    "fit kmeans ../X.npy --n-clusters 12 --n-init 2 --max-iter 15 --random-state 0 --threads 1 "
    "--checkpoint fit.ckpt --checkpoint-every 0 --labels labels.csv --model model.npz "
    "--centers centers.csv --report report.json"
)
READERS = {
    "labels.csv": Path.read_bytes,
    "centers.csv": Path.read_bytes,
    "model.npz": lambda path: fc.load(path).cluster_centers_.tobytes(),
    "report.json": lambda path: json.loads(path.read_text())["objective"],
}


def run_quietly():
    with contextlib.redirect_stdout(io.StringIO()):
        assert run(LINE.split()) == 0


def outputs():
    return {name: read(Path(name)) for name, read in READERS.items() if Path(name).exists()}


def run_and_kill(folder, seconds):
    """Whether it was killed before it had ended."""
    folder.mkdir()
    os.chdir(folder)
    child = multiprocessing.get_context("fork").Process(target=run_quietly)
    child.start()
    child.join(seconds)
    child.kill()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


def main(home):
    np.save(home / "X.npy", blobs(3000, 3, 30))
    (home / "first").mkdir()
    os.chdir(home / "first")
    run_quietly()
    expected, started = outputs(), time.perf_counter()
    assert len(expected) == len(READERS)
    run_and_kill(home / "timed", None)
    seconds, rng, n_kills, n_resumed = time.perf_counter() - started, np.random.default_rng(0), 0, 0
    for attempt in range(10 * N_KILLS):
        if not run_and_kill(home / str(attempt), rng.uniform(0, seconds)):
            seconds *= 0.9
            continue
        assert outputs().items() <= expected.items()
        found = read_checkpoint(Path("fit.ckpt"))
        n_kills, n_resumed = n_kills + 1, n_resumed + bool(found and found.entries)
        run_quietly()
        assert outputs() == expected
        if n_kills == N_KILLS:
            break
    print(n_kills, n_resumed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
