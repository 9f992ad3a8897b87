import numpy as np
import pytest

from fastcluster_nb._engine import sweep
from fastcluster_nb._engine.sweep import Sweep
from fastcluster_nb._engine.team import Crew, launch


@Sweep
def _add_one(task, worker, source, out):
    out[task] = source[len(source) - 1 - task] + 1


@Sweep
def _pass_back_and_forth(task, worker, team, n_rounds, n_tasks):
    for step in range(2 * n_rounds):
        launch(team, step % 2, n_tasks, 1e9)


@pytest.mark.parametrize("has_pool", [True, False])
@pytest.mark.parametrize("n_threads", [1, 2, 4])
def test_each_sweep_sees_all_of_the_one_before(n_threads, has_pool, monkeypatch):
    if not has_pool:  # The leader must then finish with helpers that never come.
        monkeypatch.setattr(sweep, "run_in_pool", lambda *_: False)
    first, second = np.zeros((2, 37), np.int64)
    crew = Crew([_add_one(first, second), _add_one(second, first)], n_threads)
    for _ in range(3):
        crew.run(_pass_back_and_forth, 2000, 37)
    assert set(first) == {12_000}
