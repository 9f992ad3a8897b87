"""What is tracked from commit to commit: every case, and every public call on a moderate input."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .calls import CALLS, OURS
from .cases import CASES
from .datasets import scaled
from .inputs import Input

# The second is for the calls that cannot take so many features.
_MODERATE = Input(100_003, 19, 12, "float64"), Input(100_003, 3, 12, "float64")
_LEAST_ROWS = 300


class Job(NamedTuple):
    call: Callable[[], Any]
    objective: Callable[[Any], float] | None  # Of the call's result. Only the cases have one.


def input_of(name: str) -> Input:
    call = CALLS[name]
    given = next(filter(None, (given.suited_to(call) for given in _MODERATE)))
    least = max(_LEAST_ROWS, int(call.least_rows(given.n_features, given.k)))
    return given._replace(n_rows=scaled(given.n_rows, least))


def available_names() -> list[str]:
    return [*(name for name, case in CASES.items() if case.data.is_available()), *CALLS]


def prepare(name: str, contender: str = OURS) -> Job:
    if name in CALLS:
        given = input_of(name)
        return Job(CALLS[name].prepare(contender, *given.load(), given.k), None)
    X, task = CASES[name].load(), CASES[name].task
    return Job(task.prepare(contender, X), partial(task.objective, X))
