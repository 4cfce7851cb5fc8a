"""Merges and splits that a model's categories suggest."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints
from streamart.engine.bits import sizes_of
from streamart.formats.decoder import WILDCARD
from streamart.formats.patterns import PatternReader
from streamart.formats.registry import decoder_for, reader_for
from streamart.inspection.catalog import by_count
from streamart.model.fold import Model
from streamart.records.columns import Records, Spans

MOST_COMPARED = 2000


class Siblings(NamedTuple):
    """Categories that differ in one word."""

    pattern: str | None  # unless it would take in much else
    categories: list[int]


class Finer(NamedTuple):
    category: int
    forms: int  # of event that it holds only because the earlier rules did not tell them apart


class Fitting:
    """Finds those of some categories whose examples all fit a pattern. A part by value is left alone."""

    def __init__(self, model: Model, reader: PatternReader, among: Ints) -> None:
        self._curation, self._reader, self._read = model.curation, reader, cache(reader.shown_as)
        self._examples = {
            category: [(each.masked, set(reader.words(each.masked))) for each in examples]
            for category in among.tolist()
            if (examples := model.categories.examples.get(category))
            and model.patterns.origins.get(category) not in model.patterns.by_value
        }

    def find(self, pattern: str) -> list[int]:
        wanted = set(self._reader.words(pattern))
        found = [
            category
            for category, examples in self._examples.items()
            if wanted <= examples[0][1] and all(self._read(masked).fits(pattern) for masked, _ in examples)
        ]
        return sorted(set(self._curation.resolve(np.array(found, np.int64)).tolist()))


def merges(model: Model) -> list[Siblings]:
    """Among the busiest categories, the largest sets first. No category is in two."""
    if (reader := reader_for(model.spec)) is None:
        return []
    apart = {*model.curation.merged, *model.patterns.origins, *model.patterns.by_value}
    sets: dict[int, Siblings] = {}
    busiest = by_count(model)[:MOST_COMPARED]
    for category in busiest.tolist():
        if category not in apart and (examples := model.categories.examples.get(category)):
            masked = examples[0].masked
            for each in reader.siblings(reader.stand_ins(masked, model.spec)[0], masked):
                sets.setdefault(
                    each.key, Siblings(each.before + WILDCARD + each.after, [])
                ).categories.append(category)
    taken: set[int] = set()
    found, fitting = [], Fitting(model, reader, busiest)
    for pattern, members in sorted(sets.values(), key=lambda each: -len(each.categories)):
        if len(free := sorted(set(members) - taken)) > 1:
            fits = fitting.find(pattern or "")
            is_apt = set(free) <= set(fits) and taken.isdisjoint(fits) and len(fits) < 2 * len(free)
            found.append(Siblings(pattern, fits) if is_apt else Siblings(None, free))
            taken.update(found[-1].categories)
    return found


def splits(model: Model) -> list[Finer]:
    """The categories from before a migration that now hold events of several forms."""
    patterns, reader = model.patterns, reader_for(model.spec)
    if reader is None or not patterns.earlier:
        return []
    with_templates = set(model.rule.ids().tolist())
    on_purpose = {each.category for each in (*patterns.defined.values(), *patterns.shared.values())}
    on_purpose.update(patterns.by_value)
    owners = np.fromiter(patterns.cached.values(), np.int64)
    forms = Counter(model.curation.resolve(owners[owners < patterns.earlier[-1].next_id]).tolist())
    ids = [each for each in sorted(forms) if each not in on_purpose and each in with_templates]
    ids = [each for each in ids if model.categories.examples.get(each)]
    if not ids:
        return []
    # One new form is only the old one in other bits, unless the first example still matches where it did.
    firsts = [reader.stand_ins(model.categories.examples[each][0].masked, model.spec)[0] for each in ids]
    bits, templates = (
        decoder_for(model.spec).decode(Records.of(Spans.of(firsts))).bits,
        model.rule.templates(np.array(ids)),
    )
    stays = sizes_of(bits & templates) >= model.spec.vigilance * np.maximum(
        sizes_of(bits), sizes_of(templates)
    )
    found = [
        Finer(each, forms[each]) for each, more in zip(ids, stays, strict=True) if more or forms[each] > 1
    ]
    return sorted(found, key=lambda each: -each.forms)
