"""Finds categories by the words of their names and examples, or by id."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Flags, Ints
from streamart.formats.decoder import WILDCARD
from streamart.model.curation import Curation
from streamart.model.journal import Example
from streamart.observe.totals import values_for

MAX_REMEMBERED = 4
_CATEGORIES_BETWEEN_YIELDS = 500


class _Scan(NamedTuple):
    ids: Ints
    sampled: Ints
    hits: Flags


class Search:
    """The page repeats its query, so a scan is remembered and only new examples are read again."""

    def __init__(self) -> None:
        self._scans: dict[tuple[str, ...], _Scan] = {}

    def hits(
        self, query: str, ids: Ints, sampled: Ints, examples: Mapping[int, list[Example]], curation: Curation
    ) -> Flags:
        words = tuple(sorted(set(query.replace(WILDCARD, " ").lower().split())))
        if not words:
            return np.ones(len(ids), bool)
        number = query.strip().removeprefix("#")
        is_id = ids == int(number) if number.isascii() and number.isdigit() else np.zeros(len(ids), bool)
        if query.strip() != number and is_id.any():
            return is_id
        named = [
            category
            for category, tag in curation.tags.items()
            if tag.name and _holds(words, f"{tag.name} {_text(examples.get(category, []))}")
        ]
        hits: Flags = self._scan(words, ids, sampled, examples) | np.isin(ids, named) | is_id
        return hits

    def _scan(
        self, words: tuple[str, ...], ids: Ints, sampled: Ints, examples: Mapping[int, list[Example]]
    ) -> Flags:
        last = self._scans.pop(words, _Scan(ids[:0], sampled[:0], np.zeros(0, bool)))
        hits = values_for(ids, last.ids, last.hits).astype(bool)
        stale = np.flatnonzero(values_for(ids, last.ids, last.sampled) != sampled)
        for start in range(0, len(stale), _CATEGORIES_BETWEEN_YIELDS):
            rows = stale[start : start + _CATEGORIES_BETWEEN_YIELDS]
            hits[rows] = [_holds(words, _text(examples[category])) for category in ids[rows].tolist()]
            time.sleep(0)  # hands the interpreter to the worker, if it is waiting
        self._scans[words] = _Scan(ids, sampled, hits)
        if len(self._scans) > MAX_REMEMBERED:
            del self._scans[next(iter(self._scans))]
        return hits


def _text(examples: list[Example]) -> str:
    return " ".join([f"{masked} {raw}" if raw else masked for masked, raw in examples])


def _holds(words: tuple[str, ...], text: str) -> bool:
    return all(map(text.lower().__contains__, words))
