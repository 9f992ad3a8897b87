"""The examples in the docs run, and print what they say."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import fastcluster_nb as fc
from fastcluster_nb._cli.main import run

from .helpers import ROOT, blobs

PAGES = {
    path.name: path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def blocks_of(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    return "".join(blocks).replace("\\\n", "")


@pytest.fixture
def shell(capsys):
    """Gives the stdout of `fastcluster-nb` or `head -n`."""

    def output_of(line):
        program, *words = shlex.split(line)
        if program == "head":
            return "".join(Path(words[2]).read_text().splitlines(True)[: int(words[1])])
        code, (out, err) = run(words), capsys.readouterr()
        assert (program, code) == ("fastcluster-nb", 0), err
        return out

    return output_of


@pytest.mark.parametrize("page", ["cli.md", "choosing-k.md"])
def test_consoles(shell, page):
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", blocks_of(page, "console"), re.MULTILINE)
    assert steps
    for line, shown in steps:
        out, flags = shell(line), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, out, flags), f"{line}\n{out}"


def test_the_commands_of_the_readme(shell):
    table = pd.DataFrame(blobs(200, 3, 4), columns=list("xyz")).rename_axis("id")
    table.to_csv("data.csv"), table[:50].to_csv("more.csv")
    for line in re.findall(r"fastcluster-nb .*", blocks_of("README.md", "sh")):
        shell(line)
    assert pd.read_csv("more-labels.csv")["cluster"].equals(
        pd.read_csv("labels.csv")["cluster"][:50]
    )


def test_the_file_of_tasks(shell):
    Path("tasks.toml").write_text(blocks_of("cli.md", "toml"))
    np.save("sepals.npy", load_iris().data[:100, :2])
    shell("fastcluster-nb fit multiview tasks.toml --n-clusters 3,2 --labels labels.csv")
    counts = pd.read_csv("labels.csv").groupby("task")["cluster"].nunique()
    assert counts.to_dict() == {"north": 3, "south": 2}


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```pycon" in text])
def test_pages(page):
    text = PAGES[page].replace("```", "")
    result = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    )
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize(
    "module",
    sorted({getattr(home, name).__module__ for home in (fc, fc.plot) for name in home.__all__}),
)
def test_docstrings(module):
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted > 0
    assert result.failed == 0
