"""One request on a connection of its own.

kafka-python's clients report every failure to connect as a timeout, whether the cause is a wrong
password, a wrong certificate or a wrong port. This reports the cause, and at once.
"""

import re
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from kafka import errors
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest

from streamart.errors import Interrupted
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.options import client_options

TIMEOUT_MS = 2500

_HUNG_UP = "the connection was accepted, then closed"
_SILENCES = {
    r"ECONNREFUSED": "the connection was refused",
    r"DNS": "the host name is unknown",
    r"Handshake failed": "the TLS handshake was cut off; check that the port speaks TLS",
    r"disconnected|reset by peer|Broken pipe|EOF": _HUNG_UP + "; check security_protocol (now {protocol})",
    r"InvalidReceive": "the answer is not Kafka's; check the port, and security_protocol (now {protocol})",
    r"Timeout|TimedOut": "there was no answer in time",
}


class _CutOffAtLogin(Exception):
    pass


def probe(connection: Connection, request: Any = None) -> Any:
    """The response of the first bootstrap server that answers. By default, asks for the brokers."""
    config = {"client_id": "streamart", **client_options(connection.options)}
    for server in connection.servers:
        try:
            with translated(f"connecting to {server}"):
                return _ask(server, config, request or MetadataRequest(topics=[]))
        except Interrupted as error:
            cause = str(error.__cause__)
    reason = next((words for sign, words in _SILENCES.items() if re.search(sign, cause)), None)
    if reason:
        cause = reason.format(protocol=config.get("security_protocol", "PLAINTEXT"))
    raise Interrupted(f"No Kafka broker answers at {connection.bootstrap_servers}: {cause}.")


def advertised(connection: Connection) -> list[Connection]:
    """Each live broker, at the address that clients turn to after their first request."""
    hosts = [
        (f"[{each.host}]" if ":" in each.host else each.host, each.port) for each in probe(connection).brokers
    ]
    return [replace(connection, bootstrap_servers=f"{host}:{port}") for host, port in hosts]


def _ask(server: str, config: dict[str, Any], request: Any) -> Any:
    """A broker that refuses a login hangs up at once, and kafka-python then often drops the refusal.

    A broker that dies just then looks the same, but not twice in a row.
    """
    with suppress(_CutOffAtLogin):
        return _exchange(server, config, request)
    try:
        return _exchange(server, config, request)
    except _CutOffAtLogin as error:
        raise errors.SaslAuthenticationFailedError from error


def _exchange(server: str, config: dict[str, Any], request: Any) -> Any:
    with (
        closing(NetworkSelector()) as network,
        closing(KafkaConnectionManager(network, bootstrap_servers=[server], **config)) as manager,
    ):

        async def exchange() -> Any:
            node = manager.cluster.bootstrap_brokers()[0].node_id
            link = manager.get_connection(node, refresh_metadata_on_err=False)
            try:
                await link
            except errors.KafkaConnectionError as error:
                if link.sasl_enabled and link.broker_version_data is not None:
                    raise _CutOffAtLogin from error
                raise
            return await link.send_request(request)

        try:
            return manager.run(manager.wait_for, manager.call_soon(exchange), TIMEOUT_MS)
        except errors.KafkaProtocolError as error:
            # Some other program has answered, or the broker has in TLS.
            raise errors.KafkaConnectionError(error) from error
