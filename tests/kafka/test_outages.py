"""On a broker of its own, which like most creates topics on demand and sweeps transactions every 10 s."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from streamart.errors import Interrupted, StreamartError
from tests.clients import admin, local_cluster, wait_until
from tests.kafka.logs import Setup, copy_of, copy_until, next_records, numbered, poll_until, polls
from tests.kafka.proxy import END_TXN

WORKER = """
import sys
from tests.kafka.logs import Setup, copy_of, next_records

setup = Setup(*sys.argv[1:3])
log = setup.open(servers=sys.argv[3])
transaction = copy_of(next_records(log), setup.output)
log.journal.read(log.journal.append(b"x"), 30)
print("ready", flush=True)
input()
log.commit(transaction)
input()
log.close()
"""


@pytest.fixture(scope="module")
def kafka():
    settings = {
        "auto.create.topics.enable": "true",
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000,
    }
    with local_cluster(settings=settings) as cluster:
        yield cluster


@contextmanager
def broker_down(kafka):
    kafka.kill(1)
    try:
        yield
    finally:
        kafka.start(1)


@pytest.fixture
def worker(setup, proxy, pytestconfig):
    """Has polled five records. It commits them at the first line of input, and closes at the second."""
    setup.create()
    setup.send(numbered(5))
    command = [sys.executable, "-c", WORKER, setup.servers, setup.topics.group, proxy.servers]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, **pipes) as process, ExitStack() as stack:
        stack.callback(process.kill)
        assert process.stdout.readline() == b"ready\n"
        yield process


def test_a_deleted_input_stops_the_worker_and_is_not_created_again(setup):
    setup.create()
    log = setup.open()
    poll_until(log, lambda poll: poll.gained)
    setup.delete(setup.input)
    with pytest.raises(StreamartError, match=rf"{setup.input} was deleted\..*`streamart offsets repair`"):
        next_records(log)
    assert setup.input not in admin(setup.servers).list_topics(timeout=30).topics


def test_a_worker_killed_in_mid_commit_is_replaced_within_15_seconds(setup, proxy, worker):
    successor = setup.open()
    with proxy.holding(END_TXN, lose=True) as hold:
        worker.stdin.write(b"\n")
        wait_until(hold.caught.is_set)
        worker.kill()
        killed = time.monotonic()
        copy_until(successor, setup.output, 5)
    assert time.monotonic() - killed < 15
    assert setup.results(5) == numbered(5)


def test_without_a_broker_calls_end_and_so_can_the_process_and_afterwards_all_goes_on(kafka, setup, worker):
    other = Setup(setup.servers, f"{setup.topics.group}-other")
    other.create()
    other.send(numbered(5))
    with closing(other), ThreadPoolExecutor() as pool:
        log = other.open()
        transaction = copy_of(next_records(log), other.output)
        with broker_down(kafka):
            worker.stdin.write(b"\n\n")
            calls = [
                log.commit(transaction),
                pool.submit(log.journal.append, b"lost"),
                pool.submit(log.snapshots.bounds),
            ]
            assert [type(call.exception(6)) for call in calls] == [Interrupted] * 3
            assert worker.wait(2) == 0
            with pytest.raises(Interrupted, match="No Kafka broker has answered"):
                list(polls(log))
            log.rewind()
        other.send(numbered(5, start=5))
        copy_until(log, other.output, 10)
        assert other.results(10) == numbered(10)
        assert log.journal.read(log.journal.append(b"kept"), 30) == [(0, b"kept")]
