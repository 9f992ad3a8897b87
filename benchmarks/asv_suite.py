"""The cases as asv sees them."""

import tempfile
from typing import ClassVar

from .cases import CASES
from .measure import best_seconds, run_watched, seconds_of
from .startup import FIRST_FITS, first_and_second_fit


class _OnEveryCase:
    params: ClassVar = list(CASES)
    param_names: ClassVar = ["case"]
    timeout = 900

    def setup(self, name: str) -> None:
        self.case = CASES[name]
        if not self.case.data.is_available():
            raise NotImplementedError  # How asv is told to skip.
        self.X = self.case.load()
        self.call = self.case.task.prepare("ours", self.X)
        self.result = self.call()


class Cases(_OnEveryCase):
    def time_call(self, name: str) -> None:
        self.call()

    def track_objective(self, name: str) -> float:
        return self.case.task.objective(self.X, self.result)

    def track_extra_memory(self, name: str) -> float:
        return run_watched(self.call)[2]

    track_objective.unit = "objective"
    track_extra_memory.unit = "bytes"


class AgainstNaive(_OnEveryCase):
    params: ClassVar = [name for name, case in CASES.items() if "naive" in case.contenders]

    def track_share_of_naive_time(self, name: str) -> float:
        # A share, not a speed-up, because asv takes any rise for a regression.
        return best_seconds(self.call) / seconds_of(self.case.task.prepare("naive", self.X))

    track_share_of_naive_time.unit = "share"


class Startup:
    params: ClassVar = list(FIRST_FITS)
    param_names: ClassVar = ["estimator"]
    timeout = 300

    def track_first_fit(self, estimator: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return first_and_second_fit(estimator, folder)[0].fit_seconds

    track_first_fit.unit = "seconds"
