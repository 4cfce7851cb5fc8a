"""The `text` format: a record's value is a log line or a message."""

from collections.abc import Sequence

import numpy as np

from streamart.engine.arrays import NO_LABEL, Bytes, Words, words_for
from streamart.formats.columns import Records, Spans
from streamart.formats.decoder import Events, Feature
from streamart.formats.header_fields import ids_and_labels
from streamart.formats.screening import screen
from streamart.formats.text import rendering
from streamart.formats.text.bits import encode_lines, encode_tokens, read_line
from streamart.formats.text.lexer import strip_escapes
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
        out, width = self._no_bits(len(values)), self._encoding.width
        data, start, length = values.data, values.start, values.length
        tokens, plain = new_tokens(), np.empty(MAX_LINE_BYTES, np.uint8)
        encode_lines(data, start, length, vocabulary(), self._seed, width, tokens, plain, out.reshape(-1))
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
        out = self._no_bits(len(tokens))
        encode_tokens(tokens, self._seed, self._encoding.width, out.reshape(-1))
        *bits, wording = (tuple(np.flatnonzero(row).tolist()) for row in np.unpackbits(out, axis=1))
        texts = (
            line[token["start"] : token["end"]].tobytes().decode(errors="replace") for token in tokens[:-1]
        )
        features = list(map(Feature, texts, bits))
        return [*features, Feature(WORDING, wording)] if wording else features

    def _read(self, value: bytes) -> tuple[Bytes, Tokens]:
        line = np.frombuffer(bytearray(self._selection.apply(value[:MAX_LINE_BYTES])), np.uint8)
        line, tokens = line[: strip_escapes(line, 0, len(line), line)], new_tokens()
        return line, tokens[: read_line(line, 0, len(line), vocabulary(), tokens) + 1]

    def _no_bits(self, rows: int) -> Bytes:
        return np.zeros((rows, 8 * words_for(self._encoding.width)), np.uint8)
