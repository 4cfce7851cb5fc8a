"""Cutting the vector out of each value of a batch, so that no parser makes an object per number.

Nothing here knows JSON. A guess at where the vector lies is replaced by `[]`, and holds only if a
parser then finds an empty array under the expected key. That proves the guess, because a value with
room for any other empty array is not cut at all.
"""

from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Bytes, Ints, Words
from streamart.engine.jit import inlined, kernel
from streamart.formats.decoder import MAX_VALUE_BYTES
from streamart.formats.vectors.value import MAX_DEPTH
from streamart.records.columns import NULL, Spans

UNKNOWN, BARE, BITS, INDICES = range(4)

_SPACE, _TAB, _CR, _LF, _COMMA, _COLON, _ZERO, _NINE, _OPEN, _CLOSE, _BRACE = b" \t\r\n,:09[]{"
_NULL_START = ord("n")
_BITS_KEY = np.frombuffer(b'"bits":', np.uint8)
_INDICES_KEY = np.frombuffer(b'"indices":', np.uint8)


class Cuts(NamedTuple):
    form: Ints
    vectors: Spans


class Cutter:
    """Dense vectors are compared with the ways that encoders write a vector of zeros."""

    def __init__(self, width: int) -> None:
        # The first is not JSON, so it counts only as a whole value.
        layouts = [(b"", b"0", b"", b""), (b'"', b"0", b"", b'"')]
        layouts += [(b"[", zero, comma, b"]") for zero in (b"0", b"0.0") for comma in (b",", b", ")]
        self._width = width
        self._zeros = Spans.of(
            [left + gap.join([zero] * width) + right for left, zero, gap, right in layouts]
        )
        self._may_differ = np.zeros_like(self._zeros.data)  # the lowest bit of each leading digit
        self._layouts = np.empty((len(layouts), 4), np.int64)
        for number, (left, zero, gap, _) in enumerate(layouts):
            start, stride = self._zeros.start[number], len(zero + gap)
            self._may_differ[start + len(left) + stride * np.arange(width)] = 1
            self._layouts[number] = start, self._zeros.length[number], len(left), stride

    def cut(self, values: Spans, bits: Words) -> Cuts:
        """Guess the form of each value and find its vector. Dense ones are written to `bits`."""
        form, vectors = np.zeros(len(values), np.int64), Spans.nulls(len(values))
        arguments = (
            *(values.data, values.start, values.length),
            *(self._zeros.data, self._may_differ, self._layouts, self._width),
            *(bits.view(np.uint8), form, vectors.start, vectors.length),
        )
        _cut(*arguments)
        return Cuts(form, Spans(values.data, vectors.start, vectors.length))


def envelopes(values: Spans, vectors: Spans) -> list[str]:
    """Each value with `[]` for its vector. Empty, so that no parser takes it, if that proves nothing."""
    out = np.empty((values.length - vectors.length + len(b"[]\n")).sum(), np.uint8)
    size = _write_envelopes(out, values.data, values.start, values.length, vectors.start, vectors.length)
    # Invalid UTF-8 turns into surrogates, which the parser refuses.
    return out[:size].tobytes().decode(errors="surrogateescape").split("\n")[:-1]


@inlined
def _is_space(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _CR) | (byte == _LF)


@inlined
def _is_in_list(byte: int) -> bool:
    return ((byte >= _ZERO) & (byte <= _NINE)) | (byte == _COMMA) | (byte == _SPACE)


@inlined
def _ends_with(data: Bytes, start: int, end: int, key: Bytes) -> bool:
    same = 0
    while same < min(len(key), end - start) and data[np.uint64(end - 1 - same)] == key[len(key) - 1 - same]:
        same += 1
    return same == len(key)


@inlined
def _after_key(data: Bytes, start: int, end: int) -> tuple[int, int]:
    form, at = UNKNOWN, start
    while form == UNKNOWN and at < end:
        at += 1
        if data[np.uint64(at - 1)] == _COLON:
            if _ends_with(data, start, at, _INDICES_KEY):
                form = INDICES
            elif _ends_with(data, start, at, _BITS_KEY):
                form = BITS
            while at < end and _is_space(data[at]):
                at += 1
            if at < end and data[at] == _NULL_START:  # some encoders write the unused field too
                form = UNKNOWN
    return form, at


