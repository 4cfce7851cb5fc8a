"""Two workers under a steady turnover of categories: python -m benchmarks.soak [MINUTES]"""

import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks import events, rig
from benchmarks.printing import line, table
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.config import Connection

RATE = 5000
LIVE_KINDS, NEW_KINDS_PER_SECOND, NOISE_SHARE = 500, 10, 0.01
SETTINGS = ("--format", "packed", "--max-categories", 2000)
SAMPLES = 10


def send_for(seconds, producer, source, prototypes, draw):
    """Every second the oldest kinds die out and new ones take their place."""
    began = time.monotonic()
    for second in range(seconds):
        fresh = events.prototype_indices(NEW_KINDS_PER_SECOND, int(draw.integers(2**62)))
        prototypes[:] = np.concatenate([prototypes[NEW_KINDS_PER_SECOND:], fresh])
        for tick in range(5):
            indices = events.with_noise(prototypes[draw.integers(LIVE_KINDS, size=RATE // 5)], draw)
            noise = draw.random(len(indices)) < NOISE_SHARE
            indices[noise] = draw.integers(events.WIDTH, size=indices[noise].shape)
            for number, value in enumerate(events.packed_rows(indices)):
                producer.produce(source, value, partition=number % 4)
            producer.poll(0)
            time.sleep(max(0, began + second + (tick + 1) / 5 - time.monotonic()))
    producer.flush()


def main(minutes):
    with ExitStack() as stack:
        servers, group = stack.enter_context(rig.broker()).bootstrap_servers, rig.new_name()
        source = stack.enter_context(rig.topic(servers, f"{group}-in", 4))
        workers = [
            stack.enter_context(rig.worker(servers, group, source, *SETTINGS)).ready() for _ in range(2)
        ]
        cluster, producer = (
            stack.enter_context(Admin(Connection(servers))),
            Producer({"bootstrap.servers": servers}),
        )
        prototypes, draw = events.prototype_indices(LIVE_KINDS), np.random.default_rng(0)

        def totals():
            answered = sum(worker.metric("streamart_events_total") for worker in workers)
            return np.array(
                [time.monotonic(), answered, sum(rig.cpu_seconds(each.process) for each in workers)]
            )

        table(
            "minute",
            "ids used",
            "events/s",
            "CPU µs an event",
            "memory, MB",
            "journal records",
            "restart, CPU s",
        )
        for sample in range(1, SAMPLES + 1):
            before = totals()
            send_for(minutes * 60 // SAMPLES, producer, source, prototypes, draw)
            seconds, answered, cpu = totals() - before
            memory = " + ".join(
                f"{psutil.Process(each.process.pid).memory_info().rss / 1e6:.0f}" for each in workers
            )
            [(start, end)] = cluster.partition_bounds(f"{group}-journal").values()
            ids = sum(worker.metric("streamart_new_categories_total") for worker in workers)
            with rig.worker(servers, group, source, *SETTINGS) as newcomer:
                restart = rig.cpu_seconds(newcomer.ready().process)
                newcomer.terminate()
            rates = f"{answered / seconds:,.0f}", f"{cpu / answered * 1e6:.1f}"
            line(
                sample * minutes // SAMPLES,
                f"{ids:,.0f}",
                *rates,
                memory,
                f"{end - start:,}",
                f"{restart:.1f}",
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
