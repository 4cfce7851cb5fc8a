"""Verifies a worker's model against a second fold of the journal, made from Kafka alone.

That fold starts from a snapshot, and only its result is ever written as the next snapshot. So unless all
are lost, no snapshot holds a worker's own memory, and the journal is trimmed behind what two folds agreed on.
"""

import logging
from collections import Counter
from dataclasses import dataclass

from streamart.errors import Interrupted, StreamartError
from streamart.model.fold import Model
from streamart.model.journal import Fingerprint
from streamart.model.snapshot import fingerprint
from streamart.store.checkpoints import Checkpoints
from streamart.store.fingerprints import Fingerprints
from streamart.store.follower import Follower
from streamart.store.observer import StoreObserver
from streamart.store.recovery import NoSnapshot, Store

# A worker that is wrong by accident stops at once. One that goes on differing must fold in another way.
STRIKES = 3
# Beside twice what the worker itself has folded, so that the second fold ends and no batch waits long for it.
RECORDS_PER_STEP = 64
logger = logging.getLogger(__name__)


class Diverged(StreamartError):
    def __init__(self, position: int, how: str) -> None:
        super().__init__(f"At journal position {position} this worker's model differs from {how}")


@dataclass
class _Refold:
    position: int
    digest: int  # of the worker's model there
    follower: Follower
    paced_at: int  # the worker's own position at the last step


class Audit:
    def __init__(
        self,
        follower: Follower,
        kafka_only: Store,
        checkpoints: Checkpoints | None,
        fingerprints: Fingerprints,
        observer: StoreObserver,
    ) -> None:
        self._follower, self._store, self._checkpoints = follower, kafka_only, checkpoints
        self._fingerprints, self._observer = fingerprints, observer
        self._refold: _Refold | None = None
        self._strikes: Counter[str] = Counter()

    @property
    def busy(self) -> bool:
        return self._refold is not None

    def begin(self) -> _Refold:
        """Start to verify the model as it is now."""
        self._refold = None
        model = self._follower.model
        try:
            start = self._store.load(at_most=model.position)
        except NoSnapshot:
            logger.warning("The snapshots are lost or damaged, so this worker writes one from its own model")
            self._observer.failed("snapshot_read")
            self._store.snapshots.write(model)
            start = self._store.load(at_most=model.position)
        if start is None:
            raise Interrupted("the journal cannot be read")
        second = Follower(self._store, start, StoreObserver())
        self._refold = _Refold(model.position, fingerprint(model), second, model.position)
        return self._refold

    def step(self) -> Model | None:
        """Returns the model that `begin` was called on, once it is verified."""
        if unsent := self._fingerprints.take_unsent():
            self._follower.append(unsent)
        if self._fingerprints.disputes:
            return self._settle_disputes()
        if (refold := self._refold) is None:
            return None
        own = self._follower.model.position
        records, refold.paced_at = RECORDS_PER_STEP + 2 * (own - refold.paced_at), own
        return self._advance(refold, records)

    def _settle_disputes(self) -> Model | None:
        """Two that differ cannot tell who is wrong, so each verifies itself before it answers again."""
        self._observer.failed("fingerprint")
        refold = self.begin()
        verified = self._advance(refold, refold.position)
        for other in {each.worker: each for each in self._fingerprints.take_disputes()}.values():
            self._strike(other)
        return verified

    def _advance(self, refold: _Refold, records: int) -> Model | None:
        second = refold.follower
        if second.model.position > refold.position:  # a trim has overtaken it
            self._refold = None
            return None
        second.advance_to(min(second.model.position + records, refold.position))
        if second.model.position < refold.position:
            return None
        self._refold = None
        if fingerprint(second.model) != refold.digest:
            if self._checkpoints:
                self._checkpoints.discard(second.model.id)
            raise Diverged(refold.position, "what Kafka holds. Its checkpoints are deleted: start it again.")
        return second.model

    def _strike(self, other: Fingerprint) -> None:
        logger.warning(
            "Worker %s's model differs from Kafka's at journal position %d", other.worker, other.position
        )
        self._strikes[other.worker] += 1
        if self._strikes[other.worker] >= STRIKES and self._fingerprints.worker > other.worker:
            raise Diverged(
                other.position,
                f"{other.worker}'s, though both fold the same records. Check that they run the same release.",
            )