@inlined
def _list_length(data: Bytes, start: int, end: int) -> int:
    """Of an array that holds only digits, commas and spaces. NULL for anything else."""
    # Usually the last bracket closes it. A loop with no early exit checks that in vector instructions.
    at = end - 1
    while at > start and data[np.uint64(at)] != _CLOSE:
        at -= 1
    inside = True
    for step in range(at - start - 1):
        inside &= _is_in_list(data[np.uint64(start + 1 + step)])
    if not inside:
        at = start + 1
    while at < end and _is_in_list(data[np.uint64(at)]):
        at += 1
    return at + 1 - start if at < end and data[at] == _CLOSE and data[start] == _OPEN else NULL


@inlined
def _fits(data: Bytes, at: int, zeros: Bytes, may_differ: Bytes, start: int, length: int) -> bool:
    if data[at + length - 1] | 1 != zeros[start + length - 1] | 1:
        return False
    wrong = np.uint8(0)
    for step in range(length):
        place = np.uint64(start + step)
        wrong = np.uint8(wrong | ((data[np.uint64(at + step)] ^ zeros[place]) & ~may_differ[place]))
    return bool(wrong == 0)


@inlined
def _pack_digits(bits: Bytes, row: int, data: Bytes, at: int, stride: int, width: int) -> None:
    for place in range(width // 8):
        byte = 0
        for step in range(8):
            byte |= (int(data[np.uint64(at + step * stride)]) & 1) << (7 - step)
        bits[row, place] = byte
        at += 8 * stride
    for step in range(width % 8):
        bits[row, width // 8] |= (data[at + step * stride] & 1) << (7 - step)


@kernel
def _cut(
    data: Bytes,
    start: Ints,
    length: Ints,
    zeros: Bytes,
    may_differ: Bytes,
    layouts: Ints,
    width: int,
    bits: Bytes,
    forms: Ints,
    vector_start: Ints,
    vector_length: Ints,
) -> None:
    for row in range(len(start)):
        at, end = start[row], start[row] + length[row]
        while at < end and _is_space(data[end - 1]):
            end -= 1
        if at >= end or length[row] > MAX_VALUE_BYTES:
            continue
        form, size = BARE, NULL
        if data[at] == _BRACE:
            form, at = _after_key(data, at, end)
        if form == INDICES:
            size = _list_length(data, at, end)
        elif form != UNKNOWN:
            for layout in range(0 if form == BARE else 1, len(layouts)):
                needed = layouts[layout, 1]
                has_room = needed == end - at if form == BARE else needed < end - at
                if has_room and _fits(data, at, zeros, may_differ, layouts[layout, 0], needed):
                    _pack_digits(bits, row, data, at + layouts[layout, 2], layouts[layout, 3], width)
                    size = needed
                    break
        if size != NULL:
            forms[row], vector_start[row], vector_length[row] = form, at, size


@kernel
def _write_envelopes(
    out: Bytes, data: Bytes, start: Ints, length: Ints, vector_start: Ints, vector_length: Ints
) -> int:
    place = 0
    for row in range(len(start)):
        first, at, end = place, start[row], start[row] + length[row]
        brackets, doubtful = 0, False
        while at < end:
            byte = data[np.uint64(at)]
            if at == vector_start[row]:
                out[place], out[place + 1] = _OPEN, _CLOSE
                place += 2
                at += vector_length[row]
                continue
            # JSON treats the two alike, and line feeds are needed to part the rows.
            out[np.uint64(place)] = _CR if byte == _LF else byte
            place += 1
            at += 1
            if byte in (_OPEN, _BRACE):
                brackets += 1
                if byte == _OPEN and at < end:
                    doubtful |= _is_space(data[at]) | (data[at] == _CLOSE)
        if doubtful or brackets > MAX_DEPTH:
            place = first
        out[place] = _LF
        place += 1
    return place
