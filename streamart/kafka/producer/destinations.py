"""What the topics that take results will accept. An administrator may change that at any time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.client.background import Deadline, spawn
from streamart.kafka.codec.encoding import Encoded, encode, room_in
from streamart.kafka.producer.timestamps import HEADER_BYTES, TimeWindow
from streamart.log.clock import now_ms
from streamart.log.interface import Send

BATCH_BYTES = 2**20
_FRESH_SECONDS = 30


class Destinations:
    def __init__(self, topics: Iterable[str], configs: Callable[[str], dict[str, str]]) -> None:
        self._configs = configs
        found = {topic: configs(topic) for topic in topics}
        self._room = {topic: room_in(int(each["max.message.bytes"])) for topic, each in found.items()}
        self._windows = {topic: TimeWindow.of(each) for topic, each in found.items()}
        self._fresh = Deadline(_FRESH_SECONDS)

    def max_record_bytes(self, topic: str) -> int:
        return self._room[topic] - HEADER_BYTES

    def encode(self, send: Send) -> Iterator[Encoded]:
        if not self._fresh.left:
            self.refresh()
        records = self._windows[send.topic].fit(send.records, now_ms())
        return encode(records, min(self._room[send.topic], BATCH_BYTES))

    def refresh(self) -> None:
        """In the background, so that no transaction waits for it."""
        self._fresh = Deadline(_FRESH_SECONDS)
        spawn("kafka-configs", self._read_windows)

    def _read_windows(self) -> None:
        # A fault that matters here fails the next commit too.
        with suppress(Interrupted, StreamartError):
            self._windows = {topic: TimeWindow.of(self._configs(topic)) for topic in self._windows}
