"""The checks that come before any format reads a value."""

import numpy as np

from streamart.formats.columns import NULL, Spans
from streamart.formats.decoder import MAX_ID_BYTES, MAX_VALUE_BYTES, Rejection

MAX_QUOTED_CHARS = 24
NULL_VALUE = Rejection("null", "the value is null")
LONG_ID = Rejection("size", f"the id is over the limit of {MAX_ID_BYTES:,} bytes")


def screen(values: Spans) -> dict[int, Rejection]:
    """The rows that are null or too large."""
    rows = np.flatnonzero((values.length == NULL) | (values.length > MAX_VALUE_BYTES))
    return {
        row: NULL_VALUE if length == NULL else too_large(length)
        for row, length in zip(rows.tolist(), values.length[rows].tolist(), strict=True)
    }


def too_large(length: int) -> Rejection:
    return Rejection("size", f"the value has {length:,} bytes, over the limit of {MAX_VALUE_BYTES:,}")


def quoted(text: str) -> str:
    """The start of a user's text, with control characters escaped, for a message."""
    return repr(text[:MAX_QUOTED_CHARS]) + ("…" if len(text) > MAX_QUOTED_CHARS else "")
