"""The quality of multi-view clustering on real sets: `python -m benchmarks.scenarios FOLDER`.

Prints its mean NMI in each scenario, and its lead over spectral clustering and over each variant,
with standard errors over the draws.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.manifold import spectral_embedding
from sklearn.metrics import normalized_mutual_info_score

import fastcluster_nb as fc

from .naive.kmeans_variants import unit
from .naive.multiview import join_views, locally_scaled_graph, scale_view, usual_neighbours


class Draw(NamedTuple):
    """One task: so many rows of each of these classes, whose numbers are shuffled for each draw."""

    classes: range
    n_each: int
    views: str


def _digits(*shapes: tuple[range, int]) -> list[Draw]:
    views = "fou fac kar pix", "fou kar zer", "fac kar pix zer mor", "fou pix"
    return [Draw(*shape, own) for shape, own in zip(shapes, views, strict=False)]


def _topics(sizes: tuple[int, ...], *views: str) -> list[Draw]:
    return list(map(Draw, (range(4), range(5), range(2, 5)), sizes, views, strict=True))


_OVERLAPPING = range(6), range(3, 10), range(2, 7), range(6, 10)
_PAIRS = range(2), range(1, 3), range(3, 5), range(4, 6)
SCENARIOS = {
    "mfeat-big": ("mfeat", _digits(*zip(_OVERLAPPING, (50, 40, 60, 30), strict=True))),
    "mfeat-small": ("mfeat", _digits(*zip(_OVERLAPPING, (8, 10, 12, 8), strict=True))),
    "mfeat-disjoint": ("mfeat", _digits((range(3), 20), (range(3, 7), 15), (range(7, 10), 25))),
    "mfeat-pairs": ("mfeat", _digits(*zip(_PAIRS, (30, 20, 40, 25), strict=True))),
    "leaves": (
        "leaves100",
        [
            Draw(range(10), 6, "v0 v1 v2"),
            Draw(range(5, 17), 5, "v0 v1"),
            Draw(range(8), 5, "v1 v2"),
        ],
    ),
    "bbcsport": ("bbcsport", _topics((15, 20, 15), "v0 v1", "v0 v1", "v0")),
    "ngs": ("ngs", _topics((20, 30, 15), "v0 v1 v2", "v0 v1", "v1 v2")),
    "3sources": ("3sources", []),
    "webkb": ("webkb", []),
}
_TEXT = "bbcsport", "ngs", "3sources", "webkb"
VARIANTS = {
    "coupling=0": {"coupling": 0},
    "n_shared=0": {"n_shared": 0},
    "lle_weight=0": {"lle_weight": 0},
    "smoothing=0.01": {"smoothing": 0.01},
}


def draw_tasks(name: str, arrays: dict[str, np.ndarray], seed: int) -> tuple[list[Any], list[Any]]:
    """The tasks, which have no row in common, and their true labels."""
    if name == "webkb":
        sites = "texas", "wisconsin"
        links = [np.maximum(arrays[f"{site}_links"], arrays[f"{site}_links"].T) for site in sites]
        tasks = [
            {"words": arrays[f"{s}_words"], s: own} for s, own in zip(sites, links, strict=True)
        ]
        return tasks, [arrays[f"{site}_y"] for site in sites]
    rng, y = np.random.default_rng(seed), arrays["y"]
    if name == "3sources":
        rows, views = np.split(rng.permutation(len(y)), [70, 125]), ["v0 v1 v2", "v0 v1", "v1 v2"]
    else:
        draws = SCENARIOS[name][1]
        pools = [
            iter(rng.permutation(np.flatnonzero(y == c))) for c in rng.permutation(y.max() + 1)
        ]
        rows = [[next(pools[c]) for c in d.classes for _ in range(d.n_each)] for d in draws]
        views = [d.views for d in draws]
    tasks = [{g: arrays[g][r] for g in own.split()} for r, own in zip(rows, views, strict=True)]
    return tasks, [y[r] for r in rows]


def _spectral(task: dict[str, np.ndarray], k: int, is_cosine: bool) -> tuple[Any, Any]:
    """On the joined views, with the method's neighbours and kernel.

    As scikit-learn does it, and with the embedding's rows at unit length.
    """
    X = join_views([scale_view([block], is_cosine)[0] for block in task.values()])
    S = locally_scaled_graph(unit(X) if is_cosine else X, usual_neighbours(len(X), k))
    with warnings.catch_warnings(action="ignore"):  # Of graphs that are not connected.
        vectors = spectral_embedding(S, n_components=k, drop_first=False, random_state=0)
    kmeans = fc.KMeans(k, n_init=10, random_state=0)
    return kmeans.fit_predict(vectors), kmeans.fit_predict(unit(vectors))


def score_draw(tasks: list[Any], truths: list[Any], is_cosine: bool) -> dict[str, float]:
    counts = [len(np.unique(y)) for y in truths]

    def fit(some: Any, n_clusters: Any, **parameters: Any) -> list[np.ndarray]:
        scale = "cosine" if is_cosine else "standardize"
        model = fc.MultiTaskMultiViewClustering(n_clusters, scale, random_state=0, **parameters)
        return model.fit_predict(some)

    pairs = list(zip(tasks, counts, strict=True))
    plain, normalised = zip(*(_spectral(*pair, is_cosine) for pair in pairs), strict=True)
    labels = {
        "NMI": fit(tasks, counts),
        "spectral": plain,
        "unit rows": normalised,
        "alone": [fit(*pair)[0] for pair in pairs],
        **{name: fit(tasks, counts, **parameters) for name, parameters in VARIANTS.items()},
    }
    return {
        name: float(np.mean(list(map(normalized_mutual_info_score, truths, found, strict=True))))
        for name, found in labels.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=30)
    options = parser.parse_args()
    print("| scenario | NMI | spectral | unit rows | alone |", " | ".join(VARIANTS), "|")
    for name, (file, _) in SCENARIOS.items():
        arrays = dict(np.load(options.folder / f"{file}.npz"))
        seeds = range(1 if name == "webkb" else options.draws)
        rows = [score_draw(*draw_tasks(name, arrays, seed), name in _TEXT) for seed in seeds]
        scores = np.array([list(row.values()) for row in rows])
        cells = [f"{scores[:, 0].mean():.3f}"]
        for leads in (scores[:, :1] - scores[:, 1:]).T:
            error = f" ± {leads.std(ddof=1) / len(leads) ** 0.5:.3f}" if len(leads) > 1 else ""
            cells.append(f"{leads.mean():+.3f}{error}")
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
