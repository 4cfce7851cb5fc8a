"""Workers on clusters with limits, quotas, policies and damage."""

import json
import random
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
from kafka import KafkaAdminClient
from kafka.protocol.admin import AlterClientQuotasRequest

from streamart.kafka.admin.admin import Admin
from streamart.kafka.admin.layout import EITHER_LIMIT, FUTURE_LIMIT
from streamart.kafka.client.config import Connection
from streamart.kafka.codec.batches import MAX_BATCH_BYTES
from tests.cli.groups import A, B, C, Group
from tests.clients import alter_topic, create_topic, local_cluster, produce, read_committed, wait_until
from tests.kafka.proxy import Proxy
from tests.processes import WorkerProcess

pytestmark = pytest.mark.slow
HOUR, DAY = 3_600_000, 86_400_000


@pytest.fixture(scope="module")
def markers(tmp_path_factory):
    return tmp_path_factory.mktemp("policies")


@pytest.fixture(scope="module")
def kafka(markers):
    settings = {
        "create.topic.policy.class.name": "ManagedPolicy",
        "managed.policy.markers": markers,
        "log.retention.check.interval.ms": 500,
        "log.initial.task.delay.ms": 0,
    }
    with local_cluster(settings=settings, plugins=True) as cluster:
        yield cluster


@contextmanager
def group_named(servers, name, folder):
    create_topic(servers, f"{name}-in")
    with ExitStack() as stack:
        yield Group(servers, name, folder, stack)


def check(group, *args, status=0):
    topics = ("--input-topic", group.input, "--output-topic", f"{group.name}-out")
    return group.command("check", *topics, *args, status=status).stdout


def future_limit(group):
    with Admin(Connection(group.servers)) as cluster:
        return FUTURE_LIMIT if FUTURE_LIMIT in cluster.configs(group.input) else EITHER_LIMIT


def times(message):
    """A result's timestamp, and the original if it has been moved to a header."""
    original = dict(message.headers() or ()).get("streamart-timestamp")
    return message.timestamp()[1], original and int(original)


