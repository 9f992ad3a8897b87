"""The commands and their flags. Nothing heavy is imported until one runs, so `--help` is quick."""

import enum
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
fit = typer.Typer(no_args_is_help=True, help="Fit a model and print a summary.")
app.add_typer(fit, name="fit")


class _Init(enum.StrEnum):
    PLUSPLUS = "k-means++"
    RANDOM = "random"
    SUBTRACTIVE = "subtractive"


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact, fast clustering."""


@fit.command()
def kmeans(
    source: Annotated[
        str,
        typer.Argument(metavar="INPUT", help="A 2-D .npy file, or a built-in set: sample:digits."),
    ],
    n_clusters: Annotated[int | None, typer.Option(help="The number of clusters.")] = None,
    init: Annotated[_Init | None, typer.Option(help="How to choose the starts.")] = None,
    n_init: Annotated[int | None, typer.Option(help="The number of starts.")] = None,
    max_iter: Annotated[int | None, typer.Option(help="The most iterations in a run.")] = None,
    tol: Annotated[float | None, typer.Option(help="The tolerance on the centres' moves.")] = None,
    random_state: Annotated[int | None, typer.Option(help="The seed.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Write the labels to this .npy file.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="The number of threads.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show progress on stderr.")] = False,
) -> None:
    """Cluster by k-means. A flag left out has the default of fastcluster_nb.KMeans."""
    from .._kmeans.estimator import KMeans
    from .fit import fit_and_report

    flags = {
        "n_clusters": n_clusters,
        "init": init,
        "n_init": n_init,
        "max_iter": max_iter,
        "tol": tol,
        "random_state": random_state,
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    fit_and_report(KMeans(n_jobs=threads, verbose=verbose, **given), source, labels)


def _print_problem(kind: str, problem: object) -> None:
    print(f"{kind}: {' '.join(str(problem).split())}", file=sys.stderr)


def main() -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _print_problem("warning", message)
        try:
            app(prog_name="fastcluster-nb")
        except (ValueError, OSError, MemoryError) as error:
            _print_problem("error", error)
            sys.exit(1)
