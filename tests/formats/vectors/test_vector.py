import json

import numpy as np
import pytest

from streamart.engine.bits import set_bits
from streamart.formats.decoder import MAX_EXAMPLE_CHARS, MAX_ID_BYTES, MAX_VALUE_BYTES, Feature
from streamart.formats.encoding import Encoding
from streamart.formats.vectors import vector
from streamart.formats.vectors.vector import VectorDecoder, first_dense_width
from streamart.records.columns import Records, Spans

USUAL_FORMS = [
    b'{"bits":[0,1,1]}',
    b'{"bits": [0, 1, 1], "id": "a1", "label": true}\n',
    b'{"bits": [0.0, 1.0, 1.0]}',
    b'{"bits": "011"}',
    b'{"id":7,"indices":[2,1,2],"tags":["a"],"source":{"host":"x"}}',
    b'{"bits": null, "indices": [1, 2]}',
    b"[0,1,1]",
    b"011",
    b'"011"',
]
RARE_FORMS = [
    b'{"indices":[1.0,2e0]}',
    b"[false,true,true]",
    b' {\n"bits" : [\n0,\n1,\n1\n]}',
    b'{"\\u0069ndices":[1,2],"x":[]}',
]


def decode(values, width=3):
    return VectorDecoder(Encoding(width=width)).decode(Records.of(Spans.of(values)))


def test_every_form_gives_the_same_bits():
    events = decode(USUAL_FORMS + RARE_FORMS)
    assert events.rejected == {}
    assert {tuple(set_bits(row)) for row in events.bits} == {(1, 2)}


def test_only_the_bad_value_of_a_batch_is_read_singly(monkeypatch):
    singly, read_vector = [], vector.read_vector
    monkeypatch.setattr(vector, "read_vector", lambda value: singly.append(value) or read_vector(value))
    bad = [b'{"indices":[1,,2]}', b'{"indices":[1],}']
    decode(USUAL_FORMS * 1000 + bad + USUAL_FORMS * 1000)
    assert singly == bad


@pytest.mark.parametrize("form", [b'"indices":[1]', b'"indices" : [1]'])
def test_ids_come_back_unchanged(form):
    ids = [b'"a1"', b'""', b'"\\u00e9\\n"', '"é["'.encode(), b"-7", b"1.50", b"1" * 30]
    events = decode([b'{"id": %b ,%b}' % (text, form) for text in [*ids, b"null"]])
    assert [events.ids[row] for row in range(len(ids) + 1)] == [*ids, None]


@pytest.mark.parametrize(
    ("value", "cause", "words"),
    [
        (None, "null", "null"),
        (b"", "malformed", "empty"),
        (b"[0,1]", "width", "2 bits, but --width is 3"),
        (b'{"bits":"0110"}', "width", "4 bits, but --width is 3"),
        (b'{"indices":[1,3]}', "range", "index 3 is outside 0 to 2"),
        (b'{"indices":[-1]}', "range", "index -1"),
        (b'{"indices":[9223372036854775808]}', "range", "index 9223372036854775808"),
        (b'{"indices":[%b]}' % (b"9" * 50), "range", "99…"),
        (b'{"indices":[1.5]}', "malformed", "integer, not 1.5"),
        (b'{"indices":[true]}', "malformed", "integer, not true"),
        (b'{"indices":[[1],[2]]}', "malformed", "not an array"),
        (b'{"indices":"1"}', "malformed", "must be an array"),
        (b'{"bits":101}', "malformed", "array or a string"),
        (b"[0,2,1]", "range", "bit 1 is 2"),
        (b"012", "range", "bit 2 is '2'"),
        (b'{"bits":"011","indices":[1]}', "malformed", "both"),
        (b'{"x":{"indices":[1]}}', "malformed", "neither"),
        (b'{"indices":[1],"id":true}', "malformed", "string or a number"),
        (b'{"indices":[1],"label":"spam"}', "label", "--positive"),
        (b'{"indices":[1],"id":"\xff"}', "malformed", "UTF-8"),
        (b'{"indices":[1]', "malformed", "not valid JSON"),
        (b"Accepted \x1b[2J password", "malformed", "--format text"),
        pytest.param(b'{"indices":[%b]}' % (b"9" * 5000), "malformed", "out of range", id="huge index"),
        pytest.param(b'{"indices":[1],"id":"%b"}' % (b"x" * MAX_ID_BYTES), "size", "id", id="long id"),
        pytest.param(b"[" * 100_000, "size", "nested", id="deep"),
        pytest.param(
            b'{"indices":[1],"x":%b1%b}' % (b"[" * 64, b"]" * 64), "size", "nested", id="deep field"
        ),
        pytest.param(b'{"indices":[1]}' + b" " * MAX_VALUE_BYTES, "size", "limit", id="large"),
    ],
)
def test_a_bad_value_is_refused_alone_and_says_why(value, cause, words):
    good = b'{"indices":[0],"label":1}'
    events = decode([good, value, good])
    assert list(events.rejected) == [1]
    assert events.rejected[1].cause == cause
    assert words in events.rejected[1].message and events.rejected[1].message.isprintable()
    assert [set_bits(row).tolist() for row in events.bits] == [[0], [], [0]]
    assert events.labels.tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    "halves",
    [
        [b"[0,1", b"1]"],
        [b'{"indices":[1', b"2]}"],
        [b'{"indices":[1]},{"label":1', b'"indices":[2]}'],
        [b'{"indices":[1]}\n{"id":1', b'{"indices":[2]}}'],
    ],
)
def test_records_cannot_complete_each_other(halves):
    assert sorted(decode(halves).rejected) == [0, 1]


