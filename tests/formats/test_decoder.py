from streamart.formats.decoder import MAX_VALUE_BYTES, screen
from streamart.records.columns import Spans


def test_null_and_oversized_values_are_refused():
    rejected = screen(Spans.of([b"", None, bytes(MAX_VALUE_BYTES), bytes(MAX_VALUE_BYTES + 1)]))
    assert {row: rejection.cause for row, rejection in rejected.items()} == {1: "null", 3: "size"}
