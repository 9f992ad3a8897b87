"""The cases and the public calls as asv sees them."""

import tempfile
from typing import ClassVar

from .calls import CALLS
from .cases import CASES
from .measure import best_seconds, run_watched, seconds_of
from .startup import FIRST_FITS, first_and_second_fit
from .tracked import available_names, prepare
from .verdicts import NEGLIGIBLE_BYTES


class _Prepared:
    timeout = 900

    def setup(self, name: str) -> None:
        if name not in available_names():
            raise NotImplementedError  # How asv is told to skip.
        self.call, self.objective = prepare(name)
        self.result = self.call()


class _TimeAndMemory(_Prepared):
    def time_call(self, name: str) -> None:
        self.call()

    def track_extra_memory(self, name: str) -> float:
        # asv's own `peakmem_` would give the peak of the compiler, which runs in `setup`.
        return max(run_watched(self.call)[2], NEGLIGIBLE_BYTES)

    track_extra_memory.unit = "bytes"


class Calls(_TimeAndMemory):
    params: ClassVar = list(CALLS)
    param_names: ClassVar = ["call"]


class Cases(_TimeAndMemory):
    params: ClassVar = list(CASES)
    param_names: ClassVar = ["case"]

    def track_objective(self, name: str) -> float:
        # asv compares by ratio, which needs positive values. This keeps their order.
        objective = self.objective(self.result)
        return -1 / objective if objective < 0 else objective

    track_objective.unit = "objective"


class AgainstNaive(_Prepared):
    params: ClassVar = [name for name, case in CASES.items() if "naive" in case.contenders]
    param_names: ClassVar = ["case"]

    def track_share_of_naive_time(self, name: str) -> float:
        # A share, not a speed-up, because asv takes any rise for a regression.
        return best_seconds(self.call) / seconds_of(prepare(name, "naive").call)

    track_share_of_naive_time.unit = "share"


class Startup:
    params: ClassVar = list(FIRST_FITS)
    param_names: ClassVar = ["estimator"]
    timeout = 900

    def track_first_fit(self, estimator: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return first_and_second_fit(estimator, folder)[0].fit_seconds

    track_first_fit.unit = "seconds"
