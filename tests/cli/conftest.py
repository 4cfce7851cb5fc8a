from contextlib import ExitStack

import pytest

from tests.cli.groups import Group
from tests.clients import create_topic


@pytest.fixture
def group(kafka, name, tmp_path):
    create_topic(kafka.bootstrap_servers, f"{name}-in")
    with ExitStack() as stack:
        yield Group(kafka.bootstrap_servers, name, tmp_path, stack)
