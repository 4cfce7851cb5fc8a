"""A worker's start and its first read, with nothing written and no group joined."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import NoReturn

from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client import clients
from streamart.kafka.client.config import Connection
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
_HABITS = Habits(
    committed_only=True,
    ahead_bytes=_SAMPLE_BYTES,
    pause_seconds=0,
    keen_seconds=_SAMPLE_SECONDS,
    out_of_range=lambda partition, *_: StreamartError(f"{partition} lost records while it was sampled."),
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
    watched = {each.topic: Watched(each.topic_id, "Check again.") for each in positions}
    streams = [Stream.at(partition, position) for partition, position in positions.items()]
    with (
        closing(clients.consumer(connection, fetch_max_bytes=_SAMPLE_BYTES)) as consumer,
        closing(Reader(consumer, watched, _HABITS)) as reader,
    ):
        reader.follow(streams)
        while reader.wait(_SAMPLE_SECONDS):
            records, _ = reader.take(frozenset(streams), SAMPLE_RECORDS, _SAMPLE_BYTES)
            if len(records):
                return records
    return None
