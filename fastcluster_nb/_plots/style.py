"""Axes, colours and text, alike in every plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.lines import Line2D

GREY = 0.72, 0.72, 0.72
MOST_NAMED = 32  # More names than this cannot be read.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # For text from users' files.
_LONGEST_NAME = 40
_FIRST_COLOURS = np.delete(colormaps["tab10"](np.arange(10))[:, :3], 7, axis=0)  # Less its grey.
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples, modulo 1, are evenly spread however many.


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def colours_of(names: np.ndarray) -> np.ndarray:
    """RGB for distinct labels. A number has the same colour whichever others are there."""
    numbers = names.astype(np.int64) if names.dtype.kind in "iu" else np.arange(len(names))
    hues, shades = numbers * _GOLDEN_RATIO % 1, numbers % 3
    saturations, values = np.take([0.5, 0.9, 0.75], shades), np.take([0.9, 0.55, 0.8], shades)
    colours = hsv_to_rgb(np.column_stack([hues, saturations, values]))
    is_first = (numbers >= 0) & (numbers < len(_FIRST_COLOURS))
    colours[is_first] = _FIRST_COLOURS[numbers[is_first]]
    return colours


def paled(colours: np.ndarray) -> np.ndarray:
    return 0.65 + 0.35 * colours


def shown(name: Any) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def name_rows(ax: Axes, heights: np.ndarray, names: np.ndarray) -> None:
    """Name each cluster on the y axis, at rising heights, where there is room."""
    named, least_gap = [0], np.ptp(heights) / MOST_NAMED
    for place, height in enumerate(heights):
        if height - heights[named[-1]] > least_gap:
            named.append(place)
    ax.set_yticks(heights[named], [shown(name) for name in names[named]], size="small", **LITERAL)
    ax.set_ylabel("Cluster")


def add_key(ax: Axes, entries: Sequence[tuple[Any, Any]]) -> None:
    """A legend of names and colours: beside the axes, if the figure will make room for it."""
    has_room = ax.figure.figure.get_layout_engine() is not None
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    legend = ax.legend(
        [Line2D([], [], color=colour, marker="o", linestyle="") for _, colour in entries],
        ["name"] * len(entries),  # matplotlib 3.9 drops a name that starts with an underscore.
        fontsize="small",
        handletextpad=0.2,
        ncols=1 + len(entries) // 21,
        **(place if has_room else {"loc": "best"}),
    )
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=shown(name), **LITERAL)
