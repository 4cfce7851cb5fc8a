"""Each way in which kafka-python's transactions lose or double records, on a real broker."""

import time
from contextlib import closing
from os import urandom

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.client.clients import admin_client
from streamart.kafka.client.config import Connection
from streamart.log.interface import Send
from streamart.records.columns import Records, Spans
from tests.clients import admin, create_topic, wait_until
from tests.kafka.logs import copy_of, copy_until, next_records, numbered, offsets, poll_until, read, shares
from tests.kafka.proxy import END_TXN, PRODUCE, TXN_OFFSET_COMMIT

IMPATIENT = {"request_timeout_ms": 1000, "delivery_timeout_ms": 1001}


def five_polled(setup, proxy, **options):
    setup.create()
    setup.send(numbered(5))
    log = setup.open(servers=proxy.servers, **options)
    return log, copy_of(next_records(log), setup.output)


def start_after_rewind(log):
    log.rewind()
    [committed] = poll_until(log, lambda poll: poll.gained).gained.values()
    return committed.offset


def test_offsets_are_not_committed_without_a_batch_that_expired(setup, proxy):
    log, transaction = five_polled(setup, proxy, **IMPATIENT)
    with proxy.holding(PRODUCE, lose=True), pytest.raises(Interrupted):
        log.commit(transaction).result()
    assert proxy.requests[TXN_OFFSET_COMMIT] == 0
    copy_until(log, setup.output, 5)
    assert setup.results(5) == numbered(5)


def test_the_largest_record_allowed_fits_and_a_larger_one_commits_nothing(setup):
    setup.create()
    create_topic(setup.servers, setup.output, config={"max.message.bytes": "20000"})
    setup.send(numbered(5))
    log = setup.open()
    transaction, largest = (
        copy_of(next_records(log), setup.output),
        urandom(log.max_record_bytes(setup.output)),
    )
    transaction.sends.append(Send(setup.output, 0, Records.of(Spans.of([urandom(20_000)]))))
    with pytest.raises(StreamartError, match=r"max\.message\.bytes"):
        log.commit(transaction).result()
    transaction = copy_of(next_records(log), setup.output)
    transaction.sends.append(Send(setup.output, 0, Records.of(Spans.of([largest]))))
    log.commit(transaction).result()
    assert setup.results(6) == [*numbered(5), largest]


def test_a_batch_over_a_limit_that_was_lowered_meanwhile_is_an_error_and_not_half_written(setup, proxy):
    log, transaction = five_polled(setup, proxy)
    client, limit = (
        admin(setup.servers),
        ConfigEntry("max.message.bytes", "90", incremental_operation=AlterConfigOpType.SET),
    )
    [altered] = client.incremental_alter_configs(
        [ConfigResource("topic", setup.output, incremental_configs=[limit])]
    ).values()
    altered.result(30)
    time.sleep(0.5)
    with pytest.raises(StreamartError, match=r"max\.message\.bytes"):
        log.commit(transaction).result()
    assert offsets(log) == {}


@pytest.mark.parametrize("api_key", [PRODUCE, TXN_OFFSET_COMMIT, END_TXN], ids=["produce", "offsets", "end"])
def test_a_request_that_arrives_after_its_commit_was_given_up_has_no_effect(setup, proxy, api_key):
    # The broker would keep the transaction open for longer than this test takes.
    log, transaction = five_polled(setup, proxy, transaction_timeout_ms=60_000, **IMPATIENT)
    with proxy.holding(api_key):
        with pytest.raises(Interrupted):
            log.commit(transaction).result(10)
        assert start_after_rewind(log) == 0
    time.sleep(0.2)
    assert offsets(log) == {}
    log.rewind()
    copy_until(log, setup.output, 5)
    assert setup.results(5) == numbered(5)


def test_a_commit_that_timed_out_but_took_effect_is_not_repeated(setup, proxy):
    log, transaction = five_polled(setup, proxy, transaction_timeout_ms=1500)
    with proxy.holding(END_TXN, responses=True), pytest.raises(Interrupted):
        log.commit(transaction).result(10)
    assert start_after_rewind(log) == 5
    assert setup.results(5) == numbered(5)


def test_offsets_are_read_only_after_our_own_commit_has_ended(setup, proxy):
    log, transaction = five_polled(setup, proxy)
    with proxy.holding(TXN_OFFSET_COMMIT) as hold:
        commit = log.commit(transaction)
        wait_until(hold.caught.is_set)
        log.rewind()
        assert not log.poll(1).gained
    commit.result()
    assert [each.offset for each in poll_until(log, lambda poll: poll.gained).gained.values()] == [5]


def test_no_commit_passes_over_the_records_of_one_that_failed(setup, proxy):
    log, first = five_polled(setup, proxy, transaction_timeout_ms=1000)
    setup.send(numbered(5, start=5))
    second = copy_of(next_records(log), setup.output)
    with proxy.holding(PRODUCE), pytest.raises(Interrupted):
        log.commit(first).result()
    with pytest.raises(Interrupted, match="revoked or rewound"):
        log.commit(second).result()
    copy_until(log, setup.output, 10)
    assert setup.results(10) == numbered(10)


def test_the_offsets_of_a_refused_commit_do_not_ride_on_the_next(setup, proxy):
    setup.create(partitions=2)
    log = setup.open(servers=proxy.servers, transaction_timeout_ms=30_000)
    for partition in range(2):
        setup.send(numbered(5), partition)
    read(log, 10)
    log.rewind()
    transaction = copy_of(poll_until(log, lambda poll: len(poll.runs) == 2), setup.output)
    with proxy.holding(TXN_OFFSET_COMMIT) as hold:
        commit = log.commit(transaction)
        wait_until(hold.caught.is_set)
        [[kept], _] = shares([log, setup.open()], 2)
    with pytest.raises(Interrupted):
        commit.result()
    copy_until(log, setup.output, 5)
    assert wait_until(lambda: offsets(log)) == {kept: 5}


def test_transactional_ids_differ_and_start_with_the_group(setup):
    setup.create(partitions=2)
    logs = [setup.open(), setup.open()]
    shares(logs, 2)
    for partition in range(2):
        setup.send([b"x"], partition)
    for log in logs:
        copy_until(log, setup.output, 1)
    with closing(admin_client(Connection(setup.servers))) as client:
        ids = [each.transactional_id for listed in client.list_transactions().values() for each in listed]
    assert len({each for each in ids if each.startswith(f"{setup.topics.group}-")}) == 2
