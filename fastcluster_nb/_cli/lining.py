"""Lining results up with the input's rows, of which some may have been dropped."""

from typing import Any

import numpy as np

from .findings import Findings

_NO_LABEL = -1


def spread(values: np.ndarray, is_used: np.ndarray | None, filler: Any) -> np.ndarray:
    if is_used is None:
        return values
    result = np.full((len(is_used), *values.shape[1:]), filler, values.dtype)
    result[is_used] = values
    return result


def every_label(findings: Findings) -> np.ndarray:
    """A dropped row has -1, or "NA" where -1 is one of the classes."""
    labels, is_used = np.asarray(findings.labels), findings.part.dataset.is_used
    if labels.dtype.kind == "O":
        labels = labels.astype(str)
    if is_used is None:
        return labels
    is_taken = str(_NO_LABEL) in map(str, getattr(findings.model, "classes_", ()))
    if labels.dtype.kind in "if" and not is_taken:
        return spread(labels, is_used, _NO_LABEL)
    text = labels.astype(str)
    return spread(text.astype(np.result_type(text, "U2")), is_used, "NA" if is_taken else "-1")


def every_coordinate(every: list[Findings]) -> np.ndarray:
    """NaN for a dropped row, and for the axes that only other tasks have."""
    parts = [spread(np.asarray(f.embedding), f.part.dataset.is_used, np.nan) for f in every]
    if len(parts) == 1:
        return parts[0]
    width = max(part.shape[1] for part in parts)
    pads = (((0, 0), (0, width - part.shape[1])) for part in parts)
    return np.concatenate(
        [np.pad(part, pad, constant_values=np.nan) for part, pad in zip(parts, pads, strict=True)]
    )
