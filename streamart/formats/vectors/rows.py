"""Vectors as spreadsheets and `numpy.savetxt` save them: one cell a bit."""

import numpy as np

from streamart.formats.decoder import Rejection, quoted
from streamart.records.columns import Spans
from streamart.records.copying import replace_rows

# By precedence: beside semicolons or tabs, a comma is a decimal mark.
_SEPARATORS = (b";", b"\t", b"|", b",")
_WORDS = {b"false": b"0", b"true": b"1"}


def as_bit_strings(lines: Spans) -> tuple[Spans, dict[int, Rejection]]:
    """Each row of cells as a string of bits: null if it is refused, empty if all its cells are."""
    filled = np.flatnonzero(lines.length > 0)
    first = lines.data[lines.start[filled]]
    second = lines.data[lines.start[filled] + (lines.length[filled] > 1)]
    is_json = (first == ord("{")) | (first == ord("["))
    rows = filled[~is_json & ((first | 1 != ord("1")) | (second | 1 != ord("1")))]
    if not len(rows):
        return lines, {}
    results = {row: _read_row(lines[row] or b"") for row in rows.tolist()}
    strings = Spans.of([None if isinstance(result, Rejection) else result for result in results.values()])
    rejected = {row: result for row, result in results.items() if isinstance(result, Rejection)}
    return replace_rows(lines, rows, strings), rejected


def _read_row(line: bytes) -> bytes | Rejection:
    line = line.strip(b" ").rstrip(b" " + b"".join(_SEPARATORS))
    if not line or line.lstrip().startswith((b"{", b"[")):
        return line
    separator = next((mark for mark in _SEPARATORS if mark in line), None)
    digits, gaps = line[::2], line[1::2]
    if not digits.translate(None, b"01") and not gaps.translate(None, separator or b" "):
        return digits
    cells = line.split(separator)
    if len(cells) == 1 and not line.strip(b'01"'):
        return line
    bits = {cell: _read_cell(cell) for cell in set(cells)}
    if all(bits.values()):
        return b"".join(map(bits.__getitem__, cells))
    column = next(column for column, cell in enumerate(cells) if not bits[cell])
    shown = quoted(cells[column].decode(errors="replace"))
    return Rejection(
        "malformed",
        f"column {column + 1} holds {shown}, not 0 or 1; remove a title or header, "
        "or use --format text for log lines and --format csv for a table",
    )


def _read_cell(cell: bytes) -> bytes:
    """Empty unless it is a bit."""
    text = cell.strip(b' "').lower()
    try:
        return {0.0: b"0", 1.0: b"1"}.get(float(text.replace(b",", b".")), b"")
    except ValueError:
        return _WORDS.get(text, b"")
