import json
from dataclasses import replace

from streamart.formats.decoder import MAX_ID_BYTES
from streamart.formats.encoding import Encoding
from streamart.formats.header_fields import ids_and_labels
from streamart.records.columns import Records, Spans
from streamart.records.headers import encode_headers


def read(*rows, **settings):
    records = Records.of(Spans.of([b""] * len(rows)))
    return ids_and_labels(
        replace(records, headers=Spans.of(list(map(encode_headers, rows)))), Encoding(**settings)
    )


def test_ids_become_json_strings():
    texts = ["a1", "", "17", "größe", *(f"a{chr(code)}" for code in range(128))]
    ids, _, rejected = read(*([("id", text.encode())] for text in texts), [], [("id", b"\xff")])
    assert [json.loads(ids[row]) for row in range(len(texts))] == texts
    assert (ids[-2], json.loads(ids[-1]), rejected) == (None, "\\xff", {})


def test_a_header_that_no_setting_asked_for_rejects_nothing():
    long_id = ("id", b"x" * (MAX_ID_BYTES + 1))
    ids, labels, rejected = read([("id", b"a"), ("label", b"production")], [long_id, ("label", b"1")], [])
    assert (ids[0], ids[1], labels.tolist(), rejected) == (b'"a"', None, [-1, 1, -1], {})


def test_a_label_that_the_settings_rule_out_rejects_only_its_row():
    rows = ([("label", label)] for label in (b"spam", b"production", b"ok"))
    _, labels, rejected = read(*rows, positive=("spam",), negative=("ok",))
    assert labels.tolist() == [1, -1, 0]
    assert {row: rejection.cause for row, rejection in rejected.items()} == {1: "label"}


def test_without_headers_there_is_nothing():
    ids, labels, rejected = read([], [])
    assert (ids[0], ids[1], labels.tolist(), rejected) == (None, None, [-1, -1], {})
