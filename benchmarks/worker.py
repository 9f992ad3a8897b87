"""A long-lived process that measures one commit on request, and the handle that drives it."""

import contextlib
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from .measure import run_watched, seconds_of
from .revisions import ROOT
from .tracked import Job, prepare

# Noise only adds time, so a sample is the best of a few calls.
_REPEATS, _LEAST_SECONDS, _MOST_SECONDS = 3, 0.05, 0.5
_SETTLING_SECONDS = 0.02


class CallError(Exception):
    """The commit lacks the call, or the call raised, or it ended the process."""


class Worker:
    """Runs the package and the benchmarks that are in `folder`, in a process started on demand."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: subprocess.Popen[str] | None = None

    def load(self, name: str) -> float | None:
        """Prepares a benchmark and runs it once. Gives its objective, if it has one."""
        return self._ask(name)

    def sample(self) -> tuple[float, float]:
        """The seconds and extra bytes of the benchmark that was loaded last."""
        return tuple(self._ask(None))

    def close(self) -> None:
        if process := self._process:
            self._process = None
            try:  # The end of its input ends it, and lets it remove its temporary files.
                process.communicate(timeout=5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()

    def _start(self) -> subprocess.Popen[str]:
        # Kernels are filed under a hash of the source, so all commits can share one cache.
        cache = os.path.abspath(os.environ.get("NUMBA_CACHE_DIR") or ROOT / ".asv" / "kernels")
        # By the environment, so that the benchmarks of the command run this commit too.
        settings = {"PYTHONPATH": str(self._folder), "NUMBA_CACHE_DIR": cache}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            text=True,
        )

    def _ask(self, request: str | None) -> Any:
        process = self._process = self._process or self._start()
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            self.close()
            raise CallError(f"the process ended with status {process.returncode}")
        value, error = json.loads(line)
        if error:
            raise CallError(error)
        return value


def _sample(job: Job) -> tuple[float, float]:
    time.sleep(_SETTLING_SECONDS)  # The other worker's threads spin for a while.
    _, seconds, extra_bytes = run_watched(job.call)
    times, spent = [seconds], seconds
    while spent < (_MOST_SECONDS if len(times) < _REPEATS else _LEAST_SECONDS):
        times.append(seconds_of(job.call))
        spent += times[-1]
    return min(times), extra_bytes


def _warm_up(job: Job) -> float | None:
    result = job.call()
    return float(job.objective(result)) if job.objective else None


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a benchmark prints must not pass for a reply.
    warnings.simplefilter("ignore")
    job = None
    for name in map(json.loads, sys.stdin):
        try:
            if name:
                job = None  # Frees the last one's data first.
                job = prepare(name)
            reply = _warm_up(job) if name else _sample(job), None
        except Exception as error:
            reply = None, f"{type(error).__name__}: {error}".splitlines()[0]
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
