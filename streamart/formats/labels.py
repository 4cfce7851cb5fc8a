"""The one reading of a label, whichever format it comes in."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from streamart.engine.arrays import NO_LABEL, Bytes, Ints, Labels
from streamart.engine.jit import kernel
from streamart.formats.decoder import Rejection, quoted
from streamart.formats.encoding import Encoding
from streamart.records.columns import NULL, Spans

_TRUTH = {"false": "0", "true": "1"}
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_MAX_CACHED_CHARS = 100


def read_label(value: object, encoding: Encoding) -> int | Rejection:
    """0, 1 or NO_LABEL, from a parsed JSON value, from text or from a header's bytes.

    >>> [read_label(value, Encoding()) for value in (1, "TRUE", b"0", False, None, "")]
    [1, 1, 0, 0, -1, -1]
    >>> [read_label(value, Encoding(positive=("spam",))) for value in ("Spam", "ham")]
    [1, 0]
    """
    if value is None:
        return NO_LABEL
    if not isinstance(value, str | bytes | int | float):
        return Rejection("label", "a label must be one value, such as 0, 1 or what --positive names")
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    read = _read_cached if len(text) <= _MAX_CACHED_CHARS else _read_text
    return read(text, encoding.positive, encoding.negative)


def read_labels(
    column: Spans, encoding: Encoding, parse: Callable[[bytes], object] = bytes
) -> tuple[Labels, dict[int, Rejection]]:
    """The labels of a column of text, or of what `parse` makes of it. A rejected row has no label."""
    values, groups = group_equal(column)
    # The last entry is where NO_GROUP points.
    readings = [*(read_label(parse(value), encoding) for value in values), NO_LABEL]
    refusals = {group: reading for group, reading in enumerate(readings) if isinstance(reading, Rejection)}
    labels = np.array([NO_LABEL if isinstance(one, Rejection) else one for one in readings], np.int8)[groups]
    rows = np.flatnonzero(np.isin(groups, list(refusals))).tolist() if refusals else []
    return labels, {row: refusals[groups[row]] for row in rows}


def _canonical(text: str) -> str:
    text = text.strip().casefold()
    # A data frame saves whole numbers as floats once their column has a gap.
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else _TRUTH.get(text, text)


def _read_text(text: str, positive: tuple[str, ...], negative: tuple[str, ...]) -> int | Rejection:
    label = _canonical(text)
    if not label:
        return NO_LABEL
    if not positive and not negative:
        if label in ("0", "1"):
            return int(label)
        return Rejection(
            "label", f"the label {quoted(text)} is not 0, 1, true or false; name what means 1 with --positive"
        )
    if label in map(_canonical, positive):
        return 1
    if label in map(_canonical, negative):
        return 0
    if positive and negative:
        return Rejection("label", f"the label {quoted(text)} is named by neither --positive nor --negative")
    return 0 if positive else 1


_read_cached = lru_cache(maxsize=1024)(_read_text)


_SLOTS = 1024
NO_GROUP = -1


def group_equal(column: Spans) -> tuple[list[bytes], Ints]:
    """A value for each group, and each row's group: NO_GROUP if it is null.

    Rows of one group are equal. Equal rows mostly share a group, but need not.
    """
    groups, firsts = np.empty((2, len(column)), np.int64)
    slots = np.full(_SLOTS, NO_GROUP, np.int64)
    count = _group(column.data, column.start, column.length, slots, groups, firsts)
    return [column[row] or b"" for row in firsts[:count].tolist()], groups


@kernel
def _group(data: Bytes, start: Ints, length: Ints, slots: Ints, groups: Ints, firsts: Ints) -> int:
    count = 0
    for row in range(len(start)):
        if length[row] == NULL:
            groups[row] = NO_GROUP
            continue
        slot = 0
        for at in range(start[row], start[row] + length[row]):
            slot = (slot * 31 + int(data[np.uint64(at)])) & (_SLOTS - 1)
        same = slots[slot] != NO_GROUP and length[firsts[slots[slot]]] == length[row]
        if same:
            other = start[firsts[slots[slot]]]
            for step in range(length[row]):
                if data[np.uint64(start[row] + step)] != data[np.uint64(other + step)]:
                    same = False
                    break
        if not same:
            slots[slot], firsts[count] = count, row
            count += 1
        groups[row] = slots[slot]
    return count
