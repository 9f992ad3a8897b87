"""Text for people to read on a terminal or in a log."""

from collections.abc import Iterable, Sequence
from typing import Any

_NAME_WIDTH = 11


def printable(text: str) -> str:
    """With escapes for the characters that a terminal would obey rather than show."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_facts(facts: Iterable[tuple[str, Any]]) -> None:
    for name, value in facts:
        print(f"{name:<{_NAME_WIDTH - 1}} {printable(str(value))}")


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.8g}" if isinstance(value, float) else printable(str(value))


def print_table(rows: Sequence[dict[str, Any]]) -> None:
    lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
