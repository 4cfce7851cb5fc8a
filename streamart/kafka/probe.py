"""One request on a connection of its own. kafka-python's clients report every failure to connect as a
timeout, whether the cause is a wrong password, a wrong certificate or a wrong port."""

from typing import Any

from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest

from streamart.kafka.config import Connection
from streamart.kafka.failures import translated
from streamart.kafka.options import client_options
from streamart.worker.log import Interrupted

TIMEOUT_MS = 2500


def probe(connection: Connection, request: Any = None) -> Any:
    """The response of the first bootstrap server that answers. By default, asks for the brokers."""
    config = {"client_id": "streamart", **client_options(connection.options)}
    network = NetworkSelector()
    manager = KafkaConnectionManager(network, bootstrap_servers=connection.servers, **config)

    async def ask(node: str) -> Any:
        link = manager.get_connection(node, refresh_metadata_on_err=False)
        await manager.wait_for(link.init_future, TIMEOUT_MS)
        return await link.send_request(request or MetadataRequest(topics=[]), request_timeout_ms=TIMEOUT_MS)

    try:
        for broker in manager.cluster.bootstrap_brokers():
            try:
                with translated(f"connecting to {broker.host}:{broker.port}"):
                    return manager.run(ask, broker.node_id)
            except Interrupted as error:
                cause = error.__cause__
        raise Interrupted(f"No Kafka broker answers at {connection.bootstrap_servers}: {cause}")
    finally:
        manager.close()
        network.close()
