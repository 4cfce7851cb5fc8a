"""Answers a batch: from the model where that is final, and through the journal where it is not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from streamart.engine.arrays import NO_LABEL, Flags, Ints
from streamart.engine.rule import NO_CATEGORY
from streamart.errors import Interrupted
from streamart.model.answers import Answers
from streamart.model.journal import Lessons, Section, pack_ints
from streamart.model.partition import Partition
from streamart.worker.batch import Batch, Sampler, plausible
from streamart.worker.follower import Follower

FIRST_ROUND = 256
# A round's record holds bits and 17 more bytes per lesson, sections, and examples in what room is left.
_BYTES_BESIDE_BITS = 17
_SHARE_FOR_COLUMNS = 0.6
_SHARE_FOR_EXAMPLES = 0.3
_BYTES_PER_SECTION = 80


@dataclass
class Answerer:
    follower: Follower
    sampler: Sampler
    claims: Mapping[Partition, int]
    committed: Mapping[Partition, int]
    frozen: bool = False
    lessons: int = 0  # sent so far

    def answer(self, batch: Batch) -> Answers:
        """With one worker, the answers of plain sequential learning, however the stream is cut."""
        model = self.follower.model
        found = model.rule.match(batch.bits)
        labels = np.full_like(batch.labels, NO_LABEL) if self.frozen else batch.labels.copy()
        pending = ~found.settled & (not self.frozen)
        recalled = list(self._recall(batch))
        for rows, _ in recalled:
            labels[rows], pending[rows] = NO_LABEL, False
        labelled = labels != NO_LABEL

        # A copy of the gate learns this batch's labels in step, so that each other event is scored as of
        # its own place in the stream. Lessons get their scores from the fold.
        if labelled.all():
            score, is_open = np.zeros(len(batch), np.int64), np.ones(len(batch), bool)
        else:
            score, is_open = (model.gate.copy() if labelled.any() else model.gate).run(batch.bits, labels)
        answers = Answers(found.category, np.zeros(len(batch), bool), found.match, is_open, score)
        for rows, kept in recalled:
            answers.put(rows, kept)
        self._teach(batch, np.flatnonzero(pending | labelled), labelled, answers)
        return self._merged(answers)

    def train(self, feedback: Batch) -> Flags:
        """Teach the gate alone. Returns what it said of each record before it learned from it."""
        if self.frozen:
            return self.follower.model.gate.run(feedback.bits, np.full_like(feedback.labels, NO_LABEL))[1]
        predictions = np.empty(len(feedback), bool)
        rows = np.arange(len(feedback))
        while len(rows):
            sent, answers = self._send(feedback, rows[: self._largest_round()], None)
            predictions[sent], rows = answers.gate, rows[len(sent) :]
        return predictions

    def _recall(self, batch: Batch) -> Iterator[tuple[Ints, Answers]]:
        for partition, start, stop, _ in batch.runs:
            progress = self.follower.model.progress.get(partition)
            if progress and (kept := progress.recall(batch.records.offset[start:stop])):
                yield start + kept[0], kept[1]

    def _largest_round(self) -> int:
        bytes_each = self.follower.model.spec.width // 8 + 8 + _BYTES_BESIDE_BITS
        return max(1, int(self.follower.journal.max_record_bytes * _SHARE_FOR_COLUMNS) // bytes_each)

    def _teach(self, batch: Batch, pending: Ints, labelled: Flags, answers: Answers) -> None:
        """Rounds double, so that a burst of one new kind costs few lessons and a cold start few trips."""
        size, unsettled = FIRST_ROUND, pending
        while len(unsettled):
            sent, taught = self._send(batch, unsettled[: min(size, self._largest_round())], answers.category)
            answers.put(sent, taught)
            size = min(2 * size, self._largest_round())
            pending = pending[np.searchsorted(pending, sent[-1], "right") :]
            unsettled, pending = self._settle(batch, pending, labelled, answers, size)

    def _settle(
        self, batch: Batch, pending: Ints, labelled: Flags, answers: Answers, size: int
    ) -> tuple[Ints, Ints]:
        """Match again, but only until the next round is full: the rest will meet a newer model anyway.

        Returns that round, and all that is still pending, the round included.
        """
        unsettled, checked = pending[:0], 0
        while len(unsettled) < size and checked < len(pending):
            rows = pending[checked : checked + max(size, checked)]
            found = self.follower.model.rule.match(batch.bits[rows])
            answers.category[rows], answers.match[rows] = found.category, found.match
            unsettled = np.concatenate([unsettled, rows[~found.settled | labelled[rows]]])
            checked += len(rows)
        return unsettled, np.concatenate([unsettled, pending[checked:]])

    def _send(self, batch: Batch, rows: Ints, categories: Ints | None) -> tuple[Ints, Answers]:
        """One round, as one record. It is cut short where the examples or sections would not fit.

        A round that went out as several records could be accepted in part.
        """
        room = self.follower.journal.max_record_bytes
        examples, spent = {}, 0
        for index in [] if categories is None else np.flatnonzero(categories[rows] == NO_CATEGORY).tolist():
            masked, raw = examples[index] = self.sampler(batch, rows[index])
            spent += len((masked + (raw or "")).encode()) + 12
            if spent > room * _SHARE_FOR_EXAMPLES:
                rows = rows[: index + 1]
                break

        sections, spent = [], 0
        stops = np.searchsorted(rows, [run.stop for run in batch.runs]).tolist()
        for run, start, stop in zip(batch.runs, [0, *stops], stops, strict=False):
            if stop > start:
                partition = run.partition
                sections.append(
                    Section(partition, self.claims[partition], self.committed[partition], stop - start)
                )
                spent += len(partition.topic) + _BYTES_PER_SECTION
                if spent > room * (1 - _SHARE_FOR_COLUMNS - _SHARE_FOR_EXAMPLES) / 2:
                    rows, examples = (
                        rows[:stop],
                        {index: each for index, each in examples.items() if index < stop},
                    )
                    break

        offsets, times = (
            pack_ints(batch.records.offset[rows]),
            pack_ints(plausible(batch.records.timestamp[rows])),
        )
        bits, labels = batch.bits[rows].tobytes(), batch.labels[rows].tobytes()
        outcome = self.follower.append(
            Lessons(sections, offsets, times, bits, labels, examples, categories is None)
        )
        if not isinstance(outcome, Answers):
            raise Interrupted("another worker has claimed a partition of this one")
        self.lessons += len(rows)
        return rows, outcome

    def _merged(self, answers: Answers) -> Answers:
        curation = self.follower.model.curation
        if not curation.merged:
            return answers
        # A founder keeps its own id, or the category merged into would be novel a second time.
        return answers._replace(
            category=np.where(answers.novel, answers.category, curation.resolve(answers.category))
        )
