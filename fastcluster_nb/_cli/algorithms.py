"""The estimators by their names on the command line, and their parameters.

Parameters are read from an estimator's source, since importing it would load Numba for `--help`.
"""

import ast
import functools
import importlib.util
import re
from typing import Any, NamedTuple

import fastcluster_nb

CHOICE_OF_CENTERS = "n_clusters", "min_density", "min_delta", "center_indices"  # Of density peaks.
_LABELLED = "labels", "scores", "centers"
_EMBEDDED = ("embedding",)
_COMMAND_PARAMETERS = "n_jobs", "verbose"  # --threads and --verbose.


class Parameter(NamedTuple):
    name: str
    annotation: str
    help: str


class Description(NamedTuple):
    summary: str
    parameters: dict[str, Parameter]
    fit_arguments: frozenset[str]


class Algorithm(NamedTuple):
    name: str
    estimator: str
    gives: tuple[str, ...] = _LABELLED  # The outputs that only some algorithms have.
    varied: str | None = "n_clusters"  # The parameter that `select` varies.
    has_units: bool = True  # Whether a column's scale sets its influence.
    streams: bool = False  # Whether its fit takes data beyond memory.

    @property
    def lacks(self) -> list[str]:
        return [name for name in _LABELLED + _EMBEDDED if name not in self.gives]

    def make(self, **parameters: Any) -> Any:
        return getattr(fastcluster_nb, self.estimator)(**parameters)

    def describe(self) -> Description:
        return _describe(self.estimator)


MULTIVIEW = Algorithm(
    "multiview", "MultiTaskMultiViewClustering", ("labels", *_EMBEDDED), None, has_units=False
)
ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("kmeans", "KMeans", streams=True),
        Algorithm("minibatch-kmeans", "MiniBatchKMeans", streams=True),
        Algorithm("bisecting-kmeans", "BisectingKMeans"),
        Algorithm("kmedoids", "KMedoids"),
        Algorithm("gmm", "GaussianMixture", varied="n_components", streams=True),
        Algorithm("fuzzy-cmeans", "FuzzyCMeans", streams=True),
        Algorithm("lvq", "LVQ", _LABELLED + _EMBEDDED, None),
        Algorithm("density-peaks", "DensityPeaks"),
        Algorithm("subtractive", "SubtractiveClustering", has_units=False),
        Algorithm("mountain", "MountainClustering", has_units=False),
        Algorithm("mean-shift", "MeanShift", varied=None),
        Algorithm("spectral", "SpectralClustering", ("labels", "centers", *_EMBEDDED)),
        Algorithm("lle", "LocallyLinearEmbedding", _EMBEDDED, None),
        Algorithm("eigenmaps", "LaplacianEigenmaps", _EMBEDDED, None),
        MULTIVIEW,
    )
}


def algorithm_of(model: Any) -> Algorithm:
    return next(own for own in ALGORITHMS.values() if own.estimator == type(model).__name__)


def _documented(docstring: str) -> dict[str, str]:
    """Each name's entry in the Parameters section of a NumPy docstring."""
    section = docstring.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    entries: dict[str, str] = {}
    for entry in re.split(r"\n(?=\S)", section):
        head, _, text = entry.partition("\n")
        names, _, form = head.partition(" : ")
        words = f"{form}. {text}" if form else text
        entries |= dict.fromkeys(names.split(", "), " ".join(words.split()))
    return entries


def _arguments(definition: ast.ClassDef, method: str) -> list[ast.arg]:
    functions = (node for node in definition.body if isinstance(node, ast.FunctionDef))
    arguments = next(node.args for node in functions if node.name == method)
    return arguments.args[1:] + arguments.kwonlyargs


@functools.cache
def _describe(estimator: str) -> Description:
    spec: Any = importlib.util.find_spec(fastcluster_nb._HOMES[estimator], fastcluster_nb.__name__)
    module = ast.parse(spec.loader.get_source(spec.name))
    definition = next(n for n in module.body if isinstance(n, ast.ClassDef) and n.name == estimator)
    docstring = ast.get_docstring(definition) or ""
    entries = _documented(docstring)
    parameters = {
        own.arg: Parameter(own.arg, ast.unparse(own.annotation or own), entries[own.arg])
        for own in _arguments(definition, "__init__")
        if own.arg not in _COMMAND_PARAMETERS
    }
    fit_arguments = frozenset(own.arg for own in _arguments(definition, "fit"))
    return Description(docstring.partition("\n")[0], parameters, fit_arguments)
