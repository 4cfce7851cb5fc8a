"""What a worker tells of itself. This base class listens and does nothing."""

from collections import Counter
from dataclasses import dataclass
from threading import Lock
from typing import Protocol

from streamart.engine.arrays import Flags, Ints, Labels
from streamart.log.interface import Throttle
from streamart.model.answers import Answers
from streamart.model.fold import Model
from streamart.records.partition import Partition
from streamart.store.observer import StoreObserver
from streamart.worker.steps.summary import Summary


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


class Observer(StoreObserver):
    def ready(self, shared: SharedModel) -> None:
        """The model is loaded and has caught up with the journal."""

    def polled(self, owned: frozenset[Partition], lag: dict[Partition, int]) -> None:
        """`lag` has those of the owned partitions whose lag is known."""

    def held_back(self, paused: frozenset[Partition], throttled: dict[Throttle, float]) -> None:
        """The partitions that stand at an unreadable batch, and the seconds lost since the last call."""

    def rebalanced(self) -> None:
        """The set of owned partitions has changed."""

    def committed(self, report: Report, batch_seconds: float) -> None:
        """`batch_seconds` runs from the poll to the end of the commit."""

    def journal_lag(self, records: int) -> None:
        """Called every few seconds."""
