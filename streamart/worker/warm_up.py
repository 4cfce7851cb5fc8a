"""Compiles or loads a worker's kernels ahead of time, so that its first batch does not wait for them.

Run as a module, it fills the kernel cache for every format.
"""

from dataclasses import replace

import numpy as np

from streamart.formats.assignments import as_headers, as_json
from streamart.formats.columns import Records, Spans
from streamart.formats.dead_letters import dead_letters
from streamart.formats.headers import encode_headers
from streamart.model.partition import Partition
from streamart.model.spec import Spec
from streamart.worker.offline import Offline


def warm_up(spec: Spec) -> None:
    record = b'{"id": "a", "label": 1, "level": "info", "message": "disk 1 is full"}'
    values = {
        "vector": [b'{"id": "a", "indices": [0], "label": 1}', b"1" * spec.width, b"[0]"],
        "packed": [np.packbits(np.ones(spec.width, np.uint8)).tobytes()],
        "text": [b"disk 1 is full"],
    }.get(spec.format, [record])
    records = Records.of(Spans.of([*values, None]))
    headers = Spans.of([encode_headers([("id", b"a"), ("label", b"1")])] * len(records))
    records = replace(records, headers=headers)
    assignments, rejected = Offline(spec).answer(records)
    as_json(assignments)
    as_headers(assignments, headers.take(assignments.offset))
    dead_letters(records, rejected, Partition("", 0, ""), 2**20)


if __name__ == "__main__":
    for name in ("vector", "packed", "text", "json"):
        warm_up(Spec.model_validate({"format": name}))
