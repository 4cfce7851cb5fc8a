"""Uncompressed batches into columns over one buffer. Every length is checked before it is used."""

import numpy as np

from streamart.engine.arrays import Bytes, Ints
from streamart.engine.jit import kernel
from streamart.kafka.codec.batches import (
    ATTRIBUTES,
    BASE,
    COUNT,
    FIRST_TIME,
    LOG_APPEND_TIME,
    MAX_TIME,
    NEXT,
    START,
    STOP,
    RecordBatches,
    UnreadableBatch,
)
from streamart.records.columns import NULL, Records, Spans
from streamart.records.copying import copy_bytes
from streamart.records.varint import read_sized, read_varint


class RecordsBuilder:
    """Takes up to `rows` records, until they fill `enough` bytes, out of batches of `size` in all."""

    def __init__(self, rows: int, enough: int, size: int) -> None:
        self.rows = 0
        self._enough = enough
        self._columns = np.empty((8, rows), np.int64)
        self._data = np.empty(size, np.uint8)
        self._size = 0

    def add(self, batches: RecordBatches) -> None:
        """Move as many records as fit out of `batches`. A later builder can go on in mid-batch.

        At a malformed batch it raises, and keeps the records of those before it.
        """
        done, self.rows, self._size, batches.position, malformed = _decode(
            batches.data,
            batches.table,
            batches.position,
            self._columns,
            self.rows,
            self._data,
            self._size,
            self._enough,
        )
        batches.table = batches.table[done:]
        if malformed:
            base, following = batches.table[0, [BASE, NEXT]].tolist()
            raise UnreadableBatch("holds a malformed record", base, following)
        if not len(batches.table):
            batches.position = max(batches.position, batches.next_offset)

    def build(self) -> Records:
        data = self._data[: self._size]
        offset, timestamp, *spans = self._columns[:, : self.rows]
        return Records(
            offset, timestamp, Spans(data, *spans[:2]), Spans(data, *spans[2:4]), Spans(data, *spans[4:])
        )


@kernel
def _headers_are_whole(data: Bytes, at: int, end: int) -> bool:
    count, at = read_varint(data, at, end)
    if count < 0 or count > end - at:
        return False
    for part in range(2 * count):
        _, length, at = read_sized(data, at, end)
        if length == NULL and part % 2 == 0:
            return False
    return at == end


@kernel
def _decode(
    data: Bytes, table: Ints, position: int, columns: Ints, row: int, out: Bytes, size: int, enough: int
) -> tuple[int, int, int, int, bool]:
    """Returns the batches finished, the new row, size and position, and whether the next batch is malformed.

    Notes progress in `table`.
    """
    for batch in range(len(table)):
        first, stop, left = table[batch, START], table[batch, STOP], table[batch, COUNT]
        base, next_offset, first_time = table[batch, BASE], table[batch, NEXT], table[batch, FIRST_TIME]
        append_time = table[batch, ATTRIBUTES] & LOG_APPEND_TIME
        at, shift = first, size - first
        malformed = batch, row, size, position, True
        while left and row < columns.shape[1] and at + shift < enough:
            at, _, end = read_sized(data, at, stop)
            if end > stop:
                return malformed
            time_delta, at = read_varint(data, at + 1, end)  # past the record's unused attributes
            offset_delta, at = read_varint(data, at, end)
            key_start, key_length, at = read_sized(data, at, end)
            value_start, value_length, at = read_sized(data, at, end)
            if at >= end or not 0 <= offset_delta < next_offset - base:
                return malformed
            bare = at + 1 == end and data[at] == 0
            if not bare and not _headers_are_whole(data, at, end):
                return malformed
            if base + offset_delta >= position:
                position = base + offset_delta + 1
                columns[0, row] = position - 1
                columns[1, row] = table[batch, MAX_TIME] if append_time else first_time + time_delta
                columns[2, row], columns[3, row] = key_start + shift, key_length
                columns[4, row], columns[5, row] = value_start + shift, value_length
                columns[6, row], columns[7, row] = at + shift, NULL if bare else end - at
                row += 1
            at = end
            left -= 1
        size = copy_bytes(out, size, data, first, at - first)
        if left:
            table[batch, START], table[batch, COUNT] = at, left
            return batch, row, size, position, False
        if at != stop:
            return malformed
    return len(table), row, size, position, False
