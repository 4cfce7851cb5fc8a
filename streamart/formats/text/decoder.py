"""The `text` format: a record's value is a log line or a message."""

from collections.abc import Sequence

import numpy as np

from streamart.engine.arrays import NO_LABEL, Words, words_for
from streamart.formats.columns import Records, Spans
from streamart.formats.decoder import Events, Feature
from streamart.formats.header_fields import ids_and_labels
from streamart.formats.screening import screen
from streamart.formats.text import rendering
from streamart.formats.text.bits import encode_lines, position, read_line
from streamart.formats.text.selection import Selection
from streamart.formats.text.tokens import MAX_LINE_BYTES, Tokens, new_tokens
from streamart.formats.text.vocabulary import vocabulary
from streamart.model.spec import Encoding

WORDING = "(the exact wording)"


class TextDecoder:
    def __init__(self, encoding: Encoding, seed: int = 0) -> None:
        """Another `seed` moves every bit. Models use 0; benchmarks vary it to rule out luck."""
        self._encoding = encoding
        self._seed = np.uint64(seed)
        self._selection = Selection(encoding)

    def encode(self, values: Spans) -> Words:
        """One row per value. A null or blank value has no set bit."""
        if self._selection:
            values = Spans.of([self._selection.apply(values[row] or b"") for row in range(len(values))])
        width = self._encoding.width
        out = np.zeros((len(values), 8 * words_for(width)), np.uint8)
        encode_lines(
            values.data, values.start, values.length, vocabulary(), self._seed, width, new_tokens(), out
        )
        return out.view(np.uint64)

    def decode(self, records: Records) -> Events:
        ids, labels, rejected = ids_and_labels(records, self._encoding)
        rejected |= screen(records.values)
        bits = self.encode(records.values)
        bits[list(rejected)] = 0
        labels[list(rejected)] = NO_LABEL
        return Events(bits, labels, ids, rejected)

    def example(self, value: bytes) -> str:
        return rendering.masked(*self._read(value))

    def pattern(self, examples: Sequence[str]) -> str:
        return rendering.common(examples)

    def features(self, value: bytes) -> list[Feature]:
        """The tokens, and last WORDING, whose bits depend on all the words together."""
        line, tokens = self._read(value)
        features = [
            Feature(line[token["start"] : token["end"]].decode(errors="replace"), self._bits(token))
            for token in tokens[:-1]
        ]
        wording = self._bits(tokens[-1])
        return [*features, Feature(WORDING, wording)] if wording else features

    def _read(self, value: bytes) -> tuple[bytes, Tokens]:
        line, tokens = self._selection.apply(value[:MAX_LINE_BYTES]), new_tokens()
        count = read_line(np.frombuffer(bytearray(line), np.uint8), 0, len(line), vocabulary(), tokens)
        return line, tokens[: count + 1]

    def _bits(self, token: np.void) -> tuple[int, ...]:
        width = self._encoding.width
        return tuple(
            {int(position(token["hash"], self._seed, index, width)) for index in range(token["bits"])}
        )
