"""Category events that the fold has produced and a worker has yet to publish."""

from typing import NamedTuple

import msgspec


class CategoryEvent(NamedTuple):
    kind: str  # created, named, merged, unmerged, muted, unmuted, pinned, unpinned or retired
    category: int
    time: int
    detail: str | int | None = None  # the founder's example, the name, or the category merged into


class Outbox(msgspec.Struct):
    published: int = 0
    waiting: list[CategoryEvent] = []

    @property
    def total(self) -> int:
        return self.published + len(self.waiting)

    def after(self, published: int, limit: int) -> list[CategoryEvent]:
        start = max(0, published - self.published)
        return self.waiting[start : start + limit]

    def release(self, published: int) -> None:
        if published > self.published:
            del self.waiting[: published - self.published]
            self.published = published
