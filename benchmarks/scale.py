"""What limits a group's size, and how fast it recovers: python -m benchmarks.scale [PART ...]"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

import numpy as np
import orjson
from confluent_kafka import Producer

from benchmarks import events, rig
from benchmarks.printing import line, table
from tests.clients import produce, wait_until
from tests.processes import STREAMART

PACKED = ("--format", "packed")


def noise(count, seed=0):
    draw = np.random.default_rng(seed)
    for start in range(0, count, events.CHUNK):
        yield from events.packed_rows(
            draw.integers(events.WIDTH, size=(min(events.CHUNK, count - start), 64))
        )


def journal(servers):
    """One worker sends lessons as fast as it can. The other has no partition, and only folds them."""
    table("lessons", "a second", "another worker's CPU, µs a lesson")
    for name, records, count in [
        ("labels for 300 known kinds", events.labelled, 2_000_000),
        ("each founds a category, up to 100,000", noise, 100_000),
    ]:
        with ExitStack() as stack:
            group = rig.new_name()
            source = stack.enter_context(rig.topic(servers, f"{group}-in", 1))
            teacher = stack.enter_context(rig.worker(servers, group, source, *PACKED)).ready()
            wait_until(lambda each=teacher: each.metric("streamart_assigned_partitions"))
            bystander = stack.enter_context(rig.worker(servers, group, source, *PACKED)).ready()
            time.sleep(5)
            rate, cost = _teach(servers, source, teacher, bystander, list(records(count)))
            line(name, f"{round(rate, -3):,.0f}", f"{cost * 1e6:.1f}")
            if records is noise:
                time.sleep(15)  # for the snapshot
                began = time.monotonic()
                with rig.worker(servers, group, source, *PACKED) as newcomer:
                    categories = newcomer.ready().metric("streamart_categories")
                    print(
                        f"\nReady from an empty disk on {categories:,.0f} categories: "
                        f"{time.monotonic() - began:.1f} s"
                    )


def _teach(servers, source, teacher, bystander, records):
    """The input is written in one transaction, so that it arrives all at once."""
    producer = Producer(
        {
            "bootstrap.servers": servers,
            "transactional.id": source,
            "linger.ms": 50,
            "queue.buffering.max.messages": len(records),
        }
    )
    producer.init_transactions()
    producer.begin_transaction()
    for record in records:
        producer.produce(source, **record if isinstance(record, dict) else {"value": record})
    producer.commit_transaction()
    began, cpu = time.monotonic(), rig.cpu_seconds(bystander.process)
    while teacher.metric("streamart_events_total") < len(records):
        time.sleep(0.2)
    seconds = time.monotonic() - began
    position = teacher.metric("streamart_journal_position")
    wait_until(lambda: bystander.metric("streamart_journal_position") >= position > 0)
    return len(records) / seconds, (rig.cpu_seconds(bystander.process) - cpu) / len(records)


def failover(servers):
    """The victim is killed under load, and so most likely inside a transaction."""
    times = []
    for _ in range(4):
        with ExitStack() as stack:
            group = rig.new_name()
            source = stack.enter_context(rig.topic(servers, f"{group}-in", 2))
            workers = [
                stack.enter_context(rig.worker(servers, group, source, *PACKED)).ready() for _ in range(2)
            ]
            wait_until(
                lambda both=workers: all(each.metric("streamart_assigned_partitions") == 1 for each in both),
                60,
            )
            records = [{"value": value, "partition": n % 2} for n, value in enumerate(events.packed(400_000))]
            produce(servers, source, records)
            workers[0].kill()
            killed = time.monotonic()
            produce(
                servers, source, [{"value": bytes(128), "partition": n, "key": b"last"} for n in range(2)]
            )
            with rig.tail(servers, f"{group}-out", 2) as reader:
                owed = 2
                while owed:
                    owed -= sum(message.key() == b"last" for message in reader.consume(10_000, 0.05))
            times.append(time.monotonic() - killed)
    print(f"\nFrom kill -9 to committed output on every partition: {min(times):.1f} to {max(times):.1f} s")


def flood():
    """Established categories, then noise, then the same events again, through `categorize`."""
    table("noise at --max-categories 2000", "ids kept", "peak memory, MB", "seconds")
    established = list(events.packed(5000, kinds=50))
    for count in (100_000, 400_000, 1_000_000):
        with tempfile.NamedTemporaryFile() as file, tempfile.TemporaryFile() as output:
            for part in (established, noise(count), established):
                file.writelines(part)
            file.flush()
            began = time.monotonic()
            process = subprocess.Popen(
                [*STREAMART, "categorize", file.name, *PACKED, "--max-categories=2000"], stdout=output
            )
            peak, seconds = rig.peak_megabytes(process), time.monotonic() - began
            output.seek(0)
            ids = [orjson.loads(row)["category"] for row in output]
        kept = np.mean(np.equal(ids[: len(established)], ids[-len(established) :]))
        line(f"{count:,} vectors", f"{kept:.1%}", f"{peak:.0f}", f"{seconds:.1f}")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["journal", "failover", "flood"]
    with rig.broker() as cluster:
        for part in (journal, failover):
            if part.__name__ in parts:
                part(cluster.bootstrap_servers)
    if "flood" in parts:
        flood()
