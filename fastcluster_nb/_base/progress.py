"""The progress bar."""

import sys
from typing import Any, Self

_SECONDS_BETWEEN_UPDATES = {True: 0.1, False: 30.0}  # On a terminal, and in a log.


class Progress:
    """One bar on stderr for each stage of a fit, or nothing at all if not `verbose`."""

    def __init__(self, verbose: int = 0) -> None:
        self._verbose = verbose
        self._bar: Any = None

    def begin(self, stage: str, most_steps: int) -> None:
        if self._verbose:
            from tqdm import tqdm

            self.end()
            interval = _SECONDS_BETWEEN_UPDATES[sys.stderr.isatty()]
            self._bar = tqdm(desc=stage, total=most_steps, mininterval=interval, miniters=1)

    def advance(self, steps: int = 1) -> None:
        if self._bar is not None:
            self._bar.update(steps)

    def reach(self, steps: float) -> None:
        """Show a number of steps that need not be whole."""
        if self._bar is not None:
            self._bar.n, self._bar.miniters = round(steps, 2), 0
            self._bar.update(0)

    def end(self, outcome: str | None = None) -> None:
        """Close the bar. With an `outcome` the stage is complete, however few steps it took."""
        if self._bar is not None:
            if outcome is not None:
                self._bar.total = self._bar.n
                self._bar.set_postfix_str(outcome, refresh=False)
            self._bar.close()
            self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
