"""Threads that never keep the process alive, and waits that always end."""

import logging
import time
from collections.abc import Callable
from threading import Thread

_QUIET_SECONDS, _REPEAT_SECONDS = 5, 30
# Longer than an election, or the wait for a dead worker's transaction to be aborted.
_LASTING_SECONDS = 20
logger = logging.getLogger(__name__)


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


class Trouble:
    """Failures that a thread gets over by trying again. They are logged only if they last."""

    def __init__(self) -> None:
        self._quiet: Deadline | None = None
        self._passing: Deadline | None = None

    @property
    def lasts(self) -> bool:
        return (passing := self._passing) is not None and not passing.left

    def note(self, message: str) -> None:
        self._passing = self._passing or Deadline(_LASTING_SECONDS)
        self._quiet = self._quiet or Deadline(_QUIET_SECONDS)
        if not self._quiet.left:
            logger.warning("Still trying: %s", message)
            self._quiet = Deadline(_REPEAT_SECONDS)

    def end(self) -> None:
        self._quiet = self._passing = None


def attempt_all(seconds: float, *actions: Callable[[], object]) -> None:
    """Run them side by side, and leave behind those that are not done in time."""
    deadline = Deadline(seconds)
    for thread in [spawn("kafka-close", action) for action in actions]:
        thread.join(deadline.left)
