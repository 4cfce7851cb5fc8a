"""Finds out how much of a blueprint a cluster will grant, by asking it to validate requests.

Managed services and topic policies each refuse other settings, and say so in words of their own.
"""

from typing import Any

from kafka import KafkaAdminClient, errors

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.admin.layout import MOST_REPLICAS, Blueprint, in_sync_for, unmet_needs

_REFUSALS = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)
_IN_SYNC = "min.insync.replicas"
_CLUSTER_DEFAULT = -1


def raise_for(result: dict[str, Any], unless: type = errors.NoError) -> None:
    kind = errors.for_code(result["error_code"])
    if kind not in (errors.NoError, unless):
        raise kind(result.get("error_message") or kind.description)


class Creation:
    """Its methods raise kafka-python's `TopicAlreadyExistsError` for a topic that does."""

    def __init__(self, client: KafkaAdminClient, name: str, blueprint: Blueprint, brokers: int) -> None:
        """The cluster is known to have `brokers`, of which some may be down."""
        self._client, self._name, self._blueprint, self._brokers = client, name, blueprint, brokers
        self._refusals: list[str] = []

    def create(self) -> None:
        self._ask(*self.negotiate(), validate_only=False)

    def negotiate(self) -> tuple[int, dict[str, str]]:
        """The replicas and settings to ask for. Raises if they would not keep a model safe."""
        for replicas in (self._most_replicas(), _CLUSTER_DEFAULT):
            in_sync = in_sync_for(replicas if replicas > 0 else self._brokers)
            wishes = {_IN_SYNC: str(in_sync), **self._blueprint.configs}
            if granted := self._try(replicas, wishes):
                return replicas, wishes
            accepted: dict[str, str] = {}
            for name, value in wishes.items():
                if result := self._try(replicas, accepted | {name: value}):
                    granted, accepted[name] = result, value
            if granted := granted or self._try(replicas, {}):
                self._verify(granted)
                return replicas, accepted
        raise StreamartError(
            f"Kafka refuses to create topic {self._name}: {self._refusals[0]}. Create it by hand."
        )

    def _most_replicas(self) -> int:
        """Under KRaft a broker that is down still takes replicas. Under ZooKeeper we wait for it."""
        for replicas in range(MOST_REPLICAS, 0, -1):
            try:
                self._try(replicas, {})
            except errors.InvalidReplicationFactorError:
                if replicas <= self._brokers:
                    break
            else:
                return replicas
        raise Interrupted(
            f"Topic {self._name} needs {replicas} replicas, and too few brokers are up for that."
        )

    def _verify(self, granted: dict[str, Any]) -> None:
        configs = {name: entry["value"] for name, entry in (granted.get("configs") or {}).items()}
        unmet, in_sync = unmet_needs(configs), in_sync_for(granted["replication_factor"])
        if int(configs.get(_IN_SYNC, in_sync)) < in_sync:
            unmet[_IN_SYNC] = str(in_sync)
        if unmet and self._blueprint.holds_model:
            needs = ", ".join(f"{name}={value}" for name, value in unmet.items())
            raise StreamartError(
                f"Topic {self._name} needs {needs} to keep the model safe, and Kafka refuses: "
                f"{self._refusals[0]}. Have it created with one partition and those settings."
            )

    def _try(self, replicas: int, configs: dict[str, str]) -> dict[str, Any] | None:
        try:
            return self._ask(replicas, configs, validate_only=True)
        except _REFUSALS as error:
            if configs:
                self._refusals.append(str(error.args[0]).rstrip("."))
            return None

    def _ask(self, replicas: int, configs: dict[str, str], validate_only: bool) -> dict[str, Any]:
        topic = {
            "num_partitions": self._blueprint.partitions,
            "replication_factor": replicas,
            "configs": configs,
        }
        answer = self._client.create_topics(
            {self._name: topic}, validate_only=validate_only, raise_errors=False
        )
        result: dict[str, Any] = answer["topics"][0]
        raise_for(result)
        return result
