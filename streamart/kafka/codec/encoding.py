"""Columns into record batches. kafka-python adds each batch's header, compression and checksum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Bytes, Ints
from streamart.engine.jit import inlined, kernel
from streamart.kafka.codec.batches import HEADER_BYTES
from streamart.records.columns import Records
from streamart.records.copying import copy_bytes
from streamart.records.varint import varint_size, write_varint

# A batch's header, and the most that one record's lengths and deltas can take.
_OVERHEAD = HEADER_BYTES + 32


class Encoded(NamedTuple):
    buffer: bytearray  # room for the header, then the records
    rows: int
    first_timestamp: int
    max_timestamp: int


def room_in(max_message_bytes: int) -> int:
    """The bytes of key, value and headers that surely fit, even if the broker's codec swells them."""
    return max_message_bytes - _OVERHEAD - max_message_bytes // 128


def encode(records: Records, limit: int) -> Iterator[Encoded]:
    """Batches of at most `limit` bytes. A record that is larger has one to itself."""
    keys, values, headers, times = records.keys, records.values, records.headers, records.timestamp
    bodies = np.empty(len(records), np.int64)
    first = 0
    while first < len(records):
        stop, size, latest = _measure(times, keys.length, values.length, headers.length, first, limit, bodies)
        buffer = bytearray(size)
        _write(
            np.frombuffer(buffer, np.uint8),
            first,
            stop,
            bodies,
            times,
            (keys.data, keys.start, keys.length),
            (values.data, values.start, values.length),
            (headers.data, headers.start, headers.length),
        )
        yield Encoded(buffer, stop - first, int(times[first]), latest)
        first = stop


@kernel
def _measure(
    times: Ints, keys: Ints, values: Ints, headers: Ints, first: int, limit: int, bodies: Ints
) -> tuple[int, int, int]:
    """The row where the batch stops, its size and its latest time. Fills in each record's size."""
    size, latest = HEADER_BYTES, times[first]
    for row in range(first, len(times)):
        body = 1 + varint_size(times[row] - times[first]) + varint_size(row - first) + max(headers[row], 1)
        body += varint_size(keys[row]) + max(keys[row], 0) + varint_size(values[row]) + max(values[row], 0)
        grown = size + varint_size(body) + body
        if grown > limit and row > first:
            return row, size, latest
        bodies[row], size, latest = body, grown, max(latest, times[row])
    return len(times), size, latest


@inlined
def _write_sized(out: Bytes, at: int, data: Bytes, start: int, length: int) -> int:
    at = write_varint(out, at, length)
    return copy_bytes(out, at, data, start, length) if length > 0 else at


@kernel
def _write(
    out: Bytes,
    first: int,
    stop: int,
    bodies: Ints,
    times: Ints,
    keys: tuple[Bytes, Ints, Ints],
    values: tuple[Bytes, Ints, Ints],
    headers: tuple[Bytes, Ints, Ints],
) -> None:
    """`out` holds zeros, which already stand for a record's attributes and for no headers."""
    key_data, key_start, key_length = keys
    value_data, value_start, value_length = values
    header_data, header_start, header_length = headers
    at = HEADER_BYTES
    for row in range(first, stop):
        at = write_varint(out, at, bodies[row]) + 1
        at = write_varint(out, at, times[row] - times[first])
        at = write_varint(out, at, row - first)
        at = _write_sized(out, at, key_data, key_start[row], key_length[row])
        at = _write_sized(out, at, value_data, value_start[row], value_length[row])
        if header_length[row] > 0:
            at = copy_bytes(out, at, header_data, header_start[row], header_length[row])
        else:
            at += 1
