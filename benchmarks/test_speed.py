"""The cases as pytest-benchmark sees them: `pytest benchmarks --benchmark-only`.

asv imports every module here, so this one does without importing pytest.
"""

import math

from .cases import CASES


def pytest_generate_tests(metafunc):
    pairs = [
        (name, contender)
        for name, case in CASES.items()
        for contender in case.contenders
        if contender in ("ours", "naive") and case.data.is_available()
    ]
    metafunc.parametrize(("name", "contender"), pairs)


def test_speed(benchmark, name, contender):
    case = CASES[name]
    X = case.load()
    call = case.task.prepare(contender, X)
    benchmark.group = name
    if contender == "naive":
        result = benchmark.pedantic(call, rounds=1)
    else:
        call()
        result = benchmark(call)
    objective = benchmark.extra_info["objective"] = case.task.objective(X, result)
    assert 0 < abs(objective) < math.inf
