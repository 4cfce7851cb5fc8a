"""Drives a `KafkaLog` as a worker would, copying each input value to the output."""

import time

from streamart.worker.log import Committed, Interrupted, Send, Transaction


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
