import json

import pytest

from streamart.cli.main import main
from streamart.kafka.admin import session
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.config import Connection
from tests.clients import admin, create_topic, deaf_server, local_cluster, produce, read_committed
from tests.processes import WorkerProcess

EVENT = json.dumps({"indices": [1, 2]}).encode()


@pytest.fixture
def servers(kafka):
    return kafka.bootstrap_servers


@pytest.fixture
def check(servers, name, capsys):
    """Gives the lines that are not `ok`."""

    def run(*args, status=0):
        where = ["--bootstrap-servers", servers, "--group-id", name, "--input-topic", f"{name}-in"]
        ended = main(["check", *where, "--output-topic", f"{name}-out", *args])
        printed = "".join(capsys.readouterr())
        assert ended == status, printed
        return "\n".join(line for line in printed.splitlines() if not line.startswith("ok"))

    return run


def state(servers, name):
    client = admin(servers)
    topics = [topic for topic in client.list_topics(timeout=30).topics if topic.startswith(name)]
    groups = [group.group_id for group in client.list_consumer_groups().result(30).valid]
    with Admin(Connection(servers)) as ours:
        return (
            {topic: ours.partition_bounds(topic) for topic in topics},
            name in groups,
            ours.group_offsets(name),
        )


def test_a_new_group_is_ready_and_nothing_is_created(servers, name, check):
    create_topic(servers, f"{name}-in", 2)
    assert "no committed record" in check()
    produce(servers, f"{name}-in", [EVENT] * 10)
    before = state(servers, name)
    assert check() == "Ready to run."
    assert state(servers, name) == before


def test_all_faults_are_listed_at_once(servers, name, check):
    create_topic(servers, f"{name}-journal")
    report = check(status=1)
    assert f"The input topic {name}-in does not exist" in report
    assert "--add-config retention.ms=-1" in report
    assert report.endswith("2 things to fix.")


def test_a_few_bad_records_are_a_note_and_many_a_fault(servers, name, check):
    create_topic(servers, f"{name}-in")
    produce(servers, f"{name}-in", [EVENT, EVENT, b"disk \x1b[2J full"])
    assert "1 of 3 recent records would be dead letters" in check()
    report = check("--width", "2", status=1)
    assert "3 of 3" in report and "--width 2" in report
    assert check("--format", "text") == "Ready to run."


def test_an_output_topic_that_may_refuse_records_is_noted(servers, name, check):
    create_topic(servers, f"{name}-in", config={"max.message.bytes": "3000000"})
    create_topic(servers, f"{name}-out")
    create_topic(servers, f"{name}-dead-letters", config={"cleanup.policy": "compact"})
    report = check()
    assert "would need max.message.bytes=30" in report and "It is compacted" in report


def test_settings_and_offsets_are_held_against_the_groups_model(servers, name, check, tmp_path):
    topic = f"{name}-in"
    create_topic(servers, topic)
    produce(servers, topic, [EVENT])
    with WorkerProcess(servers, name, tmp_path) as worker:
        worker.ready()
        read_committed(servers, f"{name}-out", 1)
        assert check() == "Ready to run."
        assert worker.terminate() == 0

    before = state(servers, name)
    assert "--vigilance is 0.5 here but 0.8 in the model" in check("--vigilance", "0.5", status=1)
    assert state(servers, name) == before

    produce(servers, topic, [EVENT] * 3)
    with Admin(Connection(servers)) as ours:
        ours.trim(topic, 3)
        assert "the group is at 1; stop the workers and run `streamart offsets repair`" in check(status=1)
        # Kafka drops a deleted topic's offsets, but a worker that was still running commits them again.
        offsets = ours.group_offsets(name)
        ours.delete_topics([topic, f"{name}-journal"])
        create_topic(servers, topic)
        ours.set_group_offsets(name, offsets)
    report = check(status=1)
    assert "was made anew" in report and "streamart model restore" in report


def test_no_broker_and_bad_options(check, monkeypatch):
    monkeypatch.setattr(session, "PATIENCE_SECONDS", 0.5)
    with deaf_server() as address:
        assert f"No Kafka broker answers at {address}" in check("--bootstrap-servers", address, status=1)
    assert "acks cannot be set" in check("-X", "acks=1", status=2)


def test_a_lone_broker_that_cannot_host_transactions(check, name, monkeypatch):
    with local_cluster(settings={"transaction.state.log.replication.factor": 3}) as cluster:
        create_topic(cluster.bootstrap_servers, f"{name}-in")
        monkeypatch.setattr(session, "PATIENCE_SECONDS", 3)
        report = check("--bootstrap-servers", cluster.bootstrap_servers, status=1)
    assert "transaction.state.log.replication.factor must not be above" in report
