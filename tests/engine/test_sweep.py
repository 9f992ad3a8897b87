import ast
import collections
import threading

import numba
import numpy as np
import pytest

from fastcluster_nb._engine import pool, sweep
from fastcluster_nb._engine.atomics import add_atomically

from ..helpers import ROOT

SOURCES = {path: path.read_text("utf-8") for path in (ROOT / "fastcluster_nb").rglob("*.py")}
MOST_THREADS = numba.config.NUMBA_NUM_THREADS


@sweep.Sweep
def _record(task, worker, runs, workers):
    add_atomically(runs, task, 1)
    workers[task] = worker


def record(n_tasks, cost, n_threads):
    runs, workers = np.zeros((2, n_tasks), np.int64)
    _record(runs, workers).over(n_tasks, cost, n_threads)()
    return runs, workers


@pytest.mark.parametrize("n_threads", range(1, min(4, MOST_THREADS) + 1))
@pytest.mark.parametrize("n_tasks", [0, 1, 3, 1001])
@pytest.mark.parametrize("cost", [1, 1e7, 1e12])
def test_every_task_runs_once(n_tasks, cost, n_threads):
    runs, workers = record(n_tasks, cost, n_threads)
    assert (runs == 1).all()
    assert (workers < n_threads).all()


@pytest.fixture
def calls(monkeypatch):
    """The kind, first task and end of each compiled call."""
    made = []
    for kind in ("serial", "parallel"):

        def spy(job, queues, start, stop, kind=kind, run=getattr(sweep, f"_run_{kind}")):  # noqa: B008
            made.append((kind, start, stop))
            run(job, queues, start, stop)

        monkeypatch.setattr(sweep, f"_run_{kind}", spy)
    return made


@pytest.mark.skipif(MOST_THREADS < 2, reason="needs two threads")
def test_pool_is_used_only_when_it_pays_and_is_free(calls):
    record(10, 1e7, 2)
    record(10, 1, 2)
    record(10, 1e7, 1)
    other = threading.Thread(target=record, args=(10, 1e7, 2))
    assert pool.run_in_pool(lambda: (other.start(), other.join()), 2)
    assert [kind for kind, _, _ in calls] == ["parallel", "serial", "serial", "serial"]


def test_long_work_returns_to_python_often(calls):
    record(6, 1e9 - 1, 1)
    assert calls == [("serial", 0, 2), ("serial", 2, 4), ("serial", 4, 6)]


def test_the_callers_thread_setting_is_kept():
    before = numba.get_num_threads()
    record(100, 1e7, min(2, MOST_THREADS))
    assert numba.get_num_threads() == before


def test_named_tuples_have_unique_names():
    # Numba would silently run one class's code for another of the same name and fields.
    names = collections.Counter(
        node.name
        for path, source in SOURCES.items()
        if "_cli" not in path.parts  # It has no kernels.
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ClassDef) and node.bases
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_engine_knows_llvm():
    assert {
        path.parent.name
        for path, source in SOURCES.items()
        if "from llvmlite" in source or "import llvmlite" in source
    } == {"_engine"}
