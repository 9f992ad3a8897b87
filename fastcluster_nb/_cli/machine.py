"""What a job has and uses: CPU, threads, memory, time and versions."""

import contextlib
import os
import platform
import re
import sys
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import pyarrow as pa
from numba.core import event

from .. import __version__
from .._base.progress import IS_DISCREET
from .._engine.budget import memory_limit
from .._engine.cache import cache_folders
from .._engine.target import BYTE_DOT, CPU_NAME, TARGET
from .._engine.threads import choose_threads
from .options import Running
from .text import print_facts

_PACKAGES = "numba", "llvmlite", "numpy", "scipy", "scikit-learn", "pyarrow", "matplotlib"


class Meter:
    """The threads of a command, and the seconds of its stages, with compiling apart."""

    def __init__(self, running: Running, n_ranks: int = 1) -> None:
        self._n_ranks = n_ranks
        self.threads = choose_threads(running.threads)
        pa.set_cpu_count(self.threads.number)
        self.parameters = {"n_jobs": running.threads, "verbose": int(running.verbose is not False)}
        self.seconds = {"compile": 0.0}
        self._is_discreet = not running.verbose

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        compiling: list[float] = []
        started, token = time.perf_counter(), IS_DISCREET.set(self._is_discreet)
        try:
            with event.install_timer("numba:compiler_lock", compiling.append):
                yield
        finally:
            IS_DISCREET.reset(token)
        seconds = time.perf_counter() - started - sum(compiling)
        self.seconds[name] = self.seconds.get(name, 0.0) + seconds
        self.seconds["compile"] += sum(compiling)

    def describe(self) -> dict[str, Any]:
        origin = self.threads.origin.replace("n_jobs", "--threads")
        return {
            "cpu": CPU_NAME,
            "vectors": TARGET.name,
            "threads": self.threads.number,
            "why": origin,
            "ranks": self._n_ranks,
        }


def peak_memory() -> int | None:
    """The most bytes that were resident, counting the pages of mapped files."""
    with contextlib.suppress(OSError):  # On Linux, getrusage would count the parent's peak too.
        if found := re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes()):
            return int(found[1]) * 1024
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


def versions() -> dict[str, str]:
    found = {"fastcluster_nb": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def can_write_in(folder: Path) -> bool:
    """Also if it has yet to be made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def describe_caches() -> list[tuple[str, str]]:
    lines = []
    for folder in cache_folders():
        access = "writable" if can_write_in(folder) else "read-only"
        lines.append(
            ("cache", f"{folder} ({len(list(folder.glob('*.kernel')))} kernels, {access})")
        )
    return lines or [("cache", "off")]


def show_machine() -> None:
    machine = Meter(Running()).describe()
    products = "with" if BYTE_DOT else "without"
    print_facts(
        [
            ("cpu", f"{CPU_NAME} ({platform.machine()})"),
            ("vectors", f"{TARGET.name}, {products} 8-bit dot products"),
            ("threads", f"{machine['threads']} ({machine['why']})"),
            ("memory", f"{memory_limit() / 1e9:,.1f} GB"),
            *describe_caches(),
            ("versions", ", ".join(f"{name} {number}" for name, number in versions().items())),
        ]
    )
