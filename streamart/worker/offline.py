"""The worker's answers for one stream that needs no broker, such as a file."""

from dataclasses import replace

import numpy as np

from streamart.formats.assignments import Assignments
from streamart.formats.columns import Records
from streamart.formats.decoder import Rejection
from streamart.formats.registry import decoder_for
from streamart.model.categories import NEVER
from streamart.model.fold import Model, genesis_of
from streamart.model.journal import UNNUMBERED, Claim
from streamart.model.partition import Partition
from streamart.model.snapshot import NO_MODEL_ID
from streamart.model.spec import Spec
from streamart.model.transplant import for_new_journal
from streamart.worker.answering import Answerer
from streamart.worker.batch import Batch, Sampler
from streamart.worker.follower import Follower
from streamart.worker.log import Run
from streamart.worker.memory_log import MemoryTape
from streamart.worker.observer import Observer
from streamart.worker.outputs import assignments_of
from streamart.worker.recovery import Store
from streamart.worker.snapshots import Snapshots
from streamart.worker.summary import summarize
from streamart.worker.tallies import Tallies

_STREAM = Partition("", 0, "")


class Offline:
    def __init__(
        self, spec: Spec, seed: Model | None = None, frozen: bool = False, raw_examples: bool = False
    ) -> None:
        self.decoder = decoder_for(spec)
        self.model = (
            for_new_journal(seed, NO_MODEL_ID, UNNUMBERED)
            if seed
            else Model.begin(NO_MODEL_ID, genesis_of(spec))
        )
        journal, observer = MemoryTape("the journal"), Observer()
        journal.append(b"")  # where the genesis would be
        self._follower = Follower(Store(journal, Snapshots(MemoryTape(""), observer)), self.model, observer)
        self.append = self._follower.append
        self.append(Claim([_STREAM]))
        self._committed = {_STREAM: 0}
        sampler = Sampler(self.decoder, spec, raw_examples)
        self._answerer = Answerer(
            self._follower, sampler, {_STREAM: self.model.position - 1}, self._committed, frozen
        )
        self._tallies = Tallies(sampler, journal.max_record_bytes)

    def finish(self) -> Model:
        """The model, with no trace of this stream's offsets, which would mean nothing to another."""
        self.model.progress.clear()
        return self.model

    def answer(self, records: Records) -> tuple[Assignments, dict[int, Rejection]]:
        """Assignments for the accepted records, and the reasons for the others, by row."""
        records = replace(records, timestamp=np.full(len(records), NEVER))
        events = self.decoder.decode(records)
        end = int(records.offset[-1]) + 1 if len(records) else self._committed[_STREAM]
        batch = Batch.of(records, events, [Run(_STREAM, 0, len(records), end)]).without(events.rejected)
        answers = self._answerer.answer(batch)
        assignments = assignments_of(batch, answers, self.model)

        summary = summarize(answers.category, batch.records.timestamp, answers.match)
        self._tallies.sample(self.model, batch, answers.match, summary)
        self._tallies.count(summary, len(batch), len(events.rejected))
        self._committed[_STREAM] = end
        for tally in self._tallies.take(self._committed, self.model.outbox.total):
            self.append(tally)
        self._follower.journal.trim(self.model.position)
        return assignments, events.rejected
