"""Keeps costly requests from taking the interpreter away from the worker."""

import time
from collections.abc import Callable
from http import HTTPStatus
from threading import BoundedSemaphore, Lock

from streamart.observe.server import MAX_CONNECTION_SECONDS, Reply, plain

MAX_WAITING = 16
MAX_REST_SECONDS = 0.25
_BUSY = plain(HTTPStatus.SERVICE_UNAVAILABLE, "Too many requests are waiting: try again in a moment.")


class Turnstile:
    """One request at a time, each followed by a rest as long as its work."""

    def __init__(self) -> None:
        self._queue = BoundedSemaphore(MAX_WAITING)
        self._turn = Lock()
        self._rested = 0.0

    def admit(self, work: Callable[[], Reply]) -> Reply:
        if not self._queue.acquire(blocking=False):
            return _BUSY
        try:
            return self._take_turn(work) if self._turn.acquire(timeout=MAX_CONNECTION_SECONDS / 2) else _BUSY
        finally:
            self._queue.release()

    def _take_turn(self, work: Callable[[], Reply]) -> Reply:
        time.sleep(max(0, self._rested - time.monotonic()))
        began = time.thread_time()
        try:
            return work()
        finally:
            self._rested = time.monotonic() + min(time.thread_time() - began, MAX_REST_SECONDS)
            self._turn.release()
