"""The present, as Kafka and the journal count it."""

import time


def now_ms() -> int:
    return time.time_ns() // 10**6
