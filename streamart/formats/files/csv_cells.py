"""A CSV cell as the JSON value that it stands for."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from streamart.formats.decoder import quoted

Value = str | int | float | bool | None

_WORDS: dict[str, Value] = {"": None, "null": None, "nan": None, "true": True, "false": False}
_LONGEST_NUMBER = 40
_NUMBER_STARTS = frozenset("0123456789+-.,")
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]*)")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _number(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'\u00a0\u202f][0-9]{{3}})+"
    return re.compile(rf"[+-]?(?=[{decimal}]?[0-9])(?:{whole})?(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?")


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", ",'\u00a0\u202f"),
    ",": str.maketrans(",", ".", ".'\u00a0\u202f"),
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells can only be read with, or None if no cell tells."""
    lead = 0
    for cell in cells:
        if ("," in cell or "." in cell) and len(cell) <= _LONGEST_NUMBER:
            lead += bool(_NUMBERS[","].fullmatch(cell)) - bool(_NUMBERS["."].fullmatch(cell))
    return None if lead == 0 else "," if lead > 0 else "."


def value_of(cell: str, mark: str | None) -> Value:
    """None for an empty cell. Raises ValueError for a number that could be read in two ways.

    >>> [value_of(cell, ",") for cell in ("1.234,5", "12", "007", "TRUE", "")]
    [1234.5, 12, '007', True, None]
    """
    return cell if len(cell) > _LONGEST_NUMBER else _short_value(cell, mark)


@lru_cache(maxsize=2**14)
def _short_value(cell: str, mark: str | None) -> Value:
    if cell[:1] not in _NUMBER_STARTS or cell[-1].isalpha():
        return _WORDS.get(cell.lower(), cell)
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if mark is None and "," in cell:
        if _EITHER.fullmatch(cell):
            raise ValueError(
                f"the comma in {quoted(cell)} may mark decimals or thousands; save numbers without grouping "
                "and with a decimal point"
            )
        mark = decimal_mark([cell])
    if not _NUMBERS[mark or "."].fullmatch(cell):
        # A file with decimal commas may still hold a 0.5.
        if mark != "," or not _NUMBERS["."].fullmatch(cell):
            return cell
        mark = "."
    plain = cell.translate(_PLAIN[mark or "."])
    if _INTEGER.fullmatch(plain):
        return int(plain)
    return number if math.isfinite(number := float(plain)) else cell


def exact_value_of(cell: str) -> Value:
    """For a cell that names something: `1.10` and `12e3` stay as they are."""
    value = value_of(cell, ".")
    return value if isinstance(value, bool) or not cell or str(value) == cell else cell
