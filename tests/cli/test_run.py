"""`streamart run` and the commands around it, as processes on a real broker."""

import json
import signal
import time

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from streamart.kafka.admin.admin import Admin
from streamart.kafka.admin.layout import FUTURE_LIMIT
from streamart.kafka.client.config import Connection
from tests.cli.groups import A, B, C
from tests.clients import admin, create_topic, produce, read_committed, wait_until
from tests.processes import streamart
from tests.reference import stable_ids
from tests.worker.rig import as_events, noisy


def test_a_kill_and_an_empty_disk_change_nothing(group):
    X, _ = noisy(30_000, 200, noise=3)
    now = int(time.time() * 1000)
    records = [
        {
            "value": value,
            "key": b"%d" % n,
            "headers": [("n", b"%d" % n)],
            "timestamp": now - n * 7,
        }
        for n, value in enumerate(as_events(X))
    ]
    first = group.worker("--width", 256).ready()
    group.send(records[:2000])
    group.assignments(2000)
    group.send(records[2000:20_000])
    first.kill()
    group.send(records[20_000:])
    second = group.worker("--width", 256)

    messages = read_committed(group.servers, f"{group.name}-out", len(X))
    assert second.terminate() == 0
    assignments = group.assignments(len(X))
    assert [each["offset"] for each in assignments] == list(range(len(X)))
    assert [each["category"] for each in assignments] == list(expected := stable_ids(X, 0.8))
    assert [each["category"] for each in assignments if each["novel"]] == sorted(set(expected))
    passed_through = [(each.key(), each.headers(), each.timestamp()[1]) for each in messages]
    assert passed_through == [(each["key"], each["headers"], each["timestamp"]) for each in records]
    assert list(second.folder.glob("*.checkpoint"))


def test_a_worker_outlives_its_broker_and_ends_on_sigterm_without_one(group, kafka):
    events = as_events(noisy(20_000, 50)[0])
    worker = group.worker().ready()
    group.send(events[:10_000])
    kafka.kill(1)
    kafka.start(1)
    group.send(events[10_000:])
    assert [each["offset"] for each in group.assignments(len(events))] == list(range(len(events)))
    group.send(events[:1000])
    kafka.kill(1)
    try:
        assert worker.terminate() == 0
    finally:
        kafka.start(1)


def test_more_workers_than_partitions_several_topics_and_partitions_added_later(group):
    other = f"{group.name}-more"
    create_topic(group.servers, other)
    workers = [group.worker("--input-topic", f"{group.input},{other}") for _ in range(3)]
    for worker in workers:
        worker.ready()
    group.send([A, B])
    produce(group.servers, other, [B, A])
    group.assignments(4)
    client = admin(group.servers)
    client.create_partitions([NewPartitions(group.input, 2)])[group.input].result(30)
    group.send([{"value": value, "partition": 1} for value in (A, B, C)])
    assignments = group.assignments(7)
    assert sorted(each["category"] for each in assignments) == [0, 0, 0, 1, 1, 1, 2]
    assert sum(each["novel"] for each in assignments) == 3
    wait_until(lambda: [worker.metric("streamart_assigned_partitions") for worker in workers] == [1, 1, 1])


def test_edits_reach_a_running_worker_and_survive_it(group):
    worker = group.worker().ready()
    group.send([A, B, B])
    group.assignments(3)
    group.command("categories", "name", 0, "disk")
    assert "Nothing was changed" in group.command("categories", "merge", 1, "--into", "disk", status=1).stderr
    group.command("categories", "merge", 1, "--into", "disk", stdin="y\n")
    time.sleep(1)
    group.send([B])
    assert [(each["category"], each["name"]) for each in group.assignments(4)[3:]] == [(0, "disk")]
    assert worker.terminate() == 0
    assert group.work_through([B], 5)[-1] == 0
    listed = json.loads(group.command("categories", "list", "--json").stdout)["categories"]
    assert [(each["id"], each["count"], each["merged_into"]) for each in listed] == [(0, 3, None), (1, 2, 0)]
    events = [
        json.loads(each.value())["event"]
        for each in read_committed(group.servers, f"{group.name}-categories")
    ]
    assert events == ["created", "created", "named", "merged"]


def test_a_fitted_model_seeds_a_group(group, tmp_path):
    streamart("fit", "-", "-o", tmp_path / "model", "--vigilance", 0.7, stdin=b"\n".join([A, B]).decode())
    assert group.work_through([B, C], 2, "--model", tmp_path / "model", "--frozen") == [1, None]
    assert group.work_through([C], 3, "--model", tmp_path / "model")[-1] == 2


def test_a_lost_journal_is_restored_from_an_older_backup_without_reusing_an_id(group, tmp_path):
    group.work_through([A], 1)
    group.command("model", "backup", tmp_path / "backup")
    assert group.work_through([B], 2) == [0, 1]
    group.delete(f"{group.name}-journal")
    assert "streamart model restore" in group.refusal()
    group.command("model", "restore", tmp_path / "backup", "--yes")
    assert group.work_through([A, C], 4) == [0, 1, 0, 2]


def test_a_model_from_elsewhere_gets_ids_that_the_group_has_not_used(group, tmp_path):
    group.work_through([A, B], 2)
    streamart("categorize", "--save", tmp_path / "other", stdin=C.decode())
    streamart("categories", "name", 0, "third", "--model", tmp_path / "other")
    assert "raised by 2" in group.command("model", "restore", tmp_path / "other", "--yes").stderr
    assert group.work_through([C, A], 4) == [0, 1, 2, 3]
    (config := tmp_path / "worker.toml").write_text(f'model = "{tmp_path / "other"}"')
    assert (
        json.loads(group.command("categories", "show", "third", "--json", "--config", config).stdout)["id"]
        == 2
    )


