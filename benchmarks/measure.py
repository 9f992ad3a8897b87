"""Timing one contender on one case, in a process of its own so that thread pools do not meet."""

import ctypes
import math
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .cases import CASES

_ENOUGH_SECONDS, _LEAST_REPEATS, _TOO_SLOW_TO_REPEAT = 1.5, 3, 10.0


class Measurement(NamedTuple):
    seconds: float
    objective: float
    extra_bytes: float  # NaN where the system does not tell.
    data_bytes: int


def seconds_of(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def best_seconds(call: Callable[[], Any]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + _ENOUGH_SECONDS
    while len(times) < _LEAST_REPEATS or time.perf_counter() < deadline:
        times.append(seconds_of(call))
    return min(times)


def _reset_peak_memory() -> None:
    if hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)  # Or the call would reuse freed memory unseen.
    Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def run_watched(call: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, the seconds, and how far resident memory rose at its peak."""
    try:
        _reset_peak_memory()
        before: float = _peak_memory()
    except OSError, TypeError:  # Not Linux.
        before = math.nan
    started = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - started
    return result, seconds, before if math.isnan(before) else _peak_memory() - before


def _measure(name: str, contender: str) -> Measurement:
    case = CASES[name]
    X = case.load()
    call = case.task.prepare(contender, X)
    result, seconds, extra_bytes = run_watched(call)
    if contender == "ours" or seconds < _TOO_SLOW_TO_REPEAT:  # The first call was a warm-up.
        extra_bytes, seconds = run_watched(call)[2], best_seconds(call)
    data_bytes = X.data.nbytes  # Of a sparse matrix, its values.
    return Measurement(seconds, case.task.objective(X, result), extra_bytes, data_bytes)


def measure(name: str, contender: str) -> Measurement | None:
    """None if the contender is a peer that is not installed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(_measure, name, contender).result()
        except ModuleNotFoundError:
            if contender == "ours":
                raise
            return None
