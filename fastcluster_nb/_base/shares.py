"""Checking one rank's share of the data against those of the others."""

from typing import Any

import numpy as np
from scipy import sparse

from .._engine.ranks import Ranks
from .arrays import check_weights, working_type
from .external import as_rows


def _as_share(X: Any, name: str) -> Any:
    """None if it has no rows."""
    if sparse.issparse(X):
        raise ValueError(f"{name} is sparse, but only dense rows can be shared among ranks.")
    shape = X.shape if hasattr(X, "shape") else (len(X),) if isinstance(X, list | tuple) else ()
    if shape[:1] == (0,):
        return None
    return as_rows(X, name)


def check_share(
    X: Any, source: Any, sample_weight: Any, name: str, ranks: Ranks
) -> tuple[Any, np.dtype, np.ndarray | None]:
    """The matrix, the type that all work in, and the weights. Empty shares have no say in those."""
    array, names = _as_share(X, name), tuple(map(str, getattr(source, "columns", ())))
    own = None
    if array is not None:
        own = array.shape[1], names, sample_weight is not None, working_type(array.dtype)
    forms = {rank: form for rank, form in enumerate(ranks.exchange(own)) if form}
    if not forms:
        raise ValueError(f"{name} has no rows on any rank.")
    first_rank, first = next(iter(forms.items()))
    for rank, form in forms.items():
        for at, what in enumerate(["the number of features", "the columns", "having weights"]):
            if form[at] != first[at]:
                raise ValueError(
                    f"The ranks differ in {what}: rank {first_rank} has {first[at]}, and rank "
                    f"{rank} has {form[at]}."
                )
    (d, _, has_weights, _), dtype = first, np.result_type(*(form[3] for form in forms.values()))
    if array is None:
        array, sample_weight = np.empty((0, d), dtype), np.empty(0) if has_weights else None
    return array, dtype, check_weights(sample_weight, len(array), ranks)
