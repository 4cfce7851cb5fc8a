"""Compares this worker's fold with those of the others, by fingerprints at agreed journal positions."""

import logging
from collections import Counter
from dataclasses import replace

from streamart.errors import Interrupted, StreamartError
from streamart.model.journal import Fingerprint, Record
from streamart.model.snapshot import fingerprint
from streamart.worker.follower import Follower
from streamart.worker.observer import Observer
from streamart.worker.recovery import Store

REMEMBERED = 16
# A worker that is wrong by accident stops at once. One that goes on differing must fold in another way.
STRIKES = 3
logger = logging.getLogger(__name__)


class Diverged(StreamartError):
    def __init__(self, other: Fingerprint, why: str) -> None:
        super().__init__(
            f"At journal position {other.position} this worker's model differs from {other.worker}'s, {why}"
        )


class Audit:
    def __init__(self, follower: Follower, store: Store, worker: str, every: int, observer: Observer) -> None:
        self._follower, self._store, self._worker, self._every = follower, store, worker, every
        self._observer = observer
        self._own: dict[int, int] = {}
        self._unsent: Fingerprint | None = None
        self._disputes: list[Fingerprint] = []
        self._strikes: Counter[str] = Counter()
        follower.after_fold = self._after_fold

    def _after_fold(self, record: Record | None) -> None:
        model = self._follower.model
        if isinstance(record, Fingerprint):
            if self._own.get(record.position, record.digest) != record.digest:
                self._disputes.append(record)
        elif record is not None and self._is_due():
            self._unsent = Fingerprint(self._worker, model.position, fingerprint(model))
            self._own = dict([*self._own.items(), (model.position, self._unsent.digest)][-REMEMBERED:])

    def _is_due(self) -> bool:
        # A fingerprint reads the whole model, so a larger one is compared less often.
        model = self._follower.model
        return model.changes % (self._every << (len(model.categories) // 8192).bit_length()) == 0

    def step(self) -> None:
        if self._unsent:
            unsent, self._unsent = self._unsent, None
            self._follower.append(unsent)
        if self._disputes:
            self._observer.failed("fingerprint")
            self._check_against_kafka(self._disputes[0])
            disputes, self._disputes = self._disputes, []
            for other in {dispute.worker: dispute for dispute in disputes}.values():
                self._strike(other)

    def _check_against_kafka(self, other: Fingerprint) -> None:
        """Two that differ cannot tell who is wrong, so each folds the journal afresh."""
        model, kafka_only = self._follower.model, replace(self._store, checkpoints=None)
        rebuilt = kafka_only.load(at_most=model.position)
        if rebuilt is None:
            raise Interrupted("the journal cannot be read")
        Follower(kafka_only, rebuilt, Observer()).advance_to(model.position)
        if fingerprint(rebuilt) != fingerprint(model):
            if self._store.checkpoints:
                self._store.checkpoints.discard(model.id)
            raise Diverged(other, "and from what Kafka holds. Its checkpoints are deleted: start it again.")

    def _strike(self, other: Fingerprint) -> None:
        logger.warning(
            "Worker %s's model differs from Kafka's at journal position %d", other.worker, other.position
        )
        self._strikes[other.worker] += 1
        if self._strikes[other.worker] >= STRIKES and self._worker > other.worker:
            raise Diverged(other, "though both fold the same records. Check that they run the same release.")
