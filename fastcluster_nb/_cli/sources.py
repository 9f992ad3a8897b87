"""The data that an INPUT argument names."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

SAMPLES = ("breast_cancer", "digits", "iris", "wine")  # Bundled with scikit-learn.


def read_source(source: str) -> np.ndarray:
    if source.startswith("sample:"):
        from sklearn import datasets

        name = source.removeprefix("sample:")
        if name not in SAMPLES:
            raise ValueError(f"there is no sample {name!r}; choose from {', '.join(SAMPLES)}.")
        return np.asarray(getattr(datasets, f"load_{name}")().data)
    if Path(source).suffix.lower() != ".npy":
        raise ValueError(f"INPUT must be a .npy file or sample:NAME; got {source!r}.")
    try:
        array = np.lib.format.open_memmap(source, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise ValueError(f"{source} is not a whole .npy file of numbers: {error}") from error
    if array.ndim != 2:
        raise ValueError(f"{source} has shape {array.shape}; expected (rows, columns).")
    return array
