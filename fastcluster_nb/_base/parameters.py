"""Checks on parameters. Each raises a `ValueError` that names the parameter."""

import contextlib
import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._engine.threads import choose_threads


def _is_integer(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def check_count(name: str, value: Any, least: int = 1, alternative: str = "") -> int:
    if not (_is_integer(value) and value >= least):
        raise ValueError(
            f"{name} must be {alternative}an integer of at least {least}; got {value!r}."
        )
    return int(value)


def _as_finite(value: Any) -> float:
    """NaN, which fails every comparison, for anything but a finite number."""
    with contextlib.suppress(OverflowError):
        if isinstance(value, float | int | Real) and math.isfinite(value):
            return float(value)
    return math.nan


def check_non_negative(name: str, value: Any, alternative: str = "") -> float:
    if not (number := _as_finite(value)) >= 0:
        raise ValueError(
            f"{name} must be {alternative}a finite number of at least 0; got {value!r}."
        )
    return number


def check_above(name: str, value: Any, bound: float, alternative: str = "") -> float:
    if not (number := _as_finite(value)) > bound:
        raise ValueError(
            f"{name} must be {alternative}a finite number above {bound}; got {value!r}."
        )
    return number


def check_fraction(name: str, value: Any, alternative: str = "") -> float:
    if not 0 <= (number := _as_finite(value)) <= 1:
        raise ValueError(f"{name} must be {alternative}a number from 0 to 1; got {value!r}.")
    return number


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_choice(name: str, value: Any, choices: tuple[str, ...], alternative: str = "") -> str:
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be {alternative}one of {listed}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_verbose(value: Any) -> int:
    return int(value) if isinstance(value, bool | np.bool_) else check_count("verbose", value, 0)


def check_n_jobs(n_jobs: Any) -> int:
    """The number of threads that `n_jobs` asks for."""
    if n_jobs is not None and not (_is_integer(n_jobs) and n_jobs != 0):
        raise ValueError(f"n_jobs must be None or a nonzero integer; got {n_jobs!r}.")
    return choose_threads(n_jobs).number
