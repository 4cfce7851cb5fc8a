import random
import time
from contextlib import ExitStack, closing
from threading import Timer

import pytest

from streamart.errors import StreamartError
from streamart.kafka.config import Connection
from streamart.kafka.tape import KafkaTape
from streamart.worker.log import Trimmed
from streamart.worker.snapshots import read_through
from tests.clients import create_topic, produce, wait_until
from tests.kafka.logs import numbered
from tests.kafka.proxy import FETCH

WAY_OUT = r"`streamart model restore FILE`.*`streamart model reset`"


@pytest.fixture
def open_tape(setup):
    setup.create()
    with ExitStack() as stack:
        yield lambda servers=setup.servers, **options: stack.enter_context(
            closing(KafkaTape(Connection(servers, options), setup.input))
        )


def test_records_come_back_from_any_position(open_tape):
    tape = open_tape()
    values = [b"small", *(random.Random(seed).randbytes(tape.max_record_bytes) for seed in range(12))]
    assert tape.max_record_bytes > 1_000_000
    assert [tape.append(value) for value in values] == list(range(13))
    assert tape.bounds() == (0, 13)
    for position in (0, 12, 3, 3):
        assert list(read_through(tape, position, 13)) == list(enumerate(values))[position:]


def test_others_records_arrive_without_a_wait(open_tape):
    tape, other = open_tape(), open_tape()
    other.append(b"first")
    assert tape.read(0, 30) == [(0, b"first")]
    for value in numbered(3):
        other.append(value)
    time.sleep(0.3)
    assert tape.read(1, 0) == list(enumerate(numbered(3), 1))
    assert tape.read(4, 0) == []


def test_neither_a_seek_nor_bounds_wait_for_a_fetch_that_the_broker_sits_on(open_tape):
    tape = open_tape(fetch_max_wait_ms="9000")
    tape.append(b"first")
    assert tape.read(1, 0.3) == []
    assert tape.bounds() == (0, 1)
    assert tape.read(0, 3) == [(0, b"first")]


def test_every_offset_holds_a_record_whatever_others_write(setup, open_tape):
    produce(setup.servers, setup.input, [{"key": b"no value"}])
    stranger = setup.transactional_producer()
    stranger.begin_transaction()
    stranger.produce(setup.input, b"aborted")
    stranger.flush()
    stranger.abort_transaction()
    tape = open_tape()
    wait_until(lambda: tape.bounds() == (0, 3))
    found = list(read_through(tape, 0, 3))
    assert (found[:2], found[2][0]) == ([(0, b""), (1, b"aborted")], 2)


def test_a_tape_that_is_not_read_stops_fetching(open_tape, proxy):
    tape = open_tape(servers=proxy.servers, fetch_max_wait_ms="50")
    tape.append(b"first")
    assert proxy.requests[FETCH] == 0
    tape.read(0, 30)
    time.sleep(2.5)
    fetches = proxy.requests[FETCH]
    tape.append(b"second")
    time.sleep(0.3)
    assert proxy.requests[FETCH] == fetches
    assert tape.read(1, 30) == [(1, b"second")]


def test_a_long_wait_ends_when_a_record_arrives(open_tape):
    tape = open_tape()
    Timer(3, tape.append, [b"late"]).start()
    assert tape.read(0, 10) == [(0, b"late")]


def test_a_position_before_the_start_is_trimmed(open_tape):
    tape = open_tape()
    for value in numbered(5):
        tape.append(value)
    tape.trim(3)
    with pytest.raises(Trimmed):
        tape.read(2, 30)
    assert (tape.bounds(), tape.read(3, 30)) == ((3, 5), [(3, b"3"), (4, b"4")])


def test_a_tape_shorter_than_the_position_stops_the_worker(open_tape):
    with pytest.raises(StreamartError, match=f"ends at offset 0, but was read up to 7.*{WAY_OUT}"):
        open_tape().read(7, 30)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_tape_that_is_deleted_or_replaced_stops_the_worker(setup, open_tape, replaced):
    tape = open_tape()
    tape.read(tape.append(b"ours"), 30)
    setup.delete(setup.input)
    if replaced:
        create_topic(setup.servers, setup.input)
        produce(setup.servers, setup.input, numbered(5))
    with pytest.raises(StreamartError, match=f"was deleted.*{WAY_OUT}"):
        tape.read(1, 30)
    with pytest.raises(StreamartError, match="was deleted"):
        tape.append(b"more")
