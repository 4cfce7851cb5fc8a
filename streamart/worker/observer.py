"""What a worker tells of itself. This base class listens and does nothing."""

from collections import Counter
from dataclasses import dataclass
from threading import Lock
from typing import Protocol

from streamart.engine.arrays import Flags, Ints, Labels
from streamart.model.answers import Answers
from streamart.model.fold import Model
from streamart.model.partition import Partition
from streamart.worker.summary import Summary


class SharedModel(Protocol):
    """Other threads may read the model while they hold the lock, and must not keep it."""

    model: Model
    lock: Lock


@dataclass(frozen=True, slots=True)
class Report:
    """One committed transaction."""

    answers: Answers  # one row per assignment
    timestamps: Ints  # of those events, in milliseconds
    summary: Summary  # of those events, by category
    labels: Labels  # of every labelled record, feedback included
    predictions: Flags  # what the gate said of each before it learned the label
    feedback: int  # records that only trained the gate
    dead_letters: Counter[str]  # by cause
    lessons: int


class Observer:
    def ready(self, shared: SharedModel) -> None:
        """The model is loaded and has caught up with the journal."""

    def alive(self) -> None:
        """The loop has made a step, with or without input."""

    def polled(self, owned: frozenset[Partition], lag: dict[Partition, int]) -> None:
        """`lag` has those of the owned partitions whose lag is known."""

    def rebalanced(self) -> None:
        """The set of owned partitions has changed."""

    def committed(self, report: Report, batch_seconds: float) -> None:
        """`batch_seconds` runs from the poll to the end of the commit."""

    def folded(self, kind: str, size: int, seconds: float) -> None:
        """One journal record of `size` bytes. `kind` is its type in lower case, `refused` or `foreign`."""

    def journal_lag(self, records: int) -> None:
        """Called every few seconds."""

    def checkpointed(self, size: int, seconds: float) -> None:
        """The checkpoint on disk is current, whether it was written now or nothing had changed."""

    def snapshotted(self, size: int, seconds: float) -> None: ...

    def failed(self, kind: str) -> None:
        """The worker goes on. `kind` is one of FAILURES."""


FAILURES = ("interrupted", "checkpoint_write", "checkpoint_read", "snapshot_read", "fingerprint")
