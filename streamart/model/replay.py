"""What the fold remembers of each input partition, so that a batch can be read again safely."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from streamart.engine.arrays import Flags, Ints
from streamart.model.answers import Answers
from streamart.records.partition import Partition

UNCLAIMED = -1
KEPT_COLUMNS = 1 + len(Answers._fields)


@dataclass
class Progress:
    claim: int = UNCLAIMED
    mark: int = -1  # the highest offset that has been a lesson
    _kept: list[Ints] = field(default_factory=list)  # rows of an offset and its answer

    def advance(self, offsets: Ints) -> Flags:
        """Move the mark past these ascending offsets. Returns which are lessons for the first time."""
        fresh = offsets > self.mark
        self.mark = max(self.mark, int(offsets[-1]))
        return fresh

    def keep(self, offsets: Ints, answers: Answers) -> None:
        self._kept.append(np.column_stack((offsets, *answers)))

    def release(self, committed: int) -> None:
        """Forget the answers that have been published."""
        self._kept = [
            rows if rows[0, 0] >= committed else rows[rows[:, 0] >= committed]
            for rows in self._kept
            if rows[-1, 0] >= committed
        ]

    def kept(self) -> Ints:
        """All kept rows, by offset. Only a rewind puts them out of order."""
        rows = np.concatenate([np.empty((0, KEPT_COLUMNS), np.int64), *self._kept])
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def recall(self, offsets: Ints) -> tuple[Ints, Answers] | None:
        """Which of these ascending offsets have a kept answer, and those answers."""
        if not self._kept or not len(offsets) or offsets[0] > max(rows[-1, 0] for rows in self._kept):
            return None
        kept = self.kept()
        _, rows, found = np.intersect1d(offsets, kept[:, 0], return_indices=True)
        _, category, novel, match, gate, score = kept[found].T
        return rows, Answers(category, novel.astype(bool), match, gate.astype(bool), score)

    @classmethod
    def restored(cls, claim: int, mark: int, kept: Ints) -> "Progress":
        return cls(claim, mark, [kept] if len(kept) else [])


def is_made_anew(progress: dict[Partition, Progress], topic: str, topic_id: str) -> bool:
    """Whether the model has read a topic of this name, but never this one."""
    known = {each.topic_id for each in progress if each.topic == topic}
    return bool(known) and topic_id not in known


def forget_old_topics(progress: dict[Partition, Progress]) -> None:
    """Of topics that have had one name, keep the two that were claimed last.

    If the last claim is a zombie's, the one before it is the topic in use.
    """
    later: Counter[tuple[str, int]] = Counter()
    for partition in sorted(progress, key=lambda each: progress[each].claim, reverse=True):
        later[partition[:2]] += 1
        if later[partition[:2]] > 2:
            del progress[partition]
