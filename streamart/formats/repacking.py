"""Decoded vectors as records of `--format packed`."""

import numpy as np
import orjson

from streamart.engine.arrays import Labels
from streamart.formats.columns import NULL, Records, Spans
from streamart.formats.copying import replace_rows
from streamart.formats.decoder import Events
from streamart.formats.headers import add_headers
from streamart.formats.labels import read_label
from streamart.formats.packed import packed_bytes
from streamart.model.spec import Encoding

_QUOTE, _BACKSLASH = b'"\\'


def as_packed(events: Events, encoding: Encoding) -> Records:
    rows = events.bits.view(np.uint8)
    sizes = np.full(len(rows), packed_bytes(encoding.width))
    plain = Records.of(Spans(rows.ravel(), np.arange(len(rows)) * rows.shape[1], sizes))
    added = {"id": _as_text(events.ids), "label": _spelled(events.labels, encoding)}
    return Records(plain.offset, plain.timestamp, plain.keys, plain.values, add_headers(plain.headers, added))


def _as_text(ids: Spans) -> Spans:
    """A JSON string loses its quotes and escapes. Any other id stays as JSON spells it."""
    quoted = ids.length != NULL
    quoted[quoted] = ids.data[ids.start[quoted]] == _QUOTE
    texts = Spans(ids.data, ids.start + quoted, ids.length - 2 * quoted)
    before, after = np.searchsorted(
        np.flatnonzero(ids.data == _BACKSLASH), [ids.start, ids.start + ids.length]
    )
    escaped = np.flatnonzero(quoted & (before != after))
    if not len(escaped):
        return texts
    return replace_rows(
        texts, escaped, Spans.of([orjson.loads(ids[row] or b"").encode() for row in escaped.tolist()])
    )


def _spelled(labels: Labels, encoding: Encoding) -> Spans:
    """In words that a worker with the same --positive and --negative reads as the same labels."""
    spellings = ("0", "1", *encoding.positive, *encoding.negative, "other")
    words = [
        next((word for word in (str(label), *spellings) if read_label(word, encoding) == label), "").encode()
        for label in (0, 1)
    ]
    # NO_LABEL is -1, and so picks the last.
    return Spans.of([*words, None]).take(labels.astype(np.int64))
