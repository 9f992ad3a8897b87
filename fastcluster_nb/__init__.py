"""Exact, fast clustering with a scikit-learn interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._kmeans.estimator import KMeans, kmeans_plusplus

__version__ = "0.1.0"
__all__ = ["KMeans", "kmeans_plusplus"]

# Imported at first use, so that importing the package loads neither Numba nor scikit-learn.
_HOMES = {"KMeans": "._kmeans.estimator", "kmeans_plusplus": "._kmeans.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