def test_a_nested_or_repeated_key_does_not_stand_in_for_the_real_one():
    events = decode([b'{"x":{"indices":[1]},"indices":[ ]}', b'{"indices":[1],"\\u0069ndices":[]}'])
    assert events.rejected == {} and not events.bits.any()


def test_an_empty_batch():
    assert decode([]).bits.shape == (0, 1)


def test_examples_patterns_and_features():
    decoder = VectorDecoder(Encoding())
    examples = [decoder.example(b'{"id":"secret","indices":%b}' % bits) for bits in (b"[40,3,17]", b"[3,40]")]
    assert examples == ["bits 3 17 40", "bits 3 40"]
    assert decoder.pattern(examples) == "bits 3 40 <*>"
    assert decoder.pattern(examples[:1]) == examples[0]
    expected = [Feature("bit 3", (3,)), Feature("bit 40", (40,))]
    assert decoder.features(b'{"indices":[40,3]}') == decoder.features(examples[1].encode()) == expected
    assert decoder.features(decoder.example(b'{"indices":[]}').encode()) == []


def test_a_long_example_is_cut_between_numbers():
    decoder = VectorDecoder(Encoding())
    example = decoder.example(json.dumps(np.ones(1024, int).tolist()).encode())
    listed = [feature.bits[0] for feature in decoder.features(example.encode())]
    assert len(example) <= MAX_EXAMPLE_CHARS and example.endswith("…")
    assert listed == list(range(len(listed))) and len(listed) > 90


def test_the_first_valid_dense_vector_sets_the_width():
    skipped = [None, b"2024", b"[]", b'{"indices":[9]}']
    assert first_dense_width(Spans.of(skipped)) is None
    assert first_dense_width(Spans.of([*skipped, b'{"bits":"01101"}', b"01"])) == 5


def test_brackets_in_strings_are_not_nesting():
    deepest = json.loads("[" * 63 + "]" * 63)
    values = [
        {"indices": [1], "a": "\\", "b": '"' + "[" * 100, "c": nested} for nested in (deepest, [deepest])
    ]
    assert list(decode([json.dumps(value).encode() for value in values]).rejected) == [1]


def test_rows_keep_their_places_in_a_large_batch():
    values = [b"{" if n % 3001 == 0 else b'{"id":%d,"indices":[%d]}' % (n, n % 8) for n in range(10_000)]
    events = VectorDecoder(Encoding(width=8)).decode(Records.of(Spans.of(values)))
    assert sorted(events.rejected) == [0, 3001, 6002, 9003]
    for n in (1, 4095, 4096, 9999):
        assert (events.ids[n], events.bits[n, 0]) == (b"%d" % n, 128 >> n % 8)
