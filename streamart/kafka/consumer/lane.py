"""The fetches from one broker: how large they are, and how long they may take."""

import math
import time
from concurrent.futures import Future, wait
from typing import Any

from kafka import errors

from streamart.kafka.client.background import Deadline
from streamart.kafka.client.internals import Wire
from streamart.kafka.client.pacing import AdaptiveSize, Throttling
from streamart.kafka.codec.batches import MAX_BATCH_BYTES
from streamart.kafka.consumer.backlog import Stream

_WATCH_SECONDS = 1.0


class Lane:
    def __init__(self, node: int, wire: Wire, patience: float, throttling: Throttling) -> None:
        self.node, self._wire, self._patience, self._throttling = node, wire, patience, throttling
        self.size = AdaptiveSize(2**20, least=2**15, most=MAX_BATCH_BYTES, brisk=0.75)
        self.busy = False  # with a response that is arriving slowly, or with waiting out a quota
        # A response too large to receive does not say whose batch it holds, so each is asked for alone.
        self.suspects: list[Stream] = []

    def narrow(self, due: dict[Stream, int]) -> dict[Stream, int]:
        while due and self.suspects:
            if (suspect := self.suspects.pop()) in due:
                return {suspect: due[suspect]}
        return due

    def response(self, answer: Future[Any], first: int) -> Any:
        """A fetch may take any time while bytes keep coming. `first` is the wire's count before it."""
        began, seen, silence = time.monotonic(), first, Deadline(self._patience)
        try:
            while not wait([answer], _WATCH_SECONDS).done:
                if seen != (seen := self._wire.received(self.node)):
                    self.busy, silence = True, Deadline(self._patience)
                    self._throttling.note("slow_link", _WATCH_SECONDS)
                elif not silence.left:
                    self._wire.cancel_fetch(self.node)
                    self.size.note(math.inf, was_full=False)
                    raise errors.RequestTimedOutError(f"nothing arrived for {self._patience:.0f} s")
        finally:
            self.busy = False
        was_full = self._wire.received(self.node) - first >= self.size.value // 2
        self.size.note(time.monotonic() - began, was_full)
        return answer.result()

    def wait_out_quota(self, seconds: float) -> None:
        self._throttling.note("read_quota", seconds)
        self.size.note(seconds, was_full=False)
        self.busy = True
        time.sleep(seconds)
        self.busy = False
