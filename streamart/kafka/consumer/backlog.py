"""Fetched batches that wait to be decoded, and how much of them one poll takes."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from streamart.kafka.codec.batches import MAX_BATCH_BYTES, RecordBatches, UnreadableBatch, inflate_some
from streamart.kafka.codec.decoding import RecordsBuilder
from streamart.kafka.codec.inflate import Inflater
from streamart.log.interface import Run
from streamart.records.columns import Records
from streamart.records.partition import Partition

_INFLATE_STEP = 4 * 2**20


@dataclass(eq=False, slots=True)
class Stream:
    """One unbroken reading of a partition. A rewind, or a spell without the partition, begins another."""

    partition: Partition
    position: int  # of the next record to hand out
    fetch_at: int | None  # None once it has failed
    end: int | None = None  # of what can be read, as of the last fetch
    live: bool = True
    unreadable: UnreadableBatch | None = None  # set once all records before it have been handed out

    @classmethod
    def at(cls, partition: Partition, position: int) -> "Stream":
        return cls(partition, position, position)

    def fault(self) -> str:
        batch = self.unreadable
        return f"The batch at offset {batch.offset} of {self.partition} {batch}" if batch else ""


class Piece(NamedTuple):
    """A failure waits its turn too, so that all records before it are handed out."""

    stream: Stream
    content: RecordBatches | Exception


class Backlog:
    """Any thread may append to `pieces`; one takes. They leave in the order in which they came, so
    only the first can lie inflated, however many partitions there are."""

    def __init__(self) -> None:
        self.pieces: deque[Piece] = deque()
        self._inflater = Inflater(MAX_BATCH_BYTES)

    def size(self) -> int:
        return sum(len(content.data) for _, content in self.pieces if isinstance(content, RecordBatches))

    def take(self, streams: frozenset[Stream], max_rows: int, max_bytes: int) -> tuple[Records, list[Run]]:
        """Of these streams only. The last record may reach past `max_bytes`."""
        chosen, rows, size = self._choose(streams, max_rows, max_bytes)
        by_stream: dict[Stream, list[RecordBatches]] = {}
        for stream, batches in chosen:
            # The last piece is the one that may not fit, so its stream goes last.
            by_stream[stream] = [*by_stream.pop(stream, ()), batches]
        builder, runs = RecordsBuilder(min(rows, max_rows), max_bytes, size), []
        for stream, pieces in by_stream.items():
            start = builder.rows
            try:
                for batches in pieces:
                    builder.add(batches)
            except UnreadableBatch as unreadable:
                stream.unreadable = unreadable
            stream.position = batches.position
            runs.append(Run(stream.partition, start, builder.rows, stream.position))
        if chosen and len(chosen[-1][1].table) and not chosen[-1][0].unreadable:
            self.pieces.appendleft(Piece(*chosen[-1]))
        return builder.build(), runs

    def _choose(
        self, streams: frozenset[Stream], max_rows: int, max_bytes: int
    ) -> tuple[list[tuple[Stream, RecordBatches]], int, int]:
        chosen: list[tuple[Stream, RecordBatches]] = []
        rows = size = 0
        while self.pieces and rows < max_rows and size < max_bytes:
            stream, content = self.pieces[0]
            if not stream.live or stream.unreadable:
                self.pieces.popleft()
            elif stream not in streams:
                break  # it began after the caller looked, and has not been reported as gained
            elif isinstance(content, Exception):
                if chosen:
                    break
                if not isinstance(content, UnreadableBatch):
                    raise content
                stream.unreadable = content
            elif content.compressed:
                self._inflate_first(stream, content)
            else:
                self.pieces.popleft()
                chosen.append((stream, content))
                rows, size = rows + content.rows, size + content.size
        return chosen, rows, size

    def _inflate_first(self, stream: Stream, batches: RecordBatches) -> None:
        try:
            self.pieces.appendleft(Piece(stream, inflate_some(batches, self._inflater, _INFLATE_STEP)))
        except UnreadableBatch as unreadable:
            self.pieces[0] = Piece(stream, unreadable)
