"""What the text of a cell means. The patterns suit both `re` and pyarrow."""

import re
from collections.abc import Iterable

NO_CLASS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
MISSING = frozenset((*NO_CLASS, "na", "NAN", "None", "\\N", "-", "--", ".", "inf", "-inf", "Inf"))
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # Fits in int64.

# A number in any dress: either decimal mark, grouped digits, a currency, a percentage, a bound.
_DIGITS = r"(\d{1,3}([,.'\u2019\s]\d{3})+|\d{1,2}(,\d\d)+,\d{3}|\d+)([.,]\d*)?|[.,]\d+"
_SIGN = r"[-+\u2212\u2013]?"
_NUMBER_LIKE = re.compile(
    rf"['\"(<>]?{_SIGN}([$€£¥]\s?{_SIGN})?({_DIGITS})([eEdD][+-]?\d+)?(\s?[%$€£¥])?[-)\"]?"
)


def is_number_like(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def count_numbers_and_words(cells: Iterable[str]) -> tuple[int, int]:
    """Missing cells count as neither."""
    present = [cell for cell in map(str.strip, cells) if cell not in MISSING]
    n_numbers = sum(map(is_number_like, present))
    return n_numbers, len(present) - n_numbers


def kind_of(cells: Iterable[str]) -> str | None:
    """Why a column with these cells is no feature: "empty", "text" or "id"."""
    present = [cell for cell in map(str.strip, cells) if cell not in MISSING]
    if not present:
        return "empty"
    n_numbers, n_words = count_numbers_and_words(present)
    if n_words > n_numbers:
        return "text"
    codes = [cell for cell in present if cell.isdigit()]
    widths = set(map(len, codes))
    # Two digits are more often a month or an hour than a code.
    is_padded = len(widths) == 1 and min(widths) > 2 and min(codes)[0] == "0"
    return "id" if is_padded and len(codes) == n_numbers else None