def test_other_settings_need_a_reset(group):
    group.work_through([A], 1)
    assert "--vigilance is 0.5 here but 0.8" in group.refusal("--vigilance", 0.5, status=2)
    group.command("model", "reset", "--yes")
    assert group.work_through([A], 2, "--vigilance", 0.5) == [0, 1]


def test_input_that_aged_out_stops_the_worker_until_the_offsets_are_repaired(group):
    group.work_through([A], 1)
    group.send([B, B])
    client = admin(group.servers)
    for future in client.delete_records([TopicPartition(group.input, 0, 2)]).values():
        future.result(30)
    assert "streamart offsets repair" in group.refusal()
    assert "1 record aged out" in group.command("offsets", "repair", "--yes").stderr
    group.work_through([], 2)
    assert [each["offset"] for each in group.assignments(2)] == [0, 2]


def test_an_input_topic_made_anew_stops_the_worker_and_is_then_read_from_its_start(group):
    worker = group.worker().ready()
    group.send([A, A])
    group.assignments(2)
    group.delete(group.input)
    create_topic(group.servers, group.input)
    group.send([B, B, B])
    assert worker.wait(60) == 1
    assert "streamart offsets repair" in worker.log[-1]
    assert "was made anew" in group.refusal()
    group.command("offsets", "repair", "--yes")
    assert group.work_through([], 5) == [0, 0, 1, 1, 1]


def test_a_wrong_format_is_named_and_nothing_is_committed(group):
    group.send([b"user 7 logged in"] * 1200)
    assert "--format" in group.refusal(status=2)
    assert read_committed(group.servers, f"{group.name}-dead-letters") == []
    assert group.work_through([], 1200, "--format", "text") == [0] * 1200


def test_results_take_any_timestamp_of_their_input_and_last_as_long(group):
    topic, in_a_year = f"{group.name}-archive", int(time.time() + 365 * 86_400) * 1000
    with Admin(Connection(group.servers)) as cluster:
        limit = {FUTURE_LIMIT: str(2**62)} if FUTURE_LIMIT in cluster.configs(group.input) else {}
    create_topic(group.servers, topic, config={"retention.ms": "-1", **limit})
    produce(group.servers, topic, [{"value": A, "timestamp": in_a_year}])
    group.worker("--input-topic", topic).ready()
    assert read_committed(group.servers, f"{group.name}-out", 1)[0].timestamp()[1] == in_a_year
    with Admin(Connection(group.servers)) as cluster:
        assert cluster.configs(f"{group.name}-out")["retention.ms"] == "-1"


def test_a_missing_topic_is_one_sentence(group):
    assert "nowhere does not exist" in group.refusal("--input-topic", "nowhere")


def test_a_restore_keeps_the_topics_and_a_worker_that_slept_through_it_stops(group, tmp_path):
    group.work_through([A], 1)
    group.command("model", "backup", tmp_path / "backup")
    sleeper = group.worker("-X", "session_timeout_ms=2000").ready()
    group.send([B])
    group.assignments(2)
    with Admin(Connection(group.servers)) as cluster:
        ids = cluster.topic_ids([f"{group.name}-journal", f"{group.name}-snapshots"])
        sleeper.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: not cluster.group_members(group.name))
        group.command("model", "restore", tmp_path / "backup", "--yes")
        assert cluster.topic_ids(ids) == ids
    sleeper.process.send_signal(signal.SIGCONT)
    assert sleeper.wait(60) == 1
    assert group.work_through([A, B], 4) == [0, 1, 0, 2]


def test_changing_the_input_topics_publishes_each_category_event_once(group):
    earlier = f"{group.name}-a"
    create_topic(group.servers, earlier)
    old = group.worker().ready()
    group.send([A])
    group.category_events(1)
    new = group.worker("--input-topic", f"{earlier},{group.input}", "-X", "session_timeout_ms=2000").ready()
    wait_until(
        lambda: (
            old.metric("streamart_assigned_partitions") == new.metric("streamart_assigned_partitions") == 1
        )
    )
    for bit in range(10, 30):
        produce(group.servers, [earlier, group.input][bit % 2], [json.dumps({"indices": [bit]}).encode()])
    group.category_events(21)
    # Killed before it can tell the journal what it has published, and followed by the old primary.
    new.kill()
    group.send([B])
    assert group.category_events(22) == [("created", category) for category in range(22)]
    assert old.terminate() == 0
    assert len(group.category_events()) == 22


def test_a_restore_and_a_reset_publish_what_became_of_each_id(group, tmp_path):
    group.work_through([A, B], 2)
    group.command("categories", "name", 0, "first")
    group.command("model", "backup", tmp_path / "backup")
    group.command("categories", "retire", 1, "--yes")
    group.command("categories", "mute", 0)
    group.work_through([C], 3)
    group.command("categories", "pin", 2)  # which no worker has published yet
    group.command("model", "restore", tmp_path / "backup", "--yes")
    assert group.work_through([B], 4)[-1] == 1
    assert group.category_events(10)[6:] == [("pinned", 2), ("retired", 2), ("restored", 1), ("unmuted", 0)]
    for _ in range(2):
        group.command("model", "reset", "--yes")
    assert group.work_through([A], 5, "--vigilance", 0.5)[-1] == 3
    assert group.category_events(13)[10:] == [("retired", 0), ("retired", 1), ("created", 3)]
