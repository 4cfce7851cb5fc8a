"""The id and label of formats whose value has no room for them."""

import numpy as np
import orjson

from streamart.engine.arrays import NO_LABEL, Bytes, Flags, Ints, Labels
from streamart.engine.jit import kernel
from streamart.formats.decoder import MAX_ID_BYTES, Rejection
from streamart.formats.encoding import Encoding
from streamart.formats.labels import read_labels
from streamart.records.columns import NULL, Records, Spans
from streamart.records.copying import allocate, replace_rows
from streamart.records.headers import find_header

_QUOTE, _BACKSLASH, _SPACE, _TILDE = b'"\\ ~'


def ids_and_labels(records: Records, encoding: Encoding) -> tuple[Spans, Labels, dict[int, Rejection]]:
    """From the `id` and `label` headers: ids as JSON strings, labels, and the rows with a bad label.

    Anything on a record's way may add headers. So one that no setting asked for and that cannot be used
    counts as absent.
    """
    if records.headers.length.max(initial=0) <= 1:  # one byte is a count of zero
        return Spans.nulls(len(records)), np.full(len(records), NO_LABEL, np.int8), {}
    labels, rejected = read_labels(find_header(records.headers, b"label"), encoding)
    ids = find_header(records.headers, b"id")
    ids.length[ids.length > MAX_ID_BYTES] = NULL
    return _as_json_strings(ids), labels, rejected if encoding.asks_for_labels else {}


def _as_json_strings(texts: Spans) -> Spans:
    strings = allocate(np.where(texts.length == NULL, NULL, texts.length + 2))
    unusual = np.zeros(len(texts), np.bool_)
    _quote(strings.data, strings.start, texts.data, texts.start, texts.length, unusual)
    rows = np.flatnonzero(unusual)
    if not len(rows):
        return strings
    # A binary id is no reason to refuse an event, and the header itself travels on unchanged.
    escaped = [orjson.dumps((texts[row] or b"").decode(errors="backslashreplace")) for row in rows.tolist()]
    return replace_rows(strings, rows, Spans.of(escaped))


@kernel
def _quote(out: Bytes, places: Ints, data: Bytes, start: Ints, length: Ints, unusual: Flags) -> None:
    """Put each text in quotes, and flag those for which that may not be enough."""
    for row in range(len(start)):
        if length[row] == NULL:
            continue
        source, place, flagged = start[row], places[row], False
        for step in range(length[row]):
            byte = data[np.uint64(source + step)]
            out[np.uint64(place + 1 + step)] = byte
            flagged |= (byte < _SPACE) | (byte > _TILDE) | (byte == _QUOTE) | (byte == _BACKSLASH)
        out[place] = out[place + 1 + length[row]] = _QUOTE
        unusual[row] = flagged
