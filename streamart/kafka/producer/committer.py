"""Transactions, one after another on a thread of their own, each with a deadline.

kafka-python's producer cannot be trusted after any error: it may report an empty commit as a success,
or commit an aborted transaction's offsets with the next. So it is replaced. The new one's first act
makes the broker finish or abort what the old one left, after which the group's offsets tell which.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from queue import SimpleQueue
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition, errors

from streamart.errors import Interrupted
from streamart.kafka.client import clients
from streamart.kafka.client.background import Deadline, spawn
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.internals import Writer
from streamart.kafka.client.pacing import Throttling
from streamart.kafka.codec.encoding import encode
from streamart.kafka.producer.destinations import BATCH_BYTES, Destinations
from streamart.kafka.producer.timestamps import TimeWindow
from streamart.log.interface import Transaction
from streamart.records.columns import Records, Spans

# A dead worker's open transaction holds up its successor, and the output's readers, until it has
# timed out and the broker's sweep, every 10 s, has found it.
TRANSACTION_TIMEOUT_MS = 4000
# For a link so slow that even the smallest poll, or a single record, has run out of time again and again.
_PATIENT_TIMEOUT_MS = 60_000
_FAILURES_BEFORE_PATIENCE = 3
# Brokers measure a quota over about ten seconds, and let a burst through when an old sample expires.
_QUOTA_MEMORY_SECONDS = 15
_SMALL_BYTES = 2**18
_REQUEST_BYTES = 4 * 2**20


class Committer:
    def __init__(
        self,
        connection: Connection,
        transactional_id: str,
        destinations: Destinations,
        throttling: Throttling,
    ) -> None:
        self._connection, self._transactional_id = connection, transactional_id
        self._destinations, self._throttling = destinations, throttling
        self._size_sent = 0
        self._near_quota = self._muted = self._patient = Deadline(0)
        self._was_patient = False  # when the writer was made
        self._timeouts = 0  # in a row
        self._writer: Writer | None = None
        self._closed = False
        self._jobs: SimpleQueue[tuple[Callable[[], None], Future[None]] | None] = SimpleQueue()
        self._thread = spawn("kafka-commit", self._serve)
        # Compiling could outlast the first transaction's timeout. If it fails, so will that transaction.
        self._submit(_compile)

    @property
    def growth(self) -> float:
        """By how much the next transaction may safely be larger.

        A quota lets ten seconds' worth through at once. At a growth of a quarter, the transaction that first
        runs into it holds about two seconds' worth, and still ends in time.
        """
        if self._near_quota.left:
            return 1
        return 2 if self._size_sent < _SMALL_BYTES else 1.25

    def commit(
        self, transaction: Transaction, member: Callable[[], Any], failed: Callable[[], None]
    ) -> Future[None]:
        """`member` gives the identity to commit under, or raises. `failed` runs before the future ends."""

        def write(writer: Writer) -> None:
            with self._watching(writer) if transaction.sends else nullcontext():
                self._write(writer, transaction, member)

        def job() -> None:
            try:
                member()
                self._wait_out_quota()
                self._with_writer(write)
            except Exception:
                failed()
                raise

        return self._submit(job)

    def settle(self) -> None:
        """Return once no earlier commit can still take effect."""
        self._submit(lambda: self._with_writer(lambda writer: None)).result()

    def close(self, seconds: float) -> None:
        """A commit in flight has that long to end."""
        self._jobs.put(None)
        self._thread.join(seconds)
        self._closed = True
        self._abandon_writer()

    def _submit(self, job: Callable[[], None]) -> Future[None]:
        done: Future[None] = Future()
        self._jobs.put((job, done))
        return done

    def _serve(self) -> None:
        while item := self._jobs.get():
            self._run(*item)
            del item  # or the last transaction's records would stay in memory

    def _run(self, job: Callable[[], None], done: Future[None]) -> None:
        had_writer = self._writer is not None
        try:
            job()
        except Exception as error:
            done.set_exception(error)
            if had_writer and not self._closed:
                # Abort at once: another worker may be waiting for our offsets. `settle` reports a failure.
                with suppress(Exception):
                    self._with_writer(lambda writer: None)
        else:
            done.set_result(None)

    def _wait_out_quota(self) -> None:
        """A broker ignores a producer that is over its quota, so the transaction would time out."""
        if seconds := self._muted.left:
            self._throttling.note("write_quota", seconds)
            time.sleep(seconds)

    def _with_writer(self, action: Callable[[Writer], None]) -> None:
        try:
            if self._writer and self._was_patient and not self._patient.left:
                self._abandon_writer()
            if self._writer is None:
                self._was_patient = bool(self._patient.left)
                self._writer = self._connect()
                with translated("starting transactions"):
                    self._writer.init_transactions(_timeout(self._writer))
            action(self._writer)
        except Exception:
            self._abandon_writer()
            raise

    def _connect(self) -> Writer:
        producer = clients.producer(
            self._connection,
            transactional_id=self._transactional_id,
            transaction_timeout_ms=_PATIENT_TIMEOUT_MS if self._patient.left else TRANSACTION_TIMEOUT_MS,
            # Assignments shrink several times over, which saves the broker more than it costs the worker.
            compression_type="lz4",
            bootstrap_timeout_ms=2000,
            max_block_ms=2000,
            max_request_size=_REQUEST_BYTES,
            metadata_max_age_ms=5000,
            # Nearly every transaction is told to wait until the markers of the last one are written.
            retry_backoff_ms=2,
        )
        return Writer(producer)

    def _abandon_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.abandon()

    def _write(self, writer: Writer, transaction: Transaction, member: Callable[[], Any]) -> None:
        deadline = Deadline(_timeout(writer))
        offsets = {
            TopicPartition(*partition[:2]): OffsetAndMetadata(int(offset), metadata, -1)
            for partition, (offset, metadata) in transaction.offsets.items()
        }
        with translated("writing results", "Write"):
            self._produce(writer, transaction, deadline)
        with translated("committing", "Read"):
            try:
                if offsets:
                    writer.send_offsets(offsets, member(), deadline.left)
            except errors.FencedInstanceIdError as error:
                # Our own return after an eviction looks the same as a twin. The next join tells them apart.
                raise Interrupted("The group has given this worker's place to a newer member.") from error
            writer.commit(deadline.left)

    @contextmanager
    def _watching(self, writer: Writer) -> Iterator[None]:
        """Learns from how a transaction went what the next must do otherwise."""
        usual = Deadline(TRANSACTION_TIMEOUT_MS / 2000)
        try:
            yield
            self._timeouts = 0
        except Interrupted as error:
            if isinstance(error.__cause__, errors.KafkaTimeoutError):
                self._timeouts += 1
            elif isinstance(error.__cause__, errors.InvalidTimestampError):
                self._destinations.refresh()
            raise
        finally:
            if seconds := writer.throttled_for():
                self._muted, self._near_quota = Deadline(seconds), Deadline(seconds + _QUOTA_MEMORY_SECONDS)
            if self._timeouts >= _FAILURES_BEFORE_PATIENCE or (self._patient.left and not usual.left):
                self._patient = Deadline(_PATIENT_TIMEOUT_MS / 1000)
                self._throttling.note("slow_link", TRANSACTION_TIMEOUT_MS / 1000)

    def _produce(self, writer: Writer, transaction: Transaction, deadline: Deadline) -> None:
        sends = [send for send in transaction.sends if len(send.records)]
        counts = {
            topic: len(writer.producer.partitions_for(topic)) for topic in {send.topic for send in sends}
        }
        targets = [TopicPartition(send.topic, send.partition % counts[send.topic]) for send in sends]
        writer.begin(targets)
        batches = [
            (target, batch)
            for target, send in zip(targets, sends, strict=True)
            for batch in self._destinations.encode(send)
        ]
        # The producer would commit without a batch that failed.
        for future in writer.send(batches):
            future.get(deadline.left)
        self._size_sent = writer.take_size_sent()


def _compile() -> None:
    list(encode(TimeWindow(0, 0).fit(Records.of(Spans.nulls(1)), 1), BATCH_BYTES))


def _timeout(writer: Writer) -> float:
    return float(writer.producer.config["transaction_timeout_ms"]) / 1000
