"""The classes that a file may name. Nothing else is ever built from one.

The keys, and the fields of the classes, are part of the format. A class may move or be renamed, and
may gain a field that has a default; any other change needs a new version and a migration.
"""

import importlib

from .. import _HOMES

_RECORDS = {
    "embedding.landmarks": "._manifold.neighbourhoods.Landmarks",
    "embedding.layout": "._manifold.layout.Layout",
    "embedding.weighting": "._manifold.affinities.Weighting",
    "lvq.course": "._lvq.training.Course",
    "lvq.metric": "._lvq.relevance.LearnedMetric",
    "lvq.standard": "._lvq.relevance.Standard",
    "minibatch.learned": "._kmeans.minibatch.learning.Learned",
    "mixture.moments": "._mixture.moments.Moments",
    "mixture.opening": "._mixture.streaming.Opening",
    "mixture.start": "._mixture.starts.MixtureStart",
    "mixture.stream": "._mixture.streaming.Stream",
    "multiview.axes": "._multiview.preparation.PrincipalAxes",
    "multiview.form": "._multiview.voting.ViewForm",
    "multiview.route": "._multiview.fitting.TaskRoute",
    "multiview.space": "._multiview.task_graph.GraphSpace",
    "multiview.voters": "._multiview.voting.Voters",
    "peaks.graph": "._density.peaks.graph.DecisionGraph",
    "peaks.rows": "._density.peaks.fitted.Fitted",
    "shift.landscape": "._density.shift.estimator._Landscape",
}
# A checkpoint is read only by the version that wrote it, so these may change freely.
_STATES = (
    "._fuzzy.descent.FuzzyState",
    "._kmeans.lloyd.Descent",
    "._kmeans.lloyd.Solution",
    "._kmeans.minibatch.learning.Learned",
    "._kmeans.minibatch.sampling.SampledFit",
    "._kmeans.refinement.Breathing",
    "._kmeans.sums.Sums",
    "._lvq.relevance.LearnedMetric",
    "._lvq.relevance.Standard",
    "._lvq.training.Course",
    "._mixture.em.Ascent",
    "._mixture.gaussians.Mixture",
    "._mixture.maximisation.Estimate",
    "._mixture.moments.Moments",
)
_PACKAGE = __name__.partition(".")[0]


class Catalogue:
    def __init__(self, paths: dict[str, str]) -> None:
        self._paths = paths
        self._names = {_PACKAGE + path: name for name, path in paths.items()}

    def name_of(self, value: object) -> str | None:
        return self._names.get(f"{type(value).__module__}.{type(value).__qualname__}")

    def class_named(self, name: str) -> type:
        module, _, attribute = self._paths[name].rpartition(".")
        return getattr(importlib.import_module(module, _PACKAGE), attribute)


RECORDS = Catalogue(_RECORDS)
STATES = Catalogue({path: path for path in _STATES})
ESTIMATORS = Catalogue(
    {name: f"{home}.{name}" for name, home in _HOMES.items() if name[0].isupper()}
)
