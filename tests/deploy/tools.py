import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def tool(name):
    return shutil.which(name) or pytest.skip(f"`{name}` is not on the PATH; .ci/run shows how to install it.")


def run(*command, **how):
    """Its standard output. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **how)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def load(path):
    return yaml.safe_load(path.read_text())
