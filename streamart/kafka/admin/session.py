"""Admin calls that outlive a broker's restart and always end in time."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from kafka import KafkaAdminClient

from streamart.errors import Interrupted
from streamart.kafka.client.background import Deadline, spawn
from streamart.kafka.client.clients import admin_client
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.probe import advertised, probe

T = TypeVar("T")

PATIENCE_SECONDS = 8.0
_PAUSE_SECONDS = 0.1
ADVERTISED_HINT = "The cluster sends clients there: check the brokers' advertised.listeners."


class Session:
    """May be shared between threads: an attempt has its client to itself."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._idle: list[KafkaAdminClient] = []
        self._lock = threading.Lock()
        self._closed = False
        retry(f"connecting to {connection.bootstrap_servers}", self._reach)

    def _reach(self) -> None:
        servers = ",".join(broker.bootstrap_servers for broker in advertised(self._connection))
        if not servers:
            raise Interrupted(f"The cluster at {self._connection.bootstrap_servers} has no live broker.")
        try:
            probe(replace(self._connection, bootstrap_servers=servers))
        except Interrupted as error:
            raise Interrupted(f"{error} {ADVERTISED_HINT}") from error

    def ask(self, request: Any) -> Any:
        """Any broker's response, with its error code left to the caller."""
        return retry(f"asking {self._connection.bootstrap_servers}", lambda: probe(self._connection, request))

    def call(
        self, doing: str, action: Callable[[KafkaAdminClient], T], right: str = "Describe", topic: str = ""
    ) -> T:
        """Repeat `action` until it succeeds or is refused. See `translated` for the other arguments."""

        def attempt() -> T:
            with self._lock:
                client = self._idle.pop() if self._idle else None
            # Short timeouts leave time to try another broker when one is frozen.
            client = client or admin_client(
                self._connection, request_timeout_ms=5000, bootstrap_timeout_ms=2500
            )
            try:
                with translated(doing, right, topic):
                    result = action(client)
            except BaseException:
                client.close()  # it would remember a dead controller or coordinator for good
                raise
            with self._lock:
                self._idle.append(client)
            if self._closed:
                self.close()
            return result

        return retry(doing, attempt)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            clients, self._idle = self._idle, []
        for client in clients:
            client.close()


def retry(doing: str, attempt: Callable[[], T]) -> T:
    deadline = Deadline(PATIENCE_SECONDS)
    failure = Interrupted(f"Kafka did not answer within {PATIENCE_SECONDS:.0f} s while {doing}.")
    while left := deadline.left:
        try:
            return _in_background(attempt).result(left)
        except TimeoutError:
            break
        except Interrupted as error:
            failure = error
        time.sleep(_PAUSE_SECONDS)
    raise failure


def _in_background(attempt: Callable[[], T]) -> Future[T]:
    """Name look-ups and TLS handshakes have no timeout, and an executor would wait for them at exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(attempt())
        except Exception as error:
            future.set_exception(error)

    spawn("kafka-admin", run)
    return future
