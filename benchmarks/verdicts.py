"""Whether paired samples of two commits show a regression. Nothing here measures."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import stats

# Resident memory moves by whole huge pages, so less than two of them says nothing.
NEGLIGIBLE_BYTES = 4 * 2**20
_SIGNIFICANCE = 0.01


class Verdict(Enum):
    FINE = "fine"
    UNSURE = "unsure"  # Beyond the limit, but chance could explain it.
    WORSE = "worse"


class Finding(NamedTuple):
    verdict: Verdict
    change: float  # As a share of the base. Above 0 is worse.
    is_settled: bool = True  # False where more rounds could well change the verdict.


class Limits(NamedTuple):
    time: float = 0.1
    memory: float = 0.1
    quality: float = 0.001


class Samples(NamedTuple):
    """Of one commit, with an entry for each round. NaN is a figure that the system cannot give."""

    seconds: Sequence[float]
    extra_bytes: Sequence[float]
    objective: float | None


def _is_positive(values: np.ndarray) -> bool:
    return values.any() and stats.wilcoxon(values, alternative="greater").pvalue < _SIGNIFICANCE


def _paired(base: Sequence[float], head: Sequence[float], limit: float) -> Finding:
    # A slow spell of the machine falls on both halves of a round, and cancels in their ratio.
    logs = np.log(np.divide(head, base))
    change = math.expm1(np.median(logs))
    if change <= limit:
        return Finding(Verdict.FINE, change, _is_positive(math.log1p(limit) - logs))
    is_sure = _is_positive(logs)
    return Finding(Verdict.WORSE if is_sure else Verdict.UNSURE, change, is_sure)


def _quality(base: float, head: float, limit: float) -> Finding:
    if not math.isfinite(base) or head == base:
        change = 0.0
    elif not math.isfinite(head):
        change = math.inf
    else:
        change = (head - base) / abs(base) if base else math.copysign(math.inf, head)
    return Finding(Verdict.WORSE if change > limit else Verdict.FINE, change)


def judge(base: Samples, head: Samples, limits: Limits) -> dict[str, Finding]:
    """A finding for each of time, memory and quality that was measured."""
    findings = {"time": _paired(base.seconds, head.seconds, limits.time)}
    held = np.maximum([base.extra_bytes, head.extra_bytes], NEGLIGIBLE_BYTES)
    if not np.isnan(held).any():
        findings["memory"] = _paired(held[0], held[1], limits.memory)
    if base.objective is not None and head.objective is not None:
        findings["quality"] = _quality(base.objective, head.objective, limits.quality)
    return findings
