"""The record codec against kafka-python's own. `test_reading` does the same with confluent-kafka."""

import os
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from kafka import codec as codecs
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder

from streamart.errors import StreamartError
from streamart.kafka.codec.batches import HEADER_BYTES, MAX_BATCH_BYTES, UnreadableBatch, scan
from streamart.kafka.codec.encoding import encode
from streamart.kafka.consumer.backlog import Backlog, Piece
from tests.kafka.record_batches import (
    CONTROL,
    LOG_APPEND_TIME,
    TRANSACTIONAL,
    batch,
    decode_all,
    plain,
    queue,
    random_records,
    sealed,
    with_headers,
)

COMPRESSORS = {
    "gzip": (1, lambda data: codecs.gzip_encode(data, 1)),
    "snappy in blocks": (2, codecs.snappy_encode),
    "bare snappy": (2, lambda data: codecs.snappy_encode(data, xerial_compatible=False)),
    "lz4": (3, codecs.lz4_encode),
    "zstd": (4, codecs.zstd_encode),
}


def compressed(whole, name, records=None):
    codec, compress = COMPRESSORS[name]
    header = bytearray(whole[:HEADER_BYTES])
    header[22] |= codec
    return sealed(header + compress(records or whole[HEADER_BYTES:]))


@pytest.mark.parametrize("seed", range(30))
def test_any_batches_decode_from_any_position_in_polls_of_any_size(seed):
    rng, records, fetched = random.Random(seed), [], b""
    for _ in range(rng.randint(1, 12)):
        base = records[-1][0] + rng.randint(1, 3) if records else 2**40
        part = random_records(rng, rng.choice([1, 1, 5, 300]), base, gaps=rng.random() < 0.3)
        records, fetched = records + part, fetched + batch(part, rng.randrange(5))
    cut_short = batch([plain(2**41)])[: rng.randrange(68)]
    position = rng.randint(records[0][0], records[-1][0])
    found, next_offset = decode_all(fetched + cut_short, position, max_rows=rng.choice([1, 7, 10**6]))
    assert found == [record for record in records if record[0] >= position]
    assert next_offset == records[-1][0] + 1


@pytest.mark.parametrize("seed", range(10))
def test_encoding_gives_the_bytes_that_kafka_python_gives(seed):
    rng, backlog = random.Random(seed), Backlog()
    expected = random_records(rng, 500)
    records, _ = backlog.take(frozenset([queue(backlog, batch(expected))]), 500, 2**20)
    order = np.array(rng.sample(range(500), 400))
    expected, limit = [expected[row] for row in order], rng.choice([1, 2000, 2**20])
    for encoded in encode(records.take(order), limit):
        part, expected = expected[: encoded.rows], expected[encoded.rows :]
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
        for offset, (_, *fields) in enumerate(part):
            builder.append(offset, *fields)
        assert encoded.buffer[HEADER_BYTES:] == builder.build()[HEADER_BYTES:]
        assert encoded[2:] == (part[0][1], max(record[1] for record in part))
        assert len(encoded.buffer) <= limit or encoded.rows == 1
    assert not expected


def test_log_append_time_replaces_each_records_own():
    found, _ = decode_all(batch([(0, 5, None, b"a", []), (1, 9, None, b"b", [])], flags=LOG_APPEND_TIME))
    assert [record[1] for record in found] == [9, 9]


def test_aborted_transactions_and_markers_are_passed_over():
    script = [
        (1, "lost"),
        (2, "kept"),
        (1, "lost"),
        (1, "end"),
        (1, "kept"),
        (2, "end"),
        (2, "lost"),
        (1, "end"),
    ]
    fetched = b"".join(
        batch([plain(offset, what.encode())], 0, TRANSACTIONAL | CONTROL * (what == "end"), producer)
        for offset, (producer, what) in enumerate(script)
    )
    found, next_offset = decode_all(fetched, aborted=[(2, 6), (1, 0)])
    assert ([record[0] for record in found], next_offset) == ([1, 4], 8)


def test_a_batch_emptied_by_compaction_still_moves_the_position():
    emptied = bytearray(batch([plain(3), plain(9)])[:HEADER_BYTES])
    emptied[57:61] = bytes(4)
    assert decode_all(sealed(emptied), 3) == ([], 10)


def test_a_bad_checksum_is_refused_only_after_the_batches_before_it():
    good, bad = batch([plain(0)]), batch([plain(1)])[:-2] + b"w\x00"
    assert decode_all(good + bad) == ([plain(0)], 1)
    with pytest.raises(UnreadableBatch, match="checksum"):
        scan(bad, 1, ())


