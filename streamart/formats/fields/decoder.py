"""The `json` and `csv` formats: a record's value is any JSON object."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from streamart.engine.arrays import NO_LABEL, Bytes, Ints, Words, words_for
from streamart.formats.columns import NULL, Records, Spans
from streamart.formats.decoder import MAX_ID_BYTES, WILDCARD, Events, Feature, Rejection
from streamart.formats.fields import nodes, parts, rendering, shapes, weights
from streamart.formats.fields.batch import Batch
from streamart.formats.fields.paths import Path, Paths
from streamart.formats.fields.separation import check_separation
from streamart.formats.labels import read_labels
from streamart.formats.screening import LONG_ID
from streamart.model.spec import Encoding

if TYPE_CHECKING:
    from streamart.formats.text.decoder import TextDecoder

# Parsed records take many times the room of their text, so only this much is parsed at once.
_BLOCK_BYTES = 2**20
_BYTES_A_RECORD = 200
_SIGNATURE = "(the combination)"
_encoder = msgspec.json.Encoder()


class _Value(NamedTuple):
    row: int
    path: Path
    part: int
    shown: str


class FieldsDecoder:
    def __init__(self, encoding: Encoding) -> None:
        check_separation(encoding)
        self._encoding = encoding
        self._paths = Paths(encoding)

    @cached_property
    def _text(self) -> "TextDecoder":
        # Records without a message need not wait for the text kernels.
        from streamart.formats.text.decoder import TextDecoder

        return TextDecoder(self._encoding)

    def encode(self, values: Spans, *columns: "_JsonColumn") -> tuple[Words, dict[int, Rejection]]:
        """The bits of each value. `columns` are filled on the way."""
        bits = np.empty((len(values), words_for(self._encoding.width)), np.uint64)
        rejected: dict[int, Rejection] = {}
        blocks = np.cumsum(values.length + _BYTES_A_RECORD) // _BLOCK_BYTES
        for first, end in pairwise([*np.flatnonzero(np.diff(blocks, prepend=-1)).tolist(), len(values)]):
            batch = Batch(values.take(slice(first, end)), self._paths, self._encoding)
            bits[first:end] = batch.bits(self._text_bits(batch))
            for column in columns:
                for rows, found in batch.column(column.name):
                    column.put(first + rows, found)
            rejected |= {first + row: rejection for row, rejection in batch.rejected.items()}
        return bits, rejected

    def decode(self, records: Records) -> Events:
        ids, labels = _JsonColumn(self._paths.id, len(records)), _JsonColumn(self._paths.label, len(records))
        bits, rejected = self.encode(records.values, ids, labels)
        label_values, bad_labels = read_labels(labels.spans(), self._encoding, msgspec.json.decode)
        long_ids = np.flatnonzero(ids.length > MAX_ID_BYTES).tolist()
        rejected = dict.fromkeys(long_ids, LONG_ID) | bad_labels | rejected
        bad = list(rejected)
        bits[bad], label_values[bad], ids.length[bad] = 0, NO_LABEL, NULL
        return Events(bits, label_values, ids.spans(), rejected)

    def example(self, value: bytes) -> str:
        values = [one for one in self._values(self._batch(value)) if one.part != parts.VARIABLE]
        # What defines the record comes first, in an order that its keys' order does not change.
        values.sort(key=lambda one: (one.shown == WILDCARD, -one.part, len(one.path.name), one.path.name))
        return rendering.line(dict.fromkeys((one.path.name, one.shown) for one in values))

    def pattern(self, examples: Sequence[str]) -> str:
        return rendering.common(examples, lambda texts: self._text.pattern(texts))

    def features(self, value: bytes) -> list[Feature]:
        if not value.lstrip().startswith(b"{"):
            value = _encoder.encode(rendering.record_of(value.decode(errors="replace")))
        batch = self._batch(value)
        owned = defaultdict(list)
        for bit, owner in batch.marks(self._text_bits(batch)).tolist():
            owned[owner].append(bit)
        features = []
        for one in self._values(batch):
            if one.part != parts.MESSAGE:
                features.append(Feature(rendering.pair(one.path.name, one.shown), tuple(owned[one.row])))
                continue
            for word in self._text.features(batch.messages()[0] or b""):
                bits = (bit for source in word.bits for bit in owned[weights.FIRST_TEXT_BIT - source])
                features.append(Feature(rendering.pair(one.path.name, word.text), tuple(bits)))
        signature = tuple(owned[weights.SIGNATURE])
        return [*features, Feature(_SIGNATURE, signature)] if signature else features

    def _batch(self, value: bytes) -> Batch:
        return Batch(Spans.of([value]), self._paths, self._encoding)

    def _text_bits(self, batch: Batch) -> Words:
        messages = batch.messages()
        if (messages.length == NULL).all():
            return np.empty((len(messages), 0), np.uint64)
        return self._text.encode(messages)

    def _values(self, batch: Batch) -> list[_Value]:
        values = []
        for row, (start, size, number, _, index, kind, part) in enumerate(batch.nodes.tolist()):
            path = batch.paths[index]
            if kind == nodes.NOTHING or kind >= nodes.LIST:
                continue
            if part == parts.MESSAGE:
                shown = self._text.example(batch.data[start : start + size].tobytes())
            elif part in (parts.VARIABLE, parts.DETAIL) or not path.shown:
                shown = WILDCARD
            elif part == parts.NUMBER:
                shown = f"~{float(f'{number:.2g}'):g}" if number else "0"
            elif kind == nodes.STRING:
                shown = _shown_string(batch.data[start : start + min(size, shapes.MAX_READ_BYTES)])
            elif kind in (nodes.FALSE, nodes.TRUE):
                shown = "true" if kind == nodes.TRUE else "false"
            else:
                shown = f"{number:.10g}" if abs(number) < 2**32 else WILDCARD
            values.append(_Value(row, path, part, shown))
        return values


def _shown_string(data: Bytes) -> str:
    if shapes.survey(data, 0, len(data))[1]:
        return rendering.masked_pieces(data.tobytes())
    # The settings can make an id count. That does not make it safe to show.
    most_digits = parts.LONGEST_CODE if len(data) <= parts.LONGEST_CODE else shapes.MOST_DIGITS
    hidden = shapes.is_variable(data, 0, len(data), most_digits)
    return WILDCARD if hidden else data.tobytes().decode(errors="ignore")


class _JsonColumn:
    """One field's values as JSON text, filled in any order."""

    def __init__(self, name: str, count: int) -> None:
        self.name = name
        self._data = bytearray()
        self._start = np.zeros(count, np.int64)
        self.length = np.full(count, NULL, np.int64)

    def put(self, rows: Ints, values: list[Any]) -> None:
        if not values:
            return
        lines = _encoder.encode_lines(values)
        data = np.frombuffer(lines, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        given = data[starts] != ord("n")
        self._start[rows[given]] = len(self._data) + starts[given]
        self.length[rows[given]] = (ends - starts)[given]
        self._data += lines

    def spans(self) -> Spans:
        return Spans(np.frombuffer(self._data, np.uint8), self._start, self.length)
