"""The batch loop of a worker whose model is up: poll, answer, commit."""

import logging
import time
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from streamart.engine.arrays import NO_LABEL
from streamart.errors import Interrupted, SettingsError
from streamart.formats.registry import decoder_for
from streamart.model.journal import Tally
from streamart.model.partition import Partition
from streamart.worker.answering import Answerer
from streamart.worker.audit import Audit
from streamart.worker.batch import Sampler
from streamart.worker.follower import Follower
from streamart.worker.job import Job
from streamart.worker.log import Log, Poll, Send, Transaction
from streamart.worker.observer import Observer, Report
from streamart.worker.outputs import Outputs, Sorted
from streamart.worker.ownership import Ownership
from streamart.worker.probation import Probation
from streamart.worker.recovery import Store
from streamart.worker.startup import require_same_spec
from streamart.worker.summary import summarize
from streamart.worker.tallies import Tallies
from streamart.worker.upkeep import Upkeep

IDLE_WAIT_SECONDS = 0.25
# While others fill the journal, a worker without input of its own would fall behind if it waited that long.
FOLLOWING_WAIT_SECONDS = 0.005
# Below this a batch is cheap to answer, and polling after the last commit has ended halves the latency.
ROWS_WORTH_OVERLAPPING = 2000
CATEGORY_EVENTS_PER_COMMIT = 5000
logger = logging.getLogger(__name__)


@dataclass
class _Draft:
    """A transaction in the making. It spans several polls only while probation holds it back."""

    membership: object
    began: float
    sends: list[Send] = field(default_factory=list)
    offsets: dict[Partition, int] = field(default_factory=dict)
    dead_letters: Counter[str] = field(default_factory=Counter)


@dataclass
class _Flight:
    commit: Future[None]
    draft: _Draft
    report: Report | None
    published: int


