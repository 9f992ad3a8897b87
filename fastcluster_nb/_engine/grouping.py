"""Rows in the order of their labels."""

from typing import NamedTuple

import numpy as np

from .jit import kernel


class RowsByLabel(NamedTuple):
    """The rows of cluster j, in order, are `members[edges[j] : edges[j + 1]]`."""

    members: np.ndarray
    edges: np.ndarray


@kernel
def _deal_out(labels: np.ndarray, places: np.ndarray, members: np.ndarray) -> None:
    for i in range(len(labels)):
        members[places[labels[i]]] = i
        places[labels[i]] += 1


def group_by_label(labels: np.ndarray, k: int) -> RowsByLabel:
    members, edges = np.empty(len(labels), np.uint32), np.zeros(k + 1, np.int64)
    np.cumsum(np.bincount(labels, minlength=k), out=edges[1:])
    _deal_out(labels, edges[:-1].copy(), members)
    return RowsByLabel(members, edges)
