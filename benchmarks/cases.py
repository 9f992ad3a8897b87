"""The table of benchmark cases."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from .commands import Command, Selecting
from .datasets import Documents, Generated, Real, Roll
from .density import Bandwidth, Cutting, Peaks, Shift
from .distances import Neighbors, Pairwise, Radius, Silhouette
from .kmeans import Fit, Query, Seed
from .kmeans_variants import Bisecting, Fuzzy, MiniBatch, Refined, Spherical
from .lvq import Classifying, Training
from .manifold import Embedding, MultiView, Placing, Spectral
from .medoids import Depots, Medoids
from .mixture import MixtureFit, MixtureQuery


class Task(Protocol):
    k: int
    contenders: tuple[str, ...]  # "ours" first, then peers, then "naive".

    def prepare(self, contender: str, X: np.ndarray) -> Callable[[], Any]:
        """The call to time."""

    def objective(self, X: np.ndarray, result: Any) -> float:
        """The quality of what the call returned, recomputed in float64. Lower is better."""


class Case(NamedTuple):
    data: Documents | Generated | Real | Roll
    task: Task
    target: float | None = None  # The fastest peer's time over ours.
    most_memory: float | None = None  # Extra memory, as a multiple of the data's size.
    has_baseline: bool = True  # False where NumPy would take hours.
    most_seconds: float | None = None
    # Rounding and seeds send the peers down other paths, to optima a little better or worse.
    most_excess: float = 0.005  # Of our objective over the fastest peer's.

    def load(self) -> np.ndarray:
        return self.data.load(least_rows=2 * self.task.k)

    @property
    def contenders(self) -> list[str]:
        return [name for name in self.task.contenders if self.has_baseline or name != "naive"]


_CITIES, _COVERTYPE = Real("world_cities", "float64"), Real("covertype_93k", "float32")
_BLOBS, _SMALL = Generated(1_000_000, 16, 32, "float32"), Generated(1000, 8, 3, "float64")
_MEDIUM = Generated(200_000, 48, 50, "float32")
_PENDIGITS, _GLOVE = Real("pendigits", "float32"), Real("glove_100", "float32", 30_000)
_ODD, _WIDE = Generated(7001, 21, 15, "float32"), Generated(5003, 384, 20, "float64")
_TREES, _SCANS = ("scipy", "scikit-learn"), ("faiss", "scikit-learn")
_WORDS, _FASHION = Real("glove_100", "float32"), Real("fashion_mnist", "float32")
_EMBEDDINGS, _MANY_BLOBS = (
    Generated(60_007, 300, 2000, "float32", 0.5),
    Generated(500_000, 16, 64, "float32"),
)
_NEWS, _FUZZY = Documents("news20", "float64"), Generated(200_000, 16, 16, "float64")
_WIDE_PEERS, _SPARSE_PEERS = ("scikit-learn", "intelex", "faiss", "superkmeans"), ("scikit-learn",)
_NO_WORSE = {"target": 5, "most_excess": 0}
_SKIN, _ROUND = Real("skin", "float64"), Generated(100_000, 32, 16, "float64")
_DIGITS, _NO_BASELINE = Real("pendigits", "float64", 8244, "y"), ("ours", "scikit-learn")
_CHAMELEON, _PENS = Real("chameleon_t7_10k", "float64"), Real("pendigits", "float64")
_MILLION, _ALONE = Generated(1_000_000, 2, 15, "float64", 8), ("ours",)
_SUBTRACTIVE, _MOUNTAIN = Cutting("SubtractiveClustering"), Cutting("MountainClustering")
_SOME_CITIES, _GIGABYTE = Real("world_cities", "float64", 100_000), {"most_memory": 1000 / 16}
_ROLL, _FEW_WORDS = Roll(50_000), Real("glove_100", "float64", 6000)
_LLE, _EIGENMAPS = Embedding("LocallyLinearEmbedding"), Embedding("LaplacianEigenmaps")
_NOT_FACTORISING = Embedding("LaplacianEigenmaps", ("ours", "amg", "lobpcg"))

CASES = {
    "kmeans-cities": Case(_CITIES, Fit(256, 25), target=8),
    "kmeans-plane": Case(Generated(250_000, 2, 300, "float64", spread=30), Fit(256, 25)),
    "kmeans-blobs-16": Case(_BLOBS, Fit(64, 25), target=4),
    "kmeans-covertype": Case(_COVERTYPE, Fit(100, 25), target=4),
    "kmeans-blobs-32": Case(Generated(1_000_000, 32, 4, "float32"), Fit(8, 25), target=3),
    "kmeans-uniform": Case(Generated(300_000, 32, 0, "float32"), Fit(128, 25), target=2),
    "kmeans-small": Case(_SMALL, Fit(5, 25), target=1),
    "kmeans-glove": Case(_WORDS, Fit(1024, 25, _WIDE_PEERS), target=4, has_baseline=False),
    "kmeans-fashion": Case(_FASHION, Fit(256, 25, _WIDE_PEERS), target=4, has_baseline=False),
    "kmeans-embeddings": Case(_EMBEDDINGS, Fit(500, 25, _WIDE_PEERS), has_baseline=False),
    "kmeans-65536": Case(
        Generated(300_000, 64, 0, "float32"), Fit(65_536, 2, ("faiss",)), has_baseline=False
    ),
    "kmeans-news": Case(_NEWS, Fit(20, 25, _SPARSE_PEERS), target=2, has_baseline=False),
    "kmeans-topics": Case(
        Documents(None, "float32"), Fit(45, 25, _SPARSE_PEERS), has_baseline=False
    ),
    "kmeans-cosine": Case(_WORDS, Spherical(256)),
    "kmeans-ten-million": Case(
        Generated(10_000_000, 16, 32, "float32"), Fit(256, 5), most_memory=1, has_baseline=False
    ),
    "kmeans-defaults-covertype": Case(_COVERTYPE, Fit(100), target=5),
    "kmeans-defaults-glove": Case(_WORDS, Fit(256), target=5, has_baseline=False),
    "kmeans-defaults-blobs": Case(_MEDIUM, Fit(50)),
    "kmeans-defaults-small": Case(_SMALL, Fit(5), target=1),
    "kmeans-plusplus": Case(_MEDIUM, Seed(50), target=2),
    "kmeans-predict": Case(_MEDIUM, Query(50, "predict"), target=2),
    "kmeans-predict-glove": Case(_WORDS, Query(1024, "predict"), target=2, has_baseline=False),
    "kmeans-transform": Case(_MEDIUM, Query(50, "transform"), target=2),
    "kmeans-score": Case(_MEDIUM, Query(50, "score"), target=2),
    "kmeans-predict-one-row": Case(Generated(1, 8, 3, "float64"), Query(5, "predict"), target=1),
    "refine-pendigits": Case(_PENDIGITS, Refined(25, 5), **_NO_WORSE),
    "refine-chameleon": Case(Real("chameleon_t7_10k", "float64"), Refined(25, 5), **_NO_WORSE),
    "refine-covertype": Case(_COVERTYPE, Refined(50), **_NO_WORSE),
    "refine-glove": Case(_GLOVE, Refined(100), **_NO_WORSE),
    "refine-blobs": Case(_ODD._replace(n_rows=20_011), Refined(40, 3), **_NO_WORSE),
    "minibatch-blobs": Case(_MANY_BLOBS, MiniBatch(64), target=10),
    "minibatch-glove": Case(_WORDS, MiniBatch(1024), has_baseline=False),
    "minibatch-news": Case(_NEWS, MiniBatch(20, 3), has_baseline=False),
    "minibatch-small": Case(_SMALL, MiniBatch(5), target=1),
    "bisecting-blobs": Case(_MANY_BLOBS, Bisecting(64, 8), target=3, has_baseline=False),
    "bisecting-glove": Case(_WORDS, Bisecting(4096), has_baseline=False),
    "bisecting-news": Case(_NEWS, Bisecting(20, 3), has_baseline=False),
    "bisecting-small": Case(_SMALL, Bisecting(5, 8), target=1),
    "fuzzy-blobs": Case(_FUZZY, Fuzzy(16), target=20),
    # The peer's start is all centres at the mean, which here has the lower objective, and no use.
    "fuzzy-defaults": Case(_FUZZY, Fuzzy(16, shares_start=False), target=20, most_excess=0.02),
    "fuzzy-sharp": Case(_FUZZY, Fuzzy(16, 1.5)),
    "fuzzy-small": Case(_SMALL, Fuzzy(5), target=1),
    "mixture-skin": Case(_SKIN, MixtureFit(16), target=40),
    "mixture-blobs": Case(_ROUND, MixtureFit(16), target=15),
    "mixture-glove": Case(Real("glove_100", "float64", 20_000), MixtureFit(8), target=8),
    "mixture-diag": Case(
        Generated(200_000, 64, 64, "float64"), MixtureFit(64, "diag"), target=10, has_baseline=False
    ),
    "mixture-tied": Case(_ROUND, MixtureFit(16, "tied"), target=2),
    "mixture-spherical": Case(_MEDIUM, MixtureFit(50, "spherical"), target=2, has_baseline=False),
    "mixture-diag-glove": Case(_WORDS, MixtureFit(32, "diag"), target=2, has_baseline=False),
    "mixture-odd": Case(_ODD, MixtureFit(13)),
    "mixture-wide": Case(_WIDE, MixtureFit(3)),
    "mixture-defaults": Case(_ROUND, MixtureFit(16, "full", None, _NO_BASELINE), target=2),
    "mixture-small": Case(Generated(200, 4, 3, "float64"), MixtureFit(3, "diag"), target=1),
    "mixture-ten-million": Case(
        Generated(10_000_000, 8, 64, "float64"),
        MixtureFit(64, "full", None, ("ours",)),
        most_memory=200 / 640,
    ),
    "mixture-predict": Case(_ROUND, MixtureQuery(16, "predict"), target=2),
    "mixture-probabilities": Case(_MEDIUM, MixtureQuery(50, "predict_proba", "diag"), target=2),
    "mixture-densities": Case(_MEDIUM, MixtureQuery(50, "score_samples", "spherical"), target=2),
    "mixture-sample": Case(_ROUND, MixtureQuery(16, "sample"), target=2),
    "mixture-one-row": Case(
        Generated(1, 8, 3, "float64"), MixtureQuery(5, "score_samples", "diag"), target=1
    ),
    "lvq-pendigits": Case(_DIGITS, Training(1, has_classes=True), target=100),
    "lvq-pendigits-10": Case(_DIGITS, Training(10, has_classes=True), target=100),
    "lvq-gmlvq": Case(_DIGITS, Training(1, "gmlvq", has_classes=True)),
    "lvq-blobs": Case(_ODD, Training(3)),
    "lvq-lvq3": Case(_MEDIUM, Training(25, "lvq3")),
    "lvq-predict": Case(_MEDIUM, Classifying(25), target=2),
    "peaks-chameleon": Case(_CHAMELEON, Peaks(9), target=150),
    "peaks-pendigits": Case(_PENS, Peaks(10), target=75),
    "peaks-15000": Case(_MILLION._replace(n_rows=15_000), Peaks(15), has_baseline=False),
    "peaks-blobs": Case(_ODD._replace(dtype="float64"), Peaks(15)),
    "peaks-glove": Case(Real("glove_100", "float64", 10_000), Peaks(15), has_baseline=False),
    "peaks-small": Case(Generated(300, 2, 3, "float64"), Peaks(3), target=1),
    "peaks-million-cutoff": Case(_MILLION, Peaks(15, "cutoff", _ALONE), **_GIGABYTE),
    "peaks-million-gaussian": Case(_MILLION, Peaks(15, "gaussian", _ALONE), **_GIGABYTE),
    "peaks-million-knn": Case(_MILLION, Peaks(15, "knn", _ALONE), **_GIGABYTE),
    "peaks-100000-knn": Case(_MILLION._replace(n_rows=100_000), Peaks(15, "knn", _ALONE)),
    "subtractive-chameleon": Case(_CHAMELEON, _SUBTRACTIVE, target=30),
    "subtractive-cube": Case(Generated(50_021, 3, 9, "float64"), _SUBTRACTIVE, target=30),
    "subtractive-blobs": Case(Generated(20_011, 5, 9, "float64"), _SUBTRACTIVE, target=30),
    "subtractive-pendigits": Case(_PENS, _SUBTRACTIVE, target=30),
    "subtractive-million": Case(_MILLION, Cutting("SubtractiveClustering", _ALONE)),
    "mountain-cities": Case(_CITIES, _MOUNTAIN, target=10),
    "mountain-blobs": Case(Generated(20_011, 4, 9, "float32"), _MOUNTAIN, target=10),
    "shift-cities": Case(
        _SOME_CITIES, Shift(8, True, ("ours", "mlpack", "scikit-learn")), target=3
    ),
    "shift-every-row": Case(
        Generated(3001, 2, 9, "float64", 8), Shift(2, False, (*_NO_BASELINE, "naive"))
    ),
    "shift-pendigits": Case(Real("pendigits", "float64", 3000), Shift(None, False), target=2),
    "shift-small": Case(Generated(200, 2, 3, "float64"), Shift(None), target=1),
    "shift-bandwidth": Case(_CHAMELEON, Bandwidth(), target=2),
    "lle-roll": Case(_ROLL, _LLE, target=2, has_baseline=False),
    "lle-glove": Case(_FEW_WORDS, _LLE, target=4, has_baseline=False),
    "lle-cube": Case(Generated(15_013, 4, 0, "float64"), _LLE, has_baseline=False),
    "lle-small": Case(Roll(700), _LLE, target=1),
    "lle-transform": Case(Roll(100_003), Placing(), target=2),
    "eigenmaps-roll": Case(
        _ROLL, Embedding("LaplacianEigenmaps", ("ours", "amg", "scikit-learn")), target=2
    ),
    "eigenmaps-glove": Case(_FEW_WORDS, _NOT_FACTORISING, target=2),
    "eigenmaps-cloud": Case(Generated(60_013, 6, 1, "float64"), _NOT_FACTORISING),
    "eigenmaps-million": Case(Roll(1_000_000), Embedding("LaplacianEigenmaps", ("ours", "amg"))),
    "eigenmaps-small": Case(Roll(700), _EIGENMAPS, target=1),
    "spectral-pendigits": Case(_PENS, Spectral(10), target=2),
    "spectral-roll": Case(Roll(30_011), Spectral(20), target=2),
    "multiview-2000": Case(Generated(8000, 192, 10, "float64", 0.3), MultiView(10), target=3),
    "multiview-small": Case(Generated(600, 90, 4, "float64", 0.5), MultiView(4)),
    "multiview-50000": Case(
        Generated(200_000, 192, 10, "float64", 0.3), MultiView(10, _ALONE), most_memory=1500 / 307
    ),
    "medoids-matrix-10": Case(_PENDIGITS, Medoids(10, "C"), target=4, most_excess=0.01),
    "medoids-matrix-100": Case(_PENDIGITS, Medoids(100, "C"), target=4, most_excess=0.01),
    "medoids-fortran-100": Case(_PENDIGITS, Medoids(100, "F"), target=4, most_excess=0.01),
    "medoids-vectors": Case(_PENDIGITS, Medoids(30), target=4, most_excess=0.01),
    "medoids-blobs-matrix": Case(_ODD, Medoids(40, "C")),
    "medoids-blobs": Case(_ODD, Medoids(40)),
    "medoids-wide": Case(_WIDE, Medoids(20)),
    "medoids-small": Case(_SMALL, Medoids(5)),
    "medoids-tiny-matrix": Case(Generated(100, 8, 3, "float64"), Medoids(5, "C")),
    "medoids-cities": Case(
        Real("world_cities", "float64", last_column="population"),
        Depots(100),
        most_memory=100,
        most_seconds=120,
    ),
    "pairwise-euclidean": Case(_PENDIGITS, Pairwise("euclidean"), target=2),
    "pairwise-manhattan": Case(_PENDIGITS, Pairwise("manhattan"), target=4),
    "pairwise-tall": Case(_MEDIUM, Pairwise("cosine", 100), target=2),
    "pairwise-wide": Case(_WIDE, Pairwise("euclidean"), has_baseline=False),
    "pairwise-small": Case(_SMALL, Pairwise("euclidean"), target=1),
    "silhouette-pendigits": Case(_PENDIGITS, Silhouette(), target=15),
    "silhouette-cosine": Case(_GLOVE, Silhouette("cosine"), has_baseline=False),
    "silhouette-wide": Case(_WIDE, Silhouette(), has_baseline=False),
    "silhouette-small": Case(_SMALL, Silhouette(), target=1),
    "neighbors-cities": Case(
        Real("world_cities", "float32"), Neighbors(15, _TREES), target=2, has_baseline=False
    ),
    "neighbors-glove": Case(_GLOVE, Neighbors(15, _SCANS), target=4, has_baseline=False),
    "neighbors-cube": Case(
        Generated(100_003, 5, 0, "float64"), Neighbors(30, _TREES), target=2, has_baseline=False
    ),
    "neighbors-blobs": Case(_ODD, Neighbors(10, _SCANS)),
    "neighbors-small": Case(_SMALL, Neighbors(5, _TREES), target=1),
    "radius-cities": Case(_CITIES, Radius(0.1), target=2),
    "select-blobs": Case(Generated(100_003, 11, 9, "float64"), Selecting(12), 2, most_excess=0.02),
    "select-small": Case(_SMALL, Selecting(10), target=1),
    "command-million": Case(_BLOBS._replace(dtype="float64"), Command(256), target=5),
    "command-small": Case(_SMALL._replace(n_rows=200), Command(5), target=0.67),
    "command-predict": Case(
        _BLOBS._replace(dtype="float64"), Command(32, "predict"), most_excess=0.1
    ),
}
