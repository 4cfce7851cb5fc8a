"""Workers that join, leave, stall, are evicted and die."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.config import Connection
from streamart.kafka.consumer import group
from streamart.log.interface import Committed, Transaction
from tests.clients import create_topic, wait_until
from tests.kafka.logs import copy_of, copy_until, next_records, numbered, offsets, poll_until, polls, shares
from tests.kafka.proxy import END_TXN, HEARTBEAT, JOIN_GROUP

EVICTABLE = {"session_timeout_ms": 2000}


def members(setup):
    with Admin(Connection(setup.servers)) as client:
        return client.group_members(setup.topics.group)


def test_a_newcomer_takes_its_share_and_the_rest_is_not_disturbed(setup):
    setup.create(partitions=4)
    first = setup.open()
    before = poll_until(first, lambda poll: poll.gained)
    second = setup.open()
    moved = poll_until(second, lambda poll: poll.gained).owned  # while the first does not poll
    after = first.poll(0)
    assert (len(moved), after.owned, after.gained) == (2, before.owned - moved, {})
    first.commit(Transaction(before.membership, [], dict.fromkeys(after.owned, Committed(0, "")))).result()
    with pytest.raises(Interrupted, match="revoked"):
        first.commit(Transaction(before.membership, [], dict.fromkeys(moved, Committed(0, "")))).result()


def test_what_was_fetched_for_a_revoked_partition_never_comes_out(setup):
    setup.create(partitions=2)
    first = setup.open()
    poll_until(first, lambda poll: poll.gained)
    for partition in range(2):
        setup.send(numbered(5), partition)
    second = setup.open()
    [moved] = next_records(second).owned
    poll = next_records(first)
    assert [run.partition for run in poll.runs] == list(poll.lag) == list(poll.owned - {moved})


def test_more_workers_than_partitions_settle_in_a_few_rounds_and_a_spare_takes_over(setup, proxy):
    setup.create(partitions=2)
    logs = [setup.open(servers=proxy.servers) for _ in range(3)]
    owned = shares(logs, 2)
    wait_until(lambda: members(setup) == 3)
    assert proxy.requests[JOIN_GROUP] <= 3 * 5
    logs.pop(owned.index([0])).close()
    began = time.monotonic()
    shares(logs, 2)
    assert time.monotonic() - began < 8, "it must leave the group, not time out"


@pytest.mark.parametrize("knows", [False, True], ids=["unaware", "while it waits to join again"])
def test_an_evicted_worker_commits_nothing(setup, proxy, knows):
    setup.create()
    setup.send(numbered(5))
    zombie = setup.open(servers=proxy.servers, **EVICTABLE)
    transaction = copy_of(next_records(zombie), setup.output)
    with proxy.holding(JOIN_GROUP) as join:
        with proxy.holding(HEARTBEAT):
            copy_until(setup.open(), setup.output, 5)
            commit = None if knows else zombie.commit(transaction).exception()
        wait_until(join.caught.is_set)
        assert isinstance(commit or zombie.commit(transaction).exception(), Interrupted)
    assert setup.results(5) == numbered(5)


def test_a_partition_that_comes_back_after_an_eviction_is_read_from_its_new_offset(setup, proxy):
    setup.create()
    setup.send(numbered(5))
    zombie = setup.open(servers=proxy.servers, **EVICTABLE)
    transaction = copy_of(next_records(zombie), setup.output)
    with proxy.holding(HEARTBEAT), closing(setup.open()) as other:
        copy_until(other, setup.output, 5)
    assert list(poll_until(zombie, lambda poll: poll.gained).gained.values()) == [Committed(5, "")]
    with pytest.raises(Interrupted):
        zombie.commit(transaction).result()


def test_no_partition_is_orphaned_by_an_evicted_workers_old_claims(setup, proxy):
    setup.create(partitions=4)
    evicted = setup.open(servers=proxy.servers, **EVICTABLE)
    shares([evicted], 4)
    other = setup.open()
    # A static member does not leave. The group waits for it, and so takes in the other two together.
    with proxy.holding(HEARTBEAT), closing(setup.open("static", session_timeout_ms=3000)) as interim:
        shares([interim], 4)
    assert list(map(len, shares([evicted, other], 4))) == [2, 2]


def test_a_new_owner_waits_for_the_old_ones_open_transaction(setup, proxy):
    setup.create()
    setup.send(numbered(5))
    old = setup.open(servers=proxy.servers, transaction_timeout_ms=30_000, **EVICTABLE)
    transaction, new = copy_of(next_records(old), setup.output), setup.open()
    with proxy.holding(HEARTBEAT, lose=True), proxy.holding(JOIN_GROUP):
        with proxy.holding(END_TXN) as hold:
            commit = old.commit(transaction)
            wait_until(hold.caught.is_set)
            assert not poll_until(new, lambda poll: poll.owned).gained
            assert not new.poll(1).gained
        commit.result()
        assert list(poll_until(new, lambda poll: poll.gained).gained.values()) == [Committed(5, "")]


def test_workers_with_different_topics_can_share_a_group_during_a_rollout(setup):
    setup.create(partitions=2)
    old = setup.open()
    shares([old], 2)
    create_topic(setup.servers, f"{setup.input}-2")
    setup.topics = replace(setup.topics, inputs=(setup.input, f"{setup.input}-2"))
    poll_until(setup.open(), lambda poll: len(poll.owned) > 0)
    time.sleep(4.5)  # longer than a topic may be missing
    assert {each.topic for each in old.poll(0).owned} == {setup.input}


def test_a_stall_of_several_sessions_costs_nothing(setup):
    setup.create()
    setup.send(numbered(5))
    log = setup.open(session_timeout_ms=1500, max_poll_interval_ms=1500, transaction_timeout_ms=1500)
    transaction = copy_of(next_records(log), setup.output)
    time.sleep(4)
    log.commit(transaction).result()
    assert (wait_until(lambda: offsets(log)), log.poll(0).gained) == ({0: 5}, {})


def test_a_worker_that_is_stuck_for_good_loses_its_partitions(setup, monkeypatch):
    monkeypatch.setattr(group, "ABSENT_SECONDS", 1)
    setup.create()
    setup.send(numbered(5))
    stuck = setup.open(max_poll_interval_ms=1500)
    next_records(stuck)
    copy_until(setup.open(), setup.output, 5)
    assert wait_until(lambda: offsets(stuck)) == {0: 5}


def test_a_static_member_keeps_its_partitions_over_a_restart(setup):
    setup.create(partitions=2)
    logs = [setup.open("a"), setup.open("b")]
    owned = shares(logs, 2)
    logs[0].close()
    time.sleep(1)
    assert [each.number for each in logs[1].poll(0).owned] == owned[1]
    assert shares([setup.open("a"), logs[1]], 2) == owned


def test_a_restarted_static_member_still_notices_new_partitions(setup):
    setup.create()
    with closing(setup.open("a")) as log:
        shares([log], 1)
    log = setup.open("a")
    shares([log], 1)
    setup.add_partitions(2)
    assert shares([log], 2) == [[0, 1]]


def test_an_idle_static_member_that_a_twin_has_fenced_stops(setup):
    setup.create()
    first, twin = setup.open("same"), setup.open("same")
    poll_until(first, lambda poll: poll.gained)
    poll_until(twin, lambda poll: poll.gained)
    with pytest.raises(StreamartError, match="another worker has the same"):
        list(polls(first, timeout=10))
