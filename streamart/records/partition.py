"""The identity of an input partition."""

from typing import NamedTuple


class Partition(NamedTuple):
    topic: str
    number: int
    topic_id: str  # tells a topic from a later one of the same name

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"
