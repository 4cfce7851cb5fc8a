"""Marks the waits that change nothing, so that a signal handler knows where it may raise."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_stoppable = ContextVar("is_stoppable", default=False)


class Stopped(KeyboardInterrupt):
    """The input is to be read no further. Unlike at its end, a part of a line is no line."""


@contextmanager
def stoppable() -> Iterator[None]:
    before = is_stoppable.set(True)
    try:
        yield
    finally:
        is_stoppable.reset(before)
