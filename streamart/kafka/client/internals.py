"""The only module that touches kafka-python's private names. `check` finds those that have moved."""

import functools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from typing import Any

import kafka
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from streamart.errors import StreamartError
from streamart.kafka.client.frames import FrameReader
from streamart.kafka.codec.encoding import Encoded

_CONSUMER_NAMES = (
    "_manager.cluster._coordinator_brokers",
    "_manager.cluster.config",
    "_manager.cluster._do_refresh_metadata",
    "_manager.call_soon",
    "_manager.close",
    "_manager.get_connection",
    "_manager.send",
    "_coordinator._heartbeat_enabled",
    "_coordinator._offset_fetch_futures",
    "_coordinator.fetch_committed_offsets",
    "_coordinator.need_rejoin",
    "_coordinator.poll",
    "_coordinator.request_rejoin",
    "_coordinator.stable",
)
_PRODUCER_NAMES = (
    "_accumulator._batches",
    "_accumulator._incomplete",
    "_accumulator._tp_lock",
    "_accumulator.config",
    "_closed",
    "_metadata.config",
    "_sender._can_split",
    "_sender._client._manager._build_transport",
    "_sender._client._manager._conns",
    "_sender.force_close",
    "_sender.wakeup",
    "_transaction_manager._lock",
    "_transaction_manager.begin_commit",
    "_transaction_manager.initialize_transactions",
    "_transaction_manager.maybe_add_partition_to_transaction",
    "_transaction_manager.send_offsets_to_transaction",
    "_unregister_cleanup",
)
_BUILDER_NAMES = (
    "_builder._buffer",
    "_builder._first_timestamp",
    "_builder._last_offset",
    "_builder._max_timestamp",
    "_builder._num_records",
    "_next_offset",
)
_CONNECTION_NAMES = (
    "_throttle_time",
    "parser._process_response",
    "parser.receive_bytes",
    "transport._sock",
    "transport._sock_recv",
)
_LONGEST_FETCH_MS = 3_600_000
_FAILURES_BEFORE_BOOTSTRAP = 3


def check(owner: object, paths: Iterable[str]) -> None:
    """Assigning to a name that has moved would fail silently, and exactly-once with it."""
    for path in paths:
        try:
            functools.reduce(getattr, path.split("."), owner)
        except AttributeError:
            raise StreamartError(
                f"kafka-python {kafka.__version__} has no {type(owner).__name__}.{path}; "
                "reinstall streamart to get the version that it was tested with."
            ) from None


def _never_create_topics(cluster: Any) -> None:
    # The clients accept this option but do not pass it on.
    cluster.config["allow_auto_create_topics"] = False


def _return_to_bootstrap(manager: Any) -> None:
    """The library asks only the brokers that it knows for metadata, and all of them may have moved."""
    cluster, failures = manager.cluster, 0
    refresh = cluster._do_refresh_metadata

    async def refresh_anywhere(node: Any) -> None:
        nonlocal failures
        failures += 1
        if node is not None or failures % (_FAILURES_BEFORE_BOOTSTRAP + 1):
            await refresh(node)
        else:
            server = random.choice(cluster.bootstrap_brokers()).node_id
            try:
                await refresh(server)
            finally:
                manager.close(server)
        failures = 0

    cluster._do_refresh_metadata = refresh_anywhere


class Wire:
    """A consumer's connections and metadata, for requests of our own."""

    def __init__(self, consumer: KafkaConsumer, max_response_bytes: int) -> None:
        check(consumer, _CONSUMER_NAMES)
        self._manager, self._max_response_bytes = consumer._manager, max_response_bytes
        self.cluster = self._manager.cluster
        self._received: Counter[int] = Counter()
        _never_create_topics(self.cluster)
        _return_to_bootstrap(self._manager)

    def received(self, node: int) -> int:
        """The bytes of fetch responses from this broker so far."""
        return self._received[node]

    def ask(self, node: int, request: Any) -> Future[Any]:
        return self._run(lambda: self._manager.send(request, node_id=node))

    def fetch(self, node: int, request: Any) -> Future[Any]:
        """On a connection of its own: a broker answers in order, and may sit on a fetch.

        The caller watches `received` in place of a timeout, as a large batch takes long on a slow link.
        """

        def count(size: int) -> None:
            self._received[node] += size

        async def send() -> Any:
            self.cluster._coordinator_brokers[_lane(node)] = _renamed(
                self.cluster.broker_metadata(node), node
            )
            connection = await self._manager.get_connection(_lane(node))
            if connection.closed:
                raise errors.KafkaConnectionError("closed as soon as it was made")
            if not isinstance(connection.transport._sock_recv, FrameReader):
                _read_whole_frames(connection, self._max_response_bytes, count)
            return await connection.send_request(request, request_timeout_ms=_LONGEST_FETCH_MS)

        return self._run(send)

    def cancel_fetch(self, node: int) -> None:
        self._run(lambda: self._manager.close(_lane(node)))

    def _run(self, action: Callable[[], Any]) -> Future[Any]:
        done: Future[Any] = Future()

        def fail(error: BaseException) -> None:
            # A client that closes throws GeneratorExit into what it was running.
            done.set_exception(error if isinstance(error, Exception) else errors.Cancelled())

        self._manager.call_soon(action).add_callback(done.set_result).add_errback(fail)
        return done


