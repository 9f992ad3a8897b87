"""Which columns and rows of a source are used, whatever its format."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ..._engine.ranks import ALONE
from .classes import Classes
from .gathering import Features, KeptCells, placed_blocks
from .names import Finder, quoted, reason_in_name
from .paths import split_key
from .records import Dataset, Selection
from .rows import UsableRows
from .weights import Weights, read_weights

if TYPE_CHECKING:
    from .source import Source


class _Roles(NamedTuple):
    candidates: list[int]
    left_out: dict[int, str]
    classes: int | None
    weights: int | None
    kept: list[int]

    @property
    def as_weights(self) -> list[int]:
        return [] if self.weights is None else [self.weights]

    @property
    def as_cells(self) -> list[int]:
        return self.kept if self.classes is None else [*self.kept, self.classes]


def _assign_roles(source: Source, selection: Selection) -> _Roles:
    find = Finder(source.title, source.names, source.groups)
    everything = list(range(len(source.names)))
    named = find.several("--columns", selection.columns)
    left_out = dict.fromkeys(find.several("--exclude", selection.exclude), "excluded")
    classes = weights = None
    if selection.class_column is not None:
        classes = find.one("--class-column", selection.class_column)
        left_out[classes] = "class"
    if selection.weights is not None and (
        selection.weights in find.positions or not split_key(selection.weights).path.exists()
    ):
        weights = find.one("--weights (a column, since no such file exists)", selection.weights)
        left_out[weights] = "weights"
    if not named:
        left_out = source.not_features | left_out
    keeps_all = "all" in selection.keep and "all" not in find.positions
    kept = everything if keeps_all else find.several("--keep", selection.keep)
    candidates = [column for column in named or everything if column not in left_out]
    return _Roles(candidates, left_out, classes, weights, kept)


def _reasons_to_leave_out(source: Source, columns: list[int], n_rows: int) -> dict[int, str]:
    reasons: dict[int, str | None] = {}
    if judged := list(filter(source.is_judged, columns)):
        from .judging import reasons_in_values

        reasons = reasons_in_values(source, judged, n_rows)
    for column in columns if source.has_names else ():
        if reasons.get(column) != "empty":
            reasons[column] = reason_in_name(source.names[column]) or reasons.get(column)
    return {column: reason for column, reason in reasons.items() if reason}


def _choose_features(
    source: Source, selection: Selection, roles: _Roles, n_rows: int
) -> tuple[list[int], dict[str, str]]:
    reasons = roles.left_out
    if not selection.columns:
        reasons |= _reasons_to_leave_out(source, roles.candidates, n_rows)
    features = [column for column in roles.candidates if column not in reasons]
    left_out = {source.names[column]: reasons[column] for column in sorted(reasons)}
    if not features:
        why = quoted(f"{name} ({reason})" for name, reason in left_out.items())
        raise ValueError(
            f"{source.title} has no columns of numbers to use; left out: {why}. "
            "Name them with --columns, or for text check --delimiter and --skip."
        )
    return features, left_out


class _Gathered(NamedTuple):
    features: Features
    classes: Classes | None
    weights: Weights | None
    kept: KeptCells | None


def _gather(
    source: Source, selection: Selection, roles: _Roles, features: Features, rows: range, n: int
) -> _Gathered:
    """Read the `rows` of a source that has `n`."""
    classes = weights = None
    if roles.classes is not None:
        classes = Classes(roles.classes, len(rows))
        for others in range(rows.start), range(rows.stop, n):
            for block, _ in placed_blocks(source, [roles.classes], others):
                classes.learn(block)
    if roles.weights is not None:
        weights = Weights(source, roles.weights, rows)
    kept = KeptCells(source, roles.kept) if roles.kept else None
    # The features come last, since taking them may empty a block.
    consumers = [consumer for consumer in (classes, weights, kept, features) if consumer]
    if weights is None and selection.weights is not None:
        weights = read_weights(selection.weights, n, rows)
    columns = roles.as_cells + roles.as_weights + (features.columns if features.are_read else [])
    for block, place in placed_blocks(source, columns, rows):
        for consumer in consumers:
            consumer.add(block, place)
    return _Gathered(features, classes, weights, kept)


def _check_rows(gathered: _Gathered, usable: UsableRows) -> None:
    features, classes, weights, _ = gathered
    if classes:
        usable.reject(classes.is_missing(), classes.column, "is not a class")
    if weights:
        weights.check(usable)
    usable.reject_gaps(features.gaps, features.columns)
    if usable.source.is_held:
        usable.reject_totals(features.X, features.columns)


def select(source: Source, selection: Selection) -> Dataset:
    roles = _assign_roles(source, selection)
    n_rows = source.load(roles.candidates + roles.as_weights, roles.as_cells)
    if n_rows == 0:
        raise ValueError(f"{source.title} has no rows of data.")
    columns, left_out = _choose_features(source, selection, roles, n_rows)

    share = range(n_rows)[selection.ranks.span(n_rows)]
    rows = range(n_rows) if source.is_held else share
    features = Features(source, columns, rows, selection.streams)
    _, classes, weights, kept = gathered = _gather(source, selection, roles, features, rows, n_rows)
    usable = UsableRows(source, rows, n_rows, selection.drop_missing)
    _check_rows(gathered, usable)
    usable.settle(ALONE if source.is_held else selection.ranks)

    cut = slice(share.start - rows.start, share.stop - rows.start)
    is_used = usable.mask(cut)

    def used(values: Any) -> Any:
        return values[cut] if is_used is None else values[cut][is_used]

    return Dataset(
        X=features.matrix(cut, is_used),
        columns=[source.names[column] for column in columns],
        has_names=source.has_names,
        n_source_columns=len(source.names),
        left_out=left_out,
        classes=used(classes.values()) if classes else None,
        weights=used(weights.values) if weights else None,
        kept=kept.table()[cut] if kept else None,
        is_used=is_used,
        n_rows=len(share),
        notes=source.notes + usable.notes(),
    )
