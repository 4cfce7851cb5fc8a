"""Keeps requests small enough for the link and the quotas, and tells when those hold the worker back."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from threading import Lock

from streamart.kafka.client.background import Deadline
from streamart.log.interface import Throttle

_WORDS: dict[Throttle, str] = {
    "read_quota": "the brokers' quota for reading (consumer_byte_rate) holds this worker back",
    "write_quota": "the brokers' quota for writing (producer_byte_rate) holds this worker back",
    "slow_link": "the brokers or the link to them are slow, so this worker moves less at a time",
}
_REPEAT_SECONDS = 60
logger = logging.getLogger(__name__)


@dataclass
class AdaptiveSize:
    """Grows while a full load is done within `brisk` seconds, and is quartered at four times that."""

    value: int
    least: int
    most: int
    brisk: float

    def note(self, seconds: float, was_full: bool, growth: float = 2) -> None:
        if seconds > 4 * self.brisk:
            self.value = max(self.value // 4, self.least)
        elif seconds < self.brisk and was_full:
            self.value = min(int(self.value * growth), self.most)


class Throttling:
    """The time that threads have lost to each cause."""

    def __init__(self) -> None:
        self._seconds: dict[Throttle, float] = defaultdict(float)
        self._quiet: dict[Throttle, Deadline] = {}
        self._lock = Lock()

    def note(self, cause: Throttle, seconds: float) -> None:
        with self._lock:
            self._seconds[cause] += seconds
            if cause not in self._quiet or not self._quiet[cause].left:
                self._quiet[cause] = Deadline(_REPEAT_SECONDS)
                logger.warning("Throttled: %s", _WORDS[cause])

    def take(self) -> dict[Throttle, float]:
        with self._lock:
            taken, self._seconds = self._seconds, defaultdict(float)
        return taken