class BatchLoop:
    def __init__(self, log: Log, store: Store, follower: Follower, job: Job, observer: Observer) -> None:
        self._log, self._follower, self._job, self._observer = log, follower, job, observer
        decoder = decoder_for(job.spec)
        sampler = Sampler(decoder, job.spec, job.raw_examples)
        self._outputs = Outputs(log, job.topics, decoder, job.enriched)
        self._ownership = ownership = Ownership(log, follower, min(job.topics.inputs))
        self._answerer = Answerer(follower, sampler, ownership.claims, ownership.committed, job.frozen)
        self._tallies = Tallies(sampler, log.journal.max_record_bytes)
        self._probation = Probation(job.spec, job.reject_limit)
        self._audit = Audit(follower, store, job.worker_id[:12], job.pace.fingerprint_records, observer)
        self.upkeep = Upkeep(follower, store, ownership, self._tallies, job.pace, job.clock, observer)
        self._spec_in_use = follower.model.spec
        self._owned: frozenset[Partition] = frozenset()
        self._wait = IDLE_WAIT_SECONDS
        self._draft: _Draft | None = None
        self._flight: _Flight | None = None

    def step(self) -> None:
        """The next batch is fetched and answered while the last one commits."""
        report = self._flight.report if self._flight else None
        if not report or len(report.timestamps) < ROWS_WORTH_OVERLAPPING:
            self.land()
        poll = self._log.poll(0 if self._flight else self._wait)
        began = self._job.clock()
        self._note_owners(poll)
        self._wait = FOLLOWING_WAIT_SECONDS if self._follower.catch_up() else IDLE_WAIT_SECONDS
        self._check_spec()
        if poll.runs or self._draft or self._has_category_events():
            self._process(poll, began)
        else:
            self.land()
        self._audit.step()
        self.upkeep.step()

    def land(self) -> None:
        """Wait for the commit in flight, and take note of it."""
        if self._flight is None:
            return
        flight, self._flight = self._flight, None
        flight.commit.result()
        self._ownership.committed.update(flight.draft.offsets)
        self._ownership.published = flight.published
        if report := flight.report:
            self._tallies.count(report.summary, len(report.timestamps), report.dead_letters.total())
            self._observer.committed(report, self._job.clock() - flight.draft.began)
        else:
            self._tallies.count(None, 0, 0)

    def start_over(self) -> None:
        """Drop all that is not known to be committed. What was learned from it is kept in the journal."""
        self._draft = None
        self._probation.forget_held()
        try:
            self.land()
        finally:
            self._ownership.forget()
            self._log.rewind()

    def _check_spec(self) -> None:
        """Another worker may have amended it."""
        if self._follower.model.spec is not self._spec_in_use:
            require_same_spec(self._job.spec, self._follower.model)
            self._spec_in_use = self._follower.model.spec

    def _note_owners(self, poll: Poll) -> None:
        if self._ownership.changed_by(poll):
            if self._draft:
                raise Interrupted("partitions moved while dead letters were held back")
            self.land()
            self._ownership.update(poll)
        if poll.owned != self._owned:
            self._owned = poll.owned
            self._observer.rebalanced()
            logger.info("Now reading %s", ", ".join(map(str, sorted(poll.owned))) or "no partition")
        self._observer.polled(poll.owned, poll.lag)

    def _published(self) -> int:
        """Category events that are out, or on their way."""
        on_the_way = self._flight.published if self._flight else 0
        return max(self._ownership.published, self._follower.model.outbox.published, on_the_way)

    def _has_category_events(self) -> bool:
        return self._follower.model.outbox.total > self._published() and self._ownership.stewarded is not None

    def _process(self, poll: Poll, began: float) -> None:
        draft = self._draft = self._draft or _Draft(poll.membership, began)
        parts = self._outputs.sort(poll)
        letters, causes = self._outputs.dead_letters(poll, parts.rejected)
        draft.sends += letters
        draft.dead_letters += causes
        draft.offsets.update((run.partition, run.next_offset) for run in poll.runs)
        if self._on_probation(poll, parts):
            return
        if self._ownership.unclaimed():
            self.land()
            self._ownership.claim(draft.membership)
            self._check_spec()
        report = self._answer(parts, draft) if len(poll.records) or draft.dead_letters else None
        self.land()
        published = self._add_category_events(draft)
        offsets = self._ownership.stamped(draft.offsets, published)
        self._draft = None
        if offsets:
            commit = self._log.commit(Transaction(draft.membership, draft.sends, offsets))
            self._flight = _Flight(commit, draft, report, published)

    def _on_probation(self, poll: Poll, parts: Sorted) -> bool:
        if self._probation.passed or self._follower.model.has_accepted:
            return False
        try:
            self._probation.watch(poll, parts.rejected, self._job.clock())
        except SettingsError:
            # With a rejection on record, the next worker may bring other settings.
            self._follower.append(Tally(rejected=1))
            raise
        return self._probation.holds(self._job.clock())

    def _answer(self, parts: Sorted, draft: _Draft) -> Report:
        events, feedback, lessons_before = parts.events, parts.feedback, self._answerer.lessons
        answers = self._answerer.answer(events)
        model = self._follower.model
        draft.sends += self._outputs.assignments(events, answers, model)
        summary = summarize(answers.category, events.records.timestamp, answers.match)
        self._tallies.sample(model, events, answers.match, summary)
        labelled = events.labels != NO_LABEL
        labels, predictions = events.labels[labelled], answers.gate[labelled]
        if feedback:
            labels = np.concatenate([labels, feedback.labels])
            predictions = np.concatenate([predictions, self._answerer.train(feedback)])
        lessons = self._answerer.lessons - lessons_before
        timestamps, trained = events.records.timestamp, len(feedback or ())
        return Report(answers, timestamps, summary, labels, predictions, trained, draft.dead_letters, lessons)

    def _add_category_events(self, draft: _Draft) -> int:
        """They go out with an offset of the steward's partition, whose stamp says how many have."""
        published, partition = self._published(), self._ownership.stewarded
        if partition is None or not self._has_category_events():
            return published
        model = self._follower.model
        events = model.outbox.after(published, CATEGORY_EVENTS_PER_COMMIT)
        draft.sends.append(self._outputs.category_events(events, model, int(time.time() * 1000)))
        draft.offsets.setdefault(partition, self._ownership.committed[partition])
        return published + len(events)
