import pytest

from fastcluster_nb._neighbors import index


@pytest.fixture
def take_route(monkeypatch):
    """Forces a route by name, where the metric allows it."""

    def take(name):
        def choose(space, *shape):
            return index.Route[name if space.metric.has_boxes else "SCAN"]

        monkeypatch.setattr(index, "choose_route", choose)

    return take
