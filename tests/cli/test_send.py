import json
from collections import Counter

import numpy as np
import pytest

from streamart.cli.main import main
from streamart.errors import StreamartError
from streamart.kafka.client.config import Connection
from streamart.kafka.producer.sender import Sender
from streamart.records.columns import Records, Spans
from tests.clients import create_topic, local_cluster, read_committed
from tests.processes import streamart


@pytest.fixture
def send(kafka, name, tmp_path, capsys):
    """Gives what the command printed, and what the topic then holds."""

    def run(text, *args, status=0):
        (tmp_path / "events").write_text(text)
        where = ["--bootstrap-servers", kafka.bootstrap_servers, "--input-topic", name, "--partitions", "1"]
        ended = main(["send", str(tmp_path / "events"), *where, *args])
        printed = "".join(capsys.readouterr())
        assert ended == status, printed
        return printed, read_committed(kafka.bootstrap_servers, name)

    return run


def test_every_line_arrives_once_and_in_order_within_its_partition(send):
    lines = [json.dumps({"id": number, "indices": [number % 1000]}) for number in range(90_000)]
    printed, messages = send("\n".join(lines), "--partitions", "3")
    assert printed.startswith("Sent 90,000 records")
    for partition in range(3):
        assert [each.value().decode() for each in messages if each.partition() == partition] == lines[
            partition::3
        ]
    assert min(each.timestamp()[1] for each in messages) > 10**12


def test_standard_input(kafka, name):
    where = ["--bootstrap-servers", kafka.bootstrap_servers, "--input-topic", name]
    done = streamart("send", "-", *where, stdin="0110\r\n\r\n1001\r\n")
    assert "workers need --width 4" in done.stdout
    assert sorted(each.value() for each in read_committed(kafka.bootstrap_servers, name)) == [
        b"0110",
        b"1001",
    ]


def test_bad_lines_are_reported_and_the_others_sent(kafka, name, send):
    create_topic(kafka.bootstrap_servers, name, config={"max.message.bytes": "2000"})
    large = json.dumps({"indices": [1] * 1000})
    printed, messages = send(f"011\n\nnonsense\n{large}\n0111\n110\n", status=1)
    assert [each.value() for each in messages] == [b"011", b"110"]
    assert all(f"line {number}:" in printed for number in (3, 4, 5))
    assert "max.message.bytes" in printed and "Sent 2 records" in printed


def test_a_file_of_only_bad_lines_sends_nothing(send):
    printed, messages = send("disk full\n", status=1)
    assert not messages and "Sent 0 records" in printed


def test_packed_values_carry_their_id_and_label_in_headers(send):
    events = [
        {"id": "a", "indices": [0, 9], "label": 1},
        {"id": 'q"é\n', "indices": [1], "label": False},
        {"id": 7, "indices": []},
        {"indices": [11]},
    ]
    _, messages = send("\n".join(map(json.dumps, events)), "--format", "packed", "--width", "12")
    assert [each.value() for each in messages] == [
        np.packbits(np.isin(np.arange(12), event["indices"])).tobytes() for event in events
    ]
    assert [dict(each.headers() or []) for each in messages] == [
        {"id": b"a", "label": b"1"},
        {"id": 'q"é\n'.encode(), "label": b"0"},
        {"id": b"7"},
        {},
    ]


def test_packed_labels_keep_their_meaning_under_positive(send):
    text = '{"bits": "01", "label": "spam"}\n{"bits": "01", "label": "ham"}'
    _, messages = send(text, "--format", "packed", "--positive", "spam")
    assert [dict(each.headers())["label"] for each in messages] == [b"spam", b"0"]


def test_csv_rows_go_as_json(send):
    _, messages = send("\ufeffhost;state\r\nweb;up\r\ndb;down\r\n", "--format", "csv")
    assert [json.loads(each.value()) for each in messages] == [
        {"host": "web", "state": "up"},
        {"host": "db", "state": "down"},
    ]


def test_records_that_the_broker_refuses_are_not_reported_as_sent(kafka, name, send):
    create_topic(kafka.bootstrap_servers, name, config={"cleanup.policy": "compact"})
    printed, messages = send("011\n110\n", status=1)
    assert not messages and "Only 0 of the first 2 records were acknowledged" in printed
    assert "Sent 2" not in printed


def numbered(start):
    return Records.of(Spans.of([b"%d" % number for number in range(start, start + 1000)]))


@pytest.mark.slow
def test_a_restart_loses_and_doubles_nothing_and_a_dead_broker_is_an_error(name):
    with local_cluster() as cluster:
        servers = cluster.bootstrap_servers
        hasty = Connection(servers, {"delivery_timeout_ms": "1500", "request_timeout_ms": "1000"})
        with Sender(Connection(servers), name, 2) as patient, Sender(hasty, f"{name}-b", 1) as impatient:
            for sender in (patient, impatient):
                sender.send(numbered(0))
                sender.flush()
            cluster.stop(1)
            patient.send(numbered(1000))
            with pytest.raises(StreamartError, match="Only 1,000 of the first 2,000"):
                impatient.send(numbered(1000))
                impatient.flush()
            cluster.start(1)
            patient.flush()
        assert patient.acknowledged == 2000
        assert Counter(int(each.value()) for each in read_committed(servers, name)) == Counter(range(2000))
