import os

import pytest
from hypothesis import settings

from .builds import BUILD_VARIABLE, BUILDS, KERNEL_TESTS
from .helpers import start_python

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# More threads than most machines have cores, so that thread counts can be compared anywhere.
os.environ.setdefault("NUMBA_NUM_THREADS", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="session", autouse=True)
def builds(request):
    """The other builds' runs, if they are wanted. They start first, to compile beside this one."""
    wanted = {
        item.callspec.params["name"]
        for item in request.session.items
        if item.originalname == "test_kernels_pass"
    }
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", *KERNEL_TESTS
    started = {
        name: start_python(*arguments, **BUILDS[name], **{BUILD_VARIABLE: name}) for name in wanted
    }
    yield started
    for process in started.values():
        with process:
            process.kill()
