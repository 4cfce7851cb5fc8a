"""A worker's start and its first read, with nothing written and no group joined."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import NoReturn

from streamart.errors import StreamartError
from streamart.formats.columns import Records
from streamart.kafka import clients
from streamart.kafka.admin import Admin
from streamart.kafka.backlog import Stream
from streamart.kafka.config import Connection
from streamart.kafka.reader import Habits, Reader
from streamart.kafka.tape import KafkaTape
from streamart.kafka.topology import Watched
from streamart.model.fold import Model
from streamart.model.partition import Partition
from streamart.worker.job import Job
from streamart.worker.observer import Observer
from streamart.worker.recovery import Store
from streamart.worker.snapshots import Snapshots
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


class _ReadOnlyTape:
    """A topic that is missing reads as the empty one that a worker would create."""

    max_record_bytes = 2**20

    def __init__(self, name: str, tape: KafkaTape | None) -> None:
        self.name, self._tape = name, tape

    def read(self, position: int, wait: float) -> list[tuple[int, bytes]]:
        return self._tape.read(position, wait) if self._tape else []

    def bounds(self) -> tuple[int, int]:
        return self._tape.bounds() if self._tape else (0, 0)

    def append(self, value: bytes, key: bytes | None = None) -> NoReturn:
        raise _WouldWrite

    def trim(self, before: int) -> NoReturn:
        raise _WouldWrite


def rehearse_start(connection: Connection, admin: Admin, job: Job) -> Model | None:
    """The model that a worker would go on with, or None if it would begin one. Raises as it would."""
    names = (job.topics.journal, job.topics.snapshots)
    with ExitStack() as stack:
        tapes = {
            name: stack.enter_context(closing(KafkaTape(connection, name, admin)))
            for name in admin.topic_ids(names)
        }
        journal, snapshots = (_ReadOnlyTape(name, tapes.get(name)) for name in names)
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
