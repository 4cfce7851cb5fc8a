import numpy as np
import pytest
from kafka.record.util import encode_varint
from numba import njit

from streamart.records.varint import read_varint, varint_size, write_varint

EDGES = [sign * (2**power + step) for power in range(63) for step in (-1, 0, 1) for sign in (1, -1)]


@njit
def read(data, at, end):
    return read_varint(data, at, end)


def test_agrees_with_kafka_python():
    out = np.zeros(10, np.uint8)
    for value in [*EDGES, 2**63 - 1, -(2**63)]:
        expected = bytearray()
        encode_varint(value, expected.append)
        size = write_varint(out, 0, value)
        assert out[:size].tobytes() == expected
        assert varint_size(value) == size
        assert read(out, 0, size) == (value, size)


@pytest.mark.parametrize(("data", "at", "end"), [(b"\x80\x01", 0, 1), (b"\x01", 2, 1), (b"\x80" * 11, 0, 11)])
def test_a_bad_varint_ends_past_the_end(data, at, end):
    assert read(np.frombuffer(bytearray(data), np.uint8), at, end) == (0, end + 1)
