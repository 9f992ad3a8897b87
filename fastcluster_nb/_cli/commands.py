"""The commands. Nothing heavy is imported until one runs, so `--help` is quick."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .. import __version__
from .algorithms import ALGORITHMS, CHOICE_OF_CENTERS, MULTIVIEW, Algorithm
from .options import Given, Input, Model, Outputs, Reading, Running, Scaling, add_command, flag_of

_GROUPS = {
    "fit": "Fit a model, print a summary, and write what is asked for.",
    "select": "Fit with each number of clusters, and keep the best.",
}
_COUNT_FLAGS = "--n-clusters", "--n-components", "--k"
_SET_BY_THE_FIT = "weights", "standardize"
# Flags that an algorithm has only if its `fit` has the argument.
_FIT_ARGUMENTS = {
    "weights": "sample_weight",
    "mpi": "comm",
    "checkpoint": "checkpoint",
    "checkpoint_every": "checkpoint",
}


def _fit(
    algorithm: Algorithm,
    source: Input,
    given: Given,
    reading: Reading,
    outputs: Outputs,
    running: Running,
    scaling: Scaling,
) -> None:
    from .fit import fit

    fit(algorithm, source, given, reading, outputs, running, scaling)


def _select(
    algorithm: Algorithm,
    source: Input,
    k: Annotated[
        str, typer.Option("--k", metavar="RANGE", help="2:20 (with 20), 10:100:10 or 2,4,8.")
    ],
    given: Given,
    reading: Reading,
    outputs: Outputs,
    running: Running,
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="silhouette (the default), calinski_harabasz, davies_bouldin, or bic (the "
            "default for gmm).",
        ),
    ] = None,
) -> None:
    from .fit import Search, fit
    from .values import parse_counts

    fit(
        algorithm,
        source,
        given,
        reading,
        outputs,
        running,
        Scaling(),
        Search(parse_counts(k), criterion),
    )


def _predict(
    path: Model, source: Input, reading: Reading, outputs: Outputs, running: Running
) -> None:
    """Label rows with a saved model.

    Columns are matched by name. With no --labels, the table goes to stdout.
    """
    from .reuse import apply_model

    apply_model("labels", path, source, reading, outputs, running)


def _transform(
    path: Model, source: Input, reading: Reading, outputs: Outputs, running: Running
) -> None:
    """Embed rows with a saved model, or measure them to its centres.

    Columns are matched by name. With no --embedding, the table goes to stdout.
    """
    from .reuse import apply_model

    apply_model("embedding", path, source, reading, outputs, running)


def _recenter(
    path: Model, source: Input, given: Given, reading: Reading, outputs: Outputs, running: Running
) -> None:
    """Choose other centres for a saved density-peaks model, with no new fit.

    INPUT is the data that it was fitted to.
    """
    from .reuse import recenter

    recenter(path, source, given, reading, outputs, running)


def _compare(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT", help="From --report.")],
) -> None:
    """Tabulate runs, and mark the best for each k."""
    from .compare import compare

    compare(reports)


def _warmup(
    running: Running,
    algorithms: Annotated[
        list[str] | None, typer.Argument(metavar="ALGORITHM", help="By default all.")
    ] = None,
    dtype: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="float32 or float64; by default both.")
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="For the algorithms that have it.")
    ] = "euclidean",
) -> None:
    """Fill the compile cache, as for a container image or before a job array."""
    from .warmup import warm_up

    warm_up(algorithms or list(ALGORITHMS), dtype or ["float64", "float32"], metric, running)


def _info() -> None:
    """Show the CPU, threads, memory, cache and versions that a job would have."""
    from .machine import show_machine

    show_machine()


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact, fast clustering."""


class _GroupsFirst(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=lambda name: name not in _GROUPS)


def _add_algorithm(group: typer.Typer, algorithm: Algorithm, selects: bool) -> None:
    summary, parameters, fit_arguments = algorithm.describe()
    without = [flag for flag, argument in _FIT_ARGUMENTS.items() if argument not in fit_arguments]
    without += ["columns", "exclude", "standardize"] if algorithm is MULTIVIEW else []
    add_command(
        group,
        algorithm.name,
        functools.partial(_select if selects else _fit, algorithm),
        summary=f"{summary}\n\nEach parameter of fastcluster_nb.{algorithm.estimator} is a flag.",
        parameters=[p for p in parameters.values() if not (selects and p.name == algorithm.varied)],
        without=without,
        hidden=algorithm.lacks,  # Still parsed, so that the refusal can say what there is.
    )


def explain(error: Any) -> str:
    """The parser's message. It suggests flags by spelling, which misleads for the count."""
    if getattr(error, "option_name", None) in _COUNT_FLAGS and (context := error.ctx):
        algorithm = ALGORITHMS.get(context.command.name)
        if algorithm and algorithm.varied:
            flag = "--k" if context.parent.command.name == "select" else flag_of(algorithm.varied)
            return f"{error.message}; the number of clusters is {flag}."
    return str(error.format_message())


def make_app(words: Collection[str]) -> typer.Typer:
    """Only the algorithms that `words` could mean get their flags, since each takes 10 ms."""
    app = typer.Typer(
        cls=_GroupsFirst, no_args_is_help=True, add_completion=False, rich_markup_mode=None
    )
    app.callback()(_options)
    for name, summary in _GROUPS.items():
        app.add_typer(group := typer.Typer(no_args_is_help=True, help=summary), name=name)
        able = [own for own in ALGORITHMS.values() if own.varied or name == "fit"]
        for algorithm in ([own for own in able if own.name in words] or able) * (name in words):
            _add_algorithm(group, algorithm, name == "select")
    fit_only = *_SET_BY_THE_FIT, "centers", "model", "report"
    add_command(app, "predict", _predict, without=(*fit_only, "embedding"))
    add_command(app, "transform", _transform, without=(*fit_only, "labels", "scores", "plot"))
    peaks = ALGORITHMS["density-peaks"].describe().parameters
    add_command(
        app,
        "recenter",
        _recenter,
        parameters=[peaks[name] for name in CHOICE_OF_CENTERS],
        without=("standardize", "embedding"),
    )
    add_command(app, "compare", _compare)
    add_command(app, "warmup", _warmup)
    add_command(app, "info", _info)
    return app
