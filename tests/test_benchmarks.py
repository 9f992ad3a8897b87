"""The benchmarks cover the package, and judge made-up samples rightly. Nothing here is timed."""

import inspect
import itertools
import math
import re
import shutil
from contextlib import closing

import numpy as np
import pytest

import fastcluster_nb as fc
from benchmarks import regress
from benchmarks.calls import CALLS
from benchmarks.cases import CASES
from benchmarks.datasets import SCALE_VARIABLE
from benchmarks.startup import FIRST_FITS
from benchmarks.tracked import input_of
from benchmarks.verdicts import Limits, Samples, Verdict, judge
from benchmarks.worker import CallError, Worker

from .helpers import ROOT

# Settings and names; a fit with its result handed back; and `cut`, which reads no rows.
NOT_TIMED = re.compile(r"[gs]et_\w+|fit_predict|fit_transform|cut")
ESTIMATORS = [name for name in fc.__all__ if name[0].isupper()]


def test_every_public_call_is_timed():
    public = set(fc.__all__) - set(ESTIMATORS)
    for name in ESTIMATORS:
        methods = dict(inspect.getmembers(getattr(fc, name), inspect.isroutine))
        public |= {f"{name}.{m}" for m in methods if m[0] != "_" and not NOT_TIMED.fullmatch(m)}
    assert public - {re.sub(r"\(.*\)", "", name) for name in CALLS} == set()
    assert not CALLS.keys() & CASES.keys()


def test_every_first_fit_is_timed():
    assert {estimator for estimator, *_ in FIRST_FITS.values()} == set(ESTIMATORS)


def test_every_call_has_an_input_that_obeys_the_scale(monkeypatch):
    monkeypatch.setenv(SCALE_VARIABLE, "1")
    full = {name: input_of(name).n_rows for name in CALLS}
    monkeypatch.setenv(SCALE_VARIABLE, "0.002")
    assert all(30 <= input_of(name).n_rows <= min(full[name], 300) for name in CALLS)


def samples(seconds=1.0, extra_bytes=1e8, objective=1.0):
    return Samples(np.resize(seconds, 30), np.resize(extra_bytes, 30), objective)


def verdicts(base, head):
    findings = judge(base, head, Limits())
    return {key: verdict for key, (verdict, *_) in findings.items() if verdict != Verdict.FINE}


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ({}, {}, {}),
        ({}, {"seconds": 0.5, "extra_bytes": 1e7, "objective": 0.5}, {}),
        ({}, {"seconds": 1.08, "extra_bytes": 1.08e8, "objective": 1.0005}, {}),
        ({}, {"seconds": 1.12}, {"time": Verdict.WORSE}),
        ({}, {"seconds": [1, 1, 50]}, {}),
        ({}, {"seconds": [1.3, 1.3, 0.5]}, {"time": Verdict.UNSURE}),
        ({}, {"extra_bytes": 1.2e8}, {"memory": Verdict.WORSE}),
        ({"extra_bytes": 0}, {"extra_bytes": 3e6}, {}),
        ({"extra_bytes": 0}, {"extra_bytes": 8e6}, {"memory": Verdict.WORSE}),
        ({"extra_bytes": math.nan}, {"extra_bytes": math.nan}, {}),
        ({}, {"objective": 1.002}, {"quality": Verdict.WORSE}),
        ({}, {"objective": math.nan}, {"quality": Verdict.WORSE}),
        ({"objective": math.nan}, {}, {}),
        ({"objective": -1}, {"objective": -0.9}, {"quality": Verdict.WORSE}),
        ({"objective": -1}, {"objective": -1.1}, {}),
        ({"objective": 0}, {"objective": 0}, {}),
        ({"objective": 0}, {}, {"quality": Verdict.WORSE}),
        ({"objective": None}, {"objective": None}, {}),
    ],
)
def test_verdicts(base, head, expected):
    assert verdicts(samples(**base), samples(**head)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_slow_spells_neither_hide_nor_fake_a_slowdown(seed):
    rng = np.random.default_rng(seed)
    base, head = rng.uniform(1, 5, 30) * rng.lognormal(0, 0.1, (2, 30))
    assert verdicts(samples(base), samples(head)) == {}
    assert verdicts(samples(base), samples(1.3 * head)) == {"time": Verdict.WORSE}


class Scripted:
    """A worker whose processes take the given seconds in turn. It cannot run what it `lacks`."""

    def __init__(self, *lives, lacks=(), log=None):
        self.lives, self.lacks, self.log = list(lives), lacks, [] if log is None else log

    def load(self, name):
        if name in self.lacks:
            raise CallError("no such call")
        self.seconds = itertools.cycle(np.atleast_1d(self.lives[0]))

    def sample(self):
        self.log.append(self)
        return next(self.seconds), 0

    def close(self):
        self.lives = self.lives[1:] or self.lives


def status_of(base, head, names="ab"):
    return regress.Comparison(base, head, Limits()).run(list(names))


@pytest.mark.parametrize(
    ("lives", "status", "said"),
    [
        ([1], 0, "2 compared, 0 worse"),
        ([2], 1, "REGRESSION: a, time"),
        ([2, 1, 2], 0, "0 worse"),
        ([2, 2, 1], 0, "0 worse"),
        ([[1.3, 1.3, 0.5], 2, 2], 1, "2 worse"),
        ([2, [1.3, 1.3, 0.5], 2], 0, "Unsure: a, time"),
    ],
)
def test_a_regression_must_show_in_every_process(capsys, lives, status, said):
    assert status_of(Scripted(1), Scripted(*lives)) == status
    assert said in capsys.readouterr().out


def test_the_commits_take_turns_to_go_first():
    log = []
    base, head = Scripted(1, log=log), Scripted(1, log=log)
    status_of(base, head, "a")
    assert log == [base, head, head, base] * 5


def test_noise_gets_more_rounds_up_to_a_limit():
    noisy = Scripted([0.5, 1, 1, 1.3, 2.5])
    assert status_of(Scripted(1), noisy, "a") == 0
    assert len(noisy.log) == 40


def test_calls_that_a_commit_lacks(capsys):
    assert status_of(Scripted(1, lacks="a"), Scripted(1)) == 0
    assert "skipped, as the base cannot run it: no such call" in capsys.readouterr().out
    assert status_of(Scripted(1), Scripted(1, lacks="a")) == 1
    assert status_of(Scripted(1, lacks="ab"), Scripted(1)) == 2


def test_a_worker_runs_the_package_in_its_folder_and_outlives_a_crash(tmp_path, monkeypatch):
    monkeypatch.setenv(SCALE_VARIABLE, "0.002")
    shutil.copytree(ROOT / "benchmarks", tmp_path / "benchmarks")
    (tmp_path / "fastcluster_nb.py").write_text(
        "import os\ndef kmeans_plusplus(*_, **__): pass\ndef estimate_bandwidth(X): os._exit(7)\n"
    )
    with closing(Worker(tmp_path)) as worker:
        with pytest.raises(CallError, match="no attribute 'KMeans'"):
            worker.load("KMeans.fit")
        with pytest.raises(CallError, match="status 7"):
            worker.load("estimate_bandwidth")
        assert worker.load("kmeans_plusplus") is None
