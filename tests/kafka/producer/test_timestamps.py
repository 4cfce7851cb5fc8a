from dataclasses import replace

import numpy as np
import pytest

from streamart.kafka.producer.timestamps import HEADER, HEADER_BYTES, TimeWindow
from streamart.records.columns import Records, Spans
from streamart.records.headers import decode_headers

NOW, HOUR = 1_800_000_000_000, 3_600_000
TIMES = [-(2**63), -1, 0, NOW - 100 * HOUR, NOW - 2 * HOUR, NOW, NOW + 2 * HOUR, 2**63 - 1]


@pytest.mark.parametrize(
    ("configs", "kept"),
    [
        ({"retention.ms": "-1"}, TIMES[1:-1]),
        ({"retention.ms": str(168 * HOUR)}, [-1, *TIMES[4:-1]]),
        ({"retention.ms": "1", "cleanup.policy": "compact"}, TIMES[1:-1]),
        ({"message.timestamp.after.max.ms": str(HOUR)}, TIMES[1:-2]),
        ({"message.timestamp.before.max.ms": str(HOUR)}, [-1, NOW, NOW + 2 * HOUR]),
        ({"message.timestamp.difference.max.ms": str(HOUR)}, [-1, NOW]),
        ({"message.timestamp.type": "LogAppendTime"}, [-1]),
    ],
)
def test_a_timestamp_stays_or_moves_to_a_header(configs, kept):
    records = replace(Records.of(Spans.nulls(len(TIMES))), timestamp=np.array(TIMES))
    fitted = TimeWindow.of(configs).fit(records, NOW)
    found = [
        (time, decode_headers(fitted.headers[row])) for row, time in enumerate(fitted.timestamp.tolist())
    ]
    assert found == [(time, []) if time in kept else (NOW, [(HEADER, b"%d" % time)]) for time in TIMES]
    assert fitted.headers.length.max() <= HEADER_BYTES
