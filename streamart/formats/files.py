"""A file or a pipe as batches of records."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from streamart.engine.arrays import words_for
from streamart.errors import StreamartError
from streamart.formats.chunk import Chunk
from streamart.formats.columns import NULL, Records, Spans
from streamart.formats.decoder import MAX_VALUE_BYTES, Rejection
from streamart.formats.lines import read_blocks, read_lines
from streamart.formats.packed import packed_bytes
from streamart.formats.vector import first_dense_width
from streamart.formats.vector_rows import as_bit_strings
from streamart.model.spec import Encoding, FormatName

__all__ = ["Chunk", "first_dense_width", "read_file"]

# Short lines decode to far more than they take in the file.
_MAX_ROWS = 2**15
_MAX_DECODED_WORDS = 2**22
_LONG_LINE = Rejection("size", f"the line is over the limit of {MAX_VALUE_BYTES:,} bytes")


def read_file(stream: BinaryIO, encoding: Encoding) -> Iterator[Chunk]:
    """Chunks of at least one record, each as soon as it has arrived.

    Raises StreamartError if the stream as a whole is of another kind, such as gzip.
    """
    if encoding.format == "csv":
        from streamart.formats.fields.csv_rows import read_csv

        return read_csv(stream, encoding)
    most_rows = min(_MAX_ROWS, _MAX_DECODED_WORDS // words_for(encoding.width))
    if encoding.format == "packed":
        return _read_packed(stream, packed_bytes(encoding.width), most_rows)
    return _read_text(stream, encoding.format, most_rows)


def _read_text(stream: BinaryIO, name: FormatName, most_rows: int) -> Iterator[Chunk]:
    offset = 0
    for lines in read_lines(stream):
        if offset == 0 and name != "text":
            _refuse_document(lines.values)
        for first in range(0, len(lines.values), most_rows):
            part = slice(first, first + most_rows)
            values, numbers = lines.values.take(part), lines.numbers[part]
            values.length[values.length > MAX_VALUE_BYTES] = NULL
            reasons: dict[int, Rejection] = {}
            if name == "vector":
                values, reasons = as_bit_strings(values)
            kept = np.flatnonzero(values.length)
            values = values.take(kept)
            refused = np.flatnonzero(values.length == NULL).tolist()
            rejected = {row: reasons.get(kept[row], _LONG_LINE) for row in refused}
            if len(values):
                yield Chunk(Records.of(values, offset), numbers[kept], rejected, lines.bytes_read)
            offset += len(values)


def _refuse_document(lines: Spans) -> None:
    """Some lines of an indented document would pass for records."""
    if len(lines) > 1 and lines[0] in (b"[", b"{") and (lines[1] or b"").startswith((b" ", b"\t")):
        query = "'.[]'" if lines[0] == b"[" else "."
        raise StreamartError(
            f"the input is JSON spread over several lines; put one record on each line, as with jq -c {query}"
        )


def _read_packed(stream: BinaryIO, size: int, most_rows: int) -> Iterator[Chunk]:
    """A row's number from 1 stands in for its line."""
    pending, offset, bytes_read = bytearray(), 0, 0
    for block in read_blocks(stream):
        pending += block
        bytes_read += len(block)
        if offset == 0 and pending.startswith(b"\x93NUMPY"):
            raise StreamartError("the input is a .npy file; save the packed array with its tofile method")
        data, count = np.frombuffer(pending, np.uint8), len(pending) // size
        for first in range(0, count, most_rows):
            start = size * np.arange(first, min(first + most_rows, count))
            records = Records.of(Spans(data, start, np.full(len(start), size)), offset + first)
            yield Chunk(records, records.offset + 1, {}, bytes_read)
        pending, offset = pending[count * size :], offset + count
    if pending:
        cut_short = Rejection("width", f"the last row has {len(pending)} of {size} bytes; check --width")
        yield Chunk(Records.of(Spans.nulls(1), offset), np.array([offset + 1]), {0: cut_short}, bytes_read)
