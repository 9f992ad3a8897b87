"""Draw the README's chart from the tables of docs/performance.md: `python -m benchmarks.chart`."""

import re
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

_DOCS = Path(__file__).parents[1] / "docs"
_CASES = {
    "blobs-16": "k-means, 1M x 16",
    "glove": "k-means, 100k GloVe vectors",
    "minibatch-blobs": "mini-batch k-means, 500k x 16",
    "bisecting-blobs": "bisecting k-means, 500k x 16",
    "fuzzy-blobs": "fuzzy c-means, 200k x 16",
    "mixture-blobs": "Gaussian mixture, 100k x 32",
    "vectors": "k-medoids, 11k x 16",
    "lvq-pendigits": "LVQ, 8k x 16",
    "peaks-pendigits": "density peaks, 11k x 16",
    "shift-cities": "mean shift, 100k x 2",
    "lle-roll": "LLE, 50k x 3",
    "eigenmaps-roll": "Laplacian eigenmaps, 50k x 3",
    "silhouette-pendigits": "silhouette, 11k x 16",
    "neighbors-cities": "15 neighbours, 235k x 2",
}


def read_ratios() -> dict[str, float]:
    """The bold figure of the first row for each case."""
    rows = re.findall(
        r"^\| (\S+) \|.*\*\*([\d,.]+)\*\*", (_DOCS / "performance.md").read_text("utf-8"), re.M
    )
    found = {case: float(ratio.replace(",", "")) for case, ratio in reversed(rows)}
    return {label: found[case] for case, label in _CASES.items()}


def draw(path: Path) -> None:
    ratios = read_ratios()
    figure = Figure((7.5, 3.9), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color="#2a6f97")
    ax.bar_label(bars, [f"{ratio:g}x" for ratio in ratios.values()], padding=3)
    ax.set(xscale="log", xlim=(1, 2 * max(ratios.values())), ylim=(len(ratios) - 0.4, -0.6))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlabel("Times as fast as the fastest alternative, on 2 Zen 5 cores (log scale)")
    ax.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.hashsalt": "fixed"}):  # The same figures give the same file.
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else _DOCS / "ratios.svg")
