"""What the model says of a batch of events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Flags, Ints


class Answers(NamedTuple):
    category: Ints  # NO_CATEGORY where there is none
    novel: Flags
    match: Ints  # out of MATCH_SCALE
    gate: Flags
    score: Ints  # in units of 1 / the gate's scale

    @classmethod
    def join(cls, parts: Iterable["Answers"]) -> "Answers":
        return cls._make(np.concatenate(columns) for columns in zip(*parts, strict=True))

    def take(self, rows: Ints | Flags | slice) -> "Answers":
        return Answers._make(column[rows] for column in self)

    def put(self, rows: Ints | Flags | slice, answers: "Answers") -> None:
        for column, values in zip(self, answers, strict=True):
            column[rows] = values


class Tag(NamedTuple):
    """What people have said of a category that its assignments repeat."""

    name: str | None
    muted: bool


@dataclass(frozen=True)
class Refused:
    reason: str
