"""One `vector` value, read with care. This alone decides what is refused, and says why."""

import re
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamart.formats.decoder import LONG_ID, MAX_ID_BYTES, MAX_QUOTED_CHARS, Rejection, quoted

MAX_DEPTH = 64
NO_ID = b"null"
ID_STARTS = b'"-0123456789'

_NOT_A_BIT = re.compile(r"[^01]")


class Vector(NamedTuple):
    indices: list[int]  # as given: in any order, and not yet checked against the width
    width: int | None  # of a dense vector
    id: bytes | None = None  # JSON text
    label: object = None


class _Object(msgspec.Struct):
    bits: Any = None
    indices: Any = None
    id: msgspec.Raw = msgspec.Raw(NO_ID)
    label: Any = None


_decode_object = msgspec.json.Decoder(_Object).decode


def read_vector(value: bytes) -> Vector | Rejection:
    """
    >>> read_vector(b'{"id": 7, "bits": "011"}')
    Vector(indices=[1, 2], width=3, id=b'7', label=None)
    """
    value = value.strip(b" \t\r\n")
    if not value:
        return Rejection("malformed", "the value is empty")
    if _is_too_deep(value):
        return Rejection("size", f"the JSON is nested more than {MAX_DEPTH} deep")
    try:
        text = value.decode()
        if text[0] == "{":
            return _read_object(_decode_object(text))
        if text[0] in '["':
            return _read_dense(msgspec.json.decode(text))
    except UnicodeDecodeError:
        return Rejection("malformed", "the value is not UTF-8 text; for packed bits, use --format packed")
    except msgspec.DecodeError as error:
        detail = str(error).removeprefix("JSON is malformed: ")
        return Rejection("malformed", f"the value is not valid JSON: {detail[:1].lower()}{detail[1:]}")
    if text.isdecimal():
        return _read_dense(text)
    return Rejection(
        "malformed",
        f"{quoted(text)} is neither JSON nor a string of 0 and 1; for log lines, use --format text",
    )


def check_width(vector: Vector, width: int) -> Rejection | None:
    if vector.width is not None:
        if vector.width != width:
            return Rejection("width", f"the vector has {vector.width} bits, but --width is {width}")
    elif vector.indices and not 0 <= min(vector.indices) <= max(vector.indices) < width:
        index = next(index for index in vector.indices if not 0 <= index < width)
        return Rejection("range", f"index {_shown(index)} is outside 0 to {width - 1} (--width is {width})")
    return None


def _is_too_deep(value: bytes) -> bool:
    """Asked before parsing, since how deep a parser gets depends on the stack of its caller."""
    if value.count(b"[") + value.count(b"{") <= MAX_DEPTH:
        return False
    data = np.frombuffer(value.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    in_string = np.logical_xor.accumulate(data == ord('"'))
    structure = data[~in_string] | 0x20  # turns square brackets into curly ones
    steps = (structure == ord("{")).astype(np.int8) - (structure == ord("}"))
    return bool(steps.cumsum(dtype=np.int32).max(initial=0) > MAX_DEPTH)


def _read_object(fields: _Object) -> Vector | Rejection:
    if fields.bits is None and fields.indices is None:
        return Rejection(
            "malformed", 'the object has neither "bits" nor "indices"; for other JSON, use --format json'
        )
    if fields.bits is not None and fields.indices is not None:
        return Rejection("malformed", 'the object has both "bits" and "indices"; send only one')
    id_text = bytes(fields.id)
    if id_text != NO_ID and id_text[0] not in ID_STARTS:
        return Rejection("malformed", '"id" must be a string or a number')
    if len(id_text) > MAX_ID_BYTES:
        return LONG_ID
    vector = _read_indices(fields.indices) if fields.bits is None else _read_dense(fields.bits)
    if isinstance(vector, Rejection):
        return vector
    return Vector(vector.indices, vector.width, None if id_text == NO_ID else id_text, fields.label)


def _read_indices(indices: object) -> Vector | Rejection:
    if not isinstance(indices, list):
        return Rejection("malformed", f'"indices" must be an array, not {_shown(indices)}')
    if set(map(type, indices)) <= {int}:
        return Vector(indices, None)
    for index in indices:
        if type(index) not in (int, float) or index % 1:
            return Rejection("malformed", f"an index must be an integer, not {_shown(index)}")
    return Vector(list(map(int, indices)), None)


def _read_dense(bits: object) -> Vector | Rejection:
    if isinstance(bits, str):
        if wrong := _NOT_A_BIT.search(bits):
            return _not_a_bit(wrong.start(), wrong[0])
        return Vector(np.flatnonzero(np.frombuffer(bits.encode(), np.uint8) & 1).tolist(), len(bits))
    if not isinstance(bits, list):
        return Rejection("malformed", f'"bits" must be an array or a string, not {_shown(bits)}')
    # These comparisons also take 1.0 and true, which arrays of floats and of booleans turn into.
    indices = [position for position, bit in enumerate(bits) if bit != 0]
    for position in indices:
        if bits[position] != 1:
            return _not_a_bit(position, bits[position])
    return Vector(indices, len(bits))


def _not_a_bit(position: int, bit: object) -> Rejection:
    hints = {int: '; send positions as {"indices": [...]}', list: "; send one vector a record"}
    return Rejection("range", f"bit {position} is {_shown(bit)}, not 0 or 1{hints.get(type(bit), '')}")


def _shown(item: object) -> str:
    if isinstance(item, list | dict):
        return "an array" if isinstance(item, list) else "an object"
    if isinstance(item, str):
        return quoted(item)
    text = msgspec.json.encode(item).decode()
    return text if len(text) <= MAX_QUOTED_CHARS else text[:MAX_QUOTED_CHARS] + "…"
