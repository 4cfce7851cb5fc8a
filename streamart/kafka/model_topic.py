"""A topic of one partition, written outside transactions and read from any position."""

import time
from threading import Lock

from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client import clients
from streamart.kafka.client.background import Deadline, attempt_all
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.internals import Writer
from streamart.kafka.client.pacing import Throttling
from streamart.kafka.codec.encoding import room_in
from streamart.kafka.consumer.backlog import Stream
from streamart.kafka.consumer.reader import Habits, Reader
from streamart.kafka.consumer.topology import Watched
from streamart.log.interface import Trimmed
from streamart.records.partition import Partition
from streamart.store.recovery import WAY_OUT, ModelLost

CALL_SECONDS = 3.0
_MOST_PATIENCE_SECONDS = 24.0
_SMALL_BYTES = 2**15
CLOSE_SECONDS = 1.0
_MAX_BATCH_BYTES = 2**20
_READ_BYTES = 4 * 2**20
_READ_ROWS = 2**16


def _out_of_range(partition: Partition, position: int, first: int, end: int) -> Exception:
    if position < first:
        return Trimmed(f"{partition.topic} starts at offset {first}, after {position}")
    cause = f"it ends at offset {end}, but was read up to {position}"
    return StreamartError(f"Topic {partition.topic} has lost records: {cause}. {WAY_OUT}")


# Every offset holds a record, even a stray transaction's marker, so no reader waits for one in vain
# and no open transaction holds readers up.
_HABITS = Habits(
    committed_only=False, ahead_bytes=_READ_BYTES, pause_seconds=0, keen_seconds=2, out_of_range=_out_of_range
)


class KafkaModelTopic:
    """One thread at a time may read; any may append."""

    def __init__(
        self,
        connection: Connection,
        topic: str,
        admin: Admin | None = None,
        throttling: Throttling | None = None,
    ) -> None:
        self.name = topic
        self._connection, self._throttling = connection, throttling or Throttling()
        self._patience = CALL_SECONDS
        self._admin, self._owns_admin = admin or Admin(connection), admin is None
        if self._owns_admin:
            self._admin.require_supported()
        topic_id = self._admin.topic_ids([topic]).get(topic)
        if topic_id is None:
            raise StreamartError(f"Topic {topic} does not exist.")
        self.max_record_bytes = room_in(min(self._admin.max_message_bytes(topic), _MAX_BATCH_BYTES))
        self._partition = Partition(topic, 0, topic_id)
        self._consumer = clients.consumer(connection, fetch_max_bytes=_READ_BYTES, request_timeout_ms=10_000)
        self._reader = Reader(self._consumer, {topic: Watched(topic_id, WAY_OUT)}, _HABITS, self._throttling)
        self._stream: Stream | None = None
        self._last: list[tuple[int, bytes]] = []
        self._writer: Writer | None = None
        self._appending = Lock()

    def append(self, value: bytes, key: bytes | None = None) -> int:
        self._reader.raise_failure()
        with self._appending, translated(f"appending to topic {self.name}", "Write", self.name):
            writer = self._writer = self._writer or self._connect()
            if throttled := writer.throttled_for():
                self._throttling.note("write_quota", throttled)
                time.sleep(throttled)
            # Each large record that runs out of time gives the next one longer, as the link may be slow.
            large, began = len(value) > _SMALL_BYTES, time.monotonic()
            try:
                sent = writer.producer.send(self.name, value, key, partition=0)
                offset = int(sent.get(self._patience if large else CALL_SECONDS).offset)
            except BaseException:
                self._patience = min(self._patience * (1 + large), _MOST_PATIENCE_SECONDS)
                # It would go on trying, and the record could turn up long after later ones were expected.
                self._abandon_writer()
                self._reader.topology.refresh()
                raise
            if large and time.monotonic() - began < CALL_SECONDS / 30:
                self._patience = CALL_SECONDS
            return offset

    def read(self, position: int, wait: float) -> list[tuple[int, bytes]]:
        # A reader that stopped at its own record comes back for the rest, which need not be fetched again.
        if self._last and self._last[0][0] < position <= self._last[-1][0]:
            return [record for record in self._last if record[0] >= position]
        self._last = []
        if self._stream is None or self._stream.position != position:
            self._stream = Stream.at(self._partition, position)
            self._reader.follow([self._stream])
        stream, deadline = self._stream, Deadline(wait)
        while self._arrives(deadline, patient=wait > 0):
            try:
                records, _ = self._reader.take(frozenset([stream]), _READ_ROWS, _READ_BYTES)
                if stream.unreadable and not len(records):
                    raise ModelLost(stream.fault())
            except (Trimmed, StreamartError):
                self._stream = None
                raise
            if stream.unreadable:
                self._stream = None  # so that the next read comes upon it again
            if len(records):
                self._last = [
                    (offset, records.values[row] or b"") for row, offset in enumerate(records.offset.tolist())
                ]
                return self._last
        return []

    def _arrives(self, deadline: Deadline, patient: bool) -> bool:
        while not (arrived := self._reader.wait(deadline.left)) and patient and self._reader.held_up:
            deadline = Deadline(0.1)
        return arrived

    def bounds(self) -> tuple[int, int]:
        return self._reader.topology.bounds(self._partition, Deadline(CALL_SECONDS))

    def trim(self, before: int) -> None:
        self._reader.raise_failure()
        self._admin.trim(self.name, before)

    def close(self) -> None:
        self._reader.close()
        self._abandon_writer()
        attempt_all(CLOSE_SECONDS, self._consumer.close, *([self._admin.close] if self._owns_admin else []))

    def _connect(self) -> Writer:
        half_ms = int(CALL_SECONDS * 500)
        producer = clients.producer(
            self._connection,
            bootstrap_timeout_ms=half_ms,
            max_block_ms=half_ms,
            max_request_size=2 * _MAX_BATCH_BYTES,
            retry_backoff_ms=20,
        )
        return Writer(producer)

    def _abandon_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.abandon()
