"""The metadata of a committed offset. It ties the group's progress to one model and one topic."""

from collections.abc import Iterable

import msgspec

from streamart.model.fold import Model
from streamart.model.journal import Numbering
from streamart.worker.log import Committed

NO_MODEL = ""


class Stamp(msgspec.Struct, frozen=True):
    model: str  # NO_MODEL once `streamart model reset` has cut the tie
    position: int  # the journal was at least this long
    numbering: Numbering  # outlives the journal, so that a restored model does not hand out old ids again
    published: int  # category events
    topic_id: str

    @classmethod
    def of(cls, model: Model, published: int, topic_id: str) -> "Stamp":
        return cls(model.id, model.position, model.numbering, published, topic_id)

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def read_stamp(metadata: str) -> Stamp | None:
    """None for an offset that some other program has set."""
    try:
        return msgspec.json.decode(metadata, type=Stamp)
    except msgspec.DecodeError:
        return None


def stamps_of(offsets: Iterable[Committed]) -> list[Stamp]:
    return [stamp for committed in offsets if (stamp := read_stamp(committed.metadata))]


def furthest(numberings: Iterable[Numbering], new_space: str) -> Numbering:
    return max(numberings, key=lambda numbering: numbering.next_id, default=Numbering(new_space, 0))
