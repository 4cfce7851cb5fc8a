"""Arrays of indices to bits, with one simdjson call for many arrays."""

import numpy as np
import simdjson

from streamart.engine.arrays import Bytes, Flags, Ints, Words
from streamart.engine.jit import kernel
from streamart.records.columns import Spans
from streamart.records.copying import copy_bytes

# The parser's output stays in the cache, and a bad array spoils little work.
_BLOCK_BYTES = 128 * 2**10
# Parsing flattens the arrays, so each is followed by a number that none can hold.
_END_OF_ROW = np.frombuffer(b",-1,", np.uint8)
_OPEN, _CLOSE = b"[]"


class IndexReader:
    """For one thread at a time."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._parser = simdjson.Parser()

    def read(self, arrays: Spans, rows: Ints, bits: Words, done: Flags) -> None:
        """Set the bits of these rows, and clear `done` where an array is invalid or out of range.

        Between its brackets an array holds only digits, commas and spaces, so it cannot reach
        into its neighbours.
        """
        blocks = np.cumsum(arrays.length[rows]) // _BLOCK_BYTES
        for block in np.split(rows, np.flatnonzero(np.diff(blocks)) + 1):
            self._read_block(arrays, block, bits.view(np.uint8), done)

    def _read_block(self, arrays: Spans, rows: Ints, bits: Bytes, done: Flags) -> None:
        if not len(rows):
            return
        document = np.empty(1 + arrays.length[rows].sum() + len(_END_OF_ROW) * len(rows), np.uint8)
        _join(document, arrays.data, arrays.start, arrays.length, rows)
        numbers = self._parse(document)
        if numbers is not None:
            _set_bits(bits, rows, numbers, self._width, done)
        elif len(rows) == 1:
            done[rows] = False
        else:
            self._read_block(arrays, rows[: len(rows) // 2], bits, done)
            self._read_block(arrays, rows[len(rows) // 2 :], bits, done)

    def _parse(self, document: Bytes) -> Ints | None:
        try:
            parsed = self._parser.parse(document.data)
            assert isinstance(parsed, simdjson.Array)
            return np.frombuffer(parsed.as_buffer(of_type="i"), np.int64)
        except (ValueError, TypeError, RuntimeError):  # the last two for numbers beyond 63 and 64 bits
            return None


@kernel
def _join(out: Bytes, data: Bytes, start: Ints, length: Ints, rows: Ints) -> None:
    out[0] = _OPEN
    at = 1
    for row in rows:
        at = copy_bytes(out, at, data, start[row], length[row])
        at = copy_bytes(out, at, _END_OF_ROW, 0, len(_END_OF_ROW))
    out[at - 1] = _CLOSE


@kernel
def _set_bits(bits: Bytes, rows: Ints, numbers: Ints, width: int, done: Flags) -> None:
    at = 0
    for row in rows:
        index = numbers[at]
        while index >= 0:
            if index < width:
                bits[np.uint64(row), np.uint64(index >> 3)] |= 128 >> (index & 7)
            else:
                done[row] = False
            at += 1
            index = numbers[np.uint64(at)]
        at += 1
