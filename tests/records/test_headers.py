import random

from kafka.record.default_records import DefaultRecordBatchBuilder

from streamart.records.columns import Spans
from streamart.records.headers import add_headers, decode_headers, encode_headers, find_header


def random_headers(rng):
    values = [None, b"", rng.randbytes(3), rng.randbytes(200)]
    names = ["id", "ix", "label", "", "größe"]
    return [(rng.choice(names), rng.choice(values)) for _ in range(rng.choice([0, 1, 3, 63, 70]))]


def test_the_encoding_is_kafka_pythons():
    rng = random.Random(1)
    for _ in range(50):
        pairs = random_headers(rng)
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**20)
        builder.append(0, 0, None, b"value", pairs)
        assert builder.build().endswith(b"value" + encode_headers(pairs))
        assert decode_headers(encode_headers(pairs)) == pairs


def test_the_last_header_of_a_name_is_found():
    rng = random.Random(2)
    rows = [random_headers(rng) for _ in range(100)]
    found = find_header(Spans.of([*map(encode_headers, rows), None, b""]), b"id")
    assert [found[row] for row in range(102)] == [dict(pairs).get("id") for pairs in rows] + [None, None]


def test_added_headers_follow_the_own_ones():
    rng = random.Random(3)
    rows = [random_headers(rng) for _ in range(100)]
    values = [rng.choice([None, b"", b"x" * 100]) for _ in rows]
    own = Spans.of([encode_headers(pairs) if pairs or rng.random() < 0.5 else None for pairs in rows])
    result = add_headers(own, {"maybe": Spans.of(values), "always": Spans.of([b"1"] * 100)})
    for row, (pairs, value) in enumerate(zip(rows, values, strict=True)):
        maybe = [] if value is None else [("maybe", value)]
        assert result[row] == encode_headers([*pairs, *maybe, ("always", b"1")])


def test_headers_that_are_cut_short_give_the_whole_ones():
    pairs = [("id", b"a"), ("label", None), ("id", b"bcd")]
    encoded = encode_headers(pairs)
    for size in range(len(encoded)):
        whole = [pair for count, pair in enumerate(pairs, 1) if len(encode_headers(pairs[:count])) <= size]
        assert decode_headers(encoded[:size]) == whole
        assert find_header(Spans.of([encoded[:size], encoded]), b"id")[0] == dict(whole).get("id")
