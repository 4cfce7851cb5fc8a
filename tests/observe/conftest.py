from contextlib import ExitStack

import pytest

from streamart.observe.monitor import Monitor
from tests.observe.watched import SPEC, TOPICS, Watched


@pytest.fixture(autouse=True)
def ticks_by_hand(monkeypatch):
    monkeypatch.setattr("streamart.observe.monitor.TICK_SECONDS", 3600)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(host="127.0.0.1", token=None, spec=SPEC):
            return stack.enter_context(Monitor(spec, TOPICS, host, 0, token))

        yield start


@pytest.fixture
def watched(serve):
    return Watched(serve())
