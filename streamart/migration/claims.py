"""Finds the category that has a claim on an event which matches no template.

After a change of settings the earlier ones still say exactly where an event belonged. An earlier encoder is
gone, so there the examples that it made serve as patterns. Definitions claim what is left.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints
from streamart.engine.rules.rule import NO_CATEGORY
from streamart.formats.decoder import Decoder
from streamart.formats.patterns import PatternIndex, PatternReader, Reading
from streamart.formats.registry import decoder_for
from streamart.model.fold import Model
from streamart.model.patterns import EarlierRules
from streamart.model.spec import Spec
from streamart.records.columns import Records

_TRIED_AT_FIRST, _TRIED_LATER = 20_000, 8


class Claim(NamedTuple):
    category: int
    as_part: bool  # it has been split since, so the event starts a part of it
    twins: tuple[int, ...] = ()  # others with the very same example, which nothing tells from it any more


class Claims:
    """Holds for one revision of a model's patterns."""

    def __init__(self, model: Model, reader: PatternReader) -> None:
        self.model, self.revision, self._reader = model, model.patterns.revision, reader
        earlier = model.patterns.earlier
        self._settings = [
            (rules, decoder_for(Spec.from_stored(rules.spec)))
            for rules in earlier
            if rules.encoder_version == model.encoder_version
        ]
        self._encoders = [rules for rules in earlier if rules.encoder_version != model.encoder_version]
        self._defined = PatternIndex(reader, model.patterns.defined)
        self._tried: dict[int, int] = {}

    def find(self, records: Records) -> list[Claim | None]:
        """The oldest rules go first: an event that has not come since still has the id that they gave it."""
        read = cache(lambda row: self._reader.read(records.values[row] or b""))
        found = [self._by_example(read(row)) if self._encoders else None for row in range(len(records))]
        for rules, decoder in self._settings:
            for row, category in enumerate(self._as_before(rules, decoder, records).tolist()):
                if category != NO_CATEGORY:
                    found[row] = found[row] or self._claim(category, rules.revision)
        if self.model.patterns.defined:
            found = [claim or self._by_definition(read(row)) for row, claim in enumerate(found)]
        return found

    def as_before(self, records: Records) -> Iterator[Ints]:
        """For each earlier set of rules, every event's category then, as far as that is known."""
        yield from (self._as_before(rules, decoder, records) for rules, decoder in self._settings)
        if self._encoders:
            yield self._outgrown(records)

    def _outgrown(self, records: Records) -> Ints:
        """Patterns are slow, so of events that differ only in their digits one is tried, and only so many."""
        tried, categories = self._tried, np.full(len(records), NO_CATEGORY)
        if len(tried) > 10 * _TRIED_AT_FIRST:
            tried = self._tried = dict(islice(tried.items(), _TRIED_AT_FIRST))
        most = max(_TRIED_AT_FIRST, len(tried) + _TRIED_LATER)
        for row in range(len(records)):
            value = records.values[row] or b""
            if (key := hash(value.translate(None, b"0123456789"))) not in tried and len(tried) < most:
                owners = self._owners(self._reader.read(value), only_outgrown=True)
                tried[key] = owners[0] if owners else NO_CATEGORY
            categories[row] = tried.get(key, NO_CATEGORY)
        categories[~self.model.categories.find(categories)[1]] = NO_CATEGORY
        return categories

    def _as_before(self, rules: EarlierRules, decoder: Decoder, records: Records) -> Ints:
        categories = self.model.rule.match(decoder.decode(records).bits).category
        return np.where(categories < rules.next_id, categories, NO_CATEGORY)

    def _claim(self, category: int, revision: int) -> Claim:
        return Claim(category, self.model.patterns.lets_go(self.model.curation.chain(category), revision))

    @cached_property
    def _examples(self) -> tuple[dict[str, list[int]], PatternIndex]:
        owners = defaultdict(list)
        # A part by value has no events of its own to claim: they reach it through its origin.
        by_value = {part for split in self.model.patterns.by_value.values() for part in split.parts.values()}
        for category, examples in sorted(self.model.categories.examples.items()):
            if category < self._encoders[-1].next_id and category not in by_value:
                for masked in dict.fromkeys(example.masked for example in examples):
                    owners[masked].append(category)
        return owners, PatternIndex(self._reader, owners)

    def _by_example(self, reading: Reading) -> Claim | None:
        if not (owners := self._owners(reading)):
            return None
        category, *twins = owners
        return self._claim(category, self._encoders[-1].revision)._replace(twins=tuple(twins))

    def _owners(self, reading: Reading, only_outgrown: bool = False) -> list[int]:
        """The live categories that have the example which fits best."""
        owners, index = self._examples
        fitting = [
            (fit, example) for example in index.candidates(reading) if (fit := reading.fitted(example))
        ]
        for _, example in sorted(fitting, key=lambda each: (each[0], -owners[each[1]][0]), reverse=True):
            live = [each for each in owners[example] if each in self.model.categories]
            if live and (not only_outgrown or reading.has_outgrown(example)):
                return live
        return []

    def _by_definition(self, reading: Reading) -> Claim | None:
        defined = self.model.patterns.defined
        fitting = [
            (fit, defined[pattern])
            for pattern in self._defined.candidates(reading)
            if pattern in defined and (fit := reading.fits(pattern))
        ]
        return self._claim(*max(fitting)[1]) if fitting else None
