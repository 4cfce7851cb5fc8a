"""A stream of bytes to columns of lines, in bounded memory."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from streamart.engine.arrays import Bytes, Flags, Ints
from streamart.engine.jit import kernel
from streamart.errors import StreamartError
from streamart.formats.decoder import MAX_VALUE_BYTES
from streamart.records.columns import Spans
from streamart.records.copying import split_after

READ_BYTES = 2**21
_SPACE, _TAB = b" \t"
_NOT_TEXT = {
    rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){4}|(?:\0[^\0]){4}": "is UTF-16 or UTF-32; save it as UTF-8",
    rb"\x1f\x8b": "is compressed with gzip; pipe it through zcat",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY&SY": "is compressed; unpack it first",
    rb"PK\x03\x04": "is a zip archive or a workbook; unpack it, or save it as CSV",
    rb"\x93NUMPY": "is a .npy file; save the array with numpy.savetxt",
}


class Lines(NamedTuple):
    values: Spans  # NULL for a line too long to hold
    numbers: Ints  # from 1
    bytes_read: int


def read_blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Large blocks from a file, and from a pipe whatever has arrived."""
    read = getattr(stream, "read1", stream.read)
    while block := read(READ_BYTES):
        yield block


def refuse_unless_text(head: bytes | bytearray) -> None:
    """Logs may hold any bytes, so such a file would otherwise be categorized as noise."""
    for signature, advice in _NOT_TEXT.items():
        if re.match(signature, head):
            raise StreamartError(f"the input {advice}")


def read_lines(stream: BinaryIO) -> Iterator[Lines]:
    """The lines that are not blank, as soon as they are whole. They end in LF, CRLF or CR."""
    pending, number, bytes_read = bytearray(), 1, 0
    after_return = skipping = False
    for raw in read_blocks(stream):
        bytes_read += len(raw)
        block = raw.removeprefix(b"\n") if after_return else raw
        after_return = raw.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if skipping:
            _, ended, block = block.partition(b"\n")
            skipping = not ended
        whole = block.rfind(b"\n") + 1
        pending += memoryview(block)[: whole or None]
        if number == 1:
            refuse_unless_text(pending)
        if whole:
            lines, number = _split(pending, number, bytes_read)
            yield lines
            pending = bytearray(block[whole:])
        if len(pending) > MAX_VALUE_BYTES + len(codecs.BOM_UTF8):
            yield Lines(Spans.nulls(1), np.array([number]), bytes_read)
            pending, number, skipping = bytearray(), number + 1, True
    if pending:
        yield _split(pending + b"\n", number, bytes_read)[0]


def _split(text: bytearray, number: int, bytes_read: int) -> tuple[Lines, int]:
    """The lines of `text`, whose first has this number, and the number of the next."""
    if codecs.BOM_UTF8[:1] in text:  # files joined by cat have a mark at the start of each
        text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    lines = split_after(text, b"\n")
    filled = np.zeros(len(lines), np.bool_)
    _mark_filled(lines.data, lines.start, lines.length, filled)
    rows = np.flatnonzero(filled)
    return Lines(lines.take(rows), rows + number, bytes_read), number + len(lines)


@kernel
def _mark_filled(data: Bytes, start: Ints, length: Ints, filled: Flags) -> None:
    for row in range(len(start)):
        for at in range(start[row], start[row] + length[row]):
            if data[at] != _SPACE and data[at] != _TAB:
                filled[row] = True
                break
