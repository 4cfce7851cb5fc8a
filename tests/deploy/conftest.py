import json
import shutil

import pytest

from tests.deploy.image import Image
from tests.deploy.tools import ROOT, run, tool


@pytest.fixture(scope="session")
def services():
    """As Compose itself reads them."""
    return json.loads(run(tool("docker-compose"), "config", "--format=json", cwd=ROOT))["services"]


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield Image(folder)
    shutil.rmtree(folder)
