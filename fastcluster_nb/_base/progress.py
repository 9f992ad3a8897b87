"""Progress on stderr: a bar on a terminal, and occasional plain lines in a log."""

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Self

import numpy as np

from .journal import Journal

_SECONDS_BETWEEN_LINES = 30.0
_SECONDS_BEFORE_BAR = 0.5

# Set by the command, which shows progress without being asked, but only for work that takes long.
IS_DISCREET = ContextVar("is_discreet", default=False)


class _Bar:
    def __init__(self, is_discreet: bool) -> None:
        self._is_discreet = is_discreet

    def begin(self, stage: str, most_steps: int) -> None:
        from tqdm import tqdm

        delay, stays = _SECONDS_BEFORE_BAR * self._is_discreet, not self._is_discreet
        self._bar: Any = tqdm(desc=stage, total=most_steps, miniters=0, delay=delay, leave=stays)

    def show(self, steps: float) -> None:
        self._bar.n = steps
        self._bar.update(0)

    def end(self, steps: float, outcome: str | None) -> None:
        if outcome is not None:
            self._bar.total = steps
            self._bar.set_postfix_str(outcome, refresh=False)
        self._bar.close()


class _Lines:
    def __init__(self, is_discreet: bool) -> None:
        self._is_discreet, self._last_line = is_discreet, time.monotonic()

    def begin(self, stage: str, most_steps: int) -> None:
        self._stage, self._most_steps, self._started = stage, most_steps, time.monotonic()

    def show(self, steps: float) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._write(f"{steps}/{self._most_steps}")

    def end(self, steps: float, outcome: str | None) -> None:
        if not self._is_discreet:
            self._write(f"{steps}/{self._most_steps}" if outcome is None else f"{steps}, {outcome}")

    def _write(self, state: str) -> None:
        self._last_line = time.monotonic()
        seconds = self._last_line - self._started
        print(f"{self._stage}: {state} [{seconds:.1f} s]", file=sys.stderr, flush=True)


class Progress:
    """The stages of a fit, one after another, shown if `verbose`; and its loops."""

    journal: Journal | None = None

    def __init__(self, verbose: int = 0) -> None:
        self._display: _Bar | _Lines | None = None
        self._steps: float | None = None  # None between stages.
        if verbose:
            self._display = (_Bar if sys.stderr.isatty() else _Lines)(IS_DISCREET.get())

    def begin(self, stage: str, most_steps: int) -> None:
        if self._display:
            self.end()
            self._display.begin(stage, most_steps)
            self._steps = 0

    def iterate[State](
        self,
        state: State,
        step: Callable[[State], State],
        is_over: Callable[[State], bool],
        generator: np.random.RandomState | None = None,
    ) -> State:
        """The last state. With `generator`, a state holds all that affects later bits.

        `step` does not change its argument, and can go on from a state that it did not make.
        """
        if self.journal:
            return self.journal.iterate(state, step, is_over, generator)
        while not is_over(state):
            state = step(state)
        return state

    def once[State](
        self, compute: Callable[[], State], generator: np.random.RandomState | None = None
    ) -> State:
        """The result of a stage, which a resumed fit does not repeat."""
        nothing: list[State] = []
        return self.iterate(nothing, lambda _: [compute()], bool, generator)[0]

    def advance(self, steps: int = 1) -> None:
        if self._steps is not None:
            self.reach(self._steps + steps)

    def reach(self, steps: float) -> None:
        """Show a number of steps that need not be whole."""
        if self._display and self._steps is not None:
            self._steps = round(steps, 2)
            self._display.show(self._steps)

    def end(self, outcome: str | None = None) -> None:
        """With an `outcome` the stage is complete, however few steps it took."""
        if self._display and self._steps is not None:
            self._display.end(self._steps, outcome)
            self._steps = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
