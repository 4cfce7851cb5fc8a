"""A broker for tests, and confluent-kafka as a client that shares no code with the worker."""

import atexit
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from streamart.demo.broker import LocalCluster
from streamart.demo.jars import KAFKA_VERSION, MissingToolError, find_tool, kafka_jars
from streamart.kafka.client.config import Connection
from streamart.kafka.client.probe import probe

VERSION = KAFKA_VERSION  # --kafka changes it
QUICK = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    # After a kill, a node cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}


@cache
def compiled_plugins():
    """The folder of the classes in kafka/plugins, which make a broker act like a managed service."""
    folder = tempfile.TemporaryDirectory(prefix="streamart-plugins-")
    atexit.register(folder.cleanup)
    sources = Path(__file__).with_name("kafka").glob("plugins/*.java")
    javac = find_tool("javac", "a Java compiler")
    subprocess.run([javac, "-proc:none", "-cp", f"{kafka_jars()}/*", "-d", folder.name, *sources], check=True)
    return Path(folder.name)


@contextmanager
def local_cluster(nodes=1, settings=None, listeners=None, version=None, plugins=False):
    """A cluster with short timeouts. Skips the test if Java or Maven is missing."""
    with ExitStack() as stack:
        try:
            classes = compiled_plugins() if plugins else None
            cluster = LocalCluster(nodes, QUICK | (settings or {}), listeners, version or VERSION, classes)
            stack.enter_context(cluster)
        except MissingToolError as error:
            pytest.skip(str(error))
        if (version or VERSION) != KAFKA_VERSION:  # an older broker is listed only a while after it starts
            wait_until(lambda: len(probe(Connection(cluster.bootstrap_servers)).brokers) == nodes)
        yield cluster


def wait_until(condition, timeout=30):
    """Return the first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout} s"
        time.sleep(0.05)
    return result


def admin(servers):
    """Keep the result in a variable: its futures fail once it is collected."""
    return AdminClient({"bootstrap.servers": servers, "log_level": 0})


def create_topic(servers, topic, partitions=1, config=None, replicas=-1):
    client = admin(servers)
    client.create_topics([NewTopic(topic, partitions, replicas, config=config or {})])[topic].result(30)
    wait_until(lambda: topic in client.list_topics(timeout=30).topics)


def alter_topic(servers, topic, config):
    client, change = admin(servers), AlterConfigOpType.SET
    entries = [ConfigEntry(name, str(value), incremental_operation=change) for name, value in config.items()]
    for done in client.incremental_alter_configs(
        [ConfigResource("topic", topic, incremental_configs=entries)]
    ).values():
        done.result(30)


def produce(servers, topic, records, config=None):
    """Each record is a value, or a dict of arguments to `Producer.produce`. All are acknowledged."""
    producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True, **(config or {})})
    outcomes = []
    sent = 0
    for sent, record in enumerate(records, 1):
        arguments = record if isinstance(record, dict) else {"value": record}
        producer.produce(topic, **arguments, on_delivery=lambda error, _: outcomes.append(error))
        if sent % 50_000 == 0:
            producer.flush(60)
    producer.flush(60)
    assert len(outcomes) == sent
    assert not any(outcomes), next(filter(None, outcomes))


def read_committed(servers, topic, at_least=0, timeout=60):
    """Every committed message, in order within each partition. Waits until there are `at_least`."""
    return list(stream_committed(servers, topic, at_least, timeout))


def stream_committed(servers, topic, at_least=0, timeout=60, until=lambda: True):
    config = {
        "bootstrap.servers": servers,
        "group.id": f"reader-{uuid.uuid4()}",
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "fetch.wait.max.ms": 20,
        "fetch.queue.backoff.ms": 10,
        "log_level": 0,
    }
    deadline = time.monotonic() + timeout
    with closing(Consumer(config)) as consumer:
        partitions = wait_until(lambda: consumer.list_topics(topic, 30).topics[topic].partitions, timeout)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in partitions])
        count, unfinished = 0, set(partitions)
        while unfinished or count < at_least or not until():
            assert time.monotonic() < deadline, f"{topic} gave {count} messages in {timeout} s"
            for message in consumer.consume(10_000, 0.05):
                if not message.error():
                    count += 1
                    unfinished.add(message.partition())
                    yield message
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                elif message.error().fatal() or message.error().code() > 0:
                    raise KafkaException(message.error())


@contextmanager
def deaf_server(accepts=False):
    """The address of a port of our own that refuses connections, or accepts them and says nothing."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if accepts:
            server.listen()
        yield f"127.0.0.1:{server.getsockname()[1]}"
