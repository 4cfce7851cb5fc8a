"""What people have decided about categories: names, mutes, pins and merges."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from streamart.engine.arrays import Ints
from streamart.model.answers import Tag
from streamart.model.categories import Categories
from streamart.model.journal import Edit

MAX_NAME_CHARS = 100
NO_TAG = Tag(None, False)


def name_problem(name: str) -> str | None:
    if not name.strip() or len(name) > MAX_NAME_CHARS or not name.isprintable():
        return f"a name must be 1 to {MAX_NAME_CHARS} printable characters"
    if name.strip().isdigit():
        return "a name must not be a number, which would be taken for an id"
    return None


class Curation(msgspec.Struct):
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

    def resolve(self, categories: Ints) -> Ints:
        """The ids that these categories answer with."""
        if not self.merged:
            return categories
        sources, targets = np.array([(source, self.chain(source)[-1]) for source in sorted(self.merged)]).T
        rows = np.minimum(np.searchsorted(sources, categories), len(sources) - 1)
        return np.where(sources[rows] == categories, targets[rows], categories)

    def with_merged(self, categories: Iterable[int]) -> list[int]:
        """These categories and all that were merged into them."""
        given = set(categories)
        return sorted(given.union(source for source in self.merged if given.intersection(self.chain(source))))

    def protected(self) -> list[int]:
        """What may not retire on its own account: a merged category goes only with its target."""
        return [*self.merged, *(self.chain(category)[-1] for category in self.pinned)]

    def refusal(self, edit: Edit, live: Categories) -> str | None:
        """Why the edit cannot be made, if so."""
        for category in edit.categories if edit.into is None else [*edit.categories, edit.into]:
            if category not in live:
                return f"there is no category {category}"
        match edit:
            case Edit(action="name", name=str(name)):
                if (holder := self.named(name)) is not None and [holder] != edit.categories:
                    return f"category {holder} already has that name"
                return name_problem(name)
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
            case "unmerge":
                self.merged = {
                    source: target for source, target in self.merged.items() if source not in edited
                }

    def forget(self, categories: Iterable[int]) -> None:
        for category in categories:
            self.tags.pop(category, None)
            self.merged.pop(category, None)

    def _retag(self, categories: list[int], **change: Any) -> None:
        for category in categories:
            self.tags[category] = self.tag(category)._replace(**change)
            if self.tags[category] == NO_TAG:
                del self.tags[category]
