"""Keeps a model folded up to the end of its journal."""

import time
from threading import Lock

from streamart.errors import Interrupted, NewerFormatError
from streamart.log.clock import now_ms
from streamart.log.interface import Trimmed
from streamart.migration.plan import Plan
from streamart.model.answers import Refused
from streamart.model.fold import Model, Outcome
from streamart.model.journal import Migration, Record, encode_record
from streamart.model.snapshot import dump_model
from streamart.store.fingerprints import Fingerprints
from streamart.store.observer import StoreObserver
from streamart.store.recovery import ModelLost, Store, read_record
from streamart.store.snapshots import PREVIOUS_MODEL, read_through


class Follower:
    def __init__(
        self, store: Store, model: Model, observer: StoreObserver, fingerprints: Fingerprints | None = None
    ) -> None:
        self.model = model
        self.lock = Lock()
        self.journal = store.journal
        # Since the last snapshot that this worker knows of: what a newcomer would have to fold.
        self.bytes_folded = self.records_folded = 0
        self.seconds_folding = 0.0
        self._store, self._observer, self._fingerprints = store, observer, fingerprints

    def catch_up(self) -> bool:
        """Fold some of what has already arrived. False if that was nothing."""
        position = self.model.position
        try:
            for offset, value in self.journal.read(self.model.position, wait=0):
                self._fold(offset, value)
        except Trimmed:
            self._reload()
        return self.model.position > position

    def advance_to(self, end: int) -> Outcome:
        """Fold up to `end` and no further. Returns the outcome of the last record."""
        outcome = None
        try:
            for offset, value in read_through(self.journal, self.model.position, end):
                outcome = self._fold(offset, value)
                if offset + 1 >= end:
                    break
        except Trimmed:
            self._reload()
        return outcome

    def append(self, record: Record) -> Outcome:
        """Write a record and fold up to it, others' records included. It is the last one folded."""
        version = record.fold_version if isinstance(record, Migration) else self.model.fold_version
        offset = self.journal.append(encode_record(self.model.id, record, version))
        if offset < self.model.position:
            raise ModelLost(f"{self.journal.name} has been replaced or has lost records")
        return self.advance_to(offset + 1)

    def migrate(self, plan: Plan) -> None:
        self._store.snapshots.put_aside(PREVIOUS_MODEL, dump_model(self.model))
        plan.carry_out(self.append, now_ms())

    def _fold(self, offset: int, value: bytes) -> Outcome:
        began = time.perf_counter()
        model_id, record = read_record(self.journal, offset, value) or (None, None)
        ours = record if model_id == self.model.id else None
        try:
            with self.lock:
                outcome = self.model.apply(offset, ours)
        except NewerFormatError:
            raise
        except (ValueError, LookupError) as error:
            raise ModelLost(
                f"Record {offset} of {self.journal.name} does not fit the model: {error}"
            ) from error
        seconds = time.perf_counter() - began
        self.bytes_folded += len(value)
        self.records_folded += 1
        self.seconds_folding += seconds
        kind = "foreign" if record is None else "refused" if isinstance(outcome, Refused) else None
        self._observer.folded(kind or type(record).__name__.lower(), len(value), seconds)
        self._observer.alive()
        if self._fingerprints and ours is not None:
            self._fingerprints.note(self.model, ours)
        return outcome

    def _reload(self) -> None:
        model = self._store.load()
        if model is None or model.id != self.model.id:
            raise ModelLost(f"{self.journal.name} has been replaced")
        with self.lock:
            self.model = model
        raise Interrupted("the journal was trimmed past this worker, which has loaded a snapshot")


def follow(
    store: Store, observer: StoreObserver, fingerprints: Fingerprints | None = None
) -> Follower | None:
    """A follower that has reached the journal's present end. None if there is no model yet."""
    model = store.load()
    if model is None:
        return None
    follower = Follower(store, model, observer, fingerprints)
    follower.advance_to(store.journal.bounds()[1])
    return follower
