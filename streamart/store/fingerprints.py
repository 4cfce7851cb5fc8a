"""Checksums of a worker's model at agreed journal positions, set beside those of the other workers."""

from streamart.model.fold import Model
from streamart.model.journal import Fingerprint, Record
from streamart.model.snapshot import fingerprint

REMEMBERED = 16


class Fingerprints:
    def __init__(self, worker: str, every: int) -> None:
        self.worker, self._every = worker, every
        self._own: dict[int, int] = {}
        self.unsent: Fingerprint | None = None
        self.disputes: list[Fingerprint] = []

    def note(self, model: Model, record: Record) -> None:
        """`model` has just folded `record`."""
        if isinstance(record, Fingerprint):
            if self._own.get(record.position, record.digest) != record.digest:
                self.disputes.append(record)
        elif self._is_due(model):
            self.unsent = Fingerprint(self.worker, model.position, fingerprint(model))
            self._own = dict([*self._own.items(), (model.position, self.unsent.digest)][-REMEMBERED:])

    def _is_due(self, model: Model) -> bool:
        # A fingerprint reads the whole model, so a larger one is compared less often.
        return model.changes % (self._every << (len(model.categories) // 8192).bit_length()) == 0

    def take_unsent(self) -> Fingerprint | None:
        unsent, self.unsent = self.unsent, None
        return unsent

    def take_disputes(self) -> list[Fingerprint]:
        disputes, self.disputes = self.disputes, []
        return disputes

    def forget(self) -> None:
        self._own, self.unsent, self.disputes = {}, None, []
