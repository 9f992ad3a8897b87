"""Small fitted models. `python -m tests.models.cases` saves them for a new format version."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcluster_nb as fc
from fastcluster_nb._models.archive import VERSION

from ..helpers import blobs

FIXTURES = Path(__file__).parent / "fixtures"
X = blobs(40, 3, 3, spread=1.5)
FRAME = pd.DataFrame(X, columns=["a", "b", "größe"])
CLASSES = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low").astype(object)
SEED = {"random_state": 0}

MODELS = {
    "KMeans": lambda: fc.KMeans(3, init=X[:3]).fit(X),
    "MiniBatchKMeans": lambda: fc.MiniBatchKMeans(3, **SEED).partial_fit(X),
    "BisectingKMeans": lambda: fc.BisectingKMeans(3, **SEED).fit(X),
    "KMedoids": lambda: fc.KMedoids(3, **SEED).fit(X),
    "GaussianMixture": lambda: fc.GaussianMixture(2, **SEED).partial_fit(X),
    "FuzzyCMeans": lambda: fc.FuzzyCMeans(3, **SEED).fit(X),
    "LVQ": lambda: fc.LVQ({"high": 2, "low": 1}, "gmlvq", **SEED).fit(X, CLASSES),
    "DensityPeaks": lambda: fc.DensityPeaks(3).fit(X),
    "SubtractiveClustering": lambda: fc.SubtractiveClustering(3).fit(X),
    "MountainClustering": lambda: fc.MountainClustering(3, 4).fit(X),
    "MeanShift": lambda: fc.MeanShift(bandwidth=1.5).fit(X),
    "SpectralClustering": lambda: fc.SpectralClustering(3, **SEED).fit(X),
    "LocallyLinearEmbedding": lambda: fc.LocallyLinearEmbedding(9).fit(X),
    "LaplacianEigenmaps": lambda: fc.LaplacianEigenmaps(n_neighbors=9, weights="heat").fit(X),
    "MultiTaskMultiViewClustering": lambda: fc.MultiTaskMultiViewClustering(2, **SEED).fit(
        [{"only": X}]
    ),
    "Pipeline": lambda: make_pipeline(StandardScaler(), fc.KMeans(3, **SEED)).fit(FRAME),
}


def answers(model, rows):
    """All that the model can say of the rows, before and after it goes on from where it was."""
    name, found = type(model).__name__, {}
    if name == "Pipeline":
        rows = pd.DataFrame(rows, columns=FRAME.columns)
    query = {"only": rows} if name.startswith("MultiTask") else rows
    for method in "predict", "transform", "predict_proba", "score_samples":
        if hasattr(model, method):
            found[method] = np.array(getattr(model, method)(query).tolist())
    if hasattr(model, "labels_"):
        found["labels"] = np.array(model.labels_)
    if hasattr(model, "select_centers"):
        found["halo"] = model.select_centers(2).halo_
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows, CLASSES)
        method = "transform" if hasattr(model, "transform") else "score_samples"
        found["continued"] = getattr(model, method)(rows)
    return found


if __name__ == "__main__":
    warnings.simplefilter("error")
    (folder := FIXTURES / f"version-{VERSION}").mkdir(parents=True)  # Never written twice.
    expected = {"rows": blobs(40, 3, 3, spread=1.5, seed=1)}
    for name, make in MODELS.items():
        fc.save(model := make(), folder / f"{name}.npz")
        expected |= {f"{name}.{k}": v for k, v in answers(model, expected["rows"]).items()}
    np.savez_compressed(folder / "expected.npz", **expected)
