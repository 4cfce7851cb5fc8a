"""The record batches of one partition in a fetch, as a table. No record is looked at here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from crc32c import crc32c

from streamart.engine.arrays import Bytes, Flags, Ints
from streamart.engine.jit import inlined, kernel
from streamart.errors import DamagedError
from streamart.kafka.codec.inflate import Inflater, TooLarge

HEADER_BYTES = 61
MAX_BATCH_BYTES = 32 * 2**20

# The table's columns. START and STOP enclose the records; NEXT is the offset that follows the batch.
START, STOP, COUNT, BASE, NEXT, ATTRIBUTES, FIRST_TIME, MAX_TIME, PRODUCER, CRC = range(10)
_COLUMNS = 10

CODEC, LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 7, 8, 16, 32
_BEFORE_LENGTH_ENDS, _MAGIC_AT, _CHECKED_FROM = 12, 16, 21


class UnreadableBatch(DamagedError):
    """Its text completes "The batch at offset N ...". `next_offset` follows it, if its header can tell."""

    def __init__(self, reason: str, offset: int, next_offset: int | None = None) -> None:
        super().__init__(reason)
        self.offset, self.next_offset = offset, next_offset


TOO_LARGE = f"is over {MAX_BATCH_BYTES >> 20} MiB"


@dataclass(slots=True)
class RecordBatches:
    data: Bytes  # read-only
    table: Ints
    position: int  # records below this offset were handed out before, or never asked for
    next_offset: int  # past any markers and aborted records at the end

    @property
    def compressed(self) -> bool:
        return bool((self.table[:, ATTRIBUTES] & CODEC).any())

    @property
    def rows(self) -> int:
        return int(self.table[:, COUNT].sum())

    @property
    def size(self) -> int:
        return int(self.table[-1, STOP] - self.table[0, START]) if len(self.table) else 0


def _after_first(table: Ints) -> int | None:
    """The first batch's own word on where it ends may be what is damaged, so it needs a witness."""
    first = table[0]
    if len(table) > 1:
        return int(table[1, BASE])
    return int(first[NEXT]) if first[NEXT] - first[BASE] == first[COUNT] else None


def scan(fetched: bytes, position: int, aborted: Sequence[tuple[int, int]] | None) -> RecordBatches | None:
    """The whole batches before the first bad one, which is refused once it comes first.

    `aborted` holds the producer and first offset of each aborted transaction. With None, every
    record counts, transaction markers included. Returns None if even the first batch is cut short,
    which happens to partitions that come late in a full response.
    """
    data = np.frombuffer(fetched, np.uint8)
    table = _walk(data)
    view = memoryview(fetched)
    edges = zip(*table[:, [START, STOP, CRC]].T.tolist(), strict=True)
    for row, (start, stop, crc) in enumerate(edges):
        too_large = stop - start > MAX_BATCH_BYTES
        if too_large or crc32c(view[start - HEADER_BYTES + _CHECKED_FROM : stop]) != crc:
            if row == 0:
                reason = TOO_LARGE if too_large else "fails its checksum"
                raise UnreadableBatch(reason, position, _after_first(table))
            table = table[:row]
            break
    if not len(table):
        if len(fetched) < _BEFORE_LENGTH_ENDS + int.from_bytes(fetched[8:_BEFORE_LENGTH_ENDS]):
            return None
        # A message in the old format begins with the offset of its last record.
        following = (
            int.from_bytes(fetched[:8]) + 1 if fetched[_MAGIC_AT : _MAGIC_AT + 1] in (b"\0", b"\1") else None
        )
        raise UnreadableBatch("is malformed, or in a format older than Kafka 0.11's", position, following)
    next_offset = max(position, int(table[-1, NEXT]))
    if aborted is not None:
        keep = (table[:, ATTRIBUTES] & _CONTROL) == 0
        if aborted:
            _drop_aborted(table, aborted, keep)
        table = table[keep]
    return RecordBatches(data, table, position, next_offset)


def inflate_some(batches: RecordBatches, inflater: Inflater, enough: int) -> RecordBatches:
    """Split off the first batches, uncompressed, until they hold `enough` bytes or a bad one is next."""
    view, out = batches.data.data, bytearray()
    stops: list[int] = []
    for row in batches.table:
        start, stop, _, base, next_offset, attributes = row[: ATTRIBUTES + 1].tolist()
        try:
            if attributes & CODEC:
                inflater.inflate(attributes & CODEC, view[start:stop], out)
            else:
                out += view[start:stop]
        except (TooLarge, DamagedError) as error:
            if stops:
                del out[stops[-1] :]
                break
            too_large = f"decompresses to over {MAX_BATCH_BYTES >> 20} MiB"
            reason = too_large if isinstance(error, TooLarge) else f"is damaged: {error}"
            raise UnreadableBatch(reason, base, next_offset) from error
        stops.append(len(out))
        if len(out) >= enough:
            break
    table, batches.table = batches.table[: len(stops)].copy(), batches.table[len(stops) :]
    table[:, START], table[:, STOP] = [0, *stops[:-1]], stops
    table[:, ATTRIBUTES] &= ~CODEC
    data = np.frombuffer(memoryview(out).toreadonly(), np.uint8)
    head = RecordBatches(data, table, batches.position, max(batches.position, int(table[-1, NEXT])))
    batches.position = head.next_offset
    return head


def _drop_aborted(table: Ints, aborted: Sequence[tuple[int, int]], keep: Flags) -> None:
    """An aborted transaction runs from its first offset to its producer's next marker."""
    waiting = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting = set()
    rows = zip(*table[:, [NEXT, ATTRIBUTES, PRODUCER]].T.tolist(), strict=True)
    for row, (next_offset, attributes, producer) in enumerate(rows):
        while waiting and waiting[-1][1] < next_offset:
            aborting.add(waiting.pop()[0])
        if attributes & _CONTROL:
            aborting.discard(producer)
        elif attributes & _TRANSACTIONAL and producer in aborting:
            keep[row] = False


@inlined
def _number(data: Bytes, at: int, size: int) -> int:
    value = 0
    for index in range(at, at + size):
        value = (value << 8) | data[index]
    return value


@inlined
def _batch_end(data: Bytes, at: int) -> int:
    """Zero where no whole batch starts. Brokers cut the last one of a fetch short."""
    if at + HEADER_BYTES > len(data) or data[at + _MAGIC_AT] != 2:
        return 0
    end = at + _BEFORE_LENGTH_ENDS + _number(data, at + 8, 4)
    return end if at + HEADER_BYTES <= end <= len(data) else 0


@kernel
def _walk(data: Bytes) -> Ints:
    count, at = 0, _batch_end(data, 0)
    while at:
        count, at = count + 1, _batch_end(data, at)
    table = np.empty((count, _COLUMNS), np.int64)
    for row in range(count):
        table[row, BASE] = _number(data, at, 8)
        table[row, CRC] = _number(data, at + 17, 4)
        table[row, ATTRIBUTES] = _number(data, at + 21, 2)
        table[row, NEXT] = table[row, BASE] + _number(data, at + 23, 4) + 1
        table[row, FIRST_TIME] = _number(data, at + 27, 8)
        table[row, MAX_TIME] = _number(data, at + 35, 8)
        table[row, PRODUCER] = _number(data, at + 43, 8)
        table[row, COUNT] = _number(data, at + 57, 4)
        table[row, START] = at + HEADER_BYTES
        table[row, STOP] = at = _batch_end(data, at)
    return table
