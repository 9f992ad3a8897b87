import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

import fastcluster_nb as fc

X = make_blobs(150, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)[0]
SCORERS = {
    "silhouette": metrics.silhouette_score,
    "calinski_harabasz": metrics.calinski_harabasz_score,
    "davies_bouldin": metrics.davies_bouldin_score,
}


@pytest.mark.parametrize("criterion", SCORERS)
def test_scores_are_those_of_direct_fits(criterion):
    given = fc.KMeans(random_state=0)
    selection = fc.select_k(given, X, [4, 1, 3, 2, 3], criterion=criterion)
    table = pd.DataFrame(selection.scores).set_index("k")
    assert (list(table.index), list(table)) == ([1, 2, 3, 4], ["objective", *SCORERS])
    assert table.loc[1, list(SCORERS)].isna().all()
    for k in 2, 3, 4:
        model = fc.KMeans(k, random_state=0).fit(X)
        scores = [scorer(X, model.labels_) for scorer in SCORERS.values()]
        assert_allclose(table.loc[k], [model.inertia_, *scores])
    assert selection[1:3] == (criterion, 3)
    assert vars(given) == vars(fc.KMeans(random_state=0))


@pytest.mark.parametrize(
    "given",
    [
        fc.MiniBatchKMeans(compute_labels=False, random_state=0),
        fc.BisectingKMeans(random_state=0),
        fc.FuzzyCMeans(random_state=0),
        fc.KMedoids(random_state=0),
        fc.DensityPeaks(min_delta=0.1),
        fc.SubtractiveClustering(),
        fc.MountainClustering(),
        fc.SpectralClustering(gamma=0.2, random_state=0),
    ],
    ids=lambda given: type(given).__name__,
)
def test_the_winner_equals_a_direct_fit(given):
    best = fc.select_k(given, X, range(2, 5)).best_estimator
    direct = clone(given).set_params(n_clusters=3).fit(X)
    assert best.get_params() == direct.get_params()
    for name in {"labels_", "cluster_centers_", "halo_"} & set(vars(direct)):
        assert_array_equal(getattr(best, name), getattr(direct, name))


def test_density_peaks_are_fitted_once(monkeypatch):
    calls, fit = [], fc.DensityPeaks.fit
    monkeypatch.setattr(fc.DensityPeaks, "fit", lambda *given: calls.append(1) or fit(*given))
    assert "objective" not in fc.select_k(fc.DensityPeaks(), X, range(2, 6)).scores
    assert len(calls) == 1


def test_mixtures_go_by_bic():
    frame, weights = pd.DataFrame(X, columns=["a", "b"]), 1 + np.arange(len(X)) % 2
    given = fc.GaussianMixture(random_state=0)
    scores, criterion, k, best = fc.select_k(given, frame, range(1, 5), sample_weight=weights)
    assert (criterion, k, list(best.feature_names_in_)) == ("bic", 3, ["a", "b"])
    assert scores["bic"][2] == scores["bic"].min() == best.bic(frame, weights)
    repeated = X.repeat(weights, axis=0), best.labels_.repeat(weights)
    for name, scorer in SCORERS.items():
        assert scores[name][2] == pytest.approx(scorer(*repeated))


def test_sparse_rows_and_distances():
    assert fc.select_k(fc.KMeans(random_state=0), sparse.csr_array(X), [2, 3]).best_k == 3
    given = fc.KMedoids(metric="precomputed", random_state=0)
    selection = fc.select_k(given, cdist(X, X), [2, 3])
    assert selection.best_k == 3
    assert np.isnan(selection.scores["davies_bouldin"]).all()


def test_ties_go_to_the_smaller_k():
    with pytest.warns(ConvergenceWarning):
        assert fc.select_k(fc.KMeans(), [[0.0], [0.0], [5.0], [5.0]], [3, 2]).best_k == 2
    with pytest.warns(ConvergenceWarning), pytest.raises(ValueError, match="undefined for every"):
        fc.select_k(fc.KMeans(), np.ones((5, 1)), [2])


def test_one_progress_bar(capsys):
    assert fc.select_k(fc.KMeans(verbose=1), X, [2, 3]).best_estimator.verbose == 1
    shown = capsys.readouterr().err
    assert shown.startswith("k: 2, best 3")
    assert shown.count("\n") == 1


@pytest.mark.parametrize(
    ("given", "k_values", "options", "message"),
    [
        (fc.KMeans(), [2], {"criterion": "bic"}, "criterion must be"),
        (fc.KMedoids(metric="precomputed"), [2], {"criterion": "davies_bouldin"}, "criterion"),
        (fc.KMeans(), 5, {}, "must list"),
        (fc.KMeans(), [2, 2.5], {}, "integer"),
        (fc.KMeans(), [2, 0], {}, "at least 1"),
        (fc.KMeans(), range(2, 10**12), {}, "only 150 rows"),
        (fc.KMeans(), [1], {}, "at least 2"),
        (fc.GaussianMixture(), [], {}, "at least 1"),
        (fc.KMeans(), [2], {"sample_size": 0}, "sample_size"),
        (fc.SpectralClustering(), [2], {"sample_weight": 1}, "takes no sample_weight"),
        (fc.SpectralClustering(affinity="precomputed"), [2], {}, "affinities"),
        (KMeans(), [2], {}, "from fastcluster_nb"),
        (fc.MeanShift(), [2], {}, "number of clusters"),
        (fc.MultiTaskMultiViewClustering(2), [2], {}, "one table"),
    ],
)
def test_refusals_come_before_any_fit(monkeypatch, given, k_values, options, message):
    monkeypatch.setattr(type(given), "fit", lambda self, X: pytest.fail("It was fitted."))
    with pytest.raises(ValueError, match=message):
        fc.select_k(given, X, k_values, **options)
