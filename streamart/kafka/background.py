"""Threads that never keep the process alive, and waits that always end."""

import time
from collections.abc import Callable
from threading import Thread


def spawn(name: str, action: Callable[[], object]) -> Thread:
    thread = Thread(target=action, name=name, daemon=True)
    thread.start()
    return thread


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._at - time.monotonic(), 0)


def attempt_all(seconds: float, *actions: Callable[[], object]) -> None:
    """Run them side by side, and leave behind those that are not done in time."""
    deadline = Deadline(seconds)
    for thread in [spawn("kafka-close", action) for action in actions]:
        thread.join(deadline.left)
