"""Record headers as Kafka encodes them: a count, then a sized name and a sized value for each."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from streamart.engine.arrays import Bytes, Ints
from streamart.engine.jit import inlined, kernel
from streamart.records.columns import NULL, Spans
from streamart.records.copying import allocate, copy_bytes
from streamart.records.varint import MAX_VARINT_BYTES, read_sized, read_varint, varint_size, write_varint

Header: TypeAlias = tuple[str, bytes | None]


def encode_headers(pairs: Sequence[Header]) -> bytes:
    parts = [part for name, value in pairs for part in (name.encode(errors="surrogateescape"), value)]
    column = Spans.of(parts)
    out = np.empty(len(column.data) + MAX_VARINT_BYTES * (len(parts) + 1), np.uint8)
    return out[: _encode(out, column.data, column.start, column.length)].tobytes()


def decode_headers(encoded: bytes | None) -> list[Header]:
    """The headers in order, up to the first that is malformed."""
    data = np.frombuffer(bytearray(encoded or b""), np.uint8)
    start, length = np.empty((2, len(data)), np.int64)
    parts = Spans(data, start, length)
    return [
        ((parts[part] or b"").decode(errors="surrogateescape"), parts[part + 1])
        for part in range(0, _decode(data, start, length), 2)
    ]


def find_header(headers: Spans, name: bytes) -> Spans:
    """Each record's value for this name. As in Kafka's clients, the last of several counts."""
    found = Spans.nulls(len(headers))
    wanted = np.frombuffer(bytearray(name), np.uint8)
    _find(headers.data, headers.start, headers.length, wanted, found.start, found.length)
    return Spans(headers.data, found.start, found.length)


def add_headers(headers: Spans, added: Mapping[str, Spans]) -> Spans:
    """Each record's own headers, then one for each column of `added` that is not null in its row."""
    names = {name: np.frombuffer(bytearray(name.encode()), np.uint8) for name in added}
    counts, sizes = np.zeros((2, len(headers)), np.int64)
    for name, values in added.items():
        _measure_added(len(names[name]), values.length, counts, sizes)
    # The new count may take more bytes than the old one, so the lengths are known only afterwards.
    out = allocate(sizes + np.maximum(headers.length, 0) + MAX_VARINT_BYTES)
    ends = out.start.copy()
    _write_own(out.data, ends, headers.data, headers.start, headers.length, counts)
    for name, values in added.items():
        _write_added(out.data, ends, names[name], values.data, values.start, values.length)
    return Spans(out.data, out.start, ends - out.start)


@inlined
def _write_part(out: Bytes, at: int, data: Bytes, start: int, length: int) -> int:
    return copy_bytes(out, write_varint(out, at, length), data, start, max(length, 0))


@kernel
def _encode(out: Bytes, data: Bytes, start: Ints, length: Ints) -> int:
    at = write_varint(out, 0, len(start) // 2)
    for part in range(len(start)):
        at = _write_part(out, at, data, start[part], length[part])
    return at


@kernel
def _decode(data: Bytes, start: Ints, length: Ints) -> int:
    count, at = read_varint(data, 0, len(data))
    parts = 0
    while parts // 2 < count and at < len(data):
        start[parts], length[parts], at = read_sized(data, at, len(data))
        if at <= len(data):
            parts += 1
    return parts - parts % 2


@kernel
def _find(data: Bytes, start: Ints, length: Ints, name: Bytes, found_start: Ints, found_length: Ints) -> None:
    for row in range(len(start)):
        if length[row] <= len(name):
            continue
        end = start[row] + length[row]
        count, at = read_varint(data, start[row], end)
        for _ in range(count):
            name_start, name_length, at = read_sized(data, at, end)
            value_start, value_length, at = read_sized(data, at, end)
            if at > end:
                break
            if name_length == len(name):
                same = 0
                while same < name_length and data[np.uint64(name_start + same)] == name[np.uint64(same)]:
                    same += 1
                if same == name_length:
                    found_start[row], found_length[row] = value_start, value_length


@kernel
def _measure_added(name_length: int, length: Ints, counts: Ints, sizes: Ints) -> None:
    for row in range(len(length)):
        if length[row] != NULL:
            counts[row] += 1
            sizes[row] += varint_size(name_length) + name_length + varint_size(length[row]) + length[row]


@kernel
def _write_own(out: Bytes, ends: Ints, data: Bytes, start: Ints, length: Ints, added: Ints) -> None:
    for row in range(len(start)):
        end = start[row] + length[row]
        count, at = read_varint(data, start[row], end)
        ends[row] = write_varint(out, ends[row], max(count, 0) + added[row])
        if count > 0:
            ends[row] = copy_bytes(out, ends[row], data, at, end - at)


@kernel
def _write_added(out: Bytes, ends: Ints, name: Bytes, data: Bytes, start: Ints, length: Ints) -> None:
    for row in range(len(start)):
        if length[row] != NULL:
            at = _write_part(out, ends[row], name, 0, len(name))
            ends[row] = _write_part(out, at, data, start[row], length[row])
