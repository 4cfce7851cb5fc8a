from contextlib import closing

import pytest

from tests.kafka.logs import Setup
from tests.kafka.proxy import Proxy


@pytest.fixture
def setup(kafka, name):
    with closing(Setup(kafka.bootstrap_servers, name)) as made:
        yield made


@pytest.fixture
def proxy(kafka):
    with closing(Proxy(kafka.bootstrap_servers)) as made:
        yield made
