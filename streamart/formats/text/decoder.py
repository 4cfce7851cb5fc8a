"""The `text` format: a record's value is a log line or a message."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from streamart.engine.arrays import NO_LABEL, Words, words_for
from streamart.formats.columns import Records, Spans
from streamart.formats.decoder import MAX_EXAMPLE_CHARS, WILDCARD, Events, Feature
from streamart.formats.header_fields import ids_and_labels
from streamart.formats.screening import screen
from streamart.model.spec import Encoding

_WORD = re.compile(r"[^\W\d]+[:.]?")


class TextDecoder:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding

    def encode(self, values: Spans) -> Words:
        """One row per value. A null or blank value has no set bit."""
        dense = np.zeros((len(values), 64 * words_for(self._encoding.width)), np.uint8)
        for row in range(len(values)):
            for feature in self.features(values[row] or b""):
                dense[row, list(feature.bits)] = 1
        return np.packbits(dense, axis=1).view(np.uint64)

    def decode(self, records: Records) -> Events:
        ids, labels, rejected = ids_and_labels(records, self._encoding)
        rejected |= screen(records.values)
        bits = self.encode(records.values)
        bits[list(rejected)] = 0
        labels[list(rejected)] = NO_LABEL
        return Events(bits, labels, ids, rejected)

    def example(self, value: bytes) -> str:
        parts = (feature.text if feature.bits else WILDCARD for feature in self.features(value))
        return " ".join(parts)[:MAX_EXAMPLE_CHARS]

    def pattern(self, examples: Sequence[str]) -> str:
        columns = zip(*(example.split() for example in examples), strict=False)
        return " ".join(words[0] if len(set(words)) == 1 else WILDCARD for words in columns)

    def features(self, value: bytes) -> list[Feature]:
        return [
            Feature(token, self._bits(token) if _WORD.fullmatch(token) else ())
            for token in value[:2048].decode(errors="replace").split()
        ]

    def _bits(self, word: str) -> tuple[int, ...]:
        hashed = zlib.crc32(word.encode())
        return (hashed % self._encoding.width, (hashed >> 16) % self._encoding.width)
