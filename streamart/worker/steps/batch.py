"""Decoded input, on its way to an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamart.engine.arrays import Flags, Ints, Labels, Words
from streamart.formats.decoder import Decoder, Events
from streamart.formats.encoding import Encoding
from streamart.formats.patterns import PatternReader
from streamart.log.clock import now_ms
from streamart.log.interface import Run
from streamart.model.journal import Example, Variation
from streamart.records.columns import Records, Spans

MAX_RAW_EXAMPLE_BYTES = 1000
_CLOCK_SKEW_MS = 3_600_000


def plausible(times: Ints) -> Ints:
    """A category's last-seen time only rises, so one event from a clock gone wrong would fix it for good."""
    return np.minimum(times, now_ms() + _CLOCK_SKEW_MS)


@dataclass(frozen=True, slots=True)
class Batch:
    records: Records
    bits: Words
    labels: Labels
    ids: Spans
    runs: list[Run]

    @classmethod
    def of(cls, records: Records, events: Events, runs: list[Run]) -> "Batch":
        return cls(records, events.bits, events.labels, events.ids, runs)

    def __len__(self) -> int:
        return len(self.records)

    def without(self, rows: Iterable[int]) -> "Batch":
        wanted = np.ones(len(self), bool)
        wanted[list(rows)] = False
        return self.keep(wanted)

    def keep(self, wanted: Flags) -> "Batch":
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        edges = np.searchsorted(rows, [(run.start, run.stop) for run in self.runs]).tolist()
        runs = [
            run._replace(start=start, stop=stop) for run, (start, stop) in zip(self.runs, edges, strict=True)
        ]
        return Batch(self.records.take(rows), self.bits[rows], self.labels[rows], self.ids.take(rows), runs)


@dataclass(frozen=True)
class Sampler:
    """Makes the examples that people read."""

    decoder: Decoder
    encoding: Encoding
    raw: bool = False

    @cached_property
    def reader(self) -> PatternReader | None:
        patterns = self.encoding.description.patterns
        return patterns(self.decoder) if patterns else None

    def variations(self, batch: Batch, row: int, example: str) -> list[Variation]:
        siblings = self.reader.siblings(batch.records.values[row] or b"", example) if self.reader else []
        return [Variation(each.key, each.start, each.end) for each in siblings]

    def __call__(self, batch: Batch, row: int) -> Example:
        value = batch.records.values[row] or b""
        if not self.raw:
            return Example(self.decoder.example(value))
        start = value[:MAX_RAW_EXAMPLE_BYTES]
        text = start.hex() if self.encoding.description.binary else start.decode(errors="replace")
        return Example(self.decoder.example(value), text)
