"""Files with one record on each line."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from streamart.errors import StreamartError
from streamart.formats.decoder import MAX_VALUE_BYTES, Rejection
from streamart.formats.encoding import Encoding
from streamart.formats.files.chunk import Chunk, rows_per_chunk
from streamart.formats.files.lines import read_lines
from streamart.records.columns import NULL, Records, Spans

_LONG_LINE = Rejection("size", f"the line is over the limit of {MAX_VALUE_BYTES:,} bytes")


def read_line_records(
    stream: BinaryIO,
    encoding: Encoding,
    is_json: bool = False,
    rewrite: Callable[[Spans], tuple[Spans, dict[int, Rejection]]] = lambda lines: (lines, {}),
) -> Iterator[Chunk]:
    """`rewrite` turns lines into values: a null one is refused, and an empty one is passed over."""
    offset, most_rows = 0, rows_per_chunk(encoding)
    for lines in read_lines(stream):
        if offset == 0 and is_json:
            _refuse_document(lines.values)
        for first in range(0, len(lines.values), most_rows):
            part = slice(first, first + most_rows)
            values, numbers = lines.values.take(part), lines.numbers[part]
            values.length[values.length > MAX_VALUE_BYTES] = NULL
            values, reasons = rewrite(values)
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
