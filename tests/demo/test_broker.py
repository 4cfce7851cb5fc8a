import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamart.demo.broker import LocalCluster
from streamart.demo.jars import kafka_jars
from streamart.errors import StreamartError
from tests.clients import local_cluster, wait_until

PARENT = """
import time
from streamart.demo.broker import LocalCluster
with LocalCluster() as cluster:
    print(cluster.bootstrap_servers, flush=True)
    time.sleep(120)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a script on a PATH that holds nothing else, beside an empty cache."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def write(command, code=""):
        (tmp_path / command).write_text(f"#!{sys.executable}\nimport os, sys, time\n{code}\n")
        (tmp_path / command).chmod(0o755)

    return write


def test_a_missing_tool_is_named(install):
    with pytest.raises(StreamartError, match="needs Java 17"), LocalCluster():
        pass
    install("java")
    with pytest.raises(StreamartError, match="needs Maven"), LocalCluster():
        pass


def test_jars_are_fetched_once_and_never_in_part(install, tmp_path):
    install("mvn", "os.mkdir('jars'); sys.exit(1)")
    with pytest.raises(StreamartError, match="Maven could not fetch"):
        kafka_jars()

    runs = tmp_path / "runs"
    install("mvn", f"open({str(runs)!r}, 'a').write('x'); time.sleep(0.2); os.makedirs('jars/kafka.jar')")
    with ThreadPoolExecutor(3) as pool:
        folders = list(pool.map(lambda _: kafka_jars(), range(3)))
    assert runs.read_text() == "x"
    assert all((folder / "kafka.jar").exists() for folder in folders)


def test_a_broker_that_cannot_start_says_why():
    with (
        pytest.raises(StreamartError, match=r"did not start: .*num\.partitions"),
        local_cluster(1, {"num.partitions": 0}),
    ):
        pass


def is_free(address):
    host, port = address.split(":")
    try:
        socket.create_server((host, int(port))).close()
    except OSError:
        return False
    return True


@pytest.mark.usefixtures("kafka")  # for its skip
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_broker_outlives_its_parent(ending, tmp_path):
    # A shell starts background jobs with Ctrl-C ignored.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){PARENT}"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, env=environment
    ) as parent:
        address = parent.stdout.readline()
        was_free = is_free(address)
        parent.send_signal(ending)
    assert not was_free
    wait_until(lambda: is_free(address))
    assert ending == signal.SIGKILL or not list(tmp_path.iterdir())
