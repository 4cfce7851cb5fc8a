"""Record batches made by kafka-python's own builder, and ours read back in full."""

import struct

from crc32c import crc32c
from kafka.record.default_records import DefaultRecordBatchBuilder

from streamart.errors import StreamartError
from streamart.kafka.codec.batches import scan
from streamart.kafka.consumer.backlog import Backlog, Piece, Stream
from streamart.records.headers import decode_headers
from streamart.records.partition import Partition
from tests.kafka.logs import rows

TRANSACTIONAL, CONTROL, LOG_APPEND_TIME = 16, 32, 8


def random_records(rng, count, base=0, gaps=False):
    def blob(most):
        return rng.choice([None, b"", rng.randbytes(rng.randrange(most)), b"z" * rng.randrange(4 * most)])

    records, offset = [], base
    for _ in range(count):
        headers = [(rng.choice(["", "id", "größe"]), blob(20)) for _ in range(rng.choice([0, 0, 1, 3]))]
        records.append(
            (offset, rng.choice([0, 1_700_000_000_000]) + rng.randrange(999), blob(9), blob(99), headers)
        )
        offset += rng.randint(1, 200) if gaps else 1
    return records


def batch(records, codec=0, flags=0, producer=-1):
    base = records[0][0]
    builder = DefaultRecordBatchBuilder(2, codec, False, producer, 0, 0, 2**30)
    for offset, *fields in records:
        builder.append(offset - base, *fields)
    data = builder.build()
    struct.pack_into(">q", data, 0, base)
    data[22] |= flags
    return sealed(data)


def sealed(data):
    """With the length and checksum put right."""
    data = bytearray(data)
    struct.pack_into(">i", data, 8, len(data) - 12)
    struct.pack_into(">I", data, 17, crc32c(data[21:]))
    return bytes(data)


def plain(offset, value=b"v"):
    return (offset, 0, None, value, [])


def queue(backlog, fetched, position=0, aborted=(), number=0):
    stream = Stream.at(Partition("in", number, "id"), position)
    if batches := scan(fetched, position, aborted):
        backlog.pieces.append(Piece(stream, batches))
    return stream


def with_headers(records):
    return [(*fields, decode_headers(headers)) for *fields, headers in rows(records)]


def decode_all(fetched, position=0, aborted=(), max_rows=10**6):
    """The records, and the offset to go on from."""
    backlog, found = Backlog(), []
    stream = queue(backlog, fetched, position, aborted)
    while backlog.pieces:
        records, _ = backlog.take(frozenset([stream]), max_rows, 2**20)
        assert len(records) <= max_rows
        found += with_headers(records)
    if stream.unreadable:
        raise StreamartError(stream.fault())
    return found, stream.position
