"""The cases and the public calls for pytest-benchmark: `pytest benchmarks --benchmark-only`.

asv imports every module here, so this one does without importing pytest.
"""

import math
import warnings

from .cases import CASES
from .tracked import available_names, prepare


def pytest_generate_tests(metafunc):
    pairs = [
        (name, contender)
        for name in available_names()
        for contender in (CASES[name].contenders if name in CASES else ["ours"])
        if contender in ("ours", "naive")
    ]
    metafunc.parametrize(("name", "contender"), pairs)


def test_speed(benchmark, name, contender):
    if name not in CASES:  # The calls are cut short, on inputs that need not suit them.
        warnings.simplefilter("ignore", UserWarning)
    call, objective = prepare(name, contender)
    benchmark.group = name
    if contender == "naive" or benchmark.disabled:
        result = benchmark.pedantic(call, rounds=1)
    else:
        call()
        result = benchmark(call)
    if objective:
        benchmark.extra_info["objective"] = objective(result)
        assert 0 < abs(benchmark.extra_info["objective"]) < math.inf
