"""JSON arrays of indices to bits, without a Python object per number."""

import numpy as np

from streamart.engine.arrays import Bytes, Flags, Ints, Words
from streamart.engine.intrinsics import load_word, trailing_zeros
from streamart.engine.jit import lean_inlined, lean_kernel
from streamart.records.columns import Spans

_SPACE, _COMMA, _ZERO = b" ,0"
_WORD_BYTES = 8
# Of the bytes that an array may hold before its end, only digits have this bit.
_DIGIT_BITS = np.uint64(0x1010101010101010)


def read_indices(arrays: Spans, rows: Ints, width: int, bits: Words, done: Flags) -> None:
    """Set the bits of these rows, and clear `done` where an array is invalid or out of range.

    Between its brackets an array holds only digits, commas and spaces.
    """
    _read_rows(arrays.data, arrays.start, arrays.length, rows, width, bits.view(np.uint8), done)


@lean_kernel
def _read_rows(
    data: Bytes, start: Ints, length: Ints, rows: Ints, width: int, bits: Bytes, done: Flags
) -> None:
    for row in rows:
        if not _read_array(data, start[row] + 1, start[row] + length[row] - 1, width, bits[row]):
            done[row] = False


@lean_inlined
def _read_array(data: Bytes, at: int, end: int, width: int, bits: Bytes) -> bool:
    """`end` is the place of the closing bracket."""
    at = _after_spaces(data, at)
    if at == end:
        return True
    while True:
        index, digits = _number(data, at, end)
        if digits == 0 or index >= width or (digits > 1) & (data[np.uint64(at)] == _ZERO):
            return False
        bits[np.uint64(index >> 3)] |= 128 >> (index & 7)
        at = _after_spaces(data, at + digits)
        if data[np.uint64(at)] != _COMMA:
            return at == end
        at = _after_spaces(data, at + 1)


@lean_inlined
def _after_spaces(data: Bytes, at: int) -> int:
    while data[np.uint64(at)] == _SPACE:
        at += 1
    return at


@lean_inlined
def _number(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The value of at most eight digits, and their count."""
    if at + _WORD_BYTES > end:
        value = digits = 0
        while at + digits < end and data[np.uint64(at + digits)] >= _ZERO:
            value = 10 * value + int(data[np.uint64(at + digits)]) - _ZERO
            digits += 1
        return value, digits
    # A loop over digits would mispredict its end. So they are moved to the top of a word, where
    # three multiplications add up neighbours: pairs, then fours, then all eight.
    word = load_word(data, at)
    digits = trailing_zeros(~word & _DIGIT_BITS) >> 3
    word = (word << np.uint64(-8 * digits & 63)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    word = (word * np.uint64(10 << 8 | 1) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100 << 16 | 1) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return int(np.int64(word * np.uint64(10_000 << 32 | 1) >> np.uint64(32))), digits
