from dataclasses import replace

import numpy as np
import pytest

from streamart.engine.bits import pack
from streamart.formats.encoding import Encoding
from streamart.formats.vectors.packed import PackedDecoder
from streamart.records.columns import Records, Spans
from streamart.records.headers import encode_headers


@pytest.mark.parametrize("width", [1, 8, 13, 64, 65, 1024])
def test_values_are_what_packbits_gives(width):
    bits = np.random.default_rng(width).integers(2, size=(20, width))
    values = [row.tobytes() for row in np.packbits(bits, axis=1)]
    decoder = PackedDecoder(Encoding(format="packed", width=width))
    events = decoder.decode(Records.of(Spans.of(values)))
    assert events.rejected == {}
    assert np.array_equal(events.bits, pack(bits).words)
    assert [feature.bits[0] for feature in decoder.features(values[0])] == np.flatnonzero(bits[0]).tolist()
    assert len(decoder.decode(Records.of(Spans.of([]))).bits) == 0


def test_bad_records_keep_neither_bits_nor_label():
    values = [b"\xff\xf0", b"\xff\xf8", b'{"indices":[1]}', None, b"", b"\xff\xf0"]
    headers = [encode_headers([("id", b"a"), ("label", label)]) for label in [b"1"] * 5 + [b"?"]]
    records = replace(Records.of(Spans.of(values)), headers=Spans.of(headers))
    events = PackedDecoder(Encoding(format="packed", width=12, positive=("1",), negative=("0",))).decode(
        records
    )
    causes = {row: rejection.cause for row, rejection in events.rejected.items()}
    assert causes == {1: "range", 2: "width", 3: "null", 4: "width", 5: "label"}
    assert events.rejected[2].message == (
        "the value has 15 bytes (120 bits), but --width 12 takes 2; for JSON, use --format vector"
    )
    assert events.bits.any(axis=1).tolist() == [True] + [False] * 5
    assert (events.labels.tolist(), events.ids[0]) == ([1] + [-1] * 5, b'"a"')


def test_an_example_lists_the_bits():
    decoder = PackedDecoder(Encoding(format="packed", width=16))
    assert decoder.example(b"\x90\x01") == "bits 0 3 15"
    assert decoder.features(b"bits 0 3 15") == decoder.features(b"\x90\x01")
