import random
import time
from contextlib import ExitStack, closing
from threading import Timer

import pytest

from streamart.errors import StreamartError
from streamart.kafka.client.config import Connection
from streamart.kafka.model_topic import KafkaModelTopic
from streamart.log.interface import Trimmed
from streamart.store.snapshots import read_through
from tests.clients import create_topic, produce, wait_until
from tests.kafka.logs import numbered
from tests.kafka.proxy import FETCH

WAY_OUT = r"`streamart model restore FILE`.*`streamart model reset`"


@pytest.fixture
def open_topic(setup):
    setup.create()
    with ExitStack() as stack:
        yield lambda servers=setup.servers, **options: stack.enter_context(
            closing(KafkaModelTopic(Connection(servers, options), setup.input))
        )


def test_records_come_back_from_any_position(open_topic):
    model_topic = open_topic()
    values = [b"small", *(random.Random(seed).randbytes(model_topic.max_record_bytes) for seed in range(12))]
    assert model_topic.max_record_bytes > 1_000_000
    assert [model_topic.append(value) for value in values] == list(range(13))
    assert model_topic.bounds() == (0, 13)
    for position in (0, 12, 3, 3):
        assert list(read_through(model_topic, position, 13)) == list(enumerate(values))[position:]


def test_others_records_arrive_without_a_wait(open_topic):
    model_topic, other = open_topic(), open_topic()
    other.append(b"first")
    assert model_topic.read(0, 30) == [(0, b"first")]
    for value in numbered(3):
        other.append(value)
    time.sleep(0.3)
    assert model_topic.read(1, 0) == list(enumerate(numbered(3), 1))
    assert model_topic.read(4, 0) == []


def test_neither_a_seek_nor_bounds_wait_for_a_fetch_that_the_broker_sits_on(open_topic):
    model_topic = open_topic(fetch_max_wait_ms="9000")
    model_topic.append(b"first")
    assert model_topic.read(1, 0.3) == []
    assert model_topic.bounds() == (0, 1)
    assert model_topic.read(0, 3) == [(0, b"first")]


def test_every_offset_holds_a_record_whatever_others_write(setup, open_topic):
    produce(setup.servers, setup.input, [{"key": b"no value"}])
    stranger = setup.transactional_producer()
    stranger.begin_transaction()
    stranger.produce(setup.input, b"aborted")
    stranger.flush()
    stranger.abort_transaction()
    model_topic = open_topic()
    wait_until(lambda: model_topic.bounds() == (0, 3))
    found = list(read_through(model_topic, 0, 3))
    assert (found[:2], found[2][0]) == ([(0, b""), (1, b"aborted")], 2)


def test_a_model_topic_that_is_not_read_stops_fetching(open_topic, proxy):
    model_topic = open_topic(servers=proxy.servers, fetch_max_wait_ms="50")
    model_topic.append(b"first")
    assert proxy.requests[FETCH] == 0
    model_topic.read(0, 30)
    time.sleep(2.5)
    fetches = proxy.requests[FETCH]
    model_topic.append(b"second")
    time.sleep(0.3)
    assert proxy.requests[FETCH] == fetches
    assert model_topic.read(1, 30) == [(1, b"second")]


def test_a_long_wait_ends_when_a_record_arrives(open_topic):
    model_topic = open_topic()
    Timer(3, model_topic.append, [b"late"]).start()
    assert model_topic.read(0, 10) == [(0, b"late")]


def test_a_position_before_the_start_is_trimmed(open_topic):
    model_topic = open_topic()
    for value in numbered(5):
        model_topic.append(value)
    model_topic.trim(3)
    with pytest.raises(Trimmed):
        model_topic.read(2, 30)
    assert (model_topic.bounds(), model_topic.read(3, 30)) == ((3, 5), [(3, b"3"), (4, b"4")])


def test_a_model_topic_shorter_than_the_position_stops_the_worker(open_topic):
    with pytest.raises(StreamartError, match=f"ends at offset 0, but was read up to 7.*{WAY_OUT}"):
        open_topic().read(7, 30)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_model_topic_that_is_deleted_or_replaced_stops_the_worker(setup, open_topic, replaced):
    model_topic = open_topic()
    model_topic.read(model_topic.append(b"ours"), 30)
    setup.delete(setup.input)
    if replaced:
        create_topic(setup.servers, setup.input)
        produce(setup.servers, setup.input, numbered(5))
    with pytest.raises(StreamartError, match=f"was deleted.*{WAY_OUT}"):
        model_topic.read(1, 30)
    with pytest.raises(StreamartError, match="was deleted"):
        model_topic.append(b"more")
