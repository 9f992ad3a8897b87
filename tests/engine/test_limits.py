"""The job's share of CPUs and memory."""

import os

import numba
import pytest

from fastcluster_nb._engine import budget, threads
from fastcluster_nb._engine.cgroup import cgroup_bytes, cgroup_cpus

LIMITS = ["SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"]


@pytest.fixture
def node(monkeypatch):
    """A job with 64 CPUs of a 128-core node, and no other limit."""
    for name in [*LIMITS, "FASTCLUSTER_NB_THREADS"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 128)
    monkeypatch.setattr(threads, "cgroup_cpus", lambda: None)
    return monkeypatch


@pytest.mark.parametrize(
    ("n_jobs", "expected"),
    [(None, 64), (-1, 64), (-2, 63), (-99, 1), (3, 3), (100, 100), (999, 128)],
)
def test_n_jobs(node, n_jobs, expected):
    assert threads.choose_threads(n_jobs).number == expected


@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [("8", 8), (" 4,2", 4), ("99", 64), ("0", 64), ("-3", 64), ("x", 64), ("", 64)],
)
def test_environment(node, name, text, expected):
    node.setenv(name, text)
    assert threads.choose_threads(None) == (expected, name if expected < 64 else "CPU affinity")


def test_the_least_limit_wins_unless_overridden(node):
    node.setenv("SLURM_CPUS_PER_TASK", "16")
    node.setattr(threads, "cgroup_cpus", lambda: 6)
    assert threads.choose_threads(None) == (6, "cgroup quota")
    node.setenv("FASTCLUSTER_NB_THREADS", "20")
    assert threads.choose_threads(None) == (20, "FASTCLUSTER_NB_THREADS")
    assert threads.choose_threads(30) == (30, "n_jobs")


@pytest.mark.parametrize(
    ("membership", "files", "cpus", "memory"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "1000"}, 3, 1000),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, None, None),
        (
            "0::/job/step",
            {"job/cpu.max": "50000 100000", "job/step/cpu.max": "800000 100000"},
            1,
            None,
        ),
        ("0::/seen/only/by/the/host", {"cpu.max": "200000 100000"}, 2, None),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "400000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": "2048",
            },
            4,
            2048,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None, None),
        ("nonsense", {"cpu.max": ""}, None, None),
    ],
)
def test_cgroups(tmp_path, membership, files, cpus, memory):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (cgroup_cpus(tmp_path), cgroup_bytes(tmp_path)) == (cpus, memory)


def test_no_cgroups(tmp_path):
    assert cgroup_cpus(tmp_path) is None


def test_memory_limit_follows_the_cgroup(monkeypatch):
    monkeypatch.setattr(budget, "cgroup_bytes", lambda: 1000)
    assert budget._node_bytes.__wrapped__() == 1000
