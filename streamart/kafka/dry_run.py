"""A worker's start and its first read, with nothing written and no group joined."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import NoReturn

from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client import clients
from streamart.kafka.client.config import Connection
from streamart.kafka.codec.batches import MAX_BATCH_BYTES
from streamart.kafka.consumer.backlog import Stream
from streamart.kafka.consumer.reader import Habits, Reader
from streamart.kafka.consumer.topology import Watched
from streamart.kafka.model_topic import KafkaModelTopic
from streamart.model.fold import Model
from streamart.records.columns import Records
from streamart.records.partition import Partition
from streamart.store.recovery import Store
from streamart.store.snapshots import Snapshots
from streamart.worker.job import Job
from streamart.worker.observer import Observer
from streamart.worker.startup import start

SAMPLE_RECORDS = 1000
_SAMPLE_BYTES = 4 * 2**20
_SAMPLE_SECONDS = 5
_READ_ROWS = 2**20  # whole batches, as a malformed record may be the last of one
_HABITS = Habits(
    committed_only=True,
    ahead_bytes=_SAMPLE_BYTES,
    pause_seconds=0,
    keen_seconds=_SAMPLE_SECONDS,
    out_of_range=lambda partition, *_: StreamartError(f"{partition} lost records while it was sampled."),
    max_response_bytes=2**31,  # only a batch's own header says where the next one starts
)


class _WouldWrite(Exception):
    pass


class _ReadOnlyTopic:
    """A topic that is missing reads as the empty one that a worker would create."""

    max_record_bytes = 2**20

    def __init__(self, name: str, topic: KafkaModelTopic | None) -> None:
        self.name, self._topic = name, topic

    def read(self, position: int, wait: float) -> list[tuple[int, bytes]]:
        return self._topic.read(position, wait) if self._topic else []

    def bounds(self) -> tuple[int, int]:
        return self._topic.bounds() if self._topic else (0, 0)

    def append(self, value: bytes, key: bytes | None = None) -> NoReturn:
        raise _WouldWrite

    def trim(self, before: int) -> NoReturn:
        raise _WouldWrite


def dry_start(connection: Connection, admin: Admin, job: Job) -> Model | None:
    """The model that a worker would go on with, or None if it would begin one. Raises as it would."""
    names = (job.topics.journal, job.topics.snapshots)
    with ExitStack() as stack:
        opened = {
            name: stack.enter_context(closing(KafkaModelTopic(connection, name, admin)))
            for name in admin.topic_ids(names)
        }
        journal, snapshots = (_ReadOnlyTopic(name, opened.get(name)) for name in names)
        store = Store(journal, Snapshots(snapshots, Observer()))
        try:
            return start(store, admin.group_offsets(job.topics.group).values(), job, Observer()).model
        except _WouldWrite:
            return None


def sample(connection: Connection, positions: Mapping[Partition, int]) -> Records | None:
    """Some committed records from these positions on, if any come within a few seconds."""
    streams = [Stream.at(partition, position) for partition, position in positions.items()]
    with _reader(connection, positions) as reader:
        return _first_records(reader, streams)


def unreadable_at(connection: Connection, positions: Mapping[Partition, int]) -> Iterator[Stream]:
    """Those of these partitions whose next batch cannot be read."""
    with _reader(connection, positions) as reader:
        for partition, position in positions.items():
            stream = Stream.at(partition, position)
            if _first_records(reader, [stream]) is None and stream.unreadable:
                yield stream


@contextmanager
def _reader(connection: Connection, partitions: Iterable[Partition]) -> Iterator[Reader]:
    watched = {each.topic: Watched(each.topic_id, "Try again.") for each in partitions}
    with (
        closing(clients.consumer(connection, fetch_max_bytes=_SAMPLE_BYTES)) as consumer,
        closing(Reader(consumer, watched, _HABITS)) as reader,
    ):
        yield reader


def _first_records(reader: Reader, streams: list[Stream]) -> Records | None:
    reader.follow(streams)
    while not all(each.unreadable or each.position == each.end for each in streams):
        if reader.wait(_SAMPLE_SECONDS):
            records, _ = reader.take(frozenset(streams), _READ_ROWS, MAX_BATCH_BYTES)
            if len(records):
                return records.take(slice(SAMPLE_RECORDS))
        elif not reader.held_up:
            break
    return None
