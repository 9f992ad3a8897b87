"""The CPU and memory limits that Linux control groups put on this process."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path


def _folders(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroups, v1 and v2, and their ancestors, whose limits bind it too."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return
    for membership in memberships:
        controllers, _, group = membership.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            path = Path(group.lstrip("/"))
            for level in (path, *path.parents):
                yield root / "sys/fs/cgroup" / controllers / level


def _limits(root: Path, controller: str, *versions: list[str]) -> Iterator[list[int]]:
    """The numbers in each group of files, unless one is absent or unlimited ("max" or -1)."""
    for folder in _folders(root, controller):
        for names in versions:
            try:
                words = " ".join((folder / name).read_text() for name in names).split()
                numbers = [int(word) for word in words]
            except OSError, ValueError:
                continue
            if numbers and min(numbers) > 0:
                yield numbers


@functools.cache
def cgroup_cpus(root: Path = Path("/")) -> int | None:
    """The tightest CPU quota, rounded up."""
    quotas = _limits(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min((math.ceil(quota[0] / quota[-1]) for quota in quotas), default=None)


def cgroup_bytes(root: Path = Path("/")) -> int | None:
    """The tightest memory limit."""
    limits = _limits(root, "memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min((limit[0] for limit in limits), default=None)
