import os

from hypothesis import HealthCheck, settings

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


def pytest_collection_modifyitems(items):
    """The builds go first. Each is one long test, and at the end the other workers would idle."""
    items.sort(key=lambda item: item.path.name != "test_builds.py")
