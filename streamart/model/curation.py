"""What people have decided about categories: names, mutes, pins and merges."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from streamart.engine.arrays import Ints
from streamart.model.answers import Tag
from streamart.model.categories import Categories
from streamart.model.journal import Edit

MAX_NAME_CHARS = 100
NO_TAG = Tag(None, False)


# Controls, invisible characters, odd spaces, surrogates and private use. `str.isprintable` would also refuse
# whatever this Python's Unicode tables lack, and workers on two Pythons would then fold differently.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\xa0\xad\u0600-\u0605\u061c\u06dd\u070f\u1680\u180e\u2000-\u200f\u2028-\u202f"
    "\u205f-\u206f\u3000\ud800-\uf8ff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f\U000f0000-\U0010ffff]"
)


def name_problem(name: str, fold_version: int) -> str | None:
    if fold_version == 1:
        printable, number = name.isprintable(), name.strip().isdigit()
    else:
        printable, number = not _UNPRINTABLE.search(name), name.isascii() and name.strip().isdigit()
    if not printable or not name.strip() or len(name) > MAX_NAME_CHARS:
        return f"a name must be 1 to {MAX_NAME_CHARS} printable characters"
    if number:
        return "a name must not be a number, which would be taken for an id"
    return None


class Curation(msgspec.Struct, dict=True):
    tags: dict[int, Tag] = {}
    pinned: list[int] = []
    # A merged category keeps its templates and only answers with another's id, so a merge can be undone.
    merged: dict[int, int] = {}

    def tag(self, category: int) -> Tag:
        return self.tags.get(category, NO_TAG)

    def named(self, name: str) -> int | None:
        return next((category for category, tag in self.tags.items() if tag.name == name), None)

    def chain(self, category: int) -> list[int]:
        """The category, the one that it was merged into, and so on."""
        chain = [category]
        while chain[-1] in self.merged:
            chain.append(self.merged[chain[-1]])
        return chain

    def answers_as(self, category: int) -> int:
        return self.chain(category)[-1]

    @cached_property
    def merge_table(self) -> Ints:
        """The merged categories in order, and below them the ids that they answer with."""
        pairs = [(source, self.answers_as(source)) for source in sorted(self.merged)]
        return np.array(pairs, np.int64).reshape(-1, 2).T.copy()

    def survivor(self, first: int, second: int) -> int:
        """Of two that become one: the one that people have named or pinned, or else the older."""
        return min(first, second, key=lambda each: (not self.tag(each).name, each not in self.pinned, each))

    def join(self, first: int, second: int) -> tuple[int, int] | None:
        """Returns the one that is merged and the one that stays, unless they were one already."""
        one, other = self.answers_as(first), self.answers_as(second)
        if one == other:
            return None
        into = self.survivor(one, other)
        self.apply(Edit("merge", [one + other - into], 0, into=into))
        return one + other - into, into

    def resolve(self, categories: Ints) -> Ints:
        """The ids that these categories answer with."""
        if not self.merged:
            return categories
        sources, targets = self.merge_table
        rows = np.minimum(np.searchsorted(sources, categories), len(sources) - 1)
        return np.where(sources[rows] == categories, targets[rows], categories)

    def with_merged(self, categories: Iterable[int]) -> list[int]:
        """These categories and all that were merged into them."""
        given, (sources, targets) = set(categories), self.merge_table
        related = sources[np.isin(targets, self.resolve(np.fromiter(given, np.int64)))].tolist()
        return sorted(given.union(source for source in related if given.intersection(self.chain(source))))

    def protected(self) -> list[int]:
        """What may not retire on its own account: a merged category goes only with its target."""
        return [*self.merged, *(self.answers_as(category) for category in self.pinned)]

    def refusal(self, edit: Edit, live: Categories, fold_version: int) -> str | None:
        """Why the edit cannot be made, if so."""
        for category in edit.categories if edit.into is None else [*edit.categories, edit.into]:
            if category not in live:
                return f"there is no category {category}"
        match edit:
            case Edit(action="name", name=str(name)):
                if (holder := self.named(name)) is not None and [holder] != edit.categories:
                    return f"category {holder} already has that name"
                return name_problem(name, fold_version)
            case Edit(action="merge", into=int(into)):
                if circular := set(self.chain(into)).intersection(edit.categories):
                    return f"that would merge category {min(circular)} into itself"
            case Edit(action="unmerge"):
                if apart := set(edit.categories).difference(self.merged):
                    return f"category {min(apart)} is not merged into another"
            case Edit(action="retire"):
                if pinned := set(self.with_merged(edit.categories)).intersection(self.pinned):
                    return f"category {min(pinned)} is pinned: unpin it first"
        return None

    def apply(self, edit: Edit) -> None:
        edited = set(edit.categories)
        match edit.action:
            case "name":
                self._retag(edit.categories, name=edit.name)
            case "mute" | "unmute":
                self._retag(edit.categories, muted=edit.action == "mute")
            case "pin":
                self.pinned = sorted(edited.union(self.pinned))
            case "unpin":
                self.pinned = [pinned for pinned in self.pinned if pinned not in edited]
            case "merge" if edit.into is not None:
                self.merged |= dict.fromkeys(edit.categories, edit.into)
                self._forget_table()
            case "unmerge":
                self._forget_table()
                self.merged = {
                    source: target for source, target in self.merged.items() if source not in edited
                }

    def forget(self, categories: Iterable[int]) -> None:
        for category in categories:
            self.tags.pop(category, None)
            if self.merged.pop(category, None) is not None:
                self._forget_table()

    def _forget_table(self) -> None:
        vars(self).pop("merge_table", None)

    def _retag(self, categories: list[int], **change: Any) -> None:
        for category in categories:
            self.tags[category] = self.tag(category)._replace(**change)
            if self.tags[category] == NO_TAG:
                del self.tags[category]
