"""What `KafkaLog.poll` hands out, beside what confluent-kafka reads."""

import random
import time

import pytest
from confluent_kafka import TopicPartition

from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.config import Connection
from streamart.kafka.log import MAX_POLL_BYTES, MAX_POLL_ROWS
from streamart.log.interface import Committed
from streamart.log.topics import Topics
from streamart.records.headers import encode_headers
from tests.clients import admin, create_topic, produce, read_committed, wait_until
from tests.kafka.logs import (
    copy_of,
    copy_until,
    next_records,
    numbered,
    poll_until,
    polls,
    read,
    values,
)
from tests.kafka.proxy import FETCH
from tests.kafka.record_batches import random_records


def as_row(message):
    headers = encode_headers(message.headers()) if message.headers() else None
    return message.offset(), message.timestamp()[1], message.key(), message.value(), headers


def send_variety(setup):
    for seed, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        records = [
            {"timestamp": timestamp + 1, "key": key, "value": value, "headers": headers}
            for _, timestamp, key, value, headers in random_records(random.Random(seed), 300)
        ]
        produce(setup.servers, setup.input, records, {"compression.type": codec, "batch.num.messages": 70})


def set_offset(setup, offset):
    with Admin(Connection(setup.servers)) as client:
        client.set_group_offsets(setup.topics.group, {(setup.input, 0): Committed(offset, "note")})


def delete_before(setup, offset):
    client = admin(setup.servers)
    [done] = client.delete_records([TopicPartition(setup.input, 0, offset)]).values()
    done.result(30)


@pytest.mark.parametrize(
    "config",
    [{}, {"message.timestamp.type": "LogAppendTime", "compression.type": "snappy"}],
    ids=["as produced", "stamped and recompressed by the broker"],
)
def test_records_are_those_that_confluent_kafka_reads(setup, config):
    setup.create(config=config | {"retention.ms": "-1"})
    send_variety(setup)
    set_offset(setup, 33)  # in mid-batch
    assert read(setup.open(), 1467) == list(map(as_row, read_committed(setup.servers, setup.input)))[33:]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_confluent_kafka_reads_what_is_committed(setup, codec):
    setup.create(config={"retention.ms": "-1"})
    create_topic(setup.servers, setup.output, config={"max.message.bytes": "9000", "retention.ms": "-1"})
    send_variety(setup)
    copy_until(setup.open(compression_type=codec), setup.output, 1500)
    sent, copied = (read_committed(setup.servers, topic, 1500) for topic in (setup.input, setup.output))
    assert [as_row(each)[1:] for each in copied] == [as_row(each)[1:] for each in sent]


def test_only_committed_input_comes_out_and_the_position_passes_the_markers(setup):
    setup.create()
    first, second = setup.transactional_producer(), setup.transactional_producer()
    for turn in range(4):
        for producer, value in ((first, b"first"), (second, b"second")):
            producer.begin_transaction()
            producer.produce(setup.input, value + b"%d" % turn)
            producer.flush()
        (first, second)[turn % 2].commit_transaction()
        (second, first)[turn % 2].abort_transaction()
    found = []
    for poll in polls(setup.open()):
        found += values(poll.records)
        if poll.runs and poll.runs[0].next_offset == 16:
            break
    assert found == [b"first0", b"second1", b"first2", b"second3"]
    assert list(poll.lag.values()) == [0]


def test_a_partition_without_an_offset_starts_at_its_earliest(setup):
    setup.create()
    setup.send(numbered(10))
    delete_before(setup, 4)
    log = setup.open()
    assert list(poll_until(log, lambda poll: poll.gained).gained.values()) == [Committed(4, "")]


def test_several_topics_and_partitions_added_later_are_read(setup):
    other = f"{setup.input}-2"
    setup.topics = Topics(setup.topics.group, (setup.input, other), setup.output)
    setup.create()
    create_topic(setup.servers, other)
    log = setup.open()
    produce(setup.servers, other, [b"other"])
    assert next_records(log).runs[0].partition.topic == other
    setup.add_partitions(2)
    setup.send([b"added"], partition=1)
    poll = poll_until(log, lambda poll: poll.runs, timeout=10)
    assert (values(poll.records), len(poll.owned)) == ([b"added"], 3)
    log.commit(copy_of(poll, setup.output)).result()  # which has one partition
    assert setup.results(1) == [b"added"]


def test_a_rewind_drops_what_was_fetched_ahead(setup):
    setup.create()
    setup.send(numbered(5))
    log = setup.open()
    log.commit(copy_of(next_records(log), setup.output, "note")).result()
    setup.send(numbered(5, start=5))
    next_records(log)
    setup.send(numbered(5, start=10))
    time.sleep(0.2)
    log.rewind()
    poll = poll_until(log, lambda poll: poll.gained or poll.runs)
    assert list(poll.gained.values()) == [Committed(5, "note")]
    assert values((poll if poll.runs else next_records(log)).records) == numbered(10, start=5)


def test_polls_grow_with_a_backlog_up_to_a_limit_and_shrink_for_a_slow_worker(setup):
    setup.create()
    setup.send([b""] * 1_400_000, config={"linger.ms": 50, "batch.num.messages": 100_000})
    log = setup.open()
    first = next_records(log)
    full = poll_until(log, lambda poll: len(poll.records) >= MAX_POLL_ROWS)
    time.sleep(1.1)
    assert len(first.records) < len(log.poll(1).records) < len(full.records) == MAX_POLL_ROWS
    assert list(full.lag.values()) == [1_400_000 - full.runs[0].next_offset]


def test_fetching_stops_when_there_is_no_room_and_every_partition_gets_its_turn(setup, proxy):
    setup.create(partitions=3)
    for partition in range(3):
        setup.send([bytes(2**19)] * 60, partition)
    log = setup.open(servers=proxy.servers)
    first = next_records(log)
    time.sleep(1)
    assert proxy.requests[FETCH] <= 6
    order, sizes = [first.runs[0].partition.number] * len(first.records), []
    for poll in polls(log):
        order += [run.partition.number for run in poll.runs for _ in range(run.start, run.stop)]
        sizes.append(len(poll.records.values.data))
        if len(order) >= 180:
            break
    assert set(order[:60]) == {0, 1, 2}
    assert len(first.records) < 5 < max(sizes) / 2**19 <= MAX_POLL_BYTES / 2**19 + 1


@pytest.mark.parametrize(
    ("offset", "cause"), [(2, "offsets 2 to 5 were deleted"), (99, "offset is 99, but it ends at 10")]
)
def test_an_offset_out_of_range_stops_the_worker(setup, offset, cause):
    setup.create()
    setup.send(numbered(10))
    delete_before(setup, 6)
    set_offset(setup, offset)
    with pytest.raises(StreamartError, match=rf"{setup.input}\[0\]: .*{cause}.*`streamart offsets repair`"):
        next_records(setup.open())


def test_no_record_of_a_topic_made_anew_passes_for_the_old_ones(setup, proxy):
    setup.create()
    setup.send(numbered(3))
    # Metadata stays stale, so only the fetch itself can tell the two topics apart.
    log = setup.open(servers=proxy.servers, metadata_max_age_ms=600_000)
    next_records(log)
    with proxy.holding(FETCH) as hold:
        wait_until(hold.caught.is_set)
        setup.delete(setup.input)
        setup.create()
        setup.send(numbered(10))
    with pytest.raises(StreamartError, match=r"made anew.*`streamart offsets repair`"):
        next_records(log)
