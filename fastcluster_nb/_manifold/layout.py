"""One embedding from those of a graph's parts.

The lowest eigenvectors of a disconnected graph are constant on each part, or zero on all parts but
one. So each part is embedded by itself, and they are set side by side along the first axis.
"""

from typing import NamedTuple

import numpy as np

from .spectra import Solved

_GAP = 0.5  # Of the length of the longer of two neighbouring parts.


class Layout(NamedTuple):
    coordinates: np.ndarray
    parts: np.ndarray  # Per node.
    centers: np.ndarray  # Per part.
    values: np.ndarray  # Per part and axis, the eigenvalue, or 0 if it has too few nodes.


def lay_out(solved: list[Solved], n_axes: int) -> Layout:
    """A part's spread is as the root of its share of the mass. A single part is left as it is."""
    n, masses = sum(len(part.nodes) for part in solved), np.array([part.mass for part in solved])
    coordinates, parts = np.zeros((n, n_axes)), np.empty(n, np.int32)
    centers, values = np.zeros((2, len(solved), n_axes))
    shares, end, last_length = masses / masses.sum(), 0.0, 0.0
    least_length = 1 / np.sqrt(n * masses.sum())  # That of one node's share.
    for number, (nodes, spectrum, _) in enumerate(solved):
        count, parts[nodes] = len(spectrum.values), number
        vectors, values[number, :count] = spectrum.vectors * shares[number], spectrum.values
        coordinates[nodes, :count] = vectors
        low, high = vectors[:, :1].min(initial=0), vectors[:, :1].max(initial=0)
        length = max(high - low, least_length)
        centers[number, 0] = end + _GAP * max(length, last_length) - low if number else 0
        end, last_length = centers[number, 0] + high, length
    if len(solved) > 1:
        centers[:, 0] -= (centers[:, 0] * shares).sum()
        coordinates += centers[parts]
    return Layout(coordinates, parts, centers, values)
