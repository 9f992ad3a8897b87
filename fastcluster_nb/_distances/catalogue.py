"""The metrics that users name. Each is defined here once, for every function and estimator."""

import enum
import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._base.parameters import check_choice
from .._engine import metrics as tiles
from .embeddings import as_sets, on_sphere, unit_rows

PRECOMPUTED = "precomputed"
EARTH_RADIUS_KM = 6371.0088  # The mean of the three semi-axes of the WGS 84 ellipsoid.
_LEAST_P = 0.1
_SAFE_DIGITS = 280  # Of float64's 308, leaving room for a sum over the features.
_RESOLVED_DIGITS = 20  # Differences this far below the data's magnitude must not underflow.


class Triangle(enum.Enum):
    """What obeys the triangle inequality."""

    DISTANCE = enum.auto()
    SQUARE_ROOT = enum.auto()
    NOTHING = enum.auto()


class Metric(NamedTuple):
    # Given the number of features and the data's largest magnitude.
    tile: Callable[[int, float], tiles.Additive]
    triangle: Triangle
    # A bound on the distance, given the number of features and a bound on their differences.
    largest: Callable[[int, float], float] | None = None
    embed: Callable[..., np.ndarray] | None = None  # Given rows and a number of threads.
    needs_float64: bool = False
    has_boxes: bool = True  # Whether the distance rises with each feature's difference.
    half_turn: float | None = None  # For latitudes and longitudes, in their unit.


def _on_sphere(half_turn: float, radius: float) -> Metric:
    return Metric(
        lambda d, magnitude: tiles.Arc(radius),
        Triangle.DISTANCE,
        embed=partial(on_sphere, half_turn=half_turn),
        needs_float64=True,
        half_turn=half_turn,
    )


def _angular(is_centred: bool) -> Metric:
    embed = partial(unit_rows, is_centred=is_centred)
    return Metric(lambda d, magnitude: tiles.Cosine(), Triangle.SQUARE_ROOT, embed=embed)


def _norm(tile: tiles.Additive, p: float) -> Metric:
    return Metric(lambda d, magnitude: tile, Triangle.DISTANCE, lambda d, span: span * d ** (1 / p))


METRICS = {
    "euclidean": _norm(tiles.Euclidean(), 2),
    "sqeuclidean": Metric(
        lambda d, magnitude: tiles.SquaredEuclidean(),
        Triangle.SQUARE_ROOT,
        lambda d, span: d * span * span,
    ),
    "manhattan": _norm(tiles.Manhattan(), 1),
    "chebyshev": _norm(tiles.Chebyshev(), math.inf),
    "cosine": _angular(is_centred=False),
    "correlation": _angular(is_centred=True),
    "hamming": Metric(lambda d, magnitude: tiles.Hamming(float(d)), Triangle.DISTANCE),
    "jaccard": Metric(
        lambda d, magnitude: tiles.Jaccard(),
        Triangle.DISTANCE,
        embed=as_sets,
        needs_float64=True,
        has_boxes=False,
    ),
    "haversine": _on_sphere(math.pi, 1.0),
    "great_circle": _on_sphere(180.0, EARTH_RADIUS_KM),
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_NAMED_NORMS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
NAMES = (*METRICS, "minkowski", *_ALIASES)


def _minkowski(p: float) -> Metric:
    def tile(d: int, magnitude: float) -> tiles.Additive:
        digits = math.log10(2 * magnitude or 1)
        if p * max(digits, _RESOLVED_DIGITS - min(digits, 0)) > _SAFE_DIGITS:
            return tiles.SteepMinkowski(p)
        return tiles.WholeMinkowski(p) if p.is_integer() and p < 8 else tiles.Minkowski(p)

    triangle = Triangle.DISTANCE if p >= 1 else Triangle.NOTHING
    return Metric(tile, triangle, lambda d, span: span * d ** (1 / p), needs_float64=True)


def _check_p(p: Any) -> float:
    if isinstance(p, Real) and not isinstance(p, bool) and float(p) >= _LEAST_P:
        return float(p)
    raise ValueError(f"p must be None or a number of at least {_LEAST_P}; got {p!r}.")


def _refuse_p(metric: Any, p: Any) -> None:
    if p is not None:
        raise ValueError(f"p={p!r} applies only to metric='minkowski'; got metric={metric!r}.")


def check_named_metric(metric: Any, p: Any, alternative: str = "") -> Metric:
    name = check_choice("metric", metric, NAMES, alternative)
    if name != "minkowski":
        _refuse_p(name, p)
        return METRICS[_ALIASES.get(name, name)]
    p = 2.0 if p is None else _check_p(p)
    return METRICS[_NAMED_NORMS[p]] if p in _NAMED_NORMS else _minkowski(p)


def is_precomputed(metric: Any, p: Any = None) -> bool:
    if answer := isinstance(metric, str) and metric == PRECOMPUTED:
        _refuse_p(metric, p)
    return answer


def check_metric(metric: Any, p: Any) -> Metric | Callable[..., Any] | None:
    """A named metric, the user's function, or None for a precomputed matrix."""
    if callable(metric) or is_precomputed(metric):
        _refuse_p(metric, p)
        return metric if callable(metric) else None
    return check_named_metric(metric, p, f"a callable, {PRECOMPUTED!r} or ")
