"""Finds the model that a journal holds, or starts one."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from streamart.errors import DamagedError, Interrupted, StreamartError
from streamart.log.interface import ModelTopic, Trimmed
from streamart.model.fold import Model, genesis_of
from streamart.model.journal import Genesis, Numbering, Record, Tally, decode_record, encode_record
from streamart.model.outbox import CategoryEvent
from streamart.model.rebase import as_successor, for_new_journal
from streamart.model.spec import Spec
from streamart.store.checkpoints import Checkpoints
from streamart.store.snapshots import FAREWELL, Snapshots, read_through

WAY_OUT = (
    "Stop the workers, then run `streamart model restore FILE` with a backup or a checkpoint, "
    "or `streamart model reset` to start a new model."
)


class ModelLost(StreamartError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. {WAY_OUT}")


class NoSnapshot(ModelLost):
    """The journal is sound, so a worker that holds the model can mend this."""


def read_record(journal: ModelTopic, offset: int, value: bytes) -> tuple[str, Record] | None:
    try:
        return decode_record(value)
    except DamagedError as error:
        raise ModelLost(f"Record {offset} of {journal.name} is damaged: {error}") from error


@dataclass(frozen=True)
class Store:
    """The places where a group's model is kept."""

    journal: ModelTopic
    snapshots: Snapshots
    checkpoints: Checkpoints | None = None

    def found(
        self, model_id: str, spec: Spec, numbering: Numbering, initial: Model | None = None
    ) -> Numbering:
        """Try to start the journal. Of several workers that do, the one at offset 0 wins."""
        if farewell := self.farewell():
            if initial is None:
                initial = Model.begin(model_id, genesis_of(spec, numbering))
            initial = as_successor(initial, farewell)
        if initial is not None:
            initial = for_new_journal(initial, model_id, numbering)
            numbering = initial.numbering
            self.snapshots.write(initial)
        genesis = genesis_of(spec, numbering, None if initial is None else initial.lineage)
        self.journal.append(encode_record(model_id, genesis))
        return numbering

    def farewell(self) -> list[CategoryEvent]:
        data = self.snapshots.aside(FAREWELL)
        return msgspec.msgpack.decode(data, type=list[CategoryEvent]) if data else []

    def leave_farewell(self, events: list[CategoryEvent]) -> None:
        self.snapshots.put_aside(FAREWELL, msgspec.msgpack.encode(events))

    def replace(self, model_id: str, numbering: Numbering, model: Model) -> Numbering:
        """Put another model in the same topics. The old one stays whole until one trim of the journal."""
        model = for_new_journal(model, model_id, numbering)
        end, first_part = self.journal.bounds()[1], self.snapshots.end()
        # Past the old end, so that a worker which has read that far finds itself trimmed, and stops.
        model.position = end + 1
        self.snapshots.write(model)
        records: list[Record] = [genesis_of(model.spec, model.numbering, model.lineage), Tally()]
        for offset, record in enumerate(records, end):
            if self.journal.append(encode_record(model_id, record)) != offset:
                raise Interrupted(f"Something else writes to {self.journal.name}: stop it, and try again.")
        self.journal.trim(model.position)
        self.snapshots.drop(first_part)
        return model.numbering

    def load(self, at_most: int | None = None) -> Model | None:
        """The latest stored model that the journal continues. None if the journal was never started."""
        start, end = self.journal.bounds()
        if end == 0:
            return None
        model_id, first = self._first_record(start, end)
        if start == 0 and not isinstance(first, Genesis):
            raise ModelLost(f"{self.journal.name} does not begin with a streamart model")
        candidates = []
        for models in self._copies(model_id):
            usable = (model for model in models if at_most is None or model.position <= at_most)
            if model := next((model for model in usable if self._continues(model, start)), None):
                candidates.append(model)
        if candidates:
            return max(candidates, key=lambda model: model.position)
        if start == 0 and model_id and isinstance(first, Genesis) and first.lineage is None:
            return Model.begin(model_id, first)
        if self.journal.bounds()[0] > min(start, at_most or start):
            raise Interrupted("the journal was trimmed while the model was loaded")
        raise NoSnapshot(f"{self.journal.name} starts at offset {start}, and no snapshot leads up to it")

    def _copies(self, model_id: str | None) -> Iterator[Iterator[Model]]:
        if self.checkpoints:
            yield self.checkpoints.models(model_id)
        yield self.snapshots.models(self.snapshots.stored(model_id))

    def _continues(self, model: Model, start: int) -> bool:
        end = self.journal.bounds()[1]
        if model.position > end:
            raise ModelLost(
                f"{self.journal.name} ends at offset {end}, but the model had reached {model.position}, "
                "so the journal has lost records"
            )
        return model.position >= start

    def _first_record(self, start: int, end: int) -> tuple[str | None, Record | None]:
        abandoned = set()
        try:
            for offset, value in read_through(self.journal, start, end):
                model_id, record = read_record(self.journal, offset, value) or (None, None)
                # A later genesis is that of a worker who lost the race, or of a restore that was cut short.
                if offset and isinstance(record, Genesis | None):
                    abandoned.add(model_id)
                elif model_id not in abandoned:
                    return model_id, record
        except Trimmed as error:
            raise Interrupted("the journal was trimmed while the model was loaded") from error
        return None, None
