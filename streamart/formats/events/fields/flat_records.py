"""Records on their way from JSON text to bits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamart.engine.arrays import Ints, Words, words_for
from streamart.formats.encoding import Encoding
from streamart.formats.events.fields import weights
from streamart.formats.events.fields.nodes import ROOT, flatten
from streamart.formats.events.fields.parsing import parse
from streamart.formats.events.fields.parts import classify
from streamart.formats.events.fields.paths import MAX_NAME_CHARS, RULE, Path, Paths
from streamart.records.columns import NULL, Spans


class FlatRecords:
    """Parsed records, with the path and the part of every value in them."""

    def __init__(self, values: Spans, paths: Paths, encoding: Encoding) -> None:
        self._width = encoding.width
        parsed = parse(values)
        self._objects, self.data, self.rejected = parsed
        self.nodes, self._bounds, self._steps = flatten(parsed)
        self.paths: list[Path] = []
        for parent, step in self._steps:
            self.paths.append(paths.child(paths.root if parent == ROOT else self.paths[parent], step))
        rules = np.array([path.rule() for path in self.paths], RULE)

        # A record that lacks the fields of --must-match is kept apart from the others too.
        self._salts = np.full(len(values), bool(encoding.must_match), np.uint64)
        self._messages = np.empty(len(values), np.int64)
        self._most_nodes = int(np.diff(self._bounds).max())
        slots = np.full(2 * self._most_nodes + 1, -1, np.int64)
        any_sentence = encoding.text_field is None
        classify(self.data, self.nodes, self._bounds, rules, any_sentence, self._salts, self._messages, slots)

    def messages(self) -> Spans:
        start, length = np.zeros(len(self._messages), np.int64), np.full(len(self._messages), NULL, np.int64)
        present = self._messages >= 0
        rows = self._messages[present]
        start[present], length[present] = self.nodes["start"][rows], self.nodes["size"][rows]
        return Spans(self.data, start, length)

    def bits(self, texts: Words) -> Words:
        """`texts` are the bits of `messages`."""
        bits = np.zeros((len(texts), words_for(self._width)), np.uint64)
        marks = weights.room_for_marks(self._most_nodes, self._width)
        weights.set_bits(bits, marks, self.nodes, self._bounds, texts, self._salts, self._width)
        return bits

    def marks(self, texts: Words) -> Ints:
        """The first record's bits, each with its owner."""
        marks = weights.room_for_marks(self._most_nodes, self._width)
        end, salt = self._bounds[1], self._salts[0]
        return marks[: weights.mark_record(marks, self.nodes, 0, end, texts[0], salt, self._width)]

    def column(self, folded: str) -> Iterator[tuple[str, Ints, list[Any]]]:
        """Each spelling of a field, the plainest last, with the records that have it and their values."""
        spellings = [
            (keys, index)
            for index, path in enumerate(self.paths)
            if path.folded == folded and (keys := self._keys(index))
        ]
        for keys, index in sorted(spellings, key=lambda one: (".".join(one[0]) == folded, one[0])):
            records = np.searchsorted(self._bounds, np.flatnonzero(self.nodes["path"] == index), "right") - 1
            values: list[Any] = [self._objects[record] for record in records.tolist()]
            for key in keys:
                values = [value[key] for value in values]
            yield ".".join(keys), records, values

    def _keys(self, index: int) -> list[str]:
        """The keys that lead to a path; none if it leads through a list or a key that may have been cut."""
        keys: list[str] = []
        while index != ROOT:
            index, step = self._steps[index]
            if not isinstance(step, str) or len(step) > MAX_NAME_CHARS // 2:
                return []
            keys.insert(0, step)
        return keys
