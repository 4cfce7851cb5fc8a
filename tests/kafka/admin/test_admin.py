import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka import Consumer
from confluent_kafka.admin import ConfigResource

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.admin import session
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.config import Connection
from streamart.log.interface import Committed
from streamart.log.topics import Topics
from tests import clients
from tests.clients import create_topic, deaf_server, local_cluster, produce, wait_until


@pytest.fixture
def admin(kafka):
    with Admin(Connection(kafka.bootstrap_servers)) as made:
        yield made


@pytest.fixture
def topics(name):
    return Topics(name, (f"{name}-in",), f"{name}-out")


def observed(servers, topic):
    """Partitions, replicas and settings, as another client sees them."""
    client = clients.admin(servers)
    partitions = wait_until(lambda: client.list_topics(timeout=30).topics.get(topic)).partitions
    [configs] = client.describe_configs([ConfigResource("topic", topic)]).values()
    settings = {key: entry.value for key, entry in configs.result(30).items()}
    return len(partitions), len(partitions[0].replicas), settings


def test_racing_workers_create_topics_that_fit_the_input(kafka, name):
    servers = kafka.bootstrap_servers
    topics = Topics(name, (f"{name}-a", f"{name}-b"), f"{name}-out", f"{name}-feedback", f"{name}-gated")
    create_topic(servers, f"{name}-a", 2, {"max.message.bytes": "3000000"})
    create_topic(servers, f"{name}-b", 5)
    create_topic(servers, topics.feedback, 7)

    def prepare(_):
        with Admin(Connection(servers)) as admin:
            admin.prepare(topics)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(prepare, range(4)))

    for topic, wanted in ((topics.output, 5), (topics.gated, 5), (topics.dead_letters, 1)):
        partitions, _, settings = observed(servers, topic)
        assert partitions == wanted and int(settings["max.message.bytes"]) > 3_000_000
    assert observed(servers, topics.category_events)[0] == 1
    for topic in (topics.journal, topics.snapshots):
        partitions, _, settings = observed(servers, topic)
        assert (partitions, settings["retention.ms"], settings["cleanup.policy"]) == (1, "-1", "delete")
        assert int(settings["segment.bytes"]) < 2**26


def test_a_missing_input_or_feedback_topic_is_named_and_nothing_is_created(kafka, admin, topics, name):
    with pytest.raises(StreamartError, match=f"The input topic {name}-in does not exist"):
        admin.prepare(topics)
    create_topic(kafka.bootstrap_servers, f"{name}-in")
    with pytest.raises(StreamartError, match=f"The feedback topic {name}-f does not exist"):
        admin.prepare(Topics(name, topics.inputs, topics.output, f"{name}-f"))
    assert admin.topic_ids([topics.journal, topics.output]) == {}


@pytest.mark.parametrize("which", ["journal", "snapshots"])
@pytest.mark.parametrize(
    ("partitions", "config", "words"),
    [
        (2, {}, "has 2 partitions"),
        (1, {"retention.ms": "86400000"}, "--add-config retention.ms=-1`"),
        (1, {"retention.bytes": "1000000"}, "--add-config retention.bytes=-1`"),
        (1, {"cleanup.policy": "compact,delete"}, "--add-config cleanup.policy=delete`"),
        (1, {"unclean.leader.election.enable": "true"}, "--add-config unclean.leader.election.enable=false`"),
    ],
)
def test_a_topic_that_could_lose_the_model_is_refused(kafka, admin, topics, which, partitions, config, words):
    topic = getattr(topics, which)
    create_topic(kafka.bootstrap_servers, topic, partitions, {"retention.ms": "-1"} | config)
    with pytest.raises(StreamartError, match=f"Topic {topic} .*{re.escape(words)}"):
        admin.prepare_model_topics(topics)


def test_trimming_moves_the_bounds_and_a_topic_made_anew_has_a_new_id(kafka, admin, name):
    create_topic(kafka.bootstrap_servers, name, 2)
    produce(kafka.bootstrap_servers, name, [{"value": b"x", "partition": 0}] * 5)
    admin.trim(name, 3)
    assert admin.partition_bounds(name) == {0: (3, 5), 1: (0, 0)}

    first = admin.topic_ids([name, f"{name}-none"])
    admin.delete_topics([name, f"{name}-none"])
    assert list(first) == [name] and admin.topic_ids([name]) == {}
    create_topic(kafka.bootstrap_servers, name)
    assert admin.topic_ids([name])[name] != first[name]


def test_offsets_keep_their_metadata_and_move_only_while_the_group_is_empty(kafka, admin, name):
    create_topic(kafka.bootstrap_servers, name, 2)
    assert (admin.group_offsets(name), admin.group_members(name)) == ({}, 0)
    offsets = {(name, 1): Committed(0, '{"model": "ü"}')}
    admin.set_group_offsets(name, offsets)
    assert admin.group_offsets(name) == offsets

    with closing(Consumer({"bootstrap.servers": kafka.bootstrap_servers, "group.id": name})) as member:
        member.subscribe([name])
        wait_until(lambda: member.poll(0.1) or member.assignment())
        assert admin.group_members(name) == 1
        with pytest.raises(StreamartError, match="has running workers"):
            admin.set_group_offsets(name, offsets)


@pytest.mark.parametrize("options", [{}, {"security_protocol": "SSL"}])
@pytest.mark.parametrize(("accepts", "words"), [(False, "connection was refused"), (True, "did not answer")])
def test_no_broker_at_the_start_is_one_sentence(monkeypatch, accepts, words, options):
    monkeypatch.setattr(session, "PATIENCE_SECONDS", 0.5)
    with deaf_server(accepts) as address, pytest.raises(Interrupted, match=words) as failure:
        Admin(Connection(address, options))
    assert address in str(failure.value)


@pytest.mark.slow
def test_a_broker_that_advertises_the_wrong_address_is_told_from_a_dead_one(monkeypatch):
    monkeypatch.setattr(session, "PATIENCE_SECONDS", 2)
    with (
        deaf_server() as address,
        local_cluster(settings={"advertised.listeners": f"PLAINTEXT://{address}"}) as cluster,
        pytest.raises(Interrupted, match=f"{address}.*advertised.listeners"),
    ):
        Admin(Connection(cluster.bootstrap_servers))


@pytest.mark.slow
def test_three_brokers_with_faults(topics, name, monkeypatch):
    """One test, as the cluster is slow to start."""
    offsets = {(f"{name}-in", 0): Committed(0, "kept")}
    with local_cluster(3) as cluster, Admin(Connection(cluster.bootstrap_servers)) as admin:
        create_topic(cluster.bootstrap_servers, f"{name}-in")
        admin.set_group_offsets(name, offsets)

        cluster.stop(2)
        admin.prepare(topics)
        _, replicas, settings = observed(cluster.bootstrap_servers, topics.journal)
        assert (replicas, settings["min.insync.replicas"]) == (3, "2")
        assert admin.group_offsets(name) == offsets
        for weak, replicas, words in (("two", 2, "2 of 3 brokers"), ("lax", 3, "min.insync.replicas=2`")):
            create_topic(
                cluster.bootstrap_servers, weak, config={"min.insync.replicas": "1"}, replicas=replicas
            )
            assert words in admin.replication_fault(topics, weak)
        assert admin.replication_fault(topics, topics.journal) is None

        cluster.kill(1)
        cluster.kill(3)
        with monkeypatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(session, "PATIENCE_SECONDS", 1)
            admin.group_offsets(name)

        cluster.start(1, 2, 3)
        monkeypatch.setattr(session, "PATIENCE_SECONDS", 60)
        assert admin.group_offsets(name) == offsets
