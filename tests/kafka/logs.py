"""Drives a `KafkaLog` as a worker would, copying each input value to the output."""

import time
import uuid
from itertools import chain

from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from streamart.errors import Interrupted
from streamart.kafka.client.config import Connection
from streamart.kafka.log import KafkaLog
from streamart.log.interface import Committed, Send, Transaction
from streamart.log.topics import Topics
from tests.clients import admin, create_topic, produce, read_committed, wait_until


class Setup:
    """One group's topics, and the logs opened on them."""

    def __init__(self, servers, name):
        self.servers, self.input, self.output = servers, f"{name}-in", f"{name}-out"
        self.topics = Topics(name, (self.input,), self.output)
        self._logs = []

    def create(self, partitions=1, config=None):
        create_topic(self.servers, self.input, partitions, config)

    def add_partitions(self, total):
        client = admin(self.servers)
        client.create_partitions([NewPartitions(self.input, total)])[self.input].result(30)

    def delete(self, topic):
        client = admin(self.servers)
        client.delete_topics([topic])[topic].result(30)
        wait_until(lambda: topic not in client.list_topics(timeout=30).topics)

    def send(self, values, partition=0, config=None):
        produce(
            self.servers, self.input, [{"value": each, "partition": partition} for each in values], config
        )

    def transactional_producer(self):
        producer = Producer({"bootstrap.servers": self.servers, "transactional.id": uuid.uuid4().hex})
        producer.init_transactions(30)
        return producer

    def open(self, instance_id=None, servers=None, **options):
        connection = Connection(
            servers or self.servers, {name: str(value) for name, value in options.items()}
        )
        self._logs.append(KafkaLog(connection, self.topics, instance_id))
        return self._logs[-1]

    def results(self, at_least=0):
        return [message.value() for message in read_committed(self.servers, self.output, at_least)]

    def close(self):
        for log in self._logs:
            log.close()


def rows(records):
    return [
        (offset, timestamp, records.keys[row], records.values[row], records.headers[row])
        for row, (offset, timestamp) in enumerate(
            zip(records.offset.tolist(), records.timestamp.tolist(), strict=True)
        )
    ]


def values(records):
    return [records.values[row] for row in range(len(records))]


def numbered(count, start=0):
    return [str(number).encode() for number in range(start, start + count)]


def copy_of(poll, topic, metadata=""):
    sends = [
        Send(topic, run.partition.number, poll.records.take(slice(run.start, run.stop))) for run in poll.runs
    ]
    offsets = {run.partition: Committed(run.next_offset, metadata) for run in poll.runs}
    return Transaction(poll.membership, sends, offsets)


def polls(log, timeout=30):
    deadline = time.monotonic() + timeout
    while True:
        assert time.monotonic() < deadline, f"still polling after {timeout} s"
        yield log.poll(0.05)


def poll_until(log, condition, timeout=30):
    return next(poll for poll in polls(log, timeout) if condition(poll))


def next_records(log):
    return poll_until(log, lambda poll: len(poll.records))


def read(log, count):
    found = []
    for poll in polls(log):
        found += rows(poll.records)
        if len(found) >= count:
            return found


def copy_step(log, topic):
    """One poll and its commit. Returns the poll, or None if either was interrupted."""
    try:
        poll = log.poll(0.05)
        if poll.runs:
            log.commit(copy_of(poll, topic)).result()
    except Interrupted:
        log.rewind()
        return None
    return poll


def copy_until(log, topic, end):
    """Until the first partition is committed up to `end`."""
    wait_until(
        lambda: (poll := copy_step(log, topic)) and any(run.next_offset >= end for run in poll.runs), 60
    )


def shares(logs, total):
    """Wait until the partitions are spread evenly. Returns the numbers that each log owns."""

    def settled():
        owned = [sorted(each.number for each in log.poll(0).owned) for log in logs]
        sizes = list(map(len, owned))
        return sorted(chain(*owned)) == list(range(total)) and max(sizes) - min(sizes) <= 1 and owned

    return wait_until(settled)


def offsets(log):
    return {number: committed.offset for (_, number), committed in log.group_offsets().items()}
