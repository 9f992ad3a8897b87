"""Recognising a row of totals at the foot of a table."""

import re

import numpy as np

_LABEL = re.compile(r"\W*((grand )?totals?|sum)\W*", re.IGNORECASE)
_FEWEST_ROWS = 5  # With fewer, a row can be the sum of the others by chance.
_N_FIRST_ROWS = 10_000


def is_totals_row(X: np.ndarray, words: list[str]) -> bool:
    """Whether the last row, whose other cells are `words`, sums most columns or says it sums."""
    last, above = X[-1], X[:-1]
    is_labelled = any(map(_LABEL.fullmatch, words))
    if len(X) < _FEWEST_ROWS and not is_labelled:
        return False
    # The total of a long column stands out from its values, so most files need no summing.
    is_ordinary = (abs(last) <= abs(above[:_N_FIRST_ROWS])).any(axis=0)
    if len(above) > _N_FIRST_ROWS and is_ordinary.all():
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        sums = above.sum(axis=0, where=np.isfinite(above))
        # The tolerance allows for cells that were rounded when they were saved.
        is_sum = np.isclose(last, sums, rtol=1e-3, atol=0)
    # A column with a single entry above, as in one-hot codes, proves nothing.
    is_sum &= np.count_nonzero(above, axis=0) > 1
    return bool(is_sum.any() if is_labelled else is_sum.mean() > 0.5)
