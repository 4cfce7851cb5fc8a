"""Fills the kernel cache when the image is built, with what a worker may need beyond its own warm-up."""

import runpy
from dataclasses import replace

from kafka.record.default_records import DefaultRecordBatchBuilder

from streamart.formats.columns import Records, Spans
from streamart.formats.headers import encode_headers
from streamart.kafka.batches import scan
from streamart.kafka.decoding import RecordsBuilder
from streamart.kafka.encoding import encode
from streamart.model.snapshot import dump_model, load_model
from streamart.model.spec import Spec
from streamart.worker.offline import Offline

EVENTS = Records.of(Spans.of([b"disk 1 is full", b"a user has left", b"disk 2 is full"]))


def read_and_write_a_batch() -> None:
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1024)
    builder.append(0, 0, None, b"event", [])
    fetched = bytes(builder.build())
    batches, records = scan(fetched, 0, []), RecordsBuilder(1, len(fetched))
    assert batches is not None
    records.add(batches)
    for each in (records.build(), EVENTS):
        list(encode(each, 1024))


def fill_and_reload_a_model(learning: str) -> None:
    worker = Offline(Spec.model_validate({"format": "text", "learning": learning, "max_categories": 1}))
    worker.answer(EVENTS)
    load_model(dump_model(worker.model))


def score_a_large_batch() -> None:
    worker = Offline(Spec(format="text"))
    worker.answer(replace(EVENTS, headers=Spans.of([encode_headers([("label", b"1")])] * len(EVENTS))))
    worker.answer(Records.of(Spans.of([b"disk 1 is full"] * 4096)))


if __name__ == "__main__":
    runpy.run_module("streamart.worker.warm_up", run_name="__main__")
    read_and_write_a_batch()
    score_a_large_batch()
    for learning in ("stable", "classic", "damped"):
        fill_and_reload_a_model(learning)
