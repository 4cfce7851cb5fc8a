import json

import numpy as np
import pytest

from streamart.model.answers import Answers, Tag
from streamart.output.assignments import Assignments, as_headers, as_json
from streamart.records.columns import Spans
from streamart.records.headers import decode_headers, encode_headers

TAGS = {1: Tag('a "name", é\n', False), 2: Tag(None, True), 3: Tag("both", True), 99: Tag("absent", False)}


def random_assignments(count, scale, tags):
    """Assignments, and the objects that they stand for."""
    rng = np.random.default_rng(count)
    ids = [[None, "a,1", 17, 'é"'][kind] for kind in rng.integers(4, size=count)]
    novel, gate = rng.random((2, count)) < 0.5
    category, match, score = (rng.integers(*span, count) for span in [(-1, 12), (0, 10_001), (-5000, 5000)])
    partition, offset = rng.integers(64, size=count), rng.integers(2**62, size=count)
    objects = []
    for row in range(count):
        name, muted = tags.get(category[row], (None, False))
        members = {
            "id": ids[row],
            "category": None if category[row] < 0 else int(category[row]),
            "novel": bool(novel[row]),
            "match": int(match[row]) / 10_000,
            "gate": bool(gate[row]),
            "gate_score": int(score[row]) if scale == 1 else int(score[row]) / scale,
            "partition": int(partition[row]),
            "offset": int(offset[row]),
        }
        objects.append(members | ({"name": name} if name else {}) | ({"muted": True} if muted else {}))
    texts = Spans.of([None if one is None else compact(one) for one in ids])
    return Assignments(
        texts, Answers(category, novel, match, gate, score), partition, offset, scale, tags
    ), objects


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize(("scale", "tags"), [(1, {}), (1024, TAGS)])
def test_rows_are_what_the_json_module_writes(count, scale, tags):
    assignments, objects = random_assignments(count, scale, tags)
    rows = as_json(assignments)
    assert [rows[row] for row in range(len(rows))] == list(map(compact, objects))
    assert as_json(assignments, newline=True).data.tobytes() == b"".join(
        compact(one) + b"\n" for one in objects
    )


@pytest.mark.parametrize("count", [0, 200])
def test_headers_hold_the_same_after_the_records_own(count):
    assignments, objects = random_assignments(count, 1, TAGS)
    own = [[("trace", b"%d" % row)] * (row % 3) for row in range(count)]
    headers = as_headers(assignments, Spans.of([encode_headers(pairs) if pairs else None for pairs in own]))
    assert len(headers) == count
    for row, members in enumerate(objects):
        added = [
            ("streamart-" + name.replace("_", "-"), value.encode() if name == "name" else compact(value))
            for name, value in members.items()
            if name != "id"
        ]
        assert decode_headers(headers[row]) == own[row] + added
