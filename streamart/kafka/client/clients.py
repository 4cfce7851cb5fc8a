"""kafka-python's clients, with safe defaults, then the caller's settings, then the user's options.

Each function connects. It raises `Interrupted` if no broker answers, and `StreamartError` if one refuses.
"""

import logging
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient

from streamart.errors import SettingsError
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import translated
from streamart.kafka.client.options import client_options
from streamart.kafka.client.probe import probe

_COMMON = {
    "client_id": "streamart",
    "allow_auto_create_topics": False,
    "bootstrap_timeout_ms": 5000,
    "metrics_enabled": False,
    "reconnect_backoff_max_ms": 1000,
}
_CONSUMER = {
    "auto_offset_reset": "earliest",
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
}
_PRODUCER = {"acks": "all", "enable_idempotence": True}

# At DEBUG these print passwords: in the configuration, in SASL requests, and as raw bytes.
for _name in ("kafka.admin.client", "kafka.net.connection", "kafka.protocol.parser"):
    logging.getLogger(_name).addFilter(lambda record: record.levelno > logging.DEBUG)


def consumer(connection: Connection, **ours: Any) -> KafkaConsumer:
    return _connect(KafkaConsumer, connection, _CONSUMER | ours)


def producer(connection: Connection, **ours: Any) -> KafkaProducer:
    return _connect(KafkaProducer, connection, _PRODUCER | ours)


def admin_client(connection: Connection, **ours: Any) -> KafkaAdminClient:
    return _connect(KafkaAdminClient, connection, ours)


def _connect(kind: Any, connection: Connection, ours: dict[str, Any]) -> Any:
    def known(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name in kind.DEFAULT_CONFIG}

    config = known(_COMMON) | ours | known(client_options(connection.options))
    if not config.get("group_id"):
        config.pop("group_instance_id", None)
    networks = []

    def network(**settings: Any) -> KafkaNetClient:
        networks.append(KafkaNetClient(**settings))
        return networks[-1]

    with translated(f"connecting to {connection.bootstrap_servers}"):
        try:
            return kind(bootstrap_servers=connection.servers, kafka_client=network, **config)
        except BaseException as error:
            # A client that fails to start leaves its thread and sockets behind.
            for started in networks:
                started.close()
            if isinstance(error, errors.KafkaConfigurationError):
                raise SettingsError(f"The Kafka options do not fit together: {error.args[0]}") from None
            if isinstance(error, errors.KafkaTimeoutError):
                probe(connection)
            raise
