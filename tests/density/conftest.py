import pytest

from fastcluster_nb._density import cloud


@pytest.fixture(params=["tree", "tiles"])
def route(request, monkeypatch):
    monkeypatch.setattr(cloud, "suits_a_tree", lambda *_: request.param == "tree")
    monkeypatch.setattr(cloud, "_SPAN_CELLS", 600)  # So that small inputs have several spans.