def _lane(node: int) -> str:
    return f"fetch-{node}"


def _renamed(broker: Any, node: int) -> Any:
    if broker is None:
        raise errors.UnknownBrokerIdError(node)
    return type(broker)(_lane(node), broker.host, broker.port, broker.rack)


def _read_whole_frames(connection: Any, limit: int, count: Callable[[int], None]) -> None:
    check(connection, _CONNECTION_NAMES)
    parser = connection.parser
    connection.transport._sock_recv = FrameReader(connection.transport._sock, limit, count)
    parser.receive_bytes = lambda frames: [parser._process_response(frame) for frame in frames]


class Coordinator:
    """A consumer's part in its group, without its fetching."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        check(consumer, _CONSUMER_NAMES)
        self._coordinator = consumer._coordinator

    def tend(self) -> None:
        """Join again if need be. There is no timeout, as a join that ends between two calls is discarded."""
        if self._coordinator.stable() and not self._coordinator._heartbeat_enabled:
            # A fenced static member only stops its heartbeats. A join tells it why.
            self.rejoin()
        self._coordinator.poll()

    def rejoin(self) -> None:
        self._coordinator.request_rejoin()

    def must_rejoin(self) -> bool:
        return bool(self._coordinator.need_rejoin())

    def committed(self, partitions: list[TopicPartition], timeout: float) -> dict[TopicPartition, Any]:
        # A request that timed out stays cached, and its late answer would be taken for this one's.
        self._coordinator._offset_fetch_futures.clear()
        return dict(self._coordinator.fetch_committed_offsets(partitions, timeout_ms=timeout * 1000))


class Writer:
    """A producer that takes whole batches, and whose every wait has a timeout."""

    def __init__(self, producer: KafkaProducer) -> None:
        check(producer, _PRODUCER_NAMES)
        check(MemoryRecordsBuilder(2, 0, 0), _BUILDER_NAMES)
        self.producer = producer
        self._sent: list[MemoryRecordsBuilder] = []
        self._transactions = producer._transaction_manager
        _never_create_topics(producer._metadata)
        # A split relies on one future per record, and would leave our one per batch unanswered.
        producer._sender._can_split = lambda batch, error: False
        _send_without_slicing(producer._sender._client._manager)

    def init_transactions(self, timeout: float) -> None:
        hint = "; Kafka's own topic __transaction_state may lack brokers for its replicas or in-sync replicas"
        self._wait(self._transactions.initialize_transactions(), timeout, hint)

    def begin(self, partitions: Iterable[TopicPartition]) -> None:
        """The partitions are added in one request, while the caller encodes."""
        with self._transactions._lock:
            self.producer.begin_transaction()
            for partition in partitions:
                self._transactions.maybe_add_partition_to_transaction(partition)
        self.producer._sender.wakeup()

    def send(self, batches: list[tuple[TopicPartition, Encoded]]) -> list[FutureRecordMetadata]:
        accumulator, futures, self._sent = self.producer._accumulator, [], []
        for partition, encoded in batches:
            records = MemoryRecordsBuilder(2, accumulator.config["compression_attrs"], 0)
            builder = records._builder
            builder._buffer, builder._num_records, builder._first_timestamp, builder._max_timestamp = encoded
            builder._last_offset, records._next_offset = encoded.rows - 1, encoded.rows
            self._sent.append(records)
            batch = ProducerBatch(partition, records)
            futures.append(FutureRecordMetadata(batch.produce_future, 0, -1, None, -1, -1, -1))
            with accumulator._tp_lock(partition):
                accumulator._incomplete.add(batch)
                accumulator._batches[partition].append(batch)
        self.producer._sender.wakeup()
        return futures

    def take_size_sent(self) -> int:
        """The bytes of the last `send` on the wire, once it is acknowledged."""
        sent, self._sent = self._sent, []
        return sum(records.size_in_bytes() for records in sent)

    def send_offsets(
        self, offsets: Mapping[TopicPartition, OffsetAndMetadata], member: Any, timeout: float
    ) -> None:
        self._wait(self._transactions.send_offsets_to_transaction(offsets, member), timeout)

    def commit(self, timeout: float) -> None:
        self._wait(self._transactions.begin_commit(), timeout)

    def throttled_for(self) -> float:
        """The seconds for which a broker has asked not to hear from this producer."""
        connections = list(self.producer._sender._client._manager._conns.values())
        return float(max([0, *(each._throttle_time - time.monotonic() for each in connections)]))

    def abandon(self) -> None:
        """Returns at once. `close` would first wait for what is unsent, and raise if that timed out."""
        self.producer._closed = True
        self.producer._unregister_cleanup()
        self.producer._sender.force_close()

    def _wait(self, result: Any, timeout: float, hint: str = "") -> None:
        self.producer._sender.wakeup()
        if not result.wait(timeout_ms=timeout * 1000):
            raise errors.KafkaTimeoutError(f"the coordinator did not answer in time{hint}")


def _send_without_slicing(manager: Any) -> None:
    """Over TLS, the library copies the rest of a request after each partial write."""
    build = manager._build_transport

    async def build_transport(*arguments: Any, **options: Any) -> Any:
        transport = await build(*arguments, **options)
        write = transport.write
        transport.write = lambda data: write(memoryview(data))
        return transport

    manager._build_transport = build_transport
