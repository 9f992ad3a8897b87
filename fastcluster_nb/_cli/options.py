"""The flags that commands share, in groups. A command takes a group as one argument."""

import copy
import inspect
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import typer

from .algorithms import Parameter

Input = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="CSV, TSV or other text (also .gz), Parquet, .npy, FILE.npz:KEY, FILE.h5:/NAME, "
        ".zarr or sample:digits. Shards as a quoted pattern, a folder of Parquet files or @LIST. "
        "For multiview, a TOML file of tasks and views.",
    ),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --model or save wrote.")]
Given = dict[str, str | bool]  # The estimator's flags, as they were typed.


def _option(metavar: str, text: str, **details: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **details)


def _switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text, show_default=False)


class Reading(NamedTuple):
    columns: Annotated[
        list[str] | None, _option("NAMES", "Use these: names, or positions from 1, as in a,b,4-7.")
    ] = None
    exclude: Annotated[list[str] | None, _option("NAMES", "Leave out these columns.")] = None
    class_column: Annotated[
        str | None, _option("NAME", "The classes for lvq, or to score clusters against.")
    ] = None
    weights: Annotated[str | None, _option("NAME|FILE", "The rows' weights.")] = None
    standardize: Annotated[
        bool, _switch("--standardize", "Give each column mean 0 and variance 1.")
    ] = False
    drop_missing: Annotated[
        bool, _switch("--drop-missing", "Label rows with a missing or non-numeric cell -1.")
    ] = False
    keep: Annotated[
        list[str] | None, _option("NAMES", "Copy these columns, or all, to the output tables.")
    ] = None
    delimiter: Annotated[str | None, _option("CHAR", "One character, tab or space.")] = None
    decimal: Annotated[str | None, _option("CHAR", "The decimal mark, . or ,")] = None
    skip: Annotated[int | None, _option("N", "The lines before the table.", min=0)] = None
    header: Annotated[
        bool | None, _switch("--header/--no-header", "Whether the first row names the columns.")
    ] = None
    encoding: Annotated[str | None, _option("NAME", "Of a text file; by default UTF-8.")] = None


class Outputs(NamedTuple):
    labels: Annotated[
        Path | None, _option("FILE", "Write each row's label: .csv, .tsv, .parquet or .npy.")
    ] = None
    scores: Annotated[
        bool, _switch("--scores", "Add to the labels what the method knows of each row.")
    ] = False
    centers: Annotated[
        Path | None, _option("FILE", "Write each cluster's size, centre and most central row.")
    ] = None
    embedding: Annotated[Path | None, _option("FILE", "Write each row's coordinates.")] = None
    model: Annotated[Path | None, _option("FILE", "Save the model, as .npz.")] = None
    report: Annotated[Path | None, _option("FILE", "Write a report, as JSON.")] = None
    plot: Annotated[Path | None, _option("FILE", "Draw the result: .png, .pdf or .svg.")] = None


class Running(NamedTuple):
    threads: Annotated[int | None, _option("N", "By default the job's share.", min=1)] = None
    verbose: Annotated[
        bool | None,
        _switch("--verbose/--quiet", "Show the progress of every stage, or of none."),
    ] = None


class Scaling(NamedTuple):
    mpi: Annotated[bool, _switch("--mpi", "Split the rows among the ranks of mpiexec or srun.")] = (
        False
    )
    checkpoint: Annotated[
        Path | None, _option("FILE", "Save the fit here as it goes, and resume from here.")
    ] = None
    checkpoint_every: Annotated[
        float | None, _option("SECONDS", "Between those saves; by default 300.", min=0)
    ] = None


_GROUPS = Reading, Outputs, Running, Scaling
_OWN = "own_"  # Keeps an estimator's parameters apart from the groups' fields.


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)


def _shared_flag(group: Any, field: str, is_hidden: bool) -> inspect.Parameter:
    kind, option = get_args(group.__annotations__[field])
    option = copy.copy(option)
    option.hidden = is_hidden
    return _keyword(field, Annotated[kind, option], group._field_defaults[field])


def _own_flag(parameter: Parameter) -> inspect.Parameter:
    flag = flag_of(parameter.name)
    annotation: Any
    if parameter.annotation == "bool":
        annotation = Annotated[bool | None, _switch(f"{flag}/--no-{flag[2:]}", parameter.help)]
    else:
        annotation = Annotated[str | None, typer.Option(flag, metavar="VALUE", help=parameter.help)]
    return _keyword(_OWN + parameter.name, annotation)


def add_command(
    app: typer.Typer,
    name: str,
    function: Callable[..., None],
    *,
    summary: str | None = None,
    parameters: Iterable[Parameter] = (),
    without: Collection[str] = (),
    hidden: Collection[str] = (),
) -> None:
    """An argument of `function` that is a group becomes its flags, and `Given` the `parameters`."""
    arguments = inspect.signature(function).parameters
    flat: list[inspect.Parameter] = []
    for argument in arguments.values():
        kind = argument.annotation
        if kind is Given:
            flat += map(_own_flag, parameters)
        elif kind in _GROUPS:
            flat += (_shared_flag(kind, f, f in hidden) for f in kind._fields if f not in without)
        else:
            flat.append(_keyword(argument.name, kind, argument.default))

    def gather(argument: inspect.Parameter, values: dict[str, Any]) -> Any:
        if (kind := argument.annotation) is Given:
            own = {n: v for n, v in values.items() if n.startswith(_OWN) and v is not None}
            return {n.removeprefix(_OWN): v for n, v in own.items()}
        if kind in _GROUPS:
            return kind(**{field: values[field] for field in kind._fields if field not in without})
        return values[argument.name]

    def run(**values: Any) -> None:
        function(*(gather(argument, values) for argument in arguments.values()))

    vars(run)["__signature__"] = inspect.Signature(flat)
    run.__annotations__ = {argument.name: argument.annotation for argument in flat}
    text = summary or inspect.getdoc(function) or ""
    app.command(name, help=text, short_help=text.partition("\n")[0])(run)
