"""Fills the kernel cache when the image is built: the worker's kernels, and those for Kafka's batches."""

import runpy

from kafka.record.default_records import DefaultRecordBatchBuilder

from streamart.formats.columns import Records, Spans
from streamart.kafka.batches import scan
from streamart.kafka.decoding import RecordsBuilder
from streamart.kafka.encoding import encode

if __name__ == "__main__":
    runpy.run_module("streamart.worker.warm_up", run_name="__main__")

    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1024)
    builder.append(0, 0, None, b"event", [])
    fetched = bytes(builder.build())
    batches, records = scan(fetched, 0, []), RecordsBuilder(1, len(fetched))
    assert batches is not None
    records.add(batches)
    for each in (records.build(), Records.of(Spans.of([b"event"]))):
        list(encode(each, 1024))
