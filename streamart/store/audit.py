"""Compares this worker's fold with those of the others, by fingerprints at agreed journal positions."""

import logging
from collections import Counter
from dataclasses import replace

from streamart.errors import Interrupted, StreamartError
from streamart.model.journal import Fingerprint
from streamart.model.snapshot import fingerprint
from streamart.store.fingerprints import Fingerprints
from streamart.store.follower import Follower
from streamart.store.observer import StoreObserver
from streamart.store.recovery import Store

# A worker that is wrong by accident stops at once. One that goes on differing must fold in another way.
STRIKES = 3
logger = logging.getLogger(__name__)


class Diverged(StreamartError):
    def __init__(self, other: Fingerprint, why: str) -> None:
        super().__init__(
            f"At journal position {other.position} this worker's model differs from {other.worker}'s, {why}"
        )


class Audit:
    def __init__(
        self, follower: Follower, store: Store, fingerprints: Fingerprints, observer: StoreObserver
    ) -> None:
        self._follower, self._store, self._fingerprints = follower, store, fingerprints
        self._observer = observer
        self._strikes: Counter[str] = Counter()

    def step(self) -> None:
        if unsent := self._fingerprints.take_unsent():
            self._follower.append(unsent)
        if disputes := self._fingerprints.disputes:
            self._observer.failed("fingerprint")
            self._check_against_kafka(disputes[0])
            for other in {each.worker: each for each in self._fingerprints.take_disputes()}.values():
                self._strike(other)

    def _check_against_kafka(self, other: Fingerprint) -> None:
        """Two that differ cannot tell who is wrong, so each folds the journal afresh."""
        model, kafka_only = self._follower.model, replace(self._store, checkpoints=None)
        rebuilt = kafka_only.load(at_most=model.position)
        if rebuilt is None:
            raise Interrupted("the journal cannot be read")
        Follower(kafka_only, rebuilt, StoreObserver()).advance_to(model.position)
        if fingerprint(rebuilt) != fingerprint(model):
            if self._store.checkpoints:
                self._store.checkpoints.discard(model.id)
            raise Diverged(other, "and from what Kafka holds. Its checkpoints are deleted: start it again.")

    def _strike(self, other: Fingerprint) -> None:
        logger.warning(
            "Worker %s's model differs from Kafka's at journal position %d", other.worker, other.position
        )
        self._strikes[other.worker] += 1
        if self._strikes[other.worker] >= STRIKES and self._fingerprints.worker > other.worker:
            raise Diverged(other, "though both fold the same records. Check that they run the same release.")