def test_a_damaged_last_offset_is_not_believed():
    bad = bytearray(batch([plain(1), plain(2)]))
    bad[24] = 1
    for fetched, following in ((bad, None), (bad + batch([plain(3)]), 3)):
        with pytest.raises(UnreadableBatch) as refusal:
            scan(bytes(fetched), 1, ())
        assert refusal.value.next_offset == following


def test_the_old_message_format_is_refused_by_name():
    builder = LegacyRecordBatchBuilder(1, 0, 1000)
    builder.append(0, 0, None, b"old")
    with pytest.raises(UnreadableBatch, match="older than Kafka"):
        scan(bytes(builder.build()), 0, ())


@pytest.mark.parametrize(
    "headers", [b"\x04\x02a\x02b", b"\x02\x7ea\x02b", b"\x02\x01\x04bb", b"\x01\x02a\x02b"]
)
def test_malformed_headers_are_refused(headers):
    whole = batch([(0, 0, None, b"v", [("a", b"b")])])
    with pytest.raises(StreamartError, match=r"offset 0 of in\[0\] holds a malformed record"):
        decode_all(sealed(whole[:-5] + headers))


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_batch_of_several_megabytes_inflates(name):
    records = [plain(offset, random.Random(offset).randbytes(999) * 300) for offset in range(9)]
    assert decode_all(compressed(batch(records), name))[0] == records


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_bomb_is_refused_without_being_inflated(name):
    backlog = Backlog()
    bomb = compressed(batch([plain(1), plain(2)]), name, bytes(4 * MAX_BATCH_BYTES))
    streams = frozenset([queue(backlog, batch([plain(0)]) + bomb)])
    tracemalloc.start()
    try:
        assert with_headers(backlog.take(streams, 9, 2**20)[0]) == [plain(0)]
        assert not len(backlog.take(streams, 9, 2**20)[0])
        [stream] = streams
        assert stream.fault() == "The batch at offset 1 of in[0] decompresses to over 32 MiB"
        assert (stream.position, stream.unreadable.next_offset) == (1, 3)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * MAX_BATCH_BYTES
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_number_of_compressible_partitions():
    backlog, fetched = Backlog(), batch([plain(offset, bytes(2**16)) for offset in range(64)], codec=4)
    streams = frozenset(queue(backlog, fetched, number=number) for number in range(100))
    tracemalloc.start()
    try:
        sizes = []
        while backlog.pieces:
            sizes.append(len(backlog.take(streams, 100, 2**24)[0]))
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
    assert sum(sizes) == 6400


def test_a_malformed_batch_gives_none_of_its_records_and_holds_up_only_its_partition():
    backlog = Backlog()
    bad = sealed(batch([plain(1), (2, 0, None, b"v", [("a", b"b")])])[:-5] + b"\x04\x02a\x02b")
    first = queue(backlog, batch([plain(0)]) + bad + batch([plain(3)]))
    backlog.pieces.append(Piece(first, scan(batch([plain(4)]), 4, ())))
    second = queue(backlog, batch([plain(0, b"other")]), number=1)
    records, runs = backlog.take(frozenset([first, second]), 99, 2**20)
    assert with_headers(records) == [plain(0), plain(0, b"other")]
    assert runs == [(first.partition, 0, 1, 1), (second.partition, 1, 2, 1)]
    assert (first.unreadable.next_offset, list(backlog.pieces)) == (3, [])


def test_a_poll_has_one_run_per_partition_and_nothing_of_ended_streams():
    backlog = Backlog()
    first, ended, second = (queue(backlog, batch([plain(0, b"%d" % n)]), number=n) for n in range(3))
    backlog.pieces.append(Piece(first, scan(batch([plain(1, b"0"), plain(2, b"0")]), 1, ())))
    ended.live = False
    records, runs = backlog.take(frozenset([first, second]), 3, 2**20)
    assert runs == [(second.partition, 0, 1, 1), (first.partition, 1, 3, 2)]
    assert with_headers(records) == [plain(0, b"2"), plain(0, b"0"), plain(1, b"0")]
    assert backlog.take(frozenset([first]), 3, 2**20)[1] == [(first.partition, 0, 1, 3)]


@pytest.mark.slow
def test_no_damage_makes_a_kernel_read_out_of_bounds(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.kafka.codec.fuzz_codec"]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[3], check=True, timeout=300)
