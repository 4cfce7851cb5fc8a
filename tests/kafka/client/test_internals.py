import random
from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.errors import KafkaTimeoutError

from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client import clients
from streamart.kafka.client.config import Connection
from streamart.kafka.client.internals import Coordinator
from streamart.log.interface import Committed
from tests.kafka.client.secured import secured_cluster
from tests.kafka.logs import Setup, copy_until
from tests.kafka.proxy import OFFSET_FETCH


def test_a_private_name_that_has_moved_is_named_at_start(setup, monkeypatch):
    setup.create()
    monkeypatch.delattr(ConsumerCoordinator, "fetch_committed_offsets")
    with pytest.raises(StreamartError, match=r"kafka-python \S+ has no .*fetch_committed_offsets"):
        setup.open()


def test_the_late_answer_to_an_offset_fetch_is_not_taken_for_a_newer_one(setup, proxy):
    setup.create()
    group, partition = setup.topics.group, TopicPartition(setup.input, 0)
    connection = Connection(proxy.servers)
    with Admin(connection) as admin, closing(clients.consumer(connection, group_id=group)) as consumer:
        coordinator = Coordinator(consumer)
        admin.set_group_offsets(group, {partition: Committed(1, "")})
        with proxy.holding(OFFSET_FETCH, responses=True) as hold:
            with pytest.raises(KafkaTimeoutError):
                coordinator.committed([partition], 1)
            assert hold.caught.is_set()
            admin.set_group_offsets(group, {partition: Committed(2, "")})
        assert coordinator.committed([partition], 10)[partition].offset == 2


@pytest.mark.slow
def test_batches_of_many_tls_records_pass_both_ways(tmp_path, name):
    values = [random.Random(seed).randbytes(seed * 9973) for seed in range(60)]
    with secured_cluster(tmp_path) as secured, closing(Setup(secured.open_servers, name)) as setup:
        setup.create()
        setup.send(values)
        tls = {"security_protocol": "SSL", "ssl_cafile": tmp_path / "authority.crt"}
        copy_until(setup.open(servers=secured.cluster.servers("TLS"), **tls), setup.output, 60)
        assert setup.results(60) == values
