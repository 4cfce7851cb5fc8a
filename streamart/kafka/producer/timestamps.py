"""A result keeps its input's timestamp only where its topic will accept and retain it."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from streamart.kafka.admin.layout import EITHER_LIMIT, FUTURE_LIMIT, PAST_LIMIT
from streamart.output.assignments import HEADER_PREFIX, number_column
from streamart.records.columns import NULL, Records, Spans
from streamart.records.headers import add_headers

HEADER = HEADER_PREFIX + "timestamp"
HEADER_BYTES = 48  # at most, with its value and lengths
_NO_TIMESTAMP = -1
_UNLIMITED = 2**62
# For the broker's clock, and for the time until it sees the record.
_MARGIN_MS = 300_000


class TimeWindow(NamedTuple):
    """How far before and after the present a timestamp may lie, in milliseconds."""

    past: int
    future: int

    @classmethod
    def of(cls, configs: dict[str, str]) -> Self:
        if configs.get("message.timestamp.type") == "LogAppendTime":
            return cls(-1, -1)

        def limit(name: str) -> int:
            most = min(_UNLIMITED, *(int(configs.get(each, _UNLIMITED)) for each in (name, EITHER_LIMIT)))
            return most - min(most // 2, _MARGIN_MS)

        # Retention counts from the timestamp, so this leaves a reader at least half of it.
        retention = int(configs.get("retention.ms", -1))
        expires = retention >= 0 and "delete" in configs.get("cleanup.policy", "delete")
        return cls(min(limit(PAST_LIMIT), retention // 2 if expires else _UNLIMITED), limit(FUTURE_LIMIT))

    def fit(self, records: Records, now: int) -> Records:
        """Those outside get the present as their timestamp, and their own in a header."""
        times, earliest, latest = records.timestamp, max(now - self.past, 0), now + self.future
        if not len(times) or (earliest <= times.min() and times.max() <= latest):
            return records
        outside = ((times < earliest) | (times > latest)) & (times != _NO_TIMESTAMP)
        if not outside.any():
            return records
        originals = number_column(times)
        added = Spans(originals.data, originals.start, np.where(outside, originals.length, NULL))
        headers = add_headers(records.headers, {HEADER: added})
        return replace(records, timestamp=np.where(outside, now, times), headers=headers)
