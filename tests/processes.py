"""The `streamart` command as a real process."""

import signal
import socket
import subprocess
import sys
from threading import Thread
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from tests.clients import wait_until

STREAMART = [sys.executable, "-m", "streamart"]
# The first worker on a machine compiles the kernels.
START_SECONDS = 180


def streamart(*args, stdin=None, status=0):
    done = subprocess.run([*STREAMART, *map(str, args)], input=stdin or "", capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class WorkerProcess:
    """A worker of group `name`, from topic `<name>-in` to `<name>-out`."""

    def __init__(self, servers, name, folder, *args, wrapper=(), program=STREAMART):
        self.port, self.folder, self.log = free_port(), folder, []
        command = [*wrapper, *program, "run", "--bootstrap-servers", servers, "--group-id", name]
        command += [] if "--input-topic" in args else ["--input-topic", f"{name}-in"]
        command += ["--output-topic", f"{name}-out", "--metrics-port", self.port, "--checkpoint-dir", folder]
        self.process = subprocess.Popen([*map(str, [*command, *args])], stderr=subprocess.PIPE, text=True)
        self._reader = Thread(target=lambda: self.log.extend(self.process.stderr), daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def get(self, path):
        """The body, or None if the worker does not answer with 200."""
        assert self.process.poll() is None, f"the worker ended with {self.wait()}:\n{self.text()}"
        try:
            with build_opener(ProxyHandler({})).open(
                f"http://127.0.0.1:{self.port}{path}", timeout=5
            ) as response:
                return response.read().decode()
        except OSError:
            return None

    def ready(self):
        wait_until(lambda: self.get("/readyz") is not None, START_SECONDS)
        return self

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics") or "")
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def text(self):
        return "".join(self.log)

    def wait(self, timeout=START_SECONDS):
        status = self.process.wait(timeout)
        self._reader.join()
        return status

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.wait(10)

    def kill(self):
        self.process.kill()
        self.wait()
