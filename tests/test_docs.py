"""The examples in the docs run, and print what they say."""

import doctest
import importlib

import pytest

import fastcluster_nb as fc

from .helpers import ROOT


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in (
                "kmeans",
                "minibatch",
                "bisecting",
                "fuzzy",
                "mixture",
                "lvq",
                "density-peaks",
                "subtractive",
                "mean-shift",
                "embeddings",
                "multiview",
                "kmedoids",
                "distances",
                "neighbors",
                "choosing-k",
                "plots",
            )
        ),
    ],
)
def test_pages(page):
    text = (ROOT / page).read_text("utf-8").replace("```", "")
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
