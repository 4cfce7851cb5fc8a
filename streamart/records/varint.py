"""Kafka's zigzag varints, for use inside kernels."""

import numpy as np

from streamart.engine.arrays import Bytes
from streamart.engine.jit import inlined

MAX_VARINT_BYTES = 10


@inlined
def read_varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The value and the position after it. Reads nothing from `end` on.

    A varint that is cut short or too long gives position `end + 1`, and so does every read from
    there: one check after several reads is enough.
    """
    zigzag = np.uint64(0)
    shift = 0
    while at < end and shift < 7 * MAX_VARINT_BYTES:
        byte = data[np.uint64(at)]  # an unsigned index spares numba's check for a negative one
        at += 1
        zigzag |= np.uint64(byte & 127) << np.uint64(shift)
        if byte < 128:
            return int(np.int64(zigzag >> np.uint64(1)) ^ -np.int64(zigzag & np.uint64(1))), at
        shift += 7
    return 0, end + 1


@inlined
def write_varint(out: Bytes, at: int, value: int) -> int:
    """The position after it. The caller provides the room."""
    zigzag = np.uint64((value << 1) ^ (value >> 63))
    while zigzag >= np.uint64(128):
        out[np.uint64(at)] = (zigzag & np.uint64(127)) | np.uint64(128)
        zigzag >>= np.uint64(7)
        at += 1
    out[np.uint64(at)] = zigzag
    return at + 1


@inlined
def varint_size(value: int) -> int:
    zigzag = np.uint64((value << 1) ^ (value >> 63))
    size = 1
    while zigzag >= np.uint64(128):
        zigzag >>= np.uint64(7)
        size += 1
    return size


@inlined
def read_sized(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Bytes behind their length: start, length, and the position after, past `end` if malformed."""
    length, start = read_varint(data, at, end)
    after = end + 1 if length < -1 or length > end - start else start + max(length, 0)
    return start, length, after
