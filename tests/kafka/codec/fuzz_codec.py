"""Damages batches under a valid checksum, and decodes them. Run with NUMBA_BOUNDSCHECK=1."""

import random
from collections import Counter

from numba import config

from streamart.errors import StreamartError
from streamart.kafka.codec.encoding import encode
from streamart.kafka.consumer.backlog import Backlog
from tests.kafka.record_batches import batch, queue, random_records, sealed


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        noise = rng.choice([rng.randbytes(1), b"\x00", b"\x01", b"\x7f", b"\xff" * rng.randint(1, 11)])
        data[at : at + rng.choice([len(noise), len(noise), 0, 9])] = noise
    return sealed(data.ljust(21)) if rng.random() < 0.9 else bytes(data)


def exercise(rng, fetched):
    backlog = Backlog()
    stream = queue(backlog, fetched, rng.randrange(3), rng.choice([None, (), [(-1, 0)]]))
    while backlog.pieces:
        records, _ = backlog.take(frozenset([stream]), rng.randint(1, 9), rng.choice([1, 200, 2**20]))
        for column in (records.keys, records.values, records.headers):
            assert (column.start >= 0).all() and (column.length >= -1).all()
            assert (column.start + column.length.clip(0) <= len(column.data)).all()
        assert (records.offset[1:] > records.offset[:-1]).all()
        assert sum(each.rows for each in encode(records, rng.randrange(400))) == len(records)
    if stream.unreadable:
        raise stream.unreadable


def main():
    assert config.BOUNDSCHECK
    rng, outcomes = random.Random(0), Counter()
    seeds = [
        batch(random_records(rng, rng.randint(1, 6)), rng.choice([0] * 8 + [1, 2, 3, 4])) for _ in range(200)
    ]
    for _ in range(30_000):
        try:
            exercise(rng, damaged(rng, rng.choice(seeds)) + rng.choice(seeds)[: rng.choice([0, 0, 30, 999])])
            outcomes["read"] += 1
        except StreamartError:
            outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 3000, outcomes


if __name__ == "__main__":
    main()
