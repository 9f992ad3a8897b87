import shlex
from typing import NamedTuple

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from fastcluster_nb._cli.main import run


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def summary(self):
        return dict(line.split(maxsplit=1) for line in self.out.split("\n\n")[-1].splitlines())


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def attempt(capsys, folder):
    """Runs a command line in an empty folder."""
    return lambda line: Outcome(run(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def command(attempt):
    def succeed(line):
        outcome = attempt(line)
        assert outcome.code == 0, outcome.err
        return outcome

    return succeed


@pytest.fixture
def refusal(attempt):
    """Gives the one line of a command that fails."""

    def fail(line, code=1):
        outcome = attempt(line)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1), outcome
        return outcome.err

    return fail


@pytest.fixture
def iris(attempt):
    """The features of iris.csv, which also has an id and the species. holes.csv lacks two cells."""
    sample = load_iris()
    table = pd.DataFrame(sample.data, columns=list("abcd"))
    table.insert(0, "id", [f"{i:04}" for i in range(150)])
    table["species"] = sample.target_names[sample.target]
    table.to_csv("iris.csv", index=False)
    table.loc[[1, 70], "b"] = None
    table.to_csv("holes.csv", index=False)
    return sample.data
