"""The `json` and `csv` formats: a record's value is any JSON object."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from streamart.engine.arrays import NO_LABEL, Ints, Words, words_for
from streamart.formats.columns import NULL, Records, Spans
from streamart.formats.decoder import MAX_ID_BYTES, WILDCARD, Events, Feature, Rejection
from streamart.formats.fields import parts, rendering, weights
from streamart.formats.fields.batch import Batch
from streamart.formats.fields.paths import Paths
from streamart.formats.fields.separation import check_separation
from streamart.formats.fields.values import values_of
from streamart.formats.labels import read_label, read_labels
from streamart.formats.screening import LONG_ID
from streamart.model.spec import Encoding

if TYPE_CHECKING:
    from streamart.formats.text.decoder import TextDecoder

# Parsed records take many times the room of their text, so only this much is parsed at once.
_BLOCK_BYTES = 2**20
_BYTES_A_RECORD = 200
_SIGNATURE = "(the combination)"
_encoder = msgspec.json.Encoder()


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
                for spelling, rows, found in batch.column(column.name):
                    column.put(first + rows, self._wanted(column, spelling, found))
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
        values = [one for one in values_of(self._batch(value)) if one.part != parts.VARIABLE]
        pairs = [
            (one, self._text.example(one.data) if one.part == parts.MESSAGE else one.masked())
            for one in values
        ]
        # What defines the record comes first, in an order that the order of its keys does not change.
        pairs.sort(key=lambda pair: (pair[1] == WILDCARD, -pair[0].part, pair[0].order(), pair[1]))
        return rendering.line(dict.fromkeys((one.path.name, shown) for one, shown in pairs))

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
        for one in values_of(batch):
            if one.part != parts.MESSAGE:
                features.append(Feature(rendering.pair(one.path.name, one.text()), tuple(owned[one.row])))
                continue
            for word in self._text.features(one.data):
                bits = (bit for source in word.bits for bit in owned[weights.FIRST_TEXT_BIT - source])
                features.append(Feature(rendering.pair(one.path.name, word.text), tuple(bits)))
        signature = tuple(owned[weights.SIGNATURE])
        return [*features, Feature(_SIGNATURE, signature)] if signature else features

    def _wanted(self, column: "_JsonColumn", spelling: str, values: list[Any]) -> list[Any]:
        """A field such as `Label`, which no setting names, is no reason to reject a record."""
        encoding = self._encoding
        if column.name != self._paths.label or column.name == self._paths.id:
            return values
        if not self._paths.reads_label:
            return [None] * len(values)
        if (
            spelling == encoding.label_field
            or encoding.label_field != "label"
            or encoding.positive
            or encoding.negative
        ):
            return values
        return [None if isinstance(read_label(value, encoding), Rejection) else value for value in values]

    def _batch(self, value: bytes) -> Batch:
        return Batch(Spans.of([value]), self._paths, self._encoding)

    def _text_bits(self, batch: Batch) -> Words:
        messages = batch.messages()
        if (messages.length == NULL).all():
            return np.empty((len(messages), 0), np.uint64)
        return self._text.encode(messages)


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
