"""Several runs of a fit, of which the best is kept."""

from collections.abc import Callable

import numpy as np

from .progress import Progress


def best_of_runs[Result](
    n_runs: int,
    run: Callable[[str], Result],
    is_better: Callable[[Result, Result], bool],
    progress: Progress,
    generator: np.random.RandomState | None,
) -> Result:
    """`run` is given its place, like "2/10". `is_better` is given a result and the best before."""

    def step(state: tuple[int, Result | None]) -> tuple[int, Result | None]:
        n_done, best = state
        result = run(f"{n_done + 1}/{n_runs}")
        return n_done + 1, result if best is None or is_better(result, best) else best

    first: tuple[int, Result | None] = 0, None
    best = progress.iterate(first, step, lambda state: state[0] == n_runs, generator)[1]
    assert best is not None
    return best
