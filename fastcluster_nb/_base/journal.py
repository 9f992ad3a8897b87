"""The loops of a fit, recorded so that another process can go on from where they stood.

The entries are the latest state of each loop, in the order in which the loops began. A step of an
outer loop forgets the loops that ran inside it. To resume, the fit is called again from the top:
each loop starts from its entry, so those that had ended end at once. What runs between loops is
repeated, and must therefore depend on nothing but the data, the states and the generator.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


class Journal:
    def __init__(self, entries: list[tuple[Any, Any]], on_step: Callable[[], None]) -> None:
        """`entries` changes only by single operations, so a signal's handler may save it."""
        self.entries, self._on_step, self._place = entries, on_step, 0

    def iterate[State](
        self,
        state: State,
        step: Callable[[State], State],
        is_over: Callable[[State], bool],
        generator: np.random.RandomState | None,
    ) -> State:
        place = self._place

        def entry() -> tuple[State, Any]:
            return state, generator and generator.get_state(legacy=False)

        if place < len(self.entries):
            state, drawn = self.entries[place]
            if generator:
                generator.set_state(drawn)
        else:
            self.entries.append(entry())
        self._place = place + 1
        while not is_over(state):
            state = step(state)
            self.entries[place:], self._place = [entry()], place + 1
            self._on_step()
        return state
