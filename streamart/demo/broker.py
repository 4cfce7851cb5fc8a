"""A throwaway Apache Kafka cluster on loopback, for the demo, the tests and the benchmarks."""

import base64
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from streamart.demo.jars import KAFKA_VERSION, find_tool, kafka_jars
from streamart.errors import StreamartError

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

_JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
_STARTED = "Kafka Server started"


class LocalCluster:
    """Nodes are numbered from 1; each is a broker and a KRaft controller. Leaving the context deletes all.

    `settings` are broker properties. `listeners` adds listeners, as a name and a security protocol each.
    `plugins` is a folder of Java classes that the settings may name.
    """

    def __init__(
        self,
        nodes: int = 1,
        settings: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        version: str = KAFKA_VERSION,
        plugins: Path | None = None,
    ) -> None:
        self._version, self._plugins = version, plugins
        self.nodes = range(1, nodes + 1)
        self._settings = settings or {}
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._running: dict[int, _Process] = {}

    def __enter__(self) -> Self:
        java = find_tool("java", "Java 17 or later")
        classes = [kafka_jars(self._version) / "*", *filter(None, [self._plugins])]
        self._java = [java, *_JAVA_OPTIONS, "-cp", os.pathsep.join(map(str, classes))]
        ports = _free_ports()
        self._ports = {(node, name): next(ports) for node in self.nodes for name in self._protocols}
        with ExitStack() as cleanup:
            self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="streamart-kafka-")))
            cleanup.callback(self._kill_all)
            self._format()
            self.start(*self.nodes)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def bootstrap_servers(self) -> str:
        return self.servers("PLAINTEXT")

    def servers(self, listener: str) -> str:
        return ",".join(self._address(node, listener) for node in self.nodes)

    def start(self, *nodes: int) -> None:
        """Return once they serve. That takes a majority, so start together the nodes needed for one."""
        for node in nodes:
            if node not in self._running:
                command = [*self._java, "kafka.Kafka", str(self._properties_file(node))]
                self._running[node] = _Process(command, self._log_file(node))
        deadline = time.monotonic() + START_SECONDS
        for node in nodes:
            while _STARTED not in self._log_file(node).read_text(errors="replace"):
                if self._running[node].ended() or time.monotonic() > deadline:
                    self.kill(node)
                    raise self._failure(node)
                time.sleep(0.05)

    def stop(self, node: int) -> None:
        """Shut down in good order, handing over leadership first."""
        self._running.pop(node).end(grace=STOP_SECONDS)

    def kill(self, node: int) -> None:
        self._running.pop(node).end(grace=0)

    def data_folder(self, node: int) -> Path:
        return self._folder / f"data-{node}"

    def _kill_all(self) -> None:
        for node in list(self._running):
            self.kill(node)

    def _format(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        tool = [*self._java, "-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format"]
        for node in self.nodes:
            file = self._properties_file(node)
            file.write_text("".join(f"{name}={value}\n" for name, value in self._properties(node).items()))
            with self._log_file(node).open("w") as log:
                command = [*tool, f"--cluster-id={cluster_id}", f"--config={file}"]
                if subprocess.run(command, stdout=log, stderr=log).returncode:
                    raise self._failure(node)

    def _properties(self, node: int) -> dict[str, object]:
        replicas = min(len(self.nodes), 3)
        return {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{n}@{self._address(n, 'CONTROLLER')}" for n in self.nodes),
            "controller.listener.names": "CONTROLLER",
            "advertised.listeners": ",".join(
                f"{name}://{self._address(node, name)}" for name in self._protocols if name != "CONTROLLER"
            ),
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(f"{name}://{self._address(node, name)}" for name in self._protocols),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "log.dirs": self.data_folder(node).as_posix(),
            "log.cleaner.dedupe.buffer.size": 8 * 2**20,  # the default would take a quarter of the heap
            "default.replication.factor": replicas,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": max(replicas - 1, 1),
            **self._settings,
        }

    def _address(self, node: int, listener: str) -> str:
        return f"{HOST}:{self._ports[node, listener]}"

    def _properties_file(self, node: int) -> Path:
        return self._folder / f"node-{node}.properties"

    def _log_file(self, node: int) -> Path:
        return self._folder / f"node-{node}.log"

    def _failure(self, node: int) -> StreamartError:
        log = self._log_file(node).read_text(errors="replace")
        if "UnsupportedClassVersionError" in log:
            return StreamartError("A local Kafka broker needs Java 17 or later, but `java` is older.")
        causes = re.findall(r"(?:Exception|Error): (.+)", log) or log.splitlines() or ["it wrote no log"]
        return StreamartError(f"The local Kafka broker did not start: {causes[-1]}")


class _Process:
    """A child that ends with this process, however that ends."""

    def __init__(self, command: list[str], log_file: Path) -> None:
        # In a session of its own, Ctrl-C does not reach it while a worker still needs it to shut down.
        with log_file.open("w") as log:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        # The pipe closes when this process dies, even by SIGKILL.
        self._guard = subprocess.Popen(
            [sys.executable, "-Sc", f"import os, sys; sys.stdin.read(); os.kill({self._child.pid}, 9)"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def ended(self) -> bool:
        return self._child.poll() is not None

    def end(self, grace: float) -> None:
        try:
            if grace:
                self._child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(grace)
        finally:
            self._child.kill()
            self._guard.kill()
            self._guard.communicate()
            self._child.wait()


def _free_ports() -> Iterator[int]:
    # Below the range that outgoing connections use, so that none takes the port of a stopped node.
    for port in random.SystemRandom().sample(range(20_000, 32_000), 1000):
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            continue
        yield port
