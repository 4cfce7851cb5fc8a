"""The metadata of a committed offset. It ties the group's progress to one model and one topic."""

import msgspec

NO_MODEL = ""


class Stamp(msgspec.Struct, frozen=True):
    model: str  # NO_MODEL once `streamart model reset` has cut the tie
    position: int  # the journal was at least this long
    next_id: int  # outlives the journal, so that a restored model does not hand out old ids again
    published: int  # category events
    topic_id: str

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def read_stamp(metadata: str) -> Stamp | None:
    """None for an offset that some other program has set."""
    try:
        return msgspec.json.decode(metadata, type=Stamp)
    except msgspec.DecodeError:
        return None
