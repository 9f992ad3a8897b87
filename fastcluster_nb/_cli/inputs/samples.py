"""The data sets that are bundled with scikit-learn."""

import numpy as np

from .arrays import HeldArray
from .source import Source

SAMPLES = ("breast_cancer", "digits", "iris", "wine")


class _Sample(HeldArray):
    """Features, and then the class, which stays an integer when it is kept."""

    def dtype(self, columns: list[int]) -> np.dtype:
        return np.dtype(np.int64 if columns == list(self.not_features) else np.float64)


def open_sample(name: str) -> Source:
    if name not in SAMPLES:
        raise ValueError(f"there is no sample {name!r}; choose from {', '.join(SAMPLES)}.")
    from sklearn import datasets

    sample = getattr(datasets, f"load_{name}")()
    names = [*map(str, sample.feature_names), "class"]
    source = _Sample(f"sample:{name}", np.column_stack([sample.data, sample.target]), names=names)
    source.not_features[len(names) - 1] = "class"
    return source
