import threading
from contextlib import closing

import pytest

from streamart.errors import Interrupted, SettingsError
from streamart.kafka.client import clients
from streamart.kafka.client.config import Connection
from tests.clients import deaf_server


def test_each_client_gets_the_options_that_it_knows_over_ours(kafka):
    options = {
        "session.timeout.ms": "7000",
        "linger.ms": "3",
        "group.instance.id": "one",
        "client.id": "mine",
    }
    connection = Connection(kafka.bootstrap_servers, options)
    with (
        closing(clients.consumer(connection, group_id="g", session_timeout_ms=9000)) as member,
        closing(clients.consumer(connection)) as loner,
        closing(clients.producer(connection)) as producer,
        closing(clients.admin_client(connection)) as admin,
    ):
        assert (member.config["session_timeout_ms"], member.config["group_instance_id"]) == (7000, "one")
        assert (loner.config["group_instance_id"], loner.config["isolation_level"]) == (
            None,
            "read_committed",
        )
        assert (producer.config["linger_ms"], admin.config["client_id"]) == (3, "mine")


def test_options_that_contradict_each_other_are_a_settings_error(kafka):
    with pytest.raises(SettingsError, match="request_timeout_ms"):
        clients.consumer(Connection(kafka.bootstrap_servers, {"request_timeout_ms": "1"}))


@pytest.mark.parametrize("connect", [clients.consumer, clients.producer, clients.admin_client])
def test_a_failed_start_may_heal_and_leaves_no_thread(connect):
    before = set(threading.enumerate())
    with deaf_server() as address, pytest.raises(Interrupted, match=f"No Kafka broker answers at {address}"):
        connect(Connection(address), bootstrap_timeout_ms=100)
    assert set(threading.enumerate()) <= before
