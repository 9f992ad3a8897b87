import os

from hypothesis import HealthCheck, settings

from .builds import BUILD_VARIABLE

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# More threads than most machines have cores, so that thread counts can be compared anywhere.
os.environ.setdefault("NUMBA_NUM_THREADS", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_configure(config):
    config.addinivalue_line("markers", "seldom: a costly variant, which only tests.builds runs")


def pytest_collection_modifyitems(config, items):
    if BUILD_VARIABLE not in os.environ and not config.option.markexpr:
        seldom = [item for item in items if item.get_closest_marker("seldom")]
        config.hook.pytest_deselected(items=seldom)
        items[:] = [item for item in items if item not in seldom]
    # Each build is one long test, so they go first. At the end the other workers would idle.
    items.sort(key=lambda item: item.path.name != "test_builds.py")
