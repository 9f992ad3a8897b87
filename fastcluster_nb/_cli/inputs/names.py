"""Column names: making them distinct, finding them from flags, and knowing ids and dates."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

_COUNTED = (
    "row|sample|record|case|serial|line|obs|observation|customer|subject|patient|item|s|sr|sl"
)
_ID = re.compile(
    r"(.* )?(id|uuid|guid|identifier)( \d+)?|id .*"
    rf"|({_COUNTED}|user|order|product|movie|client|object|obj) ?id"
)
_ROW_NUMBER = re.compile(
    rf"#|index|idx|row|row ?names?|unnamed \d+|({_COUNTED}) ?(number|num|no|nr|index|#)"
)
# A spreadsheet may save a date as a count of days, which only the name then gives away.
_DATE = re.compile(r"date .*|(.* )?(?<!\bto )(date|datetime|timestamp)")


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def distinct_names(names: list[str]) -> list[str]:
    """Empty and repeated names are completed as pandas does it."""
    tidied = [_tidy(name) or f"Unnamed: {i}" for i, name in enumerate(names)]
    taken = set(tidied)
    repeats: dict[str, int] = {}
    for i, name in enumerate(tidied):
        if name in repeats:
            while tidied[i] in taken:
                repeats[name] += 1
                tidied[i] = f"{name}.{repeats[name]}"
            taken.add(tidied[i])
        repeats.setdefault(name, 0)
    return tidied


def reason_in_name(name: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))
    if _ID.fullmatch(words):
        return "id"
    if _DATE.fullmatch(words):
        return "date or time"
    return "row number" if _ROW_NUMBER.fullmatch(words) else None


def listing(items: Sequence[str], most: int = 20) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def quoted(names: Iterable[str]) -> str:
    return listing(list(map(repr, names)), most=8)


class Finder:
    """Turns the values of flags into positions."""

    def __init__(self, title: str, names: list[str], groups: dict[str, list[int]]) -> None:
        self.title, self.names = title, names
        self.positions = groups | {name: [i] for i, name in enumerate(names)}

    def _item(self, flag: str, item: str) -> list[int]:
        if item in self.positions:
            return self.positions[item]
        if span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", item):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= len(self.names):
                raise ValueError(
                    f"{flag} {item}: the columns of {self.title} run from 1 to {len(self.names)}."
                )
            return list(range(first - 1, last))
        by_lower_case = {name.lower(): name for name in self.positions}
        close = [by_lower_case[n] for n in difflib.get_close_matches(item.lower(), by_lower_case)]
        hint = f"did you mean {quoted(close)}?" if close else f"it has {quoted(self.names)}."
        raise ValueError(f"{flag}: {self.title} has no column {item!r}; {hint}")

    def several(self, flag: str, values: Iterable[str]) -> list[int]:
        found: list[int] = []
        for value in map(_tidy, values):
            for item in [value] if value in self.positions else value.split(","):
                found += self._item(flag, item.strip())
        return list(dict.fromkeys(found))

    def one(self, flag: str, value: str) -> int:
        found = self.several(flag, [value])
        if len(found) != 1:
            raise ValueError(f"{flag} takes one column; {value!r} names {len(found)}.")
        return found[0]
