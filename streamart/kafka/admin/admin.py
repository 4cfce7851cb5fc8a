"""Topics and committed offsets. Every call ends in time, with `Interrupted` if the cluster is unwell."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, Self

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.protocol.consumer import FetchRequest
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.admin import layout
from streamart.kafka.admin.creation import Creation, raise_for
from streamart.kafka.admin.layout import Blueprint, TopicInfo
from streamart.kafka.admin.rights import Rights, lacking
from streamart.kafka.admin.session import Session, T
from streamart.kafka.client.config import Connection
from streamart.kafka.client.failures import FETCH_VERSION, NEEDED_VERSION, Unauthorized, translated
from streamart.log.interface import Committed
from streamart.log.topics import Topics

logger = logging.getLogger(__name__)


class Admin:
    def __init__(self, connection: Connection) -> None:
        self._session = Session(connection)
        self._call = self._session.call
        self.rights = Rights(self._session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def require_supported(self) -> None:
        versions = {
            each.api_key: each.max_version
            for each in self._session.ask(ApiVersionsRequest(version=0)).api_keys
        }
        if versions.get(FetchRequest.API_KEY, 0) < FETCH_VERSION:
            raise StreamartError(f"streamart needs {NEEDED_VERSION}, and this broker is older.")

    def prepare(self, topics: Topics) -> None:
        """Create what a worker needs and is missing, and refuse what it could not safely run on."""
        self.require_supported()
        self.rights.require_for_worker(topics)
        self.create_topics(self.blueprints(topics), self.brokers(topics))
        self._verify_model_topics(topics)

    def prepare_model_topics(self, topics: Topics) -> None:
        self.create_topics(layout.model_blueprints(topics), self.brokers(topics))
        self._verify_model_topics(topics)

    def brokers(self, topics: Topics) -> int:
        """How many the cluster has at least. Those that are down show only as replicas."""
        known = {each.node_id for each in self._session.ask(MetadataRequest(topics=[])).brokers}
        for name in (*topics.subscribed, topics.journal):
            with suppress(StreamartError):  # a repair may run without rights on the input
                known.update(*(info.brokers for info in self.describe([name]).values()))
        return len(known)

    def blueprints(self, topics: Topics, sized: bool = True) -> dict[str, Blueprint]:
        """The topics that a worker creates, `sized` to fit the input or else as small as can be."""
        partitions, inputs = 1, []
        if sized:
            found = {name: self.subscribed_topic(topics, name) for name in topics.subscribed}
            partitions = max(found[name].partitions for name in topics.inputs)
            inputs = [self.configs(name) for name in found]
        return layout.model_blueprints(topics) | layout.result_blueprints(topics, partitions, inputs)

    def subscribed_topic(self, topics: Topics, name: str) -> TopicInfo:
        if info := self.describe([name]).get(name):
            return info
        role = "input" if name in topics.inputs else "feedback"
        raise StreamartError(f"The {role} topic {name} does not exist; create it or correct --{role}-topic.")

    def _verify_model_topics(self, topics: Topics) -> None:
        for name in (topics.journal, topics.snapshots):
            if faults := self.model_topic_faults(name):
                raise StreamartError(faults)
            # A group that already runs on such a topic would be no safer for standing still.
            if weakness := self.replication_fault(topics, name):
                logger.warning("%s", weakness)

    def model_topic_faults(self, name: str) -> str:
        return " ".join(layout.model_topic_faults(name, self.info(name).partitions, self.configs(name)))

    def replication_fault(self, topics: Topics, name: str) -> str | None:
        return layout.replication_fault(
            name, self.info(name).replicas, self.brokers(topics), self.configs(name)
        )

    def create_topics(
        self, blueprints: Mapping[str, Blueprint], brokers: int = 1, dry_run: bool = False
    ) -> None:
        """Those that exist, or that another worker creates meanwhile, are left as they are."""
        existing = self.describe(blueprints)
        for name, blueprint in blueprints.items():
            if name not in existing:
                self._create(name, blueprint, brokers, dry_run)

    def _create(self, name: str, blueprint: Blueprint, brokers: int, dry_run: bool) -> None:
        def create(client: KafkaAdminClient) -> None:
            creation = Creation(client, name, blueprint, brokers)
            with suppress(errors.TopicAlreadyExistsError):
                creation.negotiate() if dry_run else creation.create()
            if not dry_run:
                client.wait_for_topics([name], timeout_ms=3000)

        self._call(f"creating topic {name}", create, "Create", name)

    def discard_model_topics(self, topics: Topics, names: list[str]) -> None:
        """Delete them, but only if they could be made again."""
        blueprints, brokers = layout.model_blueprints(topics), self.brokers(topics)
        try:
            for name in names:
                # An existing name gets as far as the check of rights. Only a new one meets the policy.
                self._create(name, blueprints[name], brokers, dry_run=True)
                with suppress(Unauthorized):
                    self._create(f"{name}-new", blueprints[name], brokers, dry_run=True)
        except StreamartError as error:
            raise StreamartError(
                f"Nothing was changed, as {name} could not be made again. {error} "
                f"Have {' and '.join(names)} deleted and made anew, then repeat this command."
            ) from error
        self.delete_topics(names)

    def delete_topics(self, names: Iterable[str]) -> None:
        for name, topic_id in self.topic_ids(names).items():
            self._delete(name, topic_id)

    def _delete(self, name: str, topic_id: str) -> None:
        def delete(client: KafkaAdminClient) -> None:
            def still_there() -> bool:
                info = _describe(client, [name]).get(name)
                return info is not None and info.id == topic_id

            if still_there():
                [result] = client.delete_topics([name], raise_errors=False)["topics"]
                raise_for(result, unless=errors.UnknownTopicOrPartitionError)
            if still_there():
                raise errors.StaleMetadata("the topic is still listed")

        self._call(f"deleting topic {name}", delete, "Delete", name)

    def describe(self, names: Iterable[str]) -> dict[str, TopicInfo]:
        """Missing topics are left out."""
        wanted = list(names)
        return self._call("looking up topics", lambda client: _describe(client, wanted)) if wanted else {}

    def info(self, topic: str) -> TopicInfo:
        return self._call(f"looking up topic {topic}", lambda client: _existing(client, topic))

    def topic_ids(self, names: Iterable[str]) -> dict[str, str]:
        return {name: info.id for name, info in self.describe(names).items()}

    def configs(self, topic: str) -> dict[str, str]:
        def read(client: KafkaAdminClient) -> dict[str, str]:
            found = client.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
            if entries := found["topic"][topic]:
                return {key: entry["value"] for key, entry in entries.items()}
            # kafka-python drops the error code of this response.
            if lacking(client, topic, ("DescribeConfigs",)) != []:
                raise errors.TopicAuthorizationFailedError
            _existing(client, topic)
            raise errors.StaleMetadata("the broker gave no settings")

        return self._call(f"reading the settings of topic {topic}", read, "DescribeConfigs", topic)

    def max_message_bytes(self, topic: str) -> int:
        return int(self.configs(topic)["max.message.bytes"])

    def partition_bounds(self, topic: str) -> dict[int, tuple[int, int]]:
        """Each partition's first offset and its high watermark."""

        def read(client: KafkaAdminClient) -> dict[int, tuple[int, int]]:
            partitions = [TopicPartition(topic, n) for n in range(_existing(client, topic).partitions)]
            first = client.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.EARLIEST))
            end = client.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            return {each.partition: (first[each].offset, end[each].offset) for each in partitions}

        return self._call(f"reading the offsets of topic {topic}", read, "Describe", topic)

    def trim(self, topic: str, before: int) -> None:
        cut = {TopicPartition(topic, 0): before}
        self._call(f"trimming topic {topic}", lambda client: client.delete_records(cut), "Delete", topic)

    def group_offsets(self, group: str) -> dict[tuple[str, int], Committed]:
        def read(client: KafkaAdminClient) -> dict[tuple[str, int], Committed]:
            return {
                (topic, partition): Committed(entry.offset, entry.metadata or "")
                for (topic, partition), entry in client.list_group_offsets(group)[group].items()
                if entry.offset >= 0
            }

        return self._call_group(f"reading the offsets of group {group}", group, read)

    def set_group_offsets(self, group: str, offsets: Mapping[tuple[str, int], Committed]) -> None:
        """Kafka allows this only while the group has no members."""
        entries = {TopicPartition(*key): OffsetAndMetadata(*value, -1) for key, value in offsets.items()}

        def write(client: KafkaAdminClient) -> None:
            for partition, outcome in client.alter_group_offsets(group, entries).items():
                if outcome is errors.UnknownMemberIdError:
                    raise StreamartError(f"Group {group} has running workers; stop them first.")
                if outcome is not errors.NoError:
                    raise outcome(partition.topic)

        self._call_group(f"setting the offsets of group {group}", group, write)

    def group_members(self, group: str) -> int:
        return len(self._group(group)["members"])

    def subscriptions(self, group: str) -> set[str]:
        """The topics that any member reads. Kafka tells only between rebalances."""
        found = self._group(group)
        if found["group_state"] != "Stable":
            raise Interrupted(f"Group {group} is rebalancing.")
        return {topic for member in found["members"] for topic in member["member_metadata"]["topics"]}

    def _group(self, group: str) -> dict[str, Any]:
        def read(client: KafkaAdminClient) -> dict[str, Any]:
            found: dict[str, Any] = client.describe_groups([group])[group]
            if found["error"] and errors.GroupIdNotFoundError.__name__ not in found["error"]:
                raise errors.KafkaError(found["error"])
            return found

        return self._call_group(f"looking up group {group}", group, read)

    def _call_group(self, doing: str, group: str, action: Callable[[KafkaAdminClient], T]) -> T:
        def naming_the_group(client: KafkaAdminClient) -> T:
            try:
                return action(client)
            except errors.GroupAuthorizationFailedError:
                raise errors.GroupAuthorizationFailedError(group) from None

        return self._call(doing, naming_the_group, "Read")


def _describe(client: KafkaAdminClient, names: list[str]) -> dict[str, TopicInfo]:
    found = {}
    for topic in client.describe_topics(names):
        name = topic["name"]
        with translated(f"looking up topic {name}", "Describe", name):
            raise_for(topic, unless=errors.UnknownTopicOrPartitionError)
        if not topic["error_code"]:
            replicas = [partition["replica_nodes"] for partition in topic["partitions"]]
            found[name] = TopicInfo(
                str(topic["topic_id"]), len(replicas), len(replicas[0]), frozenset(chain(*replicas))
            )
    return found


def _existing(client: KafkaAdminClient, topic: str) -> TopicInfo:
    """A broker may not have heard of a new topic yet, so its absence is worth another try."""
    info = _describe(client, [topic]).get(topic)
    if info is None:
        raise errors.UnknownTopicOrPartitionError(f"topic {topic} does not exist")
    return info