def test_no_timestamp_gets_a_result_deleted_or_refused(group):
    now, limit = int(time.time() * 1000), future_limit(group)
    alter_topic(group.servers, group.input, {limit: 2**62, "retention.ms": 7 * DAY})
    create_topic(group.servers, f"{group.name}-out", config={limit: str(HOUR)})
    sent = [now - 30 * DAY, now + 2 * HOUR, now - 60_000]
    # The last keeps the input's segment alive.
    group.send([{"value": b"{", "timestamp": now - 8 * DAY}] + [{"value": A, "timestamp": at} for at in sent])
    assert "in the header streamart-timestamp" in check(group)
    group.worker().ready()
    group.assignments(3)
    time.sleep(2)  # for the broker to apply retention
    old, ahead, recent = map(times, read_committed(group.servers, f"{group.name}-out"))
    [letter] = map(times, read_committed(group.servers, f"{group.name}-dead-letters"))
    assert [old[1], ahead[1], letter[1], recent] == [*sent[:2], now - 8 * DAY, (sent[2], None)]
    assert all(now <= each[0] < now + HOUR for each in (old, ahead, letter))

    alter_topic(group.servers, f"{group.name}-out", {limit: 60_000})
    time.sleep(0.5)
    group.send([{"value": A, "timestamp": now + HOUR // 2}])
    assert times(read_committed(group.servers, f"{group.name}-out", 4)[3])[1] == now + HOUR // 2


@pytest.mark.parametrize("service", ["confluent", "msk"])
def test_a_managed_service_gets_only_the_settings_that_it_allows(kafka, name, tmp_path, service):
    with group_named(kafka.bootstrap_servers, service + name, tmp_path) as group:
        assert "Ready to run" in check(group)
        assert group.work_through([A, B], 2) == [0, 1]
        assert "its settings keep a model safe" in check(group)
        with Admin(Connection(group.servers)) as cluster:
            assert cluster.configs(f"{group.name}-journal")["retention.ms"] == "-1"


def test_a_policy_against_safe_settings_costs_no_model(kafka, name, tmp_path, markers):
    with group_named(kafka.bootstrap_servers, f"finite{name}", tmp_path) as group:
        (markers / group.name).touch()
        assert "needs retention.ms=-1" in check(group, status=1)
        assert "retention.ms may not be -1" in group.refusal()
        (markers / group.name).unlink()
        group.work_through([A, B], 2)
        (markers / group.name).touch()

        assert "Nothing was changed" in group.command("model", "reset", "--yes", status=1).stderr
        group.command("model", "backup", tmp_path / "backup")
        group.command("model", "restore", tmp_path / "backup", "--yes")
        assert group.work_through([B, C], 4) == [0, 1, 1, 2]


def flip_a_byte(kafka, topic, marker):
    [segment] = kafka.data_folder(1).glob(f"{topic}-0/*.log")
    with segment.open("r+b") as file:
        file.seek(file.read().index(marker))
        file.write(b"?")


@pytest.mark.parametrize(
    ("size", "config", "words"),
    [
        (0, {}, "fails its checksum"),
        (MAX_BATCH_BYTES + 1, {"compression.type": "zstd"}, "decompresses to over 32 MiB"),
        (MAX_BATCH_BYTES + 2**21, {}, "is over 32 MiB"),
    ],
)
def test_an_unreadable_batch_pauses_its_partition_until_it_is_skipped(kafka, group, size, config, words):
    topic = f"{group.name}-wide"
    create_topic(group.servers, topic, 2, {"max.message.bytes": str(2**26)})

    def send(partition, *values, **config):
        produce(group.servers, topic, [{"value": each, "partition": partition} for each in values], config)

    send(0, A)
    send(
        0,
        b"doomed",
        bytes(size),
        **config,
        **{"message.max.bytes": 2**26, "batch.size": 2**26, "linger.ms": 500},
    )
    send(0, C)
    if not size:
        flip_a_byte(kafka, topic, b"doomed")
    worker = group.worker("--input-topic", topic).ready()
    wait_until(lambda: worker.metric("streamart_paused_partition", partition="0"))
    send(1, B)
    assert sorted(group.ids(2)) == [0, 1]
    assert f"offset 1 of {topic}[0] {words}" in worker.text() and worker.get("/readyz")
    group.category_events(2)
    assert worker.terminate() == 0

    assert words in group.command("check", "--input-topic", topic, status=1).stdout
    assert "Nothing was changed" in group.command("offsets", "repair", status=1).stderr
    assert "2 records will never be answered" in group.command("offsets", "repair", "--yes").stderr
    assert sorted(group.work_through([], 3, "--input-topic", topic)) == [0, 1, 2]
    assert group.category_events(3) == [("created", 0), ("created", 1), ("created", 2)]


def noise(count, size):
    """Events of one kind that no codec can shrink."""
    draw = random.Random(0)
    return [
        json.dumps({"indices": [1], "pad": draw.randbytes(size // 2).hex()}).encode() for _ in range(count)
    ]


def test_a_slow_link_with_a_backlog_commits_and_says_so(group):
    group.send(noise(9000, 1000))
    with closing(Proxy(group.servers)) as proxy:
        proxy.bytes_a_second = 500_000
        worker = group.worker(servers=proxy.servers).ready()
        assert [each["offset"] for each in group.assignments(9000)] == list(range(9000))
        assert worker.metric("streamart_throttled_seconds_total", cause="slow_link") > 5
        assert "the link to them are slow" in worker.text() and "Trying again" not in worker.text()


def test_a_record_that_takes_longer_than_a_transaction_gets_through(group):
    group.send(noise(1, 900_000))
    with closing(Proxy(group.servers)) as proxy:
        proxy.bytes_a_second = 180_000
        group.worker("--output", "enriched", servers=proxy.servers).ready()
        assert len(read_committed(group.servers, f"{group.name}-out", 1, timeout=120)) == 1


def set_quota(servers, client_id, name, value):
    entry = ([("client-id", client_id)], [(name, float(value), False)])
    with closing(KafkaAdminClient(bootstrap_servers=servers)) as client:
        request = AlterClientQuotasRequest(entries=[entry], validate_only=False)
        assert not client._manager.run(client._manager.send, request).entries[0].error_code


@pytest.mark.parametrize(
    ("quota", "cause"), [("producer_byte_rate", "write_quota"), ("consumer_byte_rate", "read_quota")]
)
def test_a_quota_is_waited_out_and_little_is_aborted(group, quota, cause):
    set_quota(group.servers, group.name, quota, 500_000)
    group.send(noise(12_000, 1000))
    worker = group.worker("--output", "enriched", "-X", f"client_id={group.name}").ready()
    results = read_committed(group.servers, f"{group.name}-out", 12_000, timeout=120)
    assert len(results) == 12_000
    assert results[-1].offset() < 1.05 * 12_000  # aborted records and markers take offsets too
    assert worker.metric("streamart_throttled_seconds_total", cause=cause) > 1
    assert quota in worker.text()


def test_a_worker_waits_for_kafka_and_is_not_ready_without_it(kafka, group):
    group.send([A])
    kafka.stop(1)
    try:
        worker, impatient = group.worker(), group.worker()
        wait_until(lambda: "Waiting for Kafka" in worker.text() and worker.get("/healthz"), 60)
        assert worker.get("/readyz") is None and impatient.terminate() == 0
        kafka.start(1)
        group.assignments(1)
        worker.ready()
        kafka.stop(1)
        wait_until(lambda: worker.get("/readyz") is None)
        assert worker.get("/healthz")
    finally:
        kafka.start(1)
    group.send([B])
    assert group.ids(2) == [0, 1]
    worker.ready()


def test_a_worker_returns_to_its_bootstrap_servers_when_every_broker_has_moved(group):
    with ExitStack() as stack:
        bootstrap, before, after = (stack.enter_context(closing(Proxy(group.servers))) for _ in range(3))
        bootstrap.advertise(before)
        group.worker(servers=bootstrap.servers).ready()
        group.send([A])
        group.assignments(1)
        bootstrap.advertise(after)
        before.close()
        group.send([B])
        assert group.ids(2) == [0, 1]


def test_tombstones_and_a_compacted_output(group):
    group.send([{"key": b"k", "value": None}] * 1500 + [A])
    create_topic(group.servers, f"{group.name}-out", config={"cleanup.policy": "compact"})
    assert f"the compacted topic {group.name}-out would refuse" in check(group, status=1)
    assert "if it is compacted" in group.refusal()
    alter_topic(group.servers, f"{group.name}-out", {"cleanup.policy": "delete"})
    assert "Ready to run" in check(group)
    assert group.work_through([], 1) == [0]
    assert len(read_committed(group.servers, f"{group.name}-dead-letters")) == 1500


def test_a_thread_that_dies_stops_the_worker(group, tmp_path):
    program = (
        "import sys; from streamart.cli.main import main;"
        "from streamart.kafka.producer.committer import Committer;"
        "Committer._run = None; sys.exit(main(sys.argv[1:]))"
    )
    with WorkerProcess(
        group.servers, group.name, tmp_path, program=[sys.executable, "-c", program]
    ) as worker:
        assert worker.wait(60) == 1
    assert "thread kafka-commit has failed" in worker.text()


def test_kafka_3_6_works_and_3_0_gets_one_sentence(name, tmp_path):
    with local_cluster(version="3.6.2") as old, group_named(old.bootstrap_servers, name, tmp_path) as group:
        assert group.work_through([A, B, A], 3) == [0, 1, 0]
    with local_cluster(version="3.0.2") as old, group_named(old.bootstrap_servers, name, tmp_path) as group:
        assert "needs Kafka 3.1 or later" in group.refusal()
        assert "needs Kafka 3.1 or later" in check(group, status=1)


def test_a_worker_that_can_commit_nothing_is_not_ready(name, tmp_path):
    # Later releases lower min.insync.replicas to the number of replicas.
    with local_cluster(version="3.6.2") as old, group_named(old.bootstrap_servers, name, tmp_path) as group:
        worker = group.worker().ready()
        group.send([A])
        group.assignments(1)
        alter_topic(group.servers, f"{name}-out", {"min.insync.replicas": 2})
        time.sleep(0.5)
        group.send([B])
        wait_until(lambda: worker.get("/readyz") is None, 90)
        assert worker.get("/healthz")
        alter_topic(group.servers, f"{name}-out", {"min.insync.replicas": 1})
        assert group.ids(2) == [0, 1]
        worker.ready()
