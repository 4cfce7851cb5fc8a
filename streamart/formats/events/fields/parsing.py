"""JSON text to MessagePack, both by msgspec. A kernel can walk that with no Python object a value."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamart.engine.arrays import Bytes
from streamart.formats.decoder import Rejection, screen
from streamart.records.columns import Spans

MAX_DEPTH = 100
MAX_VALUES = 10_000
TOO_DEEP = Rejection("size", f"the record is nested deeper than the limit of {MAX_DEPTH} levels")
TOO_MANY = Rejection("size", f"the record holds more than the limit of {MAX_VALUES:,} values")

_BAD_BYTE = re.compile(r"\(byte (\d+)\)")
_parse = msgspec.json.Decoder(dict[str, Any]).decode
_pack = msgspec.msgpack.Encoder().encode


class Parsed(NamedTuple):
    objects: list[dict[str, Any]]  # empty for a rejected row
    packed: Bytes  # the same, as one MessagePack array
    rejected: dict[int, Rejection]


def parse(values: Spans) -> Parsed:
    rejected = screen(values)
    texts = _texts(values, list(rejected))
    objects: list[dict[str, Any]] = []
    results = map(_parse, texts)
    while len(objects) < len(texts):
        # `extend` keeps what came before a failure, and `map` goes on after it.
        try:
            objects.extend(results)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            rejected.setdefault(len(objects), _rejection(error, texts[len(objects)]))
            objects.append({})
    try:
        packed = _pack(objects)
    except (OverflowError, RecursionError):
        packed = _pack([_packed_alone(one, texts[row], row, rejected) for row, one in enumerate(objects)])
    return Parsed(objects, np.frombuffer(bytearray(packed), np.uint8), rejected)


def _texts(values: Spans, skipped: list[int]) -> list[bytes]:
    """Slices of `bytes` are cheaper than those of a memoryview, which the garbage collector must track."""
    lengths = values.length.copy()
    lengths[skipped] = 0
    first = int(values.start.min())
    starts = values.start - first
    ends = starts + lengths
    data = values.data[first : first + ends.max()].tobytes()
    return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _rejection(error: Exception, text: bytes) -> Rejection:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, UnicodeDecodeError):
        return Rejection("malformed", "the value is not valid UTF-8")
    reason = str(error).removeprefix("JSON is malformed: ").partition(" - at ")[0]
    at = _BAD_BYTE.search(reason)
    if at and text.startswith((b"NaN", b"Infinity"), int(at[1])):
        reason = "write NaN and Infinity as null"
    return Rejection("malformed", f"the value is not a JSON object: {reason[0].lower()}{reason[1:]}")


def _packed_alone(one: dict[str, Any], text: bytes, row: int, rejected: dict[int, Rejection]) -> object:
    try:
        with suppress(OverflowError):
            return msgspec.Raw(_pack(one))
        return msgspec.Raw(_pack(json.loads(text, parse_int=_fitting)))
    except RecursionError:
        rejected[row] = TOO_DEEP
        return {}


def _fitting(digits: str) -> int | str:
    """MessagePack has no integer beyond 64 bits."""
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits
